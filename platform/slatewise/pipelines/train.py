"""Running the training loop on Ray Train, with Ray Data reading each worker's batches ahead of it."""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Callable, Generator, Sequence
from ipaddress import ip_address
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from slatewise.config import Settings
from slatewise.hardware import Device
from slatewise.models.training.runs import History, Run
from slatewise.pipelines.cluster import ray_session
from slatewise.pipelines.data import cluster_device, explained, quiet_ray_data
from slatewise.records import InputError
from slatewise.storage import files
from slatewise.storage.features import Arrays

if TYPE_CHECKING:
    from slatewise.models.training.loop import Load, Task

MAX_FAILURES = 3
MAX_THREADS = 8
STEPS_PER_READ = 4
POLL_SECONDS = 1.0


def train_on_ray(
    task: "Task", run: Run, settings: Settings, report: Callable[[History], None], workers: int | None = None
) -> None:
    """By default a worker for each GPU, or else one. After a worker dies, all start again from the checkpoint."""
    with ray_session(settings):
        import ray.train
        from ray.train.torch import TorchTrainer
        from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

        device = cluster_device(ray.cluster_resources(), settings)
        batch = min(task.loop.batch_size, task.size)
        workers = workers or min(batch, max(1, int(ray.cluster_resources().get("GPU", 0)) if device == "cuda" else 1))
        if workers > batch:
            raise InputError(f"{workers} workers cannot share a batch of {batch} examples")
        cores = min(MAX_THREADS, ray.cluster_resources().get("CPU", 1) / workers)
        # The other half stays free, or the reads that feed the workers could never start.
        resources = {"CPU": cores / 2 if cores < 2 else cores // 2, "GPU": int(device == "cuda")}
        logging.getLogger("ray.train").setLevel(logging.ERROR)
        filesystem, path = files.filesystem_of(files.join(run.uri, "ray"))
        is_local = ip_address(ray.util.get_node_ip_address()).is_loopback
        trainer = (DataParallelTrainer if is_local else TorchTrainer)(
            _work,
            train_loop_config={"arguments": (ray.put(task), run, settings, device, max(1, int(cores)))},
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=device == "cuda", resources_per_worker=resources
            ),
            # The loop keeps its own checkpoint in the run's folder, so that it resumes with or without Ray.
            run_config=ray.train.RunConfig(
                name=f"slatewise-{secrets.token_hex(4)}",
                storage_filesystem=filesystem,
                storage_path=path,
                failure_config=ray.train.FailureConfig(max_failures=MAX_FAILURES),
            ),
        )
        try:
            _while_reporting(trainer.fit, run, report)
        except (ray.exceptions.RayError, ray.train.TrainingFailedError) as error:
            raise explained(error) from error


def _while_reporting(fit: Callable[[], object], run: Run, report: Callable[[History], None]) -> None:
    """`fit` stays on the main thread, where Ray handles Ctrl-C."""
    over = Event()

    def watch() -> None:
        while not over.wait(POLL_SECONDS):
            report(run.history())

    watcher = Thread(target=watch)
    watcher.start()
    try:
        fit()
    finally:
        over.set()
        watcher.join()
    report(run.history())


def _work(config: dict[str, tuple[Any, Run, Settings, Device, int]]) -> None:
    import ray.train

    from slatewise.models.training.loop import fit

    task, run, settings, device, threads = config["arguments"]
    _meet_on_loopback(device)
    fit(ray.get(task), run, settings.hardware(device, threads), _feed, lambda history: ray.train.report(history[-1]))


def _meet_on_loopback(device: Device) -> None:
    """On a cluster, TorchTrainer has joined the workers. Its rendezvous listens on every interface and asks DNS for
    names, so on one machine they meet through a file instead."""
    import ray.train.collective
    from torch import distributed

    context = ray.train.get_context()
    if distributed.is_initialized() or context.get_world_size() == 1:
        return
    loopback = next(name for _, name in socket.if_nameindex() if name in ("lo", "lo0"))
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    path = ray.train.collective.broadcast_from_rank_zero(None if context.get_world_rank() else tempfile.mkstemp()[1])
    distributed.init_process_group(
        "nccl" if device == "cuda" else "gloo",
        f"file://{path}",
        rank=context.get_world_rank(),
        world_size=context.get_world_size(),
    )


def _feed(load: "Load", steps: Sequence[Sequence[int]]) -> Generator[Arrays]:
    """One stream for the whole run, in the loop's own order, so that any number of workers see the same batches."""
    import pyarrow as pa
    import ray.data
    from safetensors import numpy as safetensors

    def read(block: dict[str, Any]) -> Generator[Any]:
        for step in block["step"]:
            yield pa.table({"batch": pa.array([safetensors.save(load(step))], pa.large_binary())})

    quiet_ray_data()
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    rows = [{"step": list(map(int, step))} for step in steps]
    dataset = ray.data.from_items(rows, override_num_blocks=-(-len(rows) // STEPS_PER_READ))
    batches = dataset.map_batches(read, batch_size=None, num_cpus=0.25, compute=ray.data.TaskPoolStrategy(size=2))
    for block in batches.iter_batches(batch_size=None, batch_format="pyarrow"):
        yield from map(safetensors.load, block["batch"].to_pylist())
