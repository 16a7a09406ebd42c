"""Running a network in torch or OpenVINO, as a function from arrays to arrays."""

import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from slatewise.hardware import Hardware, import_openvino
from slatewise.models.towers.weights import weights_folder, weights_version
from slatewise.records import fingerprint

Floats = NDArray[np.float32]
Network = Callable[..., list[Floats]]

# Raise when networks.py changes what a network computes: converted copies are found by it.
NETWORKS_REVISION = 2

_LOADED = WeakValueDictionary[object, Network]()


def load_network(name: str, source: str, hardware: Hardware, cache: Path, **options: int) -> Network:
    """`name` is a key of `networks.NETWORKS`. A process holds one copy of each, which threads take turns at."""
    key = name, source, hardware, *options.items()
    if (network := _LOADED.get(key)) is None:
        run, lock = _new_network(name, source, hardware, cache, options), threading.Lock()

        def in_turn(*inputs: NDArray[Any]) -> list[Floats]:
            with lock:
                return run(*inputs)

        network = _LOADED[key] = in_turn
    return network


def _new_network(name: str, source: str, hardware: Hardware, cache: Path, options: dict[str, int]) -> Network:
    """With a converted copy in `cache`, torch is never imported."""
    if hardware.runtime == "torch":
        return _in_torch(build_network(name, source, **options), hardware)
    ov = import_openvino()
    key = fingerprint(weights_version(source), options, NETWORKS_REVISION, ov.__version__)
    path = cache / f"{name}-{key}.xml"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                _convert(build_network(name, source, **options), path)
    compiled = ov.Core().compile_model(
        path,
        "CPU",
        {
            "INFERENCE_PRECISION_HINT": "bf16" if hardware.precision == "bf16" else "f32",
            "INFERENCE_NUM_THREADS": hardware.threads,
            # Workers share a machine and would all pin themselves to its first core.
            "ENABLE_CPU_PINNING": False,
            # The default quantises activations to int8 wherever weights are stored compressed.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        },
    )
    return lambda *inputs: [np.asarray(each, dtype=np.float32) for each in compiled(inputs).to_tuple()]


def build_network(name: str, source: str, **options: int) -> Any:
    from slatewise.models.towers.networks import NETWORKS

    return NETWORKS[name](weights_folder(source), **options).eval()


def _convert(module: Any, path: Path) -> None:
    import torch

    ov = import_openvino()
    # Images have one size; text varies in length as well as in batch.
    shapes = [[-1, *t.shape[1:]] if t.ndim > 2 else [-1, -1] for t in module.example]
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        model = ov.convert_model(module, example_input=module.example, input=shapes)
    partial = path.with_suffix(".partial.xml")
    ov.save_model(model, partial, compress_to_fp16=False)
    partial.with_suffix(".bin").replace(path.with_suffix(".bin"))
    partial.replace(path)  # Last, since its presence says that the copy is whole.


def _in_torch(module: Any, hardware: Hardware) -> Network:
    import torch

    torch.set_num_threads(hardware.threads)
    module.to(hardware.device)

    def run(*inputs: NDArray[Any]) -> list[Floats]:
        tensors = [torch.tensor(array, device=hardware.device) for array in inputs]
        with (
            torch.inference_mode(),
            torch.autocast(hardware.device, torch.bfloat16, enabled=hardware.precision == "bf16"),
        ):
            outputs = module(*tensors)
        return [each.float().cpu().numpy() for each in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run
