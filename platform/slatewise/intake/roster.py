"""A drop's roster: who the students are, which classes they are in, and what else they go by."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from kg_store import SchoolClass, Student
from slatewise.config import Settings
from slatewise.intake import oneroster
from slatewise.intake.cells import fold, has_value, identifier
from slatewise.intake.folder import Folder
from slatewise.intake.tables import Columns, Row, read_table
from slatewise.records import InputError, Rejection

STUDENT_ID_HEADERS = ("pupil_id", "student_number", "id_number")
COLUMNS = Columns(
    known={
        "student_id": STUDENT_ID_HEADERS,
        "name": ("student_name", "full_name", "pupil_name"),
        "first_name": ("given_name", "forename"),
        "surname": ("last_name", "family_name"),
        "class_id": ("class",),
        "teacher_id": ("teacher_ids",),
        "email": ("email_address", "student_email"),
    },
    layouts=[("student_id", "name", "class_id"), ("student_id", "first_name", "surname", "class_id")],
)


@dataclass(frozen=True)
class Roster:
    """`aliases` has each student's usernames and email addresses. `source` is the file or folder that was read."""

    students: list[Student]
    classes: list[SchoolClass] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    source: str = ""

    def find(self, written: str) -> str | None:
        """The student_id for an ID, number, username or email address in any letter case, if only one fits."""
        fitting = self._fitting(written)
        return next(iter(fitting)) if len(fitting) == 1 else None

    def is_shared(self, written: str) -> bool:
        return len(self._fitting(written)) > 1

    def _fitting(self, written: str) -> set[str]:
        written = written.strip()
        by_id = self._by_id.get(_key(written), set())
        return {written} if written in by_id else by_id or self._by_alias.get(_key(written), set())

    @cached_property
    def _by_id(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for student in self.students:
            found[_key(student.student_id)].add(student.student_id)
        return found

    @cached_property
    def _by_alias(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for student in self.students:
            for alias in filter(has_value, (student.number, *self.aliases.get(student.student_id, ()))):
                found[_key(alias)].add(student.student_id)
        return found

    def clashes(self) -> list[str]:
        """Warnings of aliases that do not find their student."""
        shared = sum(len(owners) > 1 and alias not in self._by_id for alias, owners in self._by_alias.items())
        taken = sum(not owners <= self._by_id.get(alias, owners) for alias, owners in self._by_alias.items())
        counts = {"that several students share, and so find nobody": shared, "that are another student's ID": taken}
        return [f"{self.source}: numbers, usernames or emails {what}: {n:,}" for what, n in counts.items() if n]


def _key(written: str) -> str:
    """A column of whole numbers with a gap in it is often saved as decimals."""
    return re.sub(r"^(\d+)\.0$", r"\1", fold(written))


def read_roster(folder: Folder, settings: Settings) -> Roster | None:
    """None if the drop has none. Raises InputError if it has two, or one that cannot be used."""
    table, exports = folder.table_file("roster", besides=(".zip",)), oneroster.find_exports(folder, settings)
    sources = [each.name for each in (table, *exports) if each]
    if len(sources) > 1:
        raise InputError(f"{folder.uri} has more than one roster, {' and '.join(sources)}: keep one")
    if table:
        roster = _from_rows(read_table(table, COLUMNS, settings), table.name)
    elif exports:
        read = oneroster.Reader(exports[0], settings, datetime.now(UTC).date())
        roster = Roster(read.students(), read.classes(), read.rejected, read.warnings(), read.aliases, sources[0])
    else:
        return None
    roster.warnings.extend(roster.clashes())
    return roster


def _from_rows(rows: Sequence[Row], source: str) -> Roster:
    """A student in several classes has a row for each."""
    students: dict[str, Student] = {}
    emails: dict[str, list[str]] = defaultdict(list)
    class_ids: dict[str, str] = {}
    teachers: dict[str, dict[str, None]] = defaultdict(dict)
    rejected = []
    for row in rows:
        try:
            row.check()
            student_id, name = identifier(row["student_id"], "student_id"), _name(row)
            if " " in student_id and not name and not row["class_id"]:
                raise InputError("looks like a note: it has words for a student_id, and no name or class")
            known = students.get(student_id, Student(student_id))
            if known.name and name and fold(known.name) != fold(name):
                raise InputError("an earlier row has the same student_id and another name")
            classes = set(known.class_ids)
            if has_value(row["class_id"]):
                written = filter(has_value, map(str.strip, row["teacher_id"].split(";")))
                teacher_ids = [identifier(each, "teacher_id") for each in written]
                class_id = class_ids.setdefault(fold(row["class_id"]), identifier(row["class_id"], "class_id"))
                teachers[class_id].update(dict.fromkeys(teacher_ids))
                classes.add(class_id)
            students[student_id] = Student(student_id, known.name or name, tuple(sorted(classes)))
            emails[student_id].append(row["email"])
        except InputError as error:
            rejected.append(Rejection(row.source, str(error)))
    taught = [SchoolClass(class_id, teacher_ids=tuple(sorted(each))) for class_id, each in sorted(teachers.items())]
    return Roster(list(students.values()), taught, rejected, [], dict(emails), source)


def _name(row: Row) -> str:
    """Beside a surname column, `name` may be the first name or the whole."""
    name, surname = row["name"], row["surname"]
    if not name or row["first_name"]:
        return " ".join((name or f"{row['first_name']} {surname}").split())
    whole = f" {fold(surname)} " in f" {fold(name).replace(',', ' ')} "
    return " ".join((name if whole else f"{name} {surname}").split())
