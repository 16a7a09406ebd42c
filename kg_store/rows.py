"""What the store takes and returns. Fields are named after the columns in `schema`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

# PostgreSQL indexes at most 2,704 bytes a key, and the key of evidence has five identifiers.
MAX_ID_BYTES = 500


@dataclass(frozen=True, slots=True)
class Student:
    """`number` is what the school calls them, where that is not their identifier: OneRoster's `identifier`."""

    student_id: str
    name: str = ""
    class_ids: tuple[str, ...] = ()
    number: str = ""


@dataclass(frozen=True, slots=True)
class SchoolClass:
    """`school_id` and `term_id` are OneRoster's sourcedIds, if the roster had them."""

    class_id: str
    title: str = ""
    teacher_ids: tuple[str, ...] = ()
    school_id: str = ""
    term_id: str = ""


@dataclass(frozen=True, slots=True)
class StoredItem:
    """One version of an item. Older versions stay, so that a mark can be shown beside what it was given for."""

    item_id: str
    version: str
    task: str
    question: str
    reference_answers: list[str]
    rubric: list[str]
    concept_ids: list[str]
    kind: str
    picture_sha256: str | None = None
    terms: list[Any] = field(default_factory=list)  # From the lexicon: each a term, its variants and its meaning.


@dataclass(frozen=True, slots=True)
class MarkedAnswer:
    """An attempt and its current mark. With status `ok`, its score is evidence about the item's concepts,
    and `abilities` is evidence about each of those."""

    student_id: str
    item_id: str
    attempt: str
    item_version: str
    status: str
    score: float | None
    verdict: str | None = None
    feedback: str = ""
    findings: list[dict[str, Any]] = field(default_factory=list)
    review_reason: str = ""
    marked_by: str = "model"
    model_version: str = ""
    graph_version: int = 0
    typed: str = ""
    scan_sha256: str | None = None
    transcript: str | None = None
    transcript_doubt: str = ""
    reader_version: str = ""
    answered_at: datetime | None = None
    first_seen_at: datetime | None = None  # Set by the store, once.
    abilities: dict[str, float] = field(default_factory=dict)
    supported: float | None = None
    strengths: list[str] = field(default_factory=list)
    issues: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)
    summary: str = ""
    written_by: str = ""
    transcript_words: list[list[int]] = field(
        default_factory=list
    )  # Each one's place in the transcript, and then on the scan.

    @property
    def key(self) -> tuple[str, str, str]:
        return self.student_id, self.item_id, self.attempt

    @property
    def time(self) -> datetime:
        """Of one that has been stored."""
        time = self.answered_at or self.first_seen_at
        assert time
        return time


@dataclass(frozen=True, slots=True)
class Evidence:
    """One answer's score, from 0 to 1, about one of its item's concepts."""

    student_id: str
    item_id: str
    attempt: str
    concept_id: str
    value: float
    occurred_at: datetime
