"""One assessment for cognitive diagnosis: its Q-matrix and its students' scores."""

import re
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
Q_COLUMNS = Columns({"item_id": _ITEM, "concepts": ("concept", "skills"), "max_score": ()}, [("item_id",)], others=True)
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

    rows = read_table(q_matrix, Q_COLUMNS, settings)
    # A column of remarks has no 0 or 1 in it.
    columns = {name for row in rows for name, cell in row.cells.items() if cell and fold(cell) in _NEEDED}

    def read_item(row: Row) -> None:
        item_id = identifier(row["item_id"], "item_id")
        if needs.setdefault(item_id, skills := _skills(row, columns)) != skills:
            raise InputError("an earlier row gives this item other skills")
        out_of[item_id] = row["max_score"] or "1"

    parse_rows(rows, read_item, q_matrix.name)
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


def _skills(row: Row, columns: set[str]) -> list[str]:
    """From a `concepts` cell, or from a column of 0s and 1s for each skill."""
    if "concepts" in row.cells:
        skills = named_in(row["concepts"])
    else:
        cells = {name: fold(row[name]) for name in sorted(columns - Q_COLUMNS.known.keys())}
        if unclear := [name for name, cell in cells.items() if cell not in _NEEDED]:
            raise InputError(f"the column {unclear[0]!r} is neither 0 nor 1")
        skills = [name for name, cell in cells.items() if _NEEDED[cell]]
    if not skills:
        raise InputError("the item has no skill")
    return skills


def _read_scores(file: files.File, out_of: Mapping[str, str], settings: Settings) -> dict[tuple[str, str], float]:
    """A row for each answer, or for each student with a column for each item. Of retakes, the last counts."""
    item_ids, found = Spellings(out_of), dict[tuple[str, str], float]()
    attempts: dict[tuple[str, str], str] = {}

    def read_row(row: Row) -> None:
        student_id = identifier(row["student_id"], "student_id")
        is_long = "item_id" in row.cells
        for written, cell in [(row["item_id"], row["score"])] if is_long else row.cells.items():
            item_id = item_ids.find(written)
            if item_id and has_value(cell) and marks.is_marked(row):
                # A night's results have a status, and are always out of 1.
                most = row["max_score"] * is_long or ("1" if "status" in row.cells and is_long else out_of[item_id])
                try:
                    score = share_of_marks(cell, most)
                except InputError as error:
                    raise InputError(f"{item_id}: {error}") from None
                key, attempt = (student_id, item_id), _order_of(row["attempt"])
                if key in found and not (attempt and attempts[key] and attempt != attempts[key]):
                    raise InputError(f"an earlier row has this student's score for {item_id!r}: number the attempts")
                if key not in found or attempt > attempts[key]:
                    found[key], attempts[key] = score, attempt

    parse_rows(read_table(file, SCORE_COLUMNS, settings), read_row, file.name)
    return found


def _order_of(attempt: str) -> str:
    """A key that sorts numbers and ISO times. Any other attempt has none."""
    return attempt.zfill(20) if attempt.isdecimal() else attempt if re.match(r"\d{4}-\d\d-\d\d", attempt) else ""
