"""Mastery as a grid of students or classes by concept."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from kg_store import Mastery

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

    @property
    def band(self) -> tuple[float, str, str]:
        return next(band for band in BANDS if round(self.p_mastery, 2) <= band[0])


@dataclass(frozen=True)
class HeatRow:
    label: str
    link: str
    cells: Mapping[str, Cell]


def cells_of(mastery: Iterable[Mastery]) -> dict[str, Cell]:
    """By concept: the mean over the students who have evidence. The others are left out, never counted as weak."""
    by_concept = defaultdict(list)
    for each in mastery:
        by_concept[each.concept_id].append(each)
    return {
        concept_id: Cell(fmean(m.p_mastery for m in found), sum(m.evidence_count for m in found), len(found))
        for concept_id, found in by_concept.items()
    }


def columns_of(rows: Sequence[HeatRow], name_of: Callable[[str], str]) -> list[str]:
    return sorted({each for row in rows for each in row.cells}, key=lambda each: (natural(name_of(each)), each))


def natural(text: str) -> list[str]:
    """A sort key that puts `Class 2` before `Class 10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())]
