"""One assessment for cognitive diagnosis: its Q-matrix and its students' scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slatewise.config import Settings
from slatewise.intake import marks
from slatewise.intake.cells import Spellings, fold, has_value, identifier, share_of_marks
from slatewise.intake.concepts import named_in
from slatewise.intake.splits import parse_rows
from slatewise.intake.tables import Columns, Row, read_table
from slatewise.records import InputError
from slatewise.storage import files

_ITEM = marks.COLUMNS.known["item_id"]
Q_COLUMNS = Columns({"item_id": _ITEM, "concepts": ("skills",), "max_score": ()}, [("item_id",)], others=True)
SCORE_COLUMNS = Columns(marks.COLUMNS.known, [("student_id",)], others=True)
_NEEDED = {"1": True, "1.0": True, "1,0": True, "x": True, "yes": True, "true": True}
_NEEDED |= dict.fromkeys(("", "0", "0.0", "0,0", "no", "false"), False)


@dataclass(frozen=True)
class Responses:
    students: list[str]
    items: list[str]
    skills: list[str]
    q_matrix: NDArray[np.bool_]  # [items, skills]
    scores: NDArray[np.float64]  # [students, items], from 0 to 1, and NaN where there is no answer.


def read_assessment(scores: files.File, q_matrix: files.File, settings: Settings) -> Responses:
    """Raises one InputError that names every row of a table which cannot be used."""
    needs: dict[str, list[str]] = {}
    out_of: dict[str, str] = {}

    def read_item(row: Row) -> None:
        item_id = identifier(row["item_id"], "item_id")
        if needs.setdefault(item_id, skills := _skills(row)) != skills:
            raise InputError("an earlier row gives this item other skills")
        out_of[item_id] = row["max_score"] or "1"

    parse_rows(read_table(q_matrix, Q_COLUMNS, settings), read_item, q_matrix.name)
    found = _read_scores(scores, out_of, settings)
    if unanswered := sorted(needs.keys() - {item_id for _, item_id in found}):
        raise InputError(f"{scores.name} has no score for {', '.join(unanswered[:20])}, which {q_matrix.name} names")
    if not found:
        raise InputError(f"{q_matrix.name} has no rows")
    students = {name: index for index, name in enumerate(dict.fromkeys(student_id for student_id, _ in found))}
    items = {name: index for index, name in enumerate(needs)}
    skills = sorted({skill for each in needs.values() for skill in each})
    table = np.full((len(students), len(items)), np.nan)
    for (student_id, item_id), score in found.items():
        table[students[student_id], items[item_id]] = score
    matrix = np.array([[skill in each for skill in skills] for each in needs.values()])
    return Responses(list(students), list(items), skills, matrix, table)


def _skills(row: Row) -> list[str]:
    """From a `concepts` cell, or from a column of 0s and 1s for each skill."""
    if "concepts" in row.cells:
        skills = named_in(row["concepts"])
    else:
        columns = {name: fold(cell) for name, cell in row.cells.items() if name not in Q_COLUMNS.known}
        if unclear := [name for name, cell in columns.items() if cell not in _NEEDED]:
            raise InputError(f"the column {unclear[0]!r} is neither 0 nor 1")
        skills = [name for name, cell in columns.items() if _NEEDED[cell]]
    if not skills:
        raise InputError("the item has no skill")
    return skills


def _read_scores(file: files.File, out_of: Mapping[str, str], settings: Settings) -> dict[tuple[str, str], float]:
    """A row for each answer, or for each student with a column for each item. Other items are left out."""
    item_ids, found = Spellings(out_of), dict[tuple[str, str], float]()

    def read_row(row: Row) -> None:
        student_id = identifier(row["student_id"], "student_id")
        is_long = "item_id" in row.cells
        for written, cell in [(row["item_id"], row["score"])] if is_long else row.cells.items():
            item_id = item_ids.find(written)
            if item_id and has_value(cell) and marks.is_marked(row):
                if (student_id, item_id) in found:
                    raise InputError(f"an earlier row has this student's score for {item_id!r}")
                try:
                    found[student_id, item_id] = share_of_marks(cell, row["max_score"] * is_long or out_of[item_id])
                except InputError as error:
                    raise InputError(f"{item_id}: {error}") from None

    parse_rows(read_table(file, SCORE_COLUMNS, settings), read_row, file.name)
    return found
