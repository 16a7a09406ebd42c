import threading
import time
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from ray.serve.schema import ServeDeploySchema

from serve_apps.admission import Rates
from serve_apps.errors import ApiError
from serve_apps.replicas import run_calls
from slatewise.config import Settings
from slatewise.pipelines.serving import VARIABLES
from slatewise.workflows.renewal import Renewed


@given(st.lists(st.floats(0, 5), max_size=200), st.integers(1, 100))
def test_a_key_never_gets_more_than_its_rate(gaps, per_minute):
    now, passed = 0.0, 0
    rates = Rates(lambda: 1, lambda: now)
    for gap in gaps:
        now += gap
        try:
            rates.take("key", per_minute)
            passed += 1
        except ApiError as refused:
            now += int(refused.headers["Retry-After"]) + 1e-6
            rates.take("key", per_minute)
            passed += 1
        assert passed <= per_minute * (1 + now / 60) + 1e-6


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=12))
def test_a_bad_call_fails_alone_and_says_nothing_of_its_input(calls):
    functions = [lambda batch, top=top: [{1: top, 2: 2, 3: 3, 4: 4, 5: 5}[each] for each in batch] for top in (7, 8)]
    found = run_calls([(functions[which], given) for which, given in calls])
    assert [isinstance(each, ApiError) for each in found] == [given == 0 for _, given in calls]
    assert [each for each in found if isinstance(each, int)] == [7 + w if n == 1 else n for w, n in calls if n]


def test_the_old_version_answers_until_the_new_one_is_built():
    held, go = Renewed(patience=0.01), threading.Event()
    assert held.get(1, lambda: time.sleep(0.05) or "old") == "old"
    assert held.get(2, lambda: go.wait() and "new") == "old"
    go.set()
    while held.get(2, pytest.fail) == "old":
        time.sleep(0.01)
    assert held.get(3, lambda: 1 / 0) == "new"
    with pytest.raises(ZeroDivisionError):
        Renewed(patience=0).get(1, lambda: 1 / 0)


def test_the_serve_config_has_only_keys_that_mean_something():
    text = (Path(__file__).parents[2] / "infra/serve.yaml").read_text()
    written = yaml.safe_load(text)
    assert ServeDeploySchema.model_validate(written).model_dump(exclude_unset=True) == written
    assert Settings(**written["applications"][0]["args"]).max_replicas
    assert all(f"{name}={value}" in text for name, value in VARIABLES.items())
