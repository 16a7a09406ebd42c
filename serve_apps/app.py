"""The Serve application. A Serve config changes any deployment's size or resources by its name."""

from typing import Any

import ray
from ray import serve

from serve_apps.gateway import Gateway
from serve_apps.replicas import MOST_THREADS, Embedding, Marking, Reader
from slatewise.config import Settings
from slatewise.pipelines.data import cluster_device

# Small enough for every deployment to start, and to double, on a machine with one core or one GPU.
CPU_SHARE, GPU_SHARE = 0.1, 0.15


def build(args: dict[str, Any]) -> Any:
    """`args` are settings, which win over the environment."""
    settings, resources = Settings(**args), ray.cluster_resources()
    gpus = GPU_SHARE if cluster_device(resources, settings) == "cuda" else 0
    most = settings.max_replicas or max(2, int(resources.get("GPU") or resources.get("CPU", 0) // MOST_THREADS))

    def deployed(kind: Any, name: str, busy_at: float, holds: int, waiting: int, gpus: float = 0) -> Any:
        return serve.deployment(
            kind,
            name=name,
            ray_actor_options={"num_cpus": CPU_SHARE, "num_gpus": gpus},
            max_ongoing_requests=holds,
            max_queued_requests=waiting,
            backpressure_config={"status_code": 429, "retry_after_s": 1},
            autoscaling_config={
                "min_replicas": settings.min_replicas,
                "max_replicas": max(most, settings.min_replicas),
                "target_ongoing_requests": busy_at,
                "upscale_delay_s": settings.scale_up_seconds,
                "downscale_delay_s": settings.scale_down_seconds,
                "look_back_period_s": 12,
            },
            graceful_shutdown_timeout_s=settings.request_seconds,
            graceful_shutdown_wait_loop_s=0.5,
            logging_config={"enable_access_log": False},
        )

    # The gateway's own queues fill first.
    models = {
        "embedding": deployed(Embedding, "embedding", 12, 128 if gpus else 16, 1024, gpus).bind(settings),
        "feedback": deployed(Marking, "feedback", 12, 32, 1024, gpus).bind(settings, "open"),
        "diagnosis": deployed(Marking, "diagnosis", 12, 32, 1024, gpus).bind(settings, "picture"),
        "reader": deployed(Reader, "reader", 4, 2, 1024).bind(settings),
    }
    return deployed(serve.ingress()(Gateway), "gateway", settings.max_queue / 2, 1024, 1024).bind(settings, models)
