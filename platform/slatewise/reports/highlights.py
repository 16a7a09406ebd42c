"""Findings as a reader sees them: numbered, marked in the text, boxed on pictures, and counted for a class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from kg_store import MarkedAnswer

Stored = Mapping[str, Any]  # A `Finding` as the store keeps it.
AnswerKey = tuple[str, str, str]
Said = tuple[str, str, AnswerKey]  # A quotation, what to practise, and the answer.

COMMON_SHOWN, QUOTES_SHOWN = 10, 3
LABELS = {
    "wrong_object": "Wrong object",
    "wrong_attribute": "Wrong attribute",
    "wrong_number": "Wrong number",
    "wrong_action": "Wrong action",
    "wrong_position": "Wrong position",
    "omission": "Left out",
    "off_topic": "Off topic",
    "missing_point": "Missing point",
    "contradiction": "Contradiction",
    "reasoning_jump": "Reasoning jump",
    "wrong_citation": "Wrong citation",
    "image_text_contradiction": "Contradicts the chart",
    "misread_statistic": "Misread statistic",
}


@dataclass(frozen=True)
class Piece:
    """Some of a text. `numbers` are those of the issues that end here."""

    text: str
    is_wrong: bool
    is_short: bool  # It is where a missing point belongs.
    numbers: list[int]


@dataclass(frozen=True)
class Frame:
    """Left, top, width and height, in percent of the page."""

    place: tuple[float, ...]
    numbers: list[int]


@dataclass(frozen=True)
class Common:
    item_id: str
    kind: str
    point: str
    students: int
    quotes: list[tuple[str, list[AnswerKey]]]  # Each with the answers that it is from.
    practice: str


def issues_of(answer: MarkedAnswer) -> list[Stored]:
    """They are numbered from 1 in this order."""
    return [each for each in answer.findings if each["kind"] in LABELS]


def pieces_of(text: str, issues: Sequence[Stored], offset: int = 0) -> list[Piece]:
    """`offset` is where this text starts in the one that the issues point into."""
    spans = {n: (e["start"] - offset, e["end"] - offset) for n, e in enumerate(issues, 1) if e.get("start") is not None}
    cuts = sorted({0, len(text), *(min(max(at, 0), len(text)) for span in spans.values() for at in span)})
    pieces = []
    for start, end in pairwise(cuts):
        kinds = {issues[number - 1]["kind"] for number, span in spans.items() if span[0] <= start < span[1]}
        ending = [number for number, span in spans.items() if span[1] == end]
        pieces.append(Piece(text[start:end], bool(kinds - {"missing_point"}), "missing_point" in kinds, ending))
    return pieces


def frames_of(issues: Sequence[Stored], field: str, page: int = 1) -> list[Frame]:
    """Issues with the same box share a frame."""
    found = defaultdict(list)
    for number, issue in enumerate(issues, 1):
        if (box := issue.get(field)) and box["page"] == page:
            sides = box["left"], box["top"], box["right"] - box["left"], box["bottom"] - box["top"]
            whole = (box["width"], box["height"]) * 2
            found[tuple(round(100 * side / max(1, of), 1) for side, of in zip(sides, whole, strict=True))].append(
                number
            )
    return [Frame(place, numbers) for place, numbers in found.items()]


def counted_issues(answers: Iterable[MarkedAnswer]) -> dict[tuple[str, str, str], Said]:
    """One student's, by item, kind and point. Answers in review are left out."""
    return {
        (answer.item_id, each["kind"], each["point"]): (
            each.get("quote", "") * (each["kind"] != "missing_point"),
            each.get("practice", ""),
            answer.key,
        )
        for answer in answers
        if answer.status == "ok"
        for each in issues_of(answer)
        if answer.verdict != "correct" or each.get("quote")
    }


def most_common(students: Iterable[Mapping[tuple[str, str, str], Said]]) -> list[Common]:
    """Those that two or more students share."""
    found = defaultdict(list)
    for issues in students:
        for key, said in issues.items():
            found[key].append(said)
    ranked = sorted((each for each in found.items() if len(each[1]) > 1), key=lambda each: (-len(each[1]), each[0]))
    return [Common(*key, len(said), _quotes(said), said[0][1]) for key, said in ranked[:COMMON_SHOWN]]


def _quotes(said: Sequence[Said]) -> list[tuple[str, list[AnswerKey]]]:
    commonest = Counter(quote for quote, _, _ in said if quote).most_common(QUOTES_SHOWN)
    return [(quote, [key for words, _, key in said if words == quote]) for quote, _ in commonest]
