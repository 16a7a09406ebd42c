"""Replacing something that is slow to build, such as a model, without a pause for those who use it."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

T = TypeVar("T")

RETRY_SECONDS = 30
IDLE_SECONDS = 15  # After so long a quiet, no queue is at stake, and a caller waits as long for what is current.


class Renewed(Generic[T]):
    """A new version is built in the background. Callers wait `patience` seconds for it, and then get the old one
    until it is ready, or for as long as it cannot be built. With no patience given, the caller builds it."""

    def __init__(self, patience: float | None = None) -> None:
        self._patience, self._lock, self._builder = patience, threading.Lock(), ThreadPoolExecutor(1)
        self._held: tuple[Hashable, T] | None = None
        self._asked_at = time.monotonic()
        self._next: tuple[Hashable, Future[T], float] | None = None

    @property
    def held(self) -> T | None:
        return self._held[1] if self._held else None

    def current(self, version: Hashable) -> T | None:
        return held[1] if (held := self._held) and held[0] == version else None

    def get(self, version: Hashable, build: Callable[[], T]) -> T:
        quiet, self._asked_at = (now := time.monotonic()) - self._asked_at, now
        if (held := self._held) and held[0] == version:
            return held[1]
        if self._patience is None:
            self._held = version, build()
            return self._held[1]
        future, until = self._building(version, build, now + (IDLE_SECONDS if quiet > IDLE_SECONDS else self._patience))
        wait([future], max(0, until - now) if held else None)
        return held[1] if held and (not future.done() or future.exception()) else future.result()

    def _building(self, version: Hashable, build: Callable[[], T], until: float) -> tuple[Future[T], float]:
        """The build that is under way, or else a new one, and when waiting for it ends."""
        with self._lock:
            if self._next and self._next[0] == version:
                _, future, waited_until = self._next
                has_failed = future.done() and future.exception()
                if not has_failed or (self._held and time.monotonic() - waited_until < RETRY_SECONDS):
                    return future, waited_until
            self._next = version, self._builder.submit(self._build, version, build), until
            return self._next[1:]

    def _build(self, version: Hashable, build: Callable[[], T]) -> T:
        if self._held and self._next and self._next[0] != version:  # A newer one is already wanted.
            return self._held[1]
        try:
            self._held = version, build()
        except Exception as error:
            logging.getLogger(__name__).error("A new version could not be loaded: %s", error)
            raise
        return self._held[1]
