"""A page's vector for each student. What depends on the page alone, or on the student alone, is worked out once."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache, cached

from kg_store import Store
from slatewise.models.towers.image import PageFeatures
from slatewise.models.towers.runtime import Floats
from slatewise.records import Document, InputError
from slatewise.workflows.mastery import Learner, require_students, today

if TYPE_CHECKING:
    from slatewise.models.embedding.inference import Known, Lens

Student = str | Mapping[str, float]  # An identifier in the store, or mastery from 0 to 1 by concept.

KNOWN_PAGES = 256
KNOWN_STUDENTS_BYTES = 32 << 20


def content_of(document: Document, page: int) -> tuple[str, int]:
    return document.sha256, page


class Personaliser:
    """For one model and one version of the graph. Threads may share it."""

    def __init__(
        self, lens: "Lens", features: Callable[[Document, int], PageFeatures], store: Store, learner: Learner
    ) -> None:
        self.lens, self._store, self._learner = lens, store, learner
        remembered = cached(LRUCache(KNOWN_PAGES), content_of, condition=threading.Condition())
        self.known: Callable[[Document, int], Known] = remembered(lambda *page: lens.know(features(*page)))
        self._rows = LRUCache[object, Floats](KNOWN_STUDENTS_BYTES, lambda row: row.nbytes + 1024)
        self._lock = threading.Lock()

    def vectors(self, pages: Sequence[tuple[Document, int]], students: Sequence[Student]) -> Iterator[Floats]:
        """For each page, unit vectors [students, width]."""
        stored = self._stored_rows([each for each in students if isinstance(each, str)])
        mastery = np.stack([stored[each] if isinstance(each, str) else self._row(each) for each in students])
        return (self.lens.personalise(self.known(*page), mastery)[0] for page in pages)

    def assessed(self, student: Student) -> Mapping[str, float]:
        if isinstance(student, str):
            require_students(self._store, [student])
            return self._learner.chances([student])[student]
        if unknown := [each for each in student if each not in self.lens.graph.concepts]:
            raise InputError(f"the graph has no concept {unknown[0][:100]!r}")
        if not all(0 <= value <= 1 for value in student.values()):
            raise InputError("mastery must be from 0 to 1")
        return student

    def _row(self, given: Mapping[str, float]) -> Floats:
        row: Floats = self.lens.topology.mastery([self.assessed(given)])[0]
        return row

    def _stored_rows(self, student_ids: Sequence[str]) -> dict[str, Floats]:
        """A student's revision changes with each write of evidence, by any process, so no row is ever stale."""
        if not student_ids:
            return {}
        model = self._learner.tracer.version, today()
        keys = {each: (each, revision, model) for each, revision in require_students(self._store, student_ids).items()}
        with self._lock:
            rows = {each: self._rows[key] for each, key in keys.items() if key in self._rows}
        for each, chances in self._learner.chances(keys.keys() - rows.keys()).items():
            rows[each] = self.lens.topology.mastery([chances])[0]
            with self._lock:
                self._rows[keys[each]] = rows[each]
        return rows
