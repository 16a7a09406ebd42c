import os

import pytest

from slatewise import SetupError
from slatewise.config import Settings
from slatewise.pipelines import data
from slatewise.pipelines.cluster import ray_session
from slatewise.pipelines.data import Plan, plan_for, run_on_ray
from slatewise.workflows.embed import embed_corpus
from slatewise.workflows.night import run_night
from slatewise.workflows.running import Job
from tests.support.files import read_output, read_vectors, write_drop, write_pictures

GB = 2**30


@pytest.fixture(scope="module")
def _ray():
    with ray_session(Settings()):
        yield


@pytest.mark.parametrize(
    ("resources", "device", "batches", "plan"),
    [
        ({"CPU": 2, "memory": 16 * GB}, None, 100, Plan("cpu", 2, 1)),
        ({"CPU": 2, "memory": 16 * GB}, None, 1, Plan("cpu", 1, 2)),
        ({"CPU": 16, "memory": 10 * GB}, None, 100, Plan("cpu", 4, 4)),
        ({"CPU": 16, "GPU": 2, "memory": 64 * GB}, None, 100, Plan("cuda", 2, 1, readers=16)),
        ({"CPU": 2, "GPU": 2, "memory": 64 * GB}, "cpu", 100, Plan("cpu", 2, 1)),
    ],
)
def test_the_plan_fits_the_cluster(resources, device, batches, plan):
    assert plan_for(resources, Settings(device=device), batches, gigabytes_each=2) == plan


@pytest.mark.usefixtures("_ray")
def test_ray_gives_what_one_process_does(settings, tmp_path):
    source, drop = write_pictures(tmp_path / "source", range(20)), write_drop(tmp_path / "drop")
    embed_corpus(source, tmp_path / "a", settings)
    embed_corpus(source, tmp_path / "b", settings, runner=run_on_ray)
    assert read_vectors(tmp_path / "a") == read_vectors(tmp_path / "b")
    run_night(drop, tmp_path / "c", settings)
    run_night(drop, tmp_path / "d", settings.with_store_at(tmp_path / "other.db"), runner=run_on_ray)
    assert read_output(tmp_path / "c") == read_output(tmp_path / "d")


@pytest.mark.usefixtures("_ray")
def test_reading_and_inference_can_run_in_separate_workers(settings, tmp_path, monkeypatch):
    """The shape that a GPU cluster gets."""
    source = write_pictures(tmp_path / "source", range(20))
    embed_corpus(source, tmp_path / "a", settings)
    monkeypatch.setattr(data, "plan_for", lambda *_: Plan("cpu", 1, 1, readers=1))
    embed_corpus(source, tmp_path / "b", settings, runner=run_on_ray)
    assert read_vectors(tmp_path / "a") == read_vectors(tmp_path / "b")


@pytest.mark.usefixtures("_ray")
def test_a_worker_that_dies_is_replaced_but_not_for_ever(settings, tmp_path):
    def read(batch):
        if batch == "always" or not (tmp_path / batch).exists():
            (tmp_path / batch).touch()
            os._exit(1)
        return batch

    job = Job(lambda *_: read, lambda *_: str.upper, gigabytes=0.1)
    assert [done.result for done in run_on_ray(job, ["once"], settings)] == ["ONCE"]
    with pytest.raises(SetupError, match="run the command again"):
        list(run_on_ray(job, ["always"], settings))
