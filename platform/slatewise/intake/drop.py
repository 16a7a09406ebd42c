"""A drop: the folder of items, answers, roster and scans that a night is run on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kg_store import Student
from slatewise.config import Settings
from slatewise.intake import answers, items, lexicon, roster
from slatewise.intake.cells import date_order
from slatewise.intake.folder import Folder
from slatewise.intake.pages import may_be_pages
from slatewise.intake.tables import Row
from slatewise.records import Answer, Item, Rejection


@dataclass
class Drop:
    """Every row of the answers table is in `answers` or in `rejected`. `students` is None without a roster."""

    items: dict[str, Item]
    answers: list[Answer]
    students: list[Student] | None
    rejected: list[Rejection]
    warnings: list[str] = field(default_factory=list)


def read_drop(uri: str, settings: Settings) -> Drop:
    """Raises InputError, before any scan is opened, if a table or one of its columns is missing."""
    folder = Folder(uri, settings)
    item_rows = folder.required_table("items", items.COLUMNS)
    answer_rows = folder.required_table("answers", answers.COLUMNS)
    roster_rows = folder.table("roster", roster.COLUMNS)
    terms, bad_terms = lexicon.parse_lexicon(folder.table("lexicon", lexicon.COLUMNS) or [])
    order = settings.date_order or date_order(answer_rows, "answered_at")

    students, bad_students = roster.parse_roster(roster_rows) if roster_rows is not None else (None, [])
    usable, unusable, bad_items = items.parse_items(item_rows, folder.open_images(item_rows, decode=True))
    known = None if students is None else roster.Roster(students)
    parser = answers.AnswerParser(usable, unusable, known, folder.open_images(answer_rows), order)
    parsed, bad_answers = parser.parse(answer_rows)
    rejected = [*bad_items, *bad_terms, *bad_students, *bad_answers, *_stray_scans(folder, [*item_rows, *answer_rows])]
    unread = [name for name in folder.files if name.lower().endswith(".zip") and "/" not in name]
    warnings = [f"{name} was not read: give the roster as roster.csv" for name in unread]
    return Drop(lexicon.with_lexicon(usable, terms), parsed, students, rejected, warnings)


def _stray_scans(folder: Folder, rows: Sequence[Row]) -> list[Rejection]:
    named = {folder.find(row["image"]) for row in rows if row["image"]}
    return [
        Rejection(name, "no row of the answers table names this scan in its image column")
        for name in folder.files
        if name.lower().startswith("scans/") and may_be_pages(name) and name not in named
    ]
