"""Running a job's batches on Ray Data."""

import logging
import pickle
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any

from slatewise.config import Settings
from slatewise.hardware import Device
from slatewise.pipelines.cluster import cluster_address, ray_session
from slatewise.records import InputError, SetupError, TooLargeError
from slatewise.workflows.running import Done, Job, Runner, Worker

# The object store and the driver need the rest.
MEMORY_FOR_WORKERS = 0.8
MAX_BLOCKS = 100_000


@dataclass(frozen=True)
class Plan:
    """How many copies of the models run, where, and on how many cores each."""

    device: Device
    workers: int
    cores_each: int
    readers: int = 0  # Workers that only decode, to keep GPUs fed.


def cluster_device(resources: dict[str, float], settings: Settings) -> Device:
    """A cluster that was joined may have no GPU until one is asked for."""
    if settings.device == "cuda" and not resources.get("GPU") and not cluster_address(settings):
        raise SetupError("SLATEWISE_DEVICE is cuda, but this machine has no GPU")
    return settings.device or ("cuda" if resources.get("GPU") else "cpu")


def plan_for(resources: dict[str, float], settings: Settings, batches: int, gigabytes_each: float) -> Plan:
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    if cluster_device(resources, settings) == "cuda":
        return Plan("cuda", max(1, min(gpus, batches)), 1, readers=max(1, min(cpus, batches)))
    # Several small workers beat one large one, as far as memory allows.
    fit = int(resources.get("memory", 0) * MEMORY_FOR_WORKERS / (gigabytes_each * 2**30))
    workers = max(1, min(cpus, batches, fit))
    return Plan("cpu", workers, max(1, min(4, cpus // workers)))


def run_on_ray(job: Job[Any, Any, Any], batches: Sequence[Any], settings: Settings) -> Generator[Done[Any]]:
    """Yields each batch's result as it finishes, in any order."""
    with ray_session(settings):
        import ray

        plan = plan_for(ray.cluster_resources(), settings, len(batches), job.gigabytes)
        results = _pipeline(job, batches, settings, plan).iter_batches(batch_size=None, prefetch_batches=0)
        try:
            for block in results:
                yield from map(pickle.loads, block["batch"])
        except ray.exceptions.RayError as error:
            raise explained(error) from error


@contextmanager
def on_one_ray() -> Iterator[Runner]:
    """For several jobs in turn. Ray is started when the first needs it, and kept for the rest."""
    with ExitStack() as session:

        def run(job: Job[Any, Any, Any], batches: Sequence[Any], settings: Settings) -> Generator[Done[Any]]:
            session.enter_context(ray_session(settings))
            return run_on_ray(job, batches, settings)

        yield run


class _Stage:
    """A Ray actor round a Worker. A row holds one pickled batch of records."""

    def __init__(self, job: Job[Any, Any, Any], settings: Settings, plan: Plan, step: str) -> None:
        self._step = getattr(Worker(job, settings, plan.device, plan.cores_each), step)

    def __call__(self, rows: dict[str, Any]) -> Generator[Any]:
        import pyarrow as pa

        for batch in rows["batch"]:
            yield pa.table({"batch": [pickle.dumps(self._step(pickle.loads(batch)))]})


def _pipeline(job: Job[Any, Any, Any], batches: Sequence[Any], settings: Settings, plan: Plan) -> Any:
    import ray.data

    def stage(dataset: Any, step: str, workers: int, **resources: float) -> Any:
        return dataset.map_batches(
            _Stage,
            fn_constructor_args=(job, settings, plan, step),
            batch_size=1,
            # The job starts with one, so it cannot hang on a cluster that others are using.
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=workers, max_size=workers),
            max_task_retries=3,  # Ray's default is to retry a batch that kills its worker for ever.
            **resources,
        )

    # Ray 2.61 has no other way to bound retries.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    quiet_ray_data()
    rows = [{"batch": pickle.dumps(batch)} for batch in batches]
    dataset = ray.data.from_items(rows, override_num_blocks=ceil(len(rows) / ceil(len(rows) / MAX_BLOCKS)))
    if not plan.readers:
        return stage(dataset, "read_and_infer", plan.workers, num_cpus=plan.cores_each)
    # The models reserve no CPU, so readers cannot keep them from starting.
    decoded = stage(dataset, "read", plan.readers, num_cpus=1)
    return stage(decoded, "infer", plan.workers, num_cpus=0, num_gpus=int(plan.device == "cuda"))


def quiet_ray_data() -> None:
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)


def explained(error: BaseException) -> Exception:
    cause: BaseException | None = error
    while cause is not None:
        if type(cause) in (InputError, TooLargeError, SetupError):
            return SetupError(str(cause))
        cause = getattr(cause, "cause", None) or cause.__cause__
    return SetupError(f"a Ray worker failed. Finished work is kept, so run the command again.\n{error}")
