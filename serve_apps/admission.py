"""What a request passes before any work is done for it: a key, a rate, a place in a queue, and a size."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil
from typing import Any

from cachetools import LRUCache
from fastapi import Request, Response
from fastapi.routing import APIRoute
from ray import serve

from kg_store.keys import Key, Keys
from serve_apps.bodies import with_body_read
from serve_apps.errors import ApiError, overloaded, response_for
from serve_apps.metrics import GatewayMetrics
from slatewise.config import Settings

QUEUES = ("embedding", "feedback", "diagnosis", "store")

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class Rates:
    """A token bucket for each key, which holds a minute's worth. Each gateway replica has its share of it."""

    def __init__(self, replicas: Callable[[], int], clock: Callable[[], float] = time.monotonic) -> None:
        self._replicas, self._clock = replicas, clock
        self._buckets = LRUCache[str, tuple[float, float]](100_000)

    def take(self, key_id: str, per_minute: int) -> int:
        """How many more may follow at once. Raises a 429 if there was none to take."""
        replicas, now = self._replicas(), self._clock()
        share = per_minute / replicas
        tokens, then = self._buckets.get(key_id, (max(1, share), now))
        tokens = min(max(1, share), tokens + (now - then) * share / 60)
        if tokens < 1:
            wait = {"Retry-After": str(ceil((1 - tokens) * 60 / share))}
            raise ApiError(429, f"this key may make {per_minute:,} requests a minute", wait)
        self._buckets[key_id] = tokens - 1, now
        return int((tokens - 1) * replicas)


class Admission:
    def __init__(self, settings: Settings, keys: Keys, metrics: GatewayMetrics) -> None:
        self._settings, self._keys, self._metrics = settings, keys, metrics
        self._rates = Rates(lambda: serve.get_replica_context().world_size or 1)
        self._waiting, self._key_threads = Counter[str](), ThreadPoolExecutor(4)
        self._running: set[asyncio.Task[Response]] = set()

    async def __call__(self, request: Request, route: str, queue: str, handler: Handler) -> Response:
        """The deadline is kept here, since a header can lift Serve's own."""
        started, headers = time.perf_counter(), {"Cache-Control": "no-store"}
        try:
            async with asyncio.timeout(self._settings.request_seconds):
                request.state.key = key = await self._key(request)
                per_minute = key.requests_per_minute or self._settings.requests_per_minute
                headers |= {"X-RateLimit-Limit": str(per_minute), "X-RateLimit-Remaining": "0"}
                headers["X-RateLimit-Remaining"] = str(self._rates.take(key.key_id, per_minute))
                response = await self._in_queue(queue, with_body_read(request, self._settings), handler)
        except Exception as error:
            response = response_for(error)
        response.headers.update(headers)
        self._metrics.requests.inc(tags={"route": route, "status": str(response.status_code)})
        self._metrics.seconds.observe(time.perf_counter() - started, {"route": route})
        return response

    async def _key(self, request: Request) -> Key:
        """Looked up for every request, so that a revocation holds at once on every replica."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secret:
            find, loop = partial(self._keys.find, secret.strip()), asyncio.get_running_loop()
            # SQLite's readers never wait, and are quicker than a change of thread.
            if key := find() if self._keys.database.is_sqlite else await loop.run_in_executor(self._key_threads, find):
                return key
        message = "send `Authorization: Bearer KEY`, with a key from `slatewise keys create` that is not revoked"
        raise ApiError(401, message, {"WWW-Authenticate": "Bearer"})

    async def _in_queue(self, queue: str, reading: Callable[[], Awaitable[Request]], handler: Handler) -> Response:
        """Work in a thread cannot be stopped, so it keeps its place until it ends, even if its client has gone."""
        if self._waiting[queue] >= self._settings.max_queue:
            raise overloaded()

        def leave(task: asyncio.Task[Response]) -> None:
            self._running.discard(task)
            self._count(queue, -1)
            _ = task.cancelled() or task.exception()  # Or asyncio would log it, message and all.

        self._count(queue, 1)
        try:
            request = await reading()
        except BaseException:
            self._count(queue, -1)
            raise
        self._running.add(task := asyncio.create_task(handler(request)))
        task.add_done_callback(leave)
        await asyncio.wait([task])
        return task.result()

    def _count(self, queue: str, change: int) -> None:
        self._waiting[queue] += change
        self._metrics.queue.set(self._waiting[queue], {"queue": queue})


def admitted(queue: str) -> type[APIRoute]:
    """A class of route that goes through the app's `Admission`, to one of its queues."""

    class Admitted(APIRoute):
        def get_route_handler(self) -> Handler:
            handler = super().get_route_handler()

            async def admit(request: Request) -> Response:
                admission: Admission = request.app.state.admission
                return await admission(request, self.path, queue, handler)

            return admit

    return Admitted
