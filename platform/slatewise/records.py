"""The typed records that flow from a file to the report, and the errors that a user can act on."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from kg_store import Evidence

Kind = Literal["picture", "open"]
Status = Literal["ok", "blank", "review"]
Verdict = Literal["correct", "partial", "incorrect"]
Split = Literal["train", "validation", "test"]
Misreading = Literal[
    "wrong_object", "wrong_attribute", "wrong_number", "wrong_action", "wrong_position", "omission", "off_topic"
]
Weakness = Literal[
    "missing_point",
    "contradiction",
    "reasoning_jump",
    "wrong_citation",
    "image_text_contradiction",
    "misread_statistic",
]
Level = Literal["plain", "standard", "technical"]
Ability = Literal["main_idea", "detail", "relations", "reference"]

ABILITIES: dict[Ability, str] = {
    "main_idea": "Main idea",
    "detail": "Detail",
    "relations": "Implied relations",
    "reference": "Reference",
}


class InputError(ValueError):
    """An input cannot be used. The message names the cause and holds no student's name or answer."""


class TooLargeError(InputError):
    """An input is past a limit."""


class NotFoundError(InputError):
    """There is no such student, item or corpus."""


class SetupError(RuntimeError):
    """The machine, the cluster or a service is not as the job needs it."""


def fingerprint(*parts: object) -> str:
    """A short hash of JSON values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def verdict_of(score: float) -> Verdict:
    """For a score that a person gave."""
    return "correct" if score == 1 else "partial" if score > 0 else "incorrect"


@dataclass(frozen=True, slots=True)
class Rejection:
    source: str
    reason: str


@dataclass(frozen=True, slots=True)
class Document:
    """An image or PDF that has been opened once: where it is, what it hashes to and how long it is.

    An upload is nowhere: it has its `data`, and `uri` is what to call it in a message.
    """

    uri: str
    sha256: str
    pages: int
    data: bytes = field(default=b"", compare=False, repr=False)
    skipped: int = 0  # Pages of the file before its first, if it is only a part.


@dataclass(frozen=True, slots=True)
class Example:
    """An image to learn from, the texts that describe it and its concepts. The first concept is its topic."""

    image: Document
    texts: tuple[str, ...]
    concepts: tuple[str, ...]
    split: Split = "train"


@dataclass(frozen=True, slots=True)
class Caption:
    """A picture and one text that describes it."""

    image: Document
    text: str
    split: Split = "train"


@dataclass(frozen=True, slots=True)
class Tag:
    """`probability` is that of the page being about this concept or one below it."""

    concept_id: str
    name: str
    probability: float


@dataclass(frozen=True, slots=True)
class Term:
    """An entry of the user's lexicon. `plain` says it in everyday words."""

    term: str
    variants: tuple[str, ...] = ()
    plain: str = ""


@dataclass(frozen=True, slots=True)
class Item:
    item_id: str
    question: str
    references: tuple[str, ...]
    rubric: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    kind: Kind = "open"
    picture: Document | None = None
    terms: tuple[Term, ...] = ()  # Those of the lexicon that its texts use.
    concept_names: tuple[str, ...] = ()

    @property
    def about(self) -> tuple[str, ...]:
        """Its concepts. An item with none stands for itself."""
        return self.concepts or (self.item_id,)

    @property
    def task(self) -> str:
        """Identifies what the student was shown. Correcting a reference answer leaves it as it is."""
        return fingerprint(self.question, self.picture and self.picture.sha256)

    @property
    def version(self) -> str:
        """Identifies everything about the item that a mark or its evidence depends on."""
        return fingerprint(self.task, self.references, self.rubric, self.concepts, self.kind, *map(astuple, self.terms))


@dataclass(frozen=True, slots=True)
class Box:
    """From the top left of an upright page that is `width` by `height`: in pixels, or in points for a PDF."""

    left: int
    top: int
    right: int
    bottom: int
    width: int
    height: int
    page: int = 1

    @classmethod
    def of(cls, corners: Sequence[float], size: tuple[int, int], page: int = 1) -> "Box":
        """`corners` are left, top, right and bottom, from 0 to 1."""
        left, top, right, bottom = (round(float(each) * side) for each, side in zip(corners, size * 2, strict=True))
        return cls(left, top, right, bottom, *size, page)


@dataclass(frozen=True, slots=True)
class Origin:
    """The pages of a file that a scan was taken from.

    For a cut, `matrix` is the 3 by 3 homography from its pixels to those of the page, which is `size`.
    """

    file: str
    sha256: str
    page: int
    pages: int = 1
    size: tuple[int, ...] = ()
    matrix: tuple[float, ...] = ()
    doubt: str = ""  # Why the cut may not hold the whole answer.

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Origin | None":
        return cls(**{**stored, "size": tuple(stored["size"]), "matrix": tuple(stored["matrix"])}) if stored else None

    def on_page(self, box: Box) -> Box:
        """From a box on the scan to the upright box round it in the file."""
        if not self.matrix:
            return replace(box, page=self.page + box.page - 1)
        a, b, c, d, e, f, g, h, i = self.matrix
        corners = [(x, y, g * x + h * y + i) for x in (box.left, box.right) for y in (box.top, box.bottom)]
        xs, ys = [(a * x + b * y + c) / w for x, y, w in corners], [(d * x + e * y + f) / w for x, y, w in corners]
        return Box(
            round(min(xs)), round(min(ys)), round(max(xs)), round(max(ys)), self.size[0], self.size[1], self.page
        )


@dataclass(frozen=True, slots=True)
class Placed:
    """Where on a scan some of its text is."""

    start: int
    end: int
    box: Box


@dataclass(frozen=True, slots=True)
class Reading:
    """The text on a scan. `doubt` says why a person should check it, and is empty if nobody need."""

    text: str
    doubt: str = ""
    reader_version: str = ""
    words: tuple[Placed, ...] = ()


@dataclass(frozen=True, slots=True)
class Background:
    """What the store knows of a student. It changes the wording of feedback, and never the mark."""

    level: Level = "standard"
    mastery: float | None = None  # Of the item's concepts.
    recurring: tuple[str, ...] = ()  # Kinds of finding.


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
    background: Background = Background()
    origin: Origin | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.student_id, self.item_id, self.attempt

    @property
    def text(self) -> str:
        """What is marked: the typed answer, then whatever was read from the scan."""
        return "\n".join(part for part in (self.typed, self.reading and self.reading.text) if part)


@dataclass(frozen=True, slots=True)
class Response:
    """What a predictor sees of an answer. It does not say whose it is. `words` point into `text`."""

    item: Item
    text: str
    background: Background = Background()
    scan: Document | None = None
    words: tuple[Placed, ...] = ()


@dataclass(frozen=True, slots=True)
class Graded:
    """A response that a person has scored, to learn from."""

    response: Response
    score: float
    verdict: Verdict
    split: Split = "train"
    supported: bool | None = None
    feedback: str = ""
    contradicts: bool | None = None
    mistake: tuple[int, int] | None = None  # Where in the text it first goes wrong.

    @property
    def fingerprint(self) -> str:
        labels = self.score, self.verdict, self.supported, self.feedback, self.contradicts, self.mistake
        return fingerprint(self.response.item.version, self.response.text, self.response.background.level, *labels)


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that the answer gets right (`covered`), may not make clear (`unclear`) or gets wrong: an issue.
    `point` is what the reference or rubric says.

    `quote` is the student's own text from `start` to `end`. An omission has none, and a missing point
    has the sentence that comes nearest to it.
    """

    kind: Literal["covered", "unclear"] | Misreading | Weakness
    point: str
    confidence: float
    quote: str = ""
    start: int | None = None
    end: int | None = None
    region: Box | None = None  # In the item's picture.
    practice: str = ""
    concept: str = ""
    box: Box | None = None  # Round the quote, on the student's own page.


@dataclass(frozen=True, slots=True)
class Judgement:
    """What a predictor makes of a response. `doubt` says why a teacher should decide instead, if one should."""

    score: float
    verdict: Verdict
    findings: tuple[Finding, ...]
    doubt: str = ""
    abilities: Mapping[Ability, float] = field(default_factory=dict)
    supported: float | None = None
    summary: str = ""  # The decoder's, if there is one and it is true to the findings.


@dataclass(frozen=True, slots=True)
class Assessment:
    """The mark for an answer. In review, a score and a verdict are only suggestions.

    An answer about a picture also has `abilities`, how well it shows each of them from 0 to 1, and `supported`, the
    chance that all that it says can be seen in the picture. `feedback` is `strengths`, `issues` and `suggestions` as
    one text for the student. `summary` is a tutor's note on the answer, and `written_by` says what wrote that.
    """

    status: Status
    score: float | None
    verdict: Verdict | None
    feedback: str
    findings: tuple[Finding, ...] = ()
    review_reason: str = ""
    marked_by: Literal["model", "teacher"] = "model"
    model_version: str = ""
    abilities: Mapping[Ability, float] = field(default_factory=dict)
    supported: float | None = None
    strengths: tuple[str, ...] = ()
    issues: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()
    summary: str = ""
    written_by: Literal["", "composer", "decoder"] = ""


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
    abilities: list[Mastery] = field(default_factory=list)  # Each `concept_id` is an `Ability`.
