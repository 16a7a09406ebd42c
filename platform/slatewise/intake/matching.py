"""Scans that no row of the answers table names: matched by a manifest, or by the names of their files."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from slatewise.config import Settings
from slatewise.intake.cells import Spellings
from slatewise.intake.folder import Folder
from slatewise.intake.pages import may_be_pages
from slatewise.intake.tables import SUFFIXES, Columns, Row, read_table
from slatewise.records import Document, InputError, Origin, Rejection

FOLDER = "scans/"
COLUMNS = Columns(
    known={
        "file": ("image", "scan", "file_name", "path"),
        "pages": ("page",),
        "student_id": ("pupil_id",),
        "item_id": ("question_id",),
        "attempt": (),
        "answered_at": (),
    },
    layouts=[("file", "student_id", "item_id")],
)

Finder = Callable[[str], str | None]


@dataclass(frozen=True)
class Stack:
    """A file, and those of its pages that must say for themselves whose they are."""

    name: str
    document: Document
    pages: Sequence[int]


@dataclass
class Matched:
    """`rows` are like the answers table's. `scans` and `origins` are by their `image` cells."""

    rows: list[Row] = field(default_factory=list)
    scans: dict[str, Document | InputError] = field(default_factory=dict)
    origins: dict[Document, Origin] = field(default_factory=dict)
    stacks: list[Stack] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)


def loose_scans(folder: Folder, rows: Iterable[Row] = ()) -> list[str]:
    named = {folder.find(row["image"]) for row in rows if row["image"]}
    return [
        name for name in folder.files if name.lower().startswith(FOLDER) and may_be_pages(name) and name not in named
    ]


def match_scans(
    folder: Folder, names: Sequence[str], find_student: Finder, item_ids: Iterable[str], settings: Settings
) -> Matched:
    opened, matched = folder.open_images(Row("", {"image": name}) for name in names), Matched()
    claimed: dict[str, set[int]] = {}
    for row in _manifest(folder, settings):
        name = folder.find(FOLDER + row["file"]) or folder.find(row["file"]) or row["file"]
        try:
            row.check()
            claimed.setdefault(name, set()).update(_claim(row, name, opened, matched))
        except InputError as error:
            matched.rejected.append(Rejection(row.source, str(error)))
    find_item = Spellings(item_ids).find
    for name, document in opened.items():
        if isinstance(document, InputError):
            matched.rejected += [] if name in claimed else [Rejection(name, str(document))]
        elif name not in claimed and len(found := set(_readings(name, find_student, find_item))) == 1:
            ((student_id, item_id),) = found
            matched.rows.append(Row(name, {"student_id": student_id, "item_id": item_id, "image": name}))
            matched.scans[name] = document
        elif pages := [page for page in range(1, document.pages + 1) if page not in claimed.get(name, ())]:
            matched.stacks.append(Stack(name, document, pages))
    return matched


def _manifest(folder: Folder, settings: Settings) -> list[Row]:
    names = [name for name in folder.files if name.lower() in (f"{FOLDER}manifest{each}" for each in SUFFIXES)]
    if len(names) > 1:
        raise InputError(f"{folder.uri} has both {' and '.join(names)}: keep one")
    return read_table(folder.files[names[0]], COLUMNS, settings) if names else []


def _claim(row: Row, name: str, opened: Mapping[str, Document | InputError], matched: Matched) -> range:
    """Adds the row, and returns the pages that it takes."""
    document = opened.get(name, InputError("is not in the scans folder, or the answers table names it already"))
    cell, pages = name, range(1, document.pages + 1) if isinstance(document, Document) else range(0)
    if isinstance(document, Document) and row["pages"]:
        written = re.fullmatch(r"(\d{1,5})(?:[.,]0+)?(?:\s*(?:-|\N{EN DASH}|to)\s*(\d{1,5}))?", row["pages"].lower())
        pages = range(int(written[1]), int(written[2] or written[1]) + 1) if written else range(0)
        if not pages or pages[0] < 1 or pages[-1] > document.pages:
            raise InputError(
                f"pages {row['pages'][:40]!r} is not a page or a range, such as 3-4, from 1 to {document.pages}"
            )
        origin, cell = Origin(name, document.sha256, pages[0], len(pages)), f"{name} pages {pages[0]}-{pages[-1]}"
        sha256 = hashlib.sha256(f"{document.sha256} {pages[0]} {pages[-1]}".encode()).hexdigest()
        document = Document(document.uri, sha256, len(pages), skipped=pages[0] - 1)
        matched.origins[document] = origin
    matched.scans[cell] = document
    matched.rows.append(Row(row.source, {**row.cells, "image": cell}))
    return pages


def _readings(name: str, find_student: Finder, find_item: Finder) -> Iterator[tuple[str, str]]:
    """Every way in which the whole name is a student and an item, either first, with one of them perhaps a folder."""
    path = PurePosixPath(name[len(FOLDER) :])
    parts = [(path.stem[: each.start()], path.stem[each.end() :]) for each in re.finditer(r"[ _.-]+", path.stem)]
    for one, other in [*parts, (path.parent.name, path.stem)]:
        for student, item in ((one, other), (other, one)):
            if (item_id := find_item(item)) and student and (student_id := find_student(student)):
                yield student_id, item_id
