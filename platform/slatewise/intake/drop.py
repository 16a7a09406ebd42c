"""A drop: the folder of items, answers, roster and scans that a night is run on."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from kg_store import Student
from slatewise.config import Settings
from slatewise.intake import answers, items, roster
from slatewise.intake.cells import Spellings, date_order
from slatewise.intake.images import View
from slatewise.intake.pages import Decoder, is_hidden, may_be_pages, with_decoders
from slatewise.intake.tables import SUFFIXES, Columns, Row, read_table
from slatewise.records import Answer, Document, InputError, Item, Rejection
from slatewise.storage import files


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
    folder = _Folder(uri, settings)
    item_rows = folder.required_table("items", items.COLUMNS)
    answer_rows = folder.required_table("answers", answers.COLUMNS)
    roster_rows = folder.table("roster", roster.COLUMNS)
    order = settings.date_order or date_order(answer_rows, "answered_at")

    students, bad_students = roster.parse_roster(roster_rows) if roster_rows is not None else (None, [])
    usable, unusable, bad_items = items.parse_items(item_rows, folder.open_images(item_rows, decode=True))
    parser = answers.AnswerParser(usable, unusable, students, folder.open_images(answer_rows), order)
    parsed, bad_answers = parser.parse(answer_rows)
    rejected = [*bad_items, *bad_students, *bad_answers, *folder.stray_scans([*item_rows, *answer_rows])]
    unread = [name for name in folder.files if name.lower().endswith(".zip") and "/" not in name]
    warnings = [f"{name} was not read: give the roster as roster.csv" for name in unread]
    return Drop(usable, parsed, students, rejected, warnings)


class _Folder:
    def __init__(self, uri: str, settings: Settings) -> None:
        self._uri, self._settings = uri, settings
        self.files = {file.name: file for file in files.list_files(uri) if not is_hidden(file.name)}
        if not self.files:
            raise InputError(f"{uri} does not exist, or is empty")
        self._names = Spellings(self.files)

    def table(self, stem: str, columns: Columns) -> list[Row] | None:
        named = [name for name in self.files if "/" not in name and PurePosixPath(name).stem.lower() == stem]
        tables = [name for name in named if name.lower().endswith(SUFFIXES)]
        if len(tables) > 1:
            raise InputError(f"{self._uri} has both {' and '.join(tables)}: keep one")
        if named and not tables:
            raise InputError(f"{named[0]} cannot be read: save it as one of {', '.join(SUFFIXES)}")
        return read_table(self.files[tables[0]], columns, self._settings) if tables else None

    def required_table(self, stem: str, columns: Columns) -> list[Row]:
        rows = self.table(stem, columns)
        if rows is None:
            raise InputError(f"{self._uri} has no {stem}.csv (or {', '.join(SUFFIXES[1:])})")
        return rows

    def open_images(self, rows: Iterable[Row], decode: bool = False) -> dict[str, Document | InputError]:
        """By the text of each `image` cell. With `decode`, damage past a file's header is found now."""

        def open_one(decoder: Decoder, cell: str) -> Document:
            name = self._find(cell)
            if name is None:
                raise InputError("is not in the drop")
            document = decoder.open(self.files[name])
            if decode:
                decoder.page(document, 1, View(64))
            return document

        cells = list(dict.fromkeys(row["image"] for row in rows if row["image"]))
        return dict(zip(cells, with_decoders(open_one, cells, self._settings), strict=True))

    def stray_scans(self, rows: Sequence[Row]) -> list[Rejection]:
        named = {self._find(row["image"]) for row in rows if row["image"]}
        return [
            Rejection(name, "no row of the answers table names this scan in its image column")
            for name in self.files
            if name.lower().startswith("scans/") and may_be_pages(name) and name not in named
        ]

    def _find(self, cell: str) -> str | None:
        """Only what was listed can be found, so a path cannot lead out of the drop."""
        return self._names.find(posixpath.normpath(cell.replace("\\", "/")).removeprefix(f"{self._uri}/"))
