"""Mastery, worked out from the store's evidence whenever it is asked for, so that it can never be out of step."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from itertools import groupby

from cachetools.func import ttl_cache

from kg_store import ConceptGraph, Evidence, Store
from kg_store.database import sorted_chunks
from slatewise.config import PRETRAINED, Settings
from slatewise.models.learner.predictor import Estimates
from slatewise.models.learner.tracing import Tracer
from slatewise.records import ABILITIES, Mastery, NotFoundError
from slatewise.storage.bundles import Shelf

STUDENTS_AT_ONCE = 200
EVIDENCE_HEADER = ("student_id", "item_id", "attempt", "score", "answered_at", "concepts")


class Learner:
    """With `as_of`, later evidence is left out and forgetting runs to that day. Without it, to today, in UTC.

    `lag` is how many seconds may pass before a promotion is noticed.
    """

    def __init__(self, store: Store, settings: Settings, lag: float = 0) -> None:
        self._store, self._settings = store, settings
        self._loaded = Tracer()
        self._in_use = ttl_cache(1, lag)(lambda: Shelf(settings, "learner").in_use(settings.learner_bundle))

    @property
    def tracer(self) -> Tracer:
        """That of the bundle in use at this moment."""
        bundle = self._in_use()
        if (bundle.card.bundle_id if bundle else PRETRAINED) != self._loaded.version:
            self._loaded = Tracer.of(bundle)
        return self._loaded

    def pinned(self) -> "Learner":
        """One that keeps to the present bundle, whatever is promoted meanwhile."""
        chosen = self._settings.learner_bundle or self.tracer.version
        return Learner(self._store, self._settings.model_copy(update={"learner_bundle": chosen}))

    def estimates(self, student_ids: Sequence[str], as_of: date | None, concepts: Sequence[str] = ()) -> Estimates:
        evidence = _until(as_of, self._store.evidence(student_ids))
        graph = self._store.graph.around({*concepts, *(each.concept_id for each in evidence)})
        return Estimates(self.tracer, evidence, graph, as_of or today(), concepts)

    def mastery(self, student_ids: Iterable[str], as_of: date | None = None) -> list[Mastery]:
        """By student, then concept. A concept with no evidence has no row."""
        chunks = sorted_chunks(student_ids, STUDENTS_AT_ONCE)
        return [each for chunk in chunks for each in self.estimates(chunk, as_of).mastery()]

    def chances(self, student_ids: Iterable[str]) -> dict[str, dict[str, float]]:
        """Today's `p_mastery` by student and concept."""
        found: dict[str, dict[str, float]] = {each: {} for each in student_ids}
        for chunk in sorted_chunks(found, STUDENTS_AT_ONCE):
            for (student_id, concept_id), p in self.estimates(chunk, None).p_mastery().items():
                found[student_id][concept_id] = p
        return found

    def abilities(self, student_ids: Sequence[str], as_of: date | None = None) -> list[Mastery]:
        """By student, in the order of `ABILITIES`. An answer shows each to its own degree, so each is traced alone."""
        evidence, tracer, graph = _until(as_of, self._store.ability_evidence(student_ids)), self.tracer, ConceptGraph()
        by_ability = ([each for each in evidence if each.concept_id == ability] for ability in ABILITIES)
        found = (e for some in by_ability if some for e in Estimates(tracer, some, graph, as_of or today()).mastery())
        return sorted(found, key=lambda each: each.student_id)


def _until(day: date | None, evidence: list[Evidence]) -> list[Evidence]:
    return [each for each in evidence if each.occurred_at.toordinal() <= day.toordinal()] if day else evidence


def today() -> date:
    return datetime.now(UTC).date()


def require_students(store: Store, student_ids: Sequence[str]) -> dict[str, str]:
    """Returns each one's revision."""
    revisions = store.revisions(student_ids)
    if unknown := set(student_ids) - revisions.keys():
        raise no_student(min(unknown))
    return revisions


def no_student(student_id: str) -> NotFoundError:
    return NotFoundError(f"there is no student {student_id[:100]!r}")


def evidence_rows(store: Store) -> Iterator[Sequence[object]]:
    """A row for each answer, under `EVIDENCE_HEADER`: the table that `train learner` reads."""

    def answer_of(each: Evidence) -> tuple[str, str, str, float, str]:
        return each.student_id, each.item_id, each.attempt, each.value, each.occurred_at.isoformat()

    for chunk in sorted_chunks(store.student_ids(), STUDENTS_AT_ONCE):
        for answer, rows in groupby(sorted(store.evidence(chunk), key=answer_of), answer_of):
            yield *answer, ";".join(sorted(each.concept_id for each in rows))
