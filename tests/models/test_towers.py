import numpy as np
import pytest

from slatewise import hardware
from slatewise.hardware import Hardware
from slatewise.models.towers import Towers
from tests.support.files import picture

TEXTS = ["a cat", "the dog runs", "a cow", "water " * 150, "[SEP]"]


def outputs(settings, runtime, precision, indices=range(5)):
    towers = Towers(settings, Hardware("cpu", runtime, precision, 1))
    texts = [TEXTS[index] for index in indices]
    return [
        *towers.image([np.asarray(picture(index, (32, 32))) for index in indices]),
        towers.caption(texts),
        towers.sentence(texts),
        towers.entailment.chances([(text, "it is wet") for text in texts]),
    ]


@pytest.mark.parametrize(
    ("runtime", "precision", "error"), [("openvino", "fp32", 1e-4), ("openvino", "bf16", 0.08), ("torch", "bf16", 0.08)]
)
def test_every_runtime_agrees_with_plain_fp32(settings, runtime, precision, error):
    for got, plain in zip(outputs(settings, runtime, precision), outputs(settings, "torch", "fp32"), strict=True):
        np.testing.assert_allclose(got, plain, atol=error)


def test_a_result_does_not_depend_on_its_batch(settings):
    precision = settings.hardware("cpu", 1).precision
    for together, alone in zip(
        outputs(settings, "openvino", precision), outputs(settings, "openvino", precision, [2]), strict=True
    ):
        np.testing.assert_allclose(together[2], alone[0], atol=1e-6)


@pytest.mark.parametrize(("native", "precision"), [(True, "bf16"), (False, "fp32")])
def test_bf16_is_chosen_only_where_it_is_native(monkeypatch, native, precision):
    monkeypatch.setattr(hardware, "cpu_has_bf16", lambda: native)
    assert hardware.choose_hardware("cpu", 2) == Hardware("cpu", "openvino", precision, 2)
