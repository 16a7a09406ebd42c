"""`slatewise worksheets`: a PDF with a copy for each student, and a record of what each page's code stands for."""

import hashlib
import secrets
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from PIL import Image

from kg_store import Output, Sheet, Store, Student
from slatewise.config import Settings
from slatewise.intake.cells import Spellings
from slatewise.intake.drop import read_assignment
from slatewise.intake.images import View
from slatewise.intake.pages import Decoder
from slatewise.records import InputError
from slatewise.reports.heatmap import natural
from slatewise.reports.worksheets import Paper, Worksheet
from slatewise.storage import files
from slatewise.storage.ledger import Ledger

MOST_PAGES = 50_000


@dataclass(frozen=True)
class Printed:
    students: int
    pages_each: int
    warnings: list[str]


def write_worksheets(
    drop: files.Location,
    out: files.Location,
    store: Store,
    settings: Settings,
    *,
    class_ids: Sequence[str] = (),
    item_ids: Sequence[str] = (),
    title: str = "",
    paper: Paper = "letter",
    duplex: bool = False,
    font: str | None = None,
) -> Printed:
    """Without a roster in the drop, the students are those of these classes in the store."""
    items, roster = read_assignment(files.to_uri(drop), settings)
    chosen = [items[each] for each in _spelt(item_ids, list(items), "item")] or list(items.values())
    listed = roster.students if roster else store.students([s for c in class_ids for s in store.class_members(c)])
    gone = Ledger(settings).gone()
    students = _in_classes([each for each in listed if not gone.has_student(each.student_id)], class_ids)
    if not students:
        raise InputError("there are no students: put a roster in the drop, or give a --class that a night has seen")
    with closing(Decoder(settings)) as decoder:
        pictures = {e.item_id: Image.fromarray(decoder.page(e.picture, 1, View(900))) for e in chosen if e.picture}
    worksheet = Worksheet(chosen, pictures, font)
    if len(students) * len(worksheet.pages) > MOST_PAGES:
        raise InputError(f"that is over {MOST_PAGES:,} pages: print some classes at a time, with --class")

    now, run, copies, owners = datetime.now(UTC), secrets.token_hex(8), [], []
    names = {each.class_id: each.title or each.class_id for each in roster.classes} if roster else {}
    unprintable = {each.student_id for each, _ in students if worksheet.lacks(each.name)}
    for student, class_id in students:
        name = student.name if student.student_id not in unprintable else ""
        whose = " · ".join(filter(None, (name or student.student_id, names.get(class_id, class_id))))
        for page, blocks in enumerate(worksheet.pages, 1):
            boxes = [[each.item_id, *each.box] for each in blocks]
            code = secrets.token_hex(8).upper()
            copies.append((Sheet(code, student.student_id, f"{run}/{class_id}", title, page, boxes, now), whose))
        owners += [gone.student(student.student_id)] * (len(worksheet.pages) + (duplex and len(worksheet.pages) % 2))
    pdf = worksheet.pdf(copies, paper, duplex)
    store.save_students(each for each, _ in students)
    store.sheets.save(sheet for sheet, _ in copies)
    details = {"owners": owners, "sha256": hashlib.sha256(pdf).hexdigest()}
    store.outputs.save([Output(uri := files.to_uri(out), "worksheets", details, now)])
    files.write_bytes(uri, pdf, private=True)
    warning = f"the font cannot print {len(unprintable)} of the names, so identifiers stand for them: try --font"
    return Printed(len(students), len(worksheet.pages), [warning] * bool(unprintable))


def _in_classes(students: Sequence[Student], class_ids: Sequence[str]) -> list[tuple[Student, str]]:
    """Each once, with the first of their classes, in the order to hand them out. One who has left gets none."""
    every = sorted({class_id for each in students for class_id in each.class_ids}, key=natural)
    wanted = {class_id: at for at, class_id in enumerate(_spelt(class_ids, every, "class") or every)}
    found = [
        (each, min(theirs, key=wanted.__getitem__) if theirs else "")
        for each in students
        if (theirs := wanted.keys() & each.class_ids) or not every
    ]
    return sorted(found, key=lambda each: (wanted.get(each[1], 0), natural(each[0].name), each[0].student_id))


def _spelt(written: Sequence[str], known: Sequence[str], what: str) -> list[str]:
    found = {each: Spellings(known).find(each) for each in written}
    if unknown := [each for each, name in found.items() if name is None]:
        raise InputError(f"there is no {what} {unknown[0]!r}")
    return list(dict.fromkeys(filter(None, found.values())))
