"""Mastery as a grid of students or classes by concept."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from slatewise.records import Mastery

FEWEST_STUDENTS = 5  # So many make a mean worth showing, however little each has answered.

# The upper end of each band, its style and its words. With little evidence an estimate stays near 0.5.
BANDS = (
    (0.35, "b1", "Needs teaching"),
    (0.45, "b2", "Leaning weak"),
    (0.55, "b3", "Mixed"),
    (0.7, "b4", "Leaning secure"),
    (1.0, "b5", "Secure"),
)


@dataclass(frozen=True)
class Cell:
    p_mastery: float
    answers: int
    students: int
    enough: bool  # Of evidence.

    @property
    def band(self) -> tuple[float, str, str]:
        return next(band for band in BANDS if round(self.p_mastery, 2) <= band[0])


@dataclass(frozen=True)
class HeatRow:
    label: str
    link: str
    cells: Mapping[str, Cell]
    student_id: str = ""


def cells_of(mastery: Iterable[Mastery]) -> dict[str, Cell]:
    """One student's, by concept."""
    return {each.concept_id: Cell(each.p_mastery, each.evidence_count, 1, each.enough_evidence) for each in mastery}


def mean_cells(students: Iterable[Mapping[str, Cell]]) -> dict[str, Cell]:
    """By concept: the mean over the students who have evidence. The others are left out, never counted as weak."""
    by_concept = defaultdict(list)
    for cells in students:
        for concept_id, cell in cells.items():
            by_concept[concept_id].append(cell)
    return {
        concept_id: Cell(
            fmean(each.p_mastery for each in found),
            sum(each.answers for each in found),
            len(found),
            len(found) >= FEWEST_STUDENTS or all(each.enough for each in found),
        )
        for concept_id, found in by_concept.items()
    }


def columns_of(rows: Sequence[HeatRow], name_of: Callable[[str], str]) -> list[str]:
    return sorted({each for row in rows for each in row.cells}, key=lambda each: (natural(name_of(each)), each))


def natural(text: str) -> list[str]:
    """A sort key that puts `Class 2` before `Class 10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())]
