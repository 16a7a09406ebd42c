"""The typed records that flow from a file to the report, and the errors that a user can act on."""

import hashlib
import json
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from kg_store import Evidence

Kind = Literal["picture", "open"]
Status = Literal["ok", "blank", "review"]
Verdict = Literal["correct", "partial", "incorrect"]
Split = Literal["train", "validation", "test"]


class InputError(ValueError):
    """An input cannot be used. The message names the cause and holds no student's name or answer."""


class SetupError(RuntimeError):
    """The machine, the cluster or a service is not as the job needs it."""


def fingerprint(*parts: object) -> str:
    """A short hash of JSON values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Rejection:
    source: str
    reason: str


@dataclass(frozen=True, slots=True)
class Document:
    """An image or PDF that has been opened once: where it is, what it hashes to and how long it is."""

    uri: str
    sha256: str
    pages: int


@dataclass(frozen=True, slots=True)
class Example:
    """An image to learn from, the texts that describe it and its concepts. The first concept is its topic."""

    image: Document
    texts: tuple[str, ...]
    concepts: tuple[str, ...]
    split: Split = "train"


@dataclass(frozen=True, slots=True)
class Tag:
    """`probability` is that of the page being about this concept or one below it."""

    concept_id: str
    name: str
    probability: float


@dataclass(frozen=True, slots=True)
class Item:
    item_id: str
    question: str
    references: tuple[str, ...]
    rubric: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    kind: Kind = "open"
    picture: Document | None = None

    @property
    def task(self) -> str:
        """Identifies what the student was shown. Correcting a reference answer leaves it as it is."""
        return fingerprint(self.question, self.picture and self.picture.sha256)

    @property
    def version(self) -> str:
        """Identifies everything about the item that a mark or its evidence depends on."""
        return fingerprint(self.task, self.references, self.rubric, self.concepts, self.kind)


@dataclass(frozen=True, slots=True)
class Reading:
    """The text on a scan. `doubt` says why a person should check it, and is empty if nobody need."""

    text: str
    doubt: str = ""
    reader_version: str = ""


@dataclass(frozen=True, slots=True)
class Answer:
    """One attempt at one item. `source` says where it came from, such as `answers.csv row 12`."""

    student_id: str
    item_id: str
    attempt: str
    typed: str
    scan: Document | None = None
    reading: Reading | None = None
    teacher_score: float | None = None
    answered_at: datetime | None = None
    source: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.student_id, self.item_id, self.attempt

    @property
    def text(self) -> str:
        """What is marked: the typed answer, then whatever was read from the scan."""
        return "\n".join(part for part in (self.typed, self.reading and self.reading.text) if part)


@dataclass(frozen=True, slots=True)
class Response:
    """What a predictor sees of an answer: the item and the words, and nothing of the student."""

    item: Item
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    """One point of the reference or rubric, and how sure the model is of what it says about it."""

    kind: Literal["covered", "missed"]
    point: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Judgement:
    """What a predictor makes of a response. `doubt` says why a teacher should decide instead, if one should."""

    score: float
    verdict: Verdict
    findings: tuple[Finding, ...]
    doubt: str = ""


@dataclass(frozen=True, slots=True)
class Assessment:
    """The mark for an answer. In review, a score and a verdict are only suggestions."""

    status: Status
    score: float | None
    verdict: Verdict | None
    feedback: str
    findings: tuple[Finding, ...] = ()
    review_reason: str = ""
    marked_by: Literal["model", "teacher"] = "model"
    model_version: str = ""


@dataclass(frozen=True, slots=True)
class Mastery:
    """`p_mastery` is the chance of getting a typical item on the concept right, and `low` to `high` its 90% interval.

    `evidence` is oldest first. `trend` has the estimate at the end of each of the last days that brought evidence.
    """

    student_id: str
    concept_id: str
    p_mastery: float
    low: float
    high: float
    enough_evidence: bool
    evidence: tuple["Evidence", ...] = ()
    trend: tuple[tuple[date, float], ...] = ()

    @property
    def evidence_count(self) -> int:
        return len(self.evidence)


@dataclass(frozen=True, slots=True)
class Suggestion:
    """An item to set, or a figure to show. `name` is the item's identifier, or the figure's path in its corpus."""

    name: str
    reason: str
    question: str = ""
    figure: Document | None = None
    page: int = 1


@dataclass(frozen=True, slots=True)
class Recommendation:
    """`practise`: a gap. `check`: perhaps a gap, on little evidence. `start`: new, with its prerequisites met."""

    concept_id: str
    name: str
    action: Literal["practise", "check", "start"]
    reason: str
    items: tuple[Suggestion, ...] = ()
    figures: tuple[Suggestion, ...] = ()


@dataclass(frozen=True, slots=True)
class Standing:
    """Where a student stands, and what comes next."""

    student_id: str
    mastery: list[Mastery]
    recommendations: list[Recommendation]
