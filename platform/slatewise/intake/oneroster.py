"""A OneRoster 1.1 or 1.2 CSV export to students and classes, as they stand on one day."""

import io
import posixpath
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from kg_store import SchoolClass, Student
from slatewise.config import Settings
from slatewise.intake.cells import DateOrder, date_order, fold, has_value, identifier, moment
from slatewise.intake.folder import Folder
from slatewise.intake.pages import is_hidden
from slatewise.intake.tables import Columns, Row, header_key, parse_table, read_file
from slatewise.records import InputError, Rejection

MAX_UNPACKED_MB = 512


def _columns(required: str, optional: str = "") -> Columns:
    return Columns(dict.fromkeys(f"{required} {optional}".split(), ()), [required.split()])


# A column that is not named here, such as a password, never leaves the line that it is on.
_TABLES = {
    "manifest": _columns("propertyName value"),
    "users": _columns("sourcedId givenName familyName", "status enabledUser role identifier username email"),
    "roles": _columns("userSourcedId role", "status beginDate endDate"),
    "academicSessions": _columns("sourcedId startDate endDate", "status"),
    "classes": _columns("sourcedId title", "status schoolSourcedId termSourcedIds"),
    "enrollments": _columns("classSourcedId userSourcedId role", "status primary beginDate endDate"),
}
_BY_FILE_NAME = {f"{table.lower()}.csv": table for table in _TABLES}
_ROLES = {"student", "teacher", "aide", "guardian", "parent", "proctor", "relative", "counselor", "principal"}
_YES, _NO = {"true", "yes", "y", "t", "1"}, {"false", "no", "n", "f", "0"}


@dataclass(frozen=True)
class Member:
    name: str
    read: Callable[[], bytes]


@dataclass(frozen=True)
class Export:
    """A zip or a folder, and its files by the table that each holds."""

    name: str
    tables: Mapping[str, Member]


def find_exports(folder: Folder, settings: Settings) -> list[Export]:
    loose = (Member(name, partial(read_file, file, settings)) for name, file in folder.files.items())
    # A users.csv on its own could be anything.
    exports = [export for export in _by_folder(loose) if len(export.tables) > 1]
    for name, file in folder.files.items():
        if "/" in name or not name.lower().endswith(".zip"):
            continue
        called_one = "roster" in name.lower()
        if called_one or file.size <= settings.max_file_mb << 20:
            found = _by_folder(_members(name, read_file(file, settings), settings))
            if called_one and not found:
                raise InputError(f"{name} is not a OneRoster export: it has no users.csv")
            exports += [replace(found[0], name=name)] if len(found) == 1 else found
    return exports


def _by_folder(members: Iterable[Member]) -> list[Export]:
    folders: dict[str, dict[str, Member]] = defaultdict(dict)
    for member in members:
        parent, name = posixpath.split(member.name)
        if table := _BY_FILE_NAME.get(name.lower()):
            if table in folders[parent]:
                raise InputError(f"{folders[parent][table].name} and {member.name} are the same table: keep one")
            folders[parent][table] = member
    rosters = {parent: tables for parent, tables in folders.items() if tables.keys() & {"users", "enrollments"}}
    return [Export(parent or "users.csv", tables) for parent, tables in rosters.items()]


def _members(name: str, data: bytes, settings: Settings) -> list[Member]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        # Going on without it would store tonight's work under numbers and emails in place of the students' IDs.
        raise InputError(f"{name} is not a readable zip: copy it again, or take it out of the drop") from None
    paths = [(info.filename.replace("\\", "/").removeprefix("./"), info) for info in archive.infolist()]
    wanted = [(path, info) for path, info in paths if posixpath.basename(path).lower() in _BY_FILE_NAME]
    limit = min(MAX_UNPACKED_MB, settings.max_file_mb)
    if sum(info.file_size for _, info in wanted) > limit << 20:
        raise InputError(f"{name} unpacks to more than {limit} MB: export fewer schools at a time")
    return [
        Member(f"{name}/{path}", partial(_unpack, name, archive, info)) for path, info in wanted if not is_hidden(path)
    ]


def _unpack(name: str, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    # Of the other methods, zipfile unpacks a whole block whatever size was asked for.
    if info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with suppress(zipfile.BadZipFile, RuntimeError, EOFError, ValueError, zlib.error), archive.open(info) as file:
            return file.read(info.file_size)
    raise InputError(f"{name} is damaged, has a password or is not compressed with deflate: unpack it into a folder")


class Reader:
    """Raises InputError if a table or column is missing, or the export holds only changes."""

    def __init__(self, export: Export, settings: Settings, today: date) -> None:
        self.rejected: list[Rejection] = []
        self.aliases: dict[str, tuple[str, ...]] = {}
        self._export, self._settings, self._today = export, settings, today
        self._order: DateOrder = "dmy"  # Of the table that is being read.
        self._users: set[str] = set()
        self._active: set[str] = set()
        self._roles: dict[str, dict[str, bool]] = defaultdict(dict)  # By user: whether each role is held today.
        self._terms_now: set[str] = set()
        self._students: dict[str, Student] = {}
        self._classes: dict[str, SchoolClass | None] = {}  # None if deleted.
        self._class_ids: dict[str, set[str]] = defaultdict(set)
        self._teachers: dict[str, dict[str, bool]] = defaultdict(dict)  # By class: whether each is its main teacher.
        self._out_of_date = 0

        self._check_complete()
        self._each("roles", self._role)
        self._each("users", self._user)
        self._each("academicSessions", self._term)
        self._each("classes", self._class)
        self._each("enrollments", self._enrolment)
        if not self._students:
            raise InputError(f"{export.name} has no students: roles come from roles.csv, or users.csv's role column")

    def students(self) -> list[Student]:
        return [replace(each, class_ids=tuple(sorted(self._class_ids[key]))) for key, each in self._students.items()]

    def classes(self) -> list[SchoolClass]:
        def teachers(class_id: str) -> tuple[str, ...]:
            main = self._teachers[class_id]
            return tuple(sorted(main, key=lambda teacher_id: (not main[teacher_id], teacher_id)))

        return [replace(each, teacher_ids=teachers(key)) for key, each in sorted(self._classes.items()) if each]

    def warnings(self) -> list[str]:
        here = self._students.keys() & self._active
        counts = {
            "students who have left or are disabled, and are kept with no class": len(self._students) - len(here),
            "other students who are in no class": sum(not self._class_ids[each] for each in here),
            f"enrolments that have ended or not begun on {self._today}, and are left out": self._out_of_date,
        }
        return [f"{self._export.name}: {what}: {count:,}" for what, count in counts.items() if count]

    def _rows(self, table: str) -> list[Row]:
        member = self._export.tables.get(table)
        return parse_table(member.name, member.read(), _TABLES[table], self._settings).rows if member else []

    def _check_complete(self) -> None:
        name = self._export.name
        manifest = {header_key(row["propertyName"]): header_key(row["value"]) for row in self._rows("manifest")}
        modes = {table: manifest.get(f"file{table.lower()}") for table in ("users", "roles", "classes", "enrollments")}
        if deltas := [f"{table}.csv" for table, mode in modes.items() if mode == "delta"]:
            raise InputError(
                f"{name} is a delta export ({', '.join(deltas)}). It lists only changes, "
                "so every other student would be rejected or lose their classes: ask for a bulk export"
            )
        for table, mode in modes.items():
            if table not in self._export.tables and (table != "roles" or mode == "bulk"):
                raise InputError(f"{name} has no {table}.csv")

    def _each(self, table: str, read: Callable[[Row], None]) -> None:
        rows = self._rows(table)
        dates = [column for column in _TABLES[table].known if column.endswith("Date")]
        self._order = self._settings.date_order or date_order(rows, *dates)
        for row in rows:
            try:
                row.check()
                read(row)
            except InputError as error:
                self.rejected.append(Rejection(row.source, str(error)))

    def _role(self, row: Row) -> None:
        held, role = not _is_deleted(row) and self._is_current(row), _role(row)
        roles = self._roles[identifier(row["userSourcedId"], "userSourcedId")]
        roles[role] = roles.get(role, False) or held

    def _user(self, row: Row) -> None:
        user_id = identifier(row["sourcedId"], "sourcedId")
        roles = self._roles.get(user_id) or ({_role(row): True} if row["role"] else {})
        if not roles and not _is_deleted(row):
            raise InputError("the user has no role")
        active = not _is_deleted(row) and _flag(row, "enabledUser", True) and roles.get("student", any(roles.values()))
        if "student" in roles:
            student = Student(
                user_id, " ".join(f"{row['givenName']} {row['familyName']}".split()), (), self._number(row)
            )
            if self._students.setdefault(user_id, student) != student:
                raise InputError("an earlier row has the same sourcedId and another name or identifier")
            self.aliases[user_id] = (*self.aliases.get(user_id, ()), row["username"], row["email"])
        self._users.add(user_id)
        if active:
            self._active.add(user_id)

    def _number(self, row: Row) -> str:
        try:
            return identifier(row["identifier"], "identifier") if has_value(row["identifier"]) else ""
        except InputError as error:
            self.rejected.append(Rejection(row.source, f"{error}. The student is kept without it"))
            return ""

    def _term(self, row: Row) -> None:
        if not _is_deleted(row) and self._is_current(row, "startDate"):
            self._terms_now.add(row["sourcedId"])

    def _class(self, row: Row) -> None:
        class_id = identifier(row["sourcedId"], "sourcedId")
        terms = [identifier(each.strip(), "a term") for each in row["termSourcedIds"].split(",") if each.strip()]
        term_id = next((each for each in terms if each in self._terms_now), terms[0] if terms else "")
        school_id = row["schoolSourcedId"] and identifier(row["schoolSourcedId"], "schoolSourcedId")
        found = None if _is_deleted(row) else SchoolClass(class_id, row["title"], (), school_id, term_id)
        if self._classes.setdefault(class_id, found) != found:
            raise InputError("an earlier row has the same sourcedId and other content")

    def _enrolment(self, row: Row) -> None:
        if _is_deleted(row) or (role := _role(row)) not in ("student", "teacher"):
            return
        user_id, class_id = (identifier(row[column], column) for column in ("userSourcedId", "classSourcedId"))
        if user_id not in self._users:
            raise InputError("users.csv has no usable row for this userSourcedId")
        if class_id not in self._classes:
            raise InputError("classes.csv has no usable row for this classSourcedId")
        if not self._is_current(row):
            self._out_of_date += 1
        elif user_id in self._active and self._classes[class_id]:
            if role == "student":
                self._class_ids[user_id].add(class_id)
            else:
                self._teachers[class_id][user_id] = fold(row["primary"]) in _YES

    def _is_current(self, row: Row, start: str = "beginDate") -> bool:
        """OneRoster's end date is the first day that is not included."""
        return self._day(row, start, date.min) <= self._today < self._day(row, "endDate", date.max)

    def _day(self, row: Row, column: str, default: date) -> date:
        text = row[column]
        with suppress(ValueError):
            return date.fromisoformat(text[:10])
        # Student information systems write the year 9999 for "no end".
        return moment(text, self._order, column).date() if has_value(text) and "9999" not in text else default


def _role(row: Row) -> str:
    role = header_key(row["role"])
    if role in _ROLES or role.endswith("administrator") or fold(row["role"]).startswith("ext:"):
        return role
    raise InputError("role is not one of OneRoster's, such as 'student' or 'teacher'")


def _is_deleted(row: Row) -> bool:
    status = header_key(row["status"]) if has_value(row["status"]) else "active"
    if status not in ("active", "tobedeleted", "inactive"):
        raise InputError("status is neither 'active' nor 'tobedeleted'")
    return status != "active"


def _flag(row: Row, column: str, default: bool) -> bool:
    if not has_value(row[column]):
        return default
    if (written := header_key(row[column])) not in _YES | _NO:
        raise InputError(f"{column} is neither 'true' nor 'false'")
    return written in _YES
