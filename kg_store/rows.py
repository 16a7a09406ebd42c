"""What the store takes and returns. Fields are named after the columns in `schema`."""

import hashlib
import json
from collections.abc import Container
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Final

# PostgreSQL indexes at most 2,704 bytes a key, and the key of evidence has five identifiers.
MAX_ID_BYTES = 500
BY_TEACHER: Final = "teacher"  # As `marked_by`, or as `reader_version`.


@dataclass(frozen=True, slots=True)
class Student:
    """`number` is what the school calls them, where that is not their identifier: OneRoster's `identifier`."""

    student_id: str
    name: str = ""
    class_ids: tuple[str, ...] = ()
    number: str = ""

    def within(self, class_ids: Container[str]) -> "Student":
        """As someone who may know of these classes alone sees them."""
        return replace(self, class_ids=tuple(each for each in self.class_ids if each in class_ids))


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
    # Each word's place in the transcript, and then on the scan.
    transcript_words: list[list[int]] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)  # Where in which file its scan was cut from, if it was.
    # What a teacher gave in review: `score`, `feedback`, the transcript that was `misread`, and hashes of
    # the keys that it had `formerly`.
    corrections: dict[str, Any] = field(default_factory=dict)
    corrected_at: datetime | None = None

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


@dataclass(frozen=True, slots=True)
class Sheet:
    """A page that was printed for a student. `batch` is shared by a class's pages of one printing."""

    code: str
    student_id: str
    batch: str
    title: str
    page: int
    boxes: list[list[Any]]  # An item, and its answer box's left, top, right and bottom.
    printed_at: datetime

    @property
    def attempt(self) -> str:
        return f"sheet-{self.code}"


@dataclass(frozen=True, slots=True)
class Page:
    """A page of a stack. `status` is matched, blank, duplicate, review or dismissed; or new, until that is decided.

    `cuts` are its answers. One that has none has an `image`. `class_ids` hold every student found in its file.
    """

    sha256: str
    page: int
    file: str
    status: str
    seen_at: datetime
    reason: str = ""
    code: str = ""
    student_id: str | None = None
    image: str = ""
    class_ids: list[str] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)
    cuts: list[dict[str, Any]] = field(default_factory=list)

    @property
    def scans(self) -> list[str]:
        """The hashes of its kept pictures."""
        return [each["sha256"] for each in self.cuts] + [self.image] * bool(self.image)


@dataclass(frozen=True, slots=True)
class Move:
    """Where a teacher put an answer that a table gives to another student, who is named by a hash alone."""

    former: str
    student_id: str
    item_id: str
    attempt: str

    @staticmethod
    def hash_of(key: tuple[str, str, str]) -> str:
        return hashlib.sha256(json.dumps(key).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Output:
    """A file or folder that was written with students' data in it."""

    uri: str
    kind: str
    details: dict[str, Any]
    made_at: datetime
