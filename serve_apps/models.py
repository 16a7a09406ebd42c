"""The gateway's side of the model deployments."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError

from serve_apps.errors import ApiError, overloaded
from slatewise.config import Settings
from slatewise.models.towers import Tower, Towers
from slatewise.models.towers.image import ImageTower
from slatewise.records import InputError, Rejection, SetupError
from slatewise.workflows.assess import MODELS, Marked, Work

TRIES = 3
TEXTS_PER_CALL = 8  # So that a long list holds up nobody else for long.
READY_FOR_SECONDS = 10
MOST_PAGES_WAITING = 32


class Models:
    """Made on the gateway's event loop. All but `ready` block, and are for its threads."""

    def __init__(self, handles: Mapping[str, Any], settings: Settings) -> None:
        self._handles, self._seconds, self._loop = handles, settings.request_seconds, asyncio.get_running_loop()
        self._check: asyncio.Task[dict[str, bool]] | None = None
        self._checked_at, self._pages_waiting, self._loop_thread = 0.0, 0, threading.current_thread()

    def call(self, model: str, method: str, *arguments: Any) -> Any:
        return self._wait(self._call(model, method, *arguments))

    def mark(self, settings: Settings, work: Work) -> Marked:
        item, answer = work
        if answer.scan and not answer.reading:
            if isinstance(reading := self._wait(self._read(work, answer.scan.pages)), Rejection):
                raise InputError(reading.reason)
            answer = replace(answer, reading=reading)
        return item, answer, self.call(MODELS[item.kind], "mark", settings, (item, answer))

    async def ready(self) -> dict[str, bool]:
        """Anyone may ask, so callers share one run of the models for some seconds."""
        if not self._check or (self._check.done() and time.monotonic() - self._checked_at > READY_FOR_SECONDS):
            # In no request's context, or Serve would cancel it with that request.
            self._check = self._loop.create_task(self._run_models(), context=contextvars.Context())
        return await asyncio.shield(self._check)

    def _wait(self, call: Coroutine[Any, Any, Any]) -> Any:
        assert threading.current_thread() is not self._loop_thread, "the event loop would wait for itself"
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()

    async def _read(self, work: Work, pages: int) -> Any:
        """A page takes seconds, so one that could not be read by the deadline is refused now."""
        if self._pages_waiting + pages > MOST_PAGES_WAITING:
            raise overloaded()
        self._pages_waiting += pages
        try:
            return await self._call("reader", "read", work)
        finally:
            self._pages_waiting -= pages

    async def _run_models(self) -> dict[str, bool]:
        found = await asyncio.gather(*(self._call(each, "ready") for each in self._handles), return_exceptions=True)
        # A model whose queue is full is at work.
        ready = [each is None or (isinstance(each, ApiError) and each.status == 429) for each in found]
        self._checked_at = time.monotonic() if all(ready) else 0.0
        return dict(zip(self._handles, ready, strict=True))

    async def _call(self, model: str, method: str, *arguments: Any) -> Any:
        """If a replica dies, another gets the call."""
        async with asyncio.timeout(self._seconds):
            for _ in range(TRIES):
                try:
                    result = await getattr(self._handles[model], method).remote(*arguments)
                except BackPressureError:
                    raise overloaded() from None
                except (RayActorError, DeploymentUnavailableError):
                    continue
                if isinstance(result, Exception):
                    raise result
                return result
        raise SetupError(f"no replica of {model} could answer")


class RemoteTowers(Towers):
    """Towers that run in the embedding deployment, so that the gateway can use the same predictor as a job does."""

    def __init__(self, settings: Settings, models: Models) -> None:
        super().__init__(settings, settings.model_copy(update={"precision": "fp32"}).hardware("cpu", 1))
        self._models = models

    def load(self, kind: Callable[..., Tower], source: str, *options: int) -> Tower:
        def read(inputs: Sequence[Any]) -> Any:
            return self._models.call("embedding", "read", self.settings, (kind, source, *options), inputs)

        def read_texts(texts: Sequence[Any]) -> Any:
            return np.concatenate(
                [read(texts[at : at + TEXTS_PER_CALL]) for at in range(0, len(texts), TEXTS_PER_CALL)]
            )

        return cast(Tower, read if kind is ImageTower else read_texts)
