"""Running the training loop on Ray Train."""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Callable
from ipaddress import ip_address
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from slatewise.config import Settings
from slatewise.hardware import Device
from slatewise.models.training.runs import History, Run
from slatewise.pipelines.cluster import ray_session
from slatewise.pipelines.data import cluster_device, explained
from slatewise.pipelines.feed import feed_from_ray
from slatewise.records import InputError
from slatewise.storage import files

if TYPE_CHECKING:
    from slatewise.models.training.loop import Task

MAX_FAILURES = 3
MAX_CORES = 16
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
        cores = min(MAX_CORES, ray.cluster_resources().get("CPU", 1) / workers)
        # The other half is for the readers that feed the workers.
        resources = {"CPU": cores / 2 if cores < 2 else cores // 2, "GPU": int(device == "cuda")}
        logging.getLogger("ray.train").setLevel(logging.ERROR)
        filesystem, path = files.filesystem_of(files.join(run.uri, "ray"))
        is_local = ip_address(ray.util.get_node_ip_address()).is_loopback
        trainer = (DataParallelTrainer if is_local else TorchTrainer)(
            _work,
            train_loop_config={"arguments": (ray.put(task), run, settings, device, max(1, int(resources["CPU"])))},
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
    fit(
        ray.get(task),
        run,
        settings.hardware(device, threads),
        feed_from_ray,
        lambda history: ray.train.report(history[-1]),
    )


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
