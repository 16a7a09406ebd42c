"""What every export is made from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from kg_store import ConceptGraph, MarkedAnswer, SchoolClass, StoredItem, Student
from slatewise.records import Mastery

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


@dataclass(frozen=True)
class Gradebook:
    """Some students of one tenant. A student's `class_ids` name only classes that are here, and may be empty."""

    tenant: str
    made_at: datetime
    students: Sequence[Student]
    classes: Mapping[str, SchoolClass]
    answers: Sequence[MarkedAnswer]  # Of any status, by student, item and time.
    items: Mapping[tuple[str, str], StoredItem]  # By item and version.
    mastery: Sequence[Mastery]
    graph: ConceptGraph


def standing_answers(book: Gradebook) -> dict[tuple[str, str], MarkedAnswer]:
    """By student and item: the latest answer that counts, or the latest of all if none does."""
    ranked = sorted(book.answers, key=lambda each: (each.status == "ok", *order_of(each)))
    return {(each.student_id, each.item_id): each for each in ranked}


def concepts_of(book: Gradebook, answer: MarkedAnswer) -> list[str]:
    """By their present identifiers. An item that only stands for itself has none."""
    stored = book.items[answer.item_id, answer.item_version].concept_ids
    present = sorted({book.graph.renamed.get(each, each) for each in stored})
    return [] if present == [answer.item_id] and answer.item_id not in book.graph.concepts else present


def one_line(text: str, limit: int) -> str:
    """Without line breaks or control characters, and cut to `limit` UTF-16 units, which is how importers count."""
    line = _BREAKS.sub(" ", text).strip()
    units = line.encode("utf-16-le")
    return line if len(units) <= 2 * limit else units[: 2 * limit - 2].decode("utf-16-le", "ignore") + "…"


def order_of(answer: MarkedAnswer) -> tuple[datetime, int, str]:
    return answer.time, int(answer.attempt) if answer.attempt.isdecimal() else 0, answer.attempt
