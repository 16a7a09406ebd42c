"""The shape that the batch jobs share, so that one process and a Ray cluster can run the same code."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from slatewise.config import Settings
from slatewise.hardware import Device, Hardware, usable_cores

Batch = TypeVar("Batch")
Read = TypeVar("Read")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job(Generic[Batch, Read, Result]):
    """Two steps, each built once in a worker and called on many batches. Only `model` can use a GPU."""

    reader: Callable[[Settings, int], Callable[[Batch], Read]]
    model: Callable[[Settings, Hardware], Callable[[Read], Result]]
    gigabytes: float  # What one worker needs.


@dataclass(frozen=True)
class Done(Generic[Result]):
    result: Result
    device: str


class Runner(Protocol):
    def __call__(
        self, job: Job[Batch, Any, Result], batches: Sequence[Batch], settings: Settings
    ) -> Generator[Done[Result]]: ...


class Worker(Generic[Batch, Read, Result]):
    def __init__(self, job: Job[Batch, Read, Result], settings: Settings, device: Device, threads: int) -> None:
        self._job, self._settings, self._device, self._threads = job, settings, device, threads

    def read(self, batch: Batch) -> Read:
        return self._reader(batch)

    def infer(self, read: Read) -> Done[Result]:
        return Done(self._model(read), str(self._hardware))

    def read_and_infer(self, batch: Batch) -> Done[Result]:
        return self.infer(self.read(batch))

    @cached_property
    def _hardware(self) -> Hardware:
        return self._settings.hardware(self._device, self._threads)

    @cached_property
    def _reader(self) -> Callable[[Batch], Read]:
        return self._job.reader(self._settings, self._threads)

    @cached_property
    def _model(self) -> Callable[[Read], Result]:
        return self._job.model(self._settings, self._hardware)


def run_here(job: Job[Batch, Any, Result], batches: Sequence[Batch], settings: Settings) -> Generator[Done[Result]]:
    """In this process, without Ray."""
    worker = Worker(job, settings, settings.local_device(), usable_cores())
    yield from map(worker.read_and_infer, batches)
