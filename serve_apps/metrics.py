"""What Prometheus scrapes from Ray, each with `ray_` in front. No label names a tenant, a key or a student."""

from typing import Any

from ray.util.metrics import Counter, Gauge, Histogram

SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60]


class GatewayMetrics:
    def __init__(self) -> None:
        self.requests = Counter("slatewise_requests", "Requests, by route and HTTP status.", ("route", "status"))
        self.seconds = Histogram("slatewise_request_seconds", "Time to answer a request.", SECONDS, ("route",))
        self.queue = Gauge("slatewise_queue", "Requests that are waiting or running.", ("queue",))
        self.cache = Counter("slatewise_image_cache", "Images to embed, as a hit or a miss.", ("result",))
        self.marks = Counter(
            "slatewise_marks", "Answers, by model and by status: ok, blank, review.", ("model", "status")
        )


def batch_sizes(model: str) -> Any:
    sizes = Histogram("slatewise_batch_size", "Calls in a batch.", [1, 2, 4, 8, 16, 32, 64, 128], ("model",))
    return sizes.set_default_tags({"model": model})
