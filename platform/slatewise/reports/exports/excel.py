"""A gradebook as an Excel workbook: students by item, their mastery, and every answer."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from kg_store import MarkedAnswer, Student
from slatewise.records import TooLargeError
from slatewise.reports.exports.gradebook import Gradebook, concepts_of, standing_answers

MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767
CUT = " … [cut to fit Excel]"
STATUS = {"ok": "marked", "blank": "blank", "review": "in review"}

Value = str | int | float | datetime | None
Column = tuple[str, int]  # Its heading and its width.

_WHO: list[Column] = [("Student ID", 14), ("Name", 26)]
_ROSTER: list[Column] = [*_WHO, ("Number", 12), ("Classes", 18), ("Mean", 9)]
_MASTERY: list[Column] = [
    *_WHO,
    *(("Concept ID", 18), ("Concept", 44), ("Mastery", 11), ("Low", 9), ("High", 9), ("Answers", 11)),
    ("Enough evidence", 19),
]
_ANSWERS: list[Column] = [
    *_WHO,
    *(("Item", 14), ("Attempt", 11), ("Time (UTC)", 17), ("Status", 11), ("Score", 9), ("Marked by", 13)),
    *(("Question", 44), ("Answer", 60), ("Feedback", 60), ("Review reason", 30), ("Concepts", 30)),
]
_NUMBER_FORMATS = {float: "0.00", int: "0", datetime: "yyyy-mm-dd hh:mm"}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would show _x0041_ as A.
_WRAPPED, _WRAP_FROM_WIDTH = Alignment(wrap_text=True, vertical="top"), 30


@dataclass(frozen=True, slots=True)
class _Sheet:
    title: str
    columns: Sequence[Column]
    length: int
    rows: Iterable[Sequence[Value]]


def workbook(book: Gradebook) -> bytes:
    ordered = sorted(book.students, key=lambda each: (_natural(each.name), _natural(each.student_id)))
    students = {each.student_id: each for each in ordered}
    item_ids = sorted({each.item_id for each in book.answers}, key=_natural)
    item_columns = [(each, min(max(len(each) + 4, 10), 24)) for each in item_ids]
    sheets = [
        _Sheet("Gradebook", [*_ROSTER, *item_columns], len(students), _score_rows(book, ordered, item_ids)),
        _Sheet("Mastery", _MASTERY, len(book.mastery), _mastery_rows(book, students)),
        _Sheet("Answers", _ANSWERS, len(book.answers), _answer_rows(book, students)),
    ]
    # All are checked first: openpyxl keeps a sheet in a temporary file until the workbook is saved.
    for sheet in sheets:
        _require_fit(sheet)
    made, buffer = Workbook(write_only=True), io.BytesIO()
    made.properties.creator = "Slatewise"
    for sheet in sheets:
        _write(sheet, made.create_sheet(sheet.title))
    made.save(buffer)
    return buffer.getvalue()


def _score_rows(book: Gradebook, students: Iterable[Student], item_ids: Sequence[str]) -> Iterator[list[Value]]:
    standing = standing_answers(book)
    for student in students:
        marks = [_mark(standing.get((student.student_id, item_id))) for item_id in item_ids]
        scores = [each for each in marks if isinstance(each, float)]
        classes = ", ".join(book.classes[each].title or each for each in student.class_ids)
        yield [student.student_id, student.name, student.number, classes, fmean(scores) if scores else None, *marks]


def _mastery_rows(book: Gradebook, students: dict[str, Student]) -> Iterator[list[Value]]:
    place = {student_id: number for number, student_id in enumerate(students)}
    for each in sorted(book.mastery, key=lambda each: (place[each.student_id], _natural(each.concept_id))):
        yield [
            *(each.student_id, students[each.student_id].name, each.concept_id, book.graph.name_of(each.concept_id)),
            *(float(each.p_mastery), float(each.low), float(each.high), each.evidence_count),
            "yes" if each.enough_evidence else "no",
        ]


def _answer_rows(book: Gradebook, students: dict[str, Student]) -> Iterator[list[Value]]:
    place = {student_id: number for number, student_id in enumerate(students)}
    for each in sorted(
        book.answers, key=lambda a: (place[a.student_id], _natural(a.item_id), a.time, _natural(a.attempt))
    ):
        yield [
            *(each.student_id, students[each.student_id].name, each.item_id, each.attempt),
            each.time.astimezone(UTC).replace(tzinfo=None),
            STATUS[each.status],
            *((_mark(each), each.marked_by) if each.status == "ok" else (None, None)),
            book.items[each.item_id, each.item_version].question,
            "\n".join(filter(None, (each.typed, each.transcript))),
            *((None, each.review_reason) if each.status == "review" else (each.feedback, None)),
            "; ".join(map(book.graph.label_of, concepts_of(book, each))),
        ]


def _mark(answer: MarkedAnswer | None) -> float | str | None:
    """A word for an answer that does not count, which no sum or mean will take for a zero."""
    if answer is None:
        return None
    return float(answer.score) if answer.status == "ok" and answer.score is not None else STATUS[answer.status]


def _natural(text: str) -> tuple[str, str]:
    """Puts q2 before q10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), text.casefold()), text


def _require_fit(sheet: _Sheet) -> None:
    for unit, needed, most in (("rows", sheet.length + 1, MAX_ROWS), ("columns", len(sheet.columns), MAX_COLUMNS)):
        if needed > most:
            raise TooLargeError(
                f"the {sheet.title} sheet needs {needed:,} {unit}, and Excel has {most:,}: "
                "export less with --class, --teacher or --since"
            )


def _write(sheet: _Sheet, into: Any) -> None:
    for number, (_, width) in enumerate(sheet.columns, 1):
        into.column_dimensions[get_column_letter(number)].width = width
    into.freeze_panes = f"{get_column_letter(len(_WHO) + 1)}2"
    into.auto_filter.ref = f"A1:{get_column_letter(len(sheet.columns))}{sheet.length + 1}"
    into.print_title_rows = "1:1"
    headings = [_cell(into, heading, wrapped=True) for heading, _ in sheet.columns]
    for cell in headings:
        cell.font, cell.fill = Font(name="Calibri", size=11, bold=True), PatternFill("solid", fgColor="FFE7ECF2")
    into.append(headings)
    wraps = [width >= _WRAP_FROM_WIDTH for _, width in sheet.columns]
    for row in sheet.rows:
        into.append([None if v in (None, "") else _cell(into, v, wrap) for v, wrap in zip(row, wraps, strict=True)])


def _cell(sheet: Any, value: Value, wrapped: bool) -> Any:
    if isinstance(value, str):
        cell = WriteOnlyCell(sheet, _fitted(value))
        # openpyxl would take =1+1 for a formula and #N/A for an error. The format keeps them text after an edit too.
        cell.data_type, cell.number_format = "s", "@"
    else:
        cell = WriteOnlyCell(sheet, value)
        cell.number_format = next(shown for kind, shown in _NUMBER_FORMATS.items() if isinstance(value, kind))
    if wrapped:
        cell.alignment = _WRAPPED
    return cell


def _fitted(text: str) -> str:
    """What a cell can hold, which Excel counts in UTF-16 units."""
    text = _ESCAPE.sub("_x005F_", _NOT_XML.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n")))
    units = text.encode("utf-16-le")
    return (
        text if len(units) <= 2 * MAX_CELL else units[: 2 * (MAX_CELL - len(CUT))].decode("utf-16-le", "ignore") + CUT
    )
