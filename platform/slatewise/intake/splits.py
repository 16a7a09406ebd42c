"""What all training data shares: a split column, and refusing the whole set for any row that cannot be used."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar, get_args

from slatewise.intake.cells import fold
from slatewise.intake.folder import Folder
from slatewise.intake.tables import Columns, Row
from slatewise.records import InputError, Split
from slatewise.storage.ledger import Ledger

T = TypeVar("T")

VALIDATION_EVERY = 5
PROBLEMS_SHOWN = 100

_SPLITS: dict[str, Split] = {"training": "train", "val": "validation", "valid": "validation", "dev": "validation"}
_SPLITS |= {each: each for each in get_args(Split)}


@lru_cache(64)
def parse_split(cell: str) -> Split:
    split = _SPLITS.get(fold(cell).rstrip(".") or "train")
    if split is None:
        raise InputError(f"split {cell[:40]!r} is not train, validation or test")
    return split


def answers_to_learn_from(folder: Folder, columns: Columns) -> list[Row]:
    """The answers table, without the rows of students who have been erased."""
    rows, gone = folder.required_table("answers", columns), Ledger(folder.settings).gone()
    return [row for row in rows if not gone.has_student(row["student_id"])] if gone else rows


def parse_rows(rows: Sequence[Row], parse: Callable[[Row], T], where: str) -> list[T]:
    """Raises one InputError that names every row which cannot be used."""
    parsed, problems = [], []
    for row in rows:
        try:
            row.check()
            parsed.append(parse(row))
        except InputError as error:
            problems.append(f"{row.source}: {error}")
    if problems:
        heading = f"{len(problems):,} of the {len(rows):,} rows in {where} cannot be used:"
        more = [f"and {len(problems) - PROBLEMS_SHOWN:,} more"] if len(problems) > PROBLEMS_SHOWN else []
        raise InputError("\n".join([heading, *problems[:PROBLEMS_SHOWN], *more]))
    return parsed
