"""Rows of the roster to students."""

from collections.abc import Sequence

from kg_store import Student
from slatewise.intake.cells import fold, identifier
from slatewise.intake.tables import Columns, Row
from slatewise.records import InputError, Rejection

COLUMNS = Columns(
    known={"student_id": ("pupil_id",), "name": ("student_name", "full_name"), "class_id": ("class",)},
    layouts=[("student_id", "name", "class_id")],
)


def parse_roster(rows: Sequence[Row]) -> tuple[list[Student], list[Rejection]]:
    """A student in several classes has a row for each."""
    students: dict[str, Student] = {}
    class_names: dict[str, str] = {}
    rejected = []
    for row in rows:
        try:
            row.check()
            student_id = identifier(row["student_id"], "student_id")
            known = students.get(student_id, Student(student_id))
            if known.name and row["name"] and fold(known.name) != fold(row["name"]):
                raise InputError("an earlier row has the same student_id and another name")
            classes = set(known.class_ids)
            if row["class_id"]:
                classes.add(class_names.setdefault(fold(row["class_id"]), identifier(row["class_id"], "class_id")))
            students[student_id] = Student(student_id, known.name or row["name"], tuple(sorted(classes)))
        except InputError as error:
            rejected.append(Rejection(row.source, str(error)))
    return list(students.values()), rejected
