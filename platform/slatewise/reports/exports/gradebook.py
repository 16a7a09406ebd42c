"""What every export is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from kg_store import ConceptGraph, MarkedAnswer, SchoolClass, StoredItem, Student
from slatewise.records import Mastery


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
