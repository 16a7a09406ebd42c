"""Running a model's towers over training answers as a batch job, and keeping what they measure."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Generic, TypeVar

from slatewise.config import Settings
from slatewise.hardware import Hardware
from slatewise.models.towers import Towers
from slatewise.records import Response
from slatewise.workflows.running import Job, Runner
from slatewise.workflows.summary import Progress

T = TypeVar("T")
Observer = Callable[[Sequence[Response]], list[T]]

CHARACTERS_PER_BATCH = 8000


class Observations(Generic[T]):
    """Each response is observed once. Nothing of it is written to disk."""

    def __init__(
        self, observer: Callable[[Towers], Observer[T]], settings: Settings, runner: Runner, progress: Progress
    ) -> None:
        self._job = Job(_as_given, partial(_observing, observer), gigabytes=3.0)
        self._settings, self._runner, self._progress = settings, runner, progress
        self._known: dict[Response, T] = {}

    def __call__(self, responses: Sequence[Response]) -> list[T]:
        new = sorted(set(responses) - self._known.keys(), key=lambda each: (each.item.item_id, each.text))
        batches: list[list[Response]] = []
        size = CHARACTERS_PER_BATCH
        for each in new:
            if size >= CHARACTERS_PER_BATCH:
                batches.append([])
                size = 0
            batches[-1].append(each)
            size += len(each.text)
        if batches:
            before = len(self._known)
            with closing(self._runner(self._job, batches, self._settings)) as results:
                for done in results:
                    self._known.update(done.result)
                    self._progress("Reading the answers with the towers", len(self._known) - before, len(new))
        return [self._known[each] for each in responses]


def _as_given(settings: Settings, threads: int) -> Callable[[Sequence[Response]], list[Response]]:
    return list


def _observing(
    observer: Callable[[Towers], Observer[T]], settings: Settings, hardware: Hardware
) -> Callable[[list[Response]], dict[Response, T]]:
    observe = observer(Towers(settings, hardware))
    return lambda batch: dict(zip(batch, observe(batch), strict=True))
