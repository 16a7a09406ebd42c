"""`slatewise export`: marks as files for other systems. Each is remembered, so that erasure can write it again."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

from kg_store import Output, SchoolClass, Store, Student
from slatewise.config import Settings
from slatewise.records import InputError
from slatewise.reports.exports import edfi, excel, oneroster, training
from slatewise.reports.exports.gradebook import Gradebook
from slatewise.storage import files
from slatewise.storage.ledger import Gone
from slatewise.workflows.mastery import Learner

# By name below the export's folder. One with no name is the export itself.
FORMATS: dict[str, Callable[..., Mapping[str, bytes]]] = {
    "excel": lambda book, _: {"": excel.workbook(book)},
    "oneroster": lambda book, _, **options: {"": oneroster.package(book, **options)},
    "edfi": lambda book, _, **options: edfi.resources(book, **options),
    "training": training.folder,
}


@dataclass(frozen=True)
class Scope:
    """Whose answers, and from when. With no class and no teacher, everyone's."""

    class_ids: Sequence[str] = ()
    teacher_id: str | None = None
    since: date | None = None

    def members(self, store: Store) -> tuple[list[Student], dict[str, SchoolClass]]:
        known = {each.class_id: each for each in store.classes.where()}
        if not (self.class_ids or self.teacher_id):
            students = store.students(store.student_ids())
            return students, {c: known.get(c, SchoolClass(c)) for each in students for c in each.class_ids}
        taught = [key for key, each in known.items() if self.teacher_id in each.teacher_ids]
        if self.teacher_id and not (taught and set(taught).issuperset(self.class_ids)):
            raise InputError(
                f"no roster gives the teacher {self.teacher_id!r} {'these classes' if taught else 'a class'}"
            )
        members = {each: store.class_members(each) for each in self.class_ids or taught}
        if empty := [each for each in self.class_ids if not members[each]]:
            raise InputError(f"there is no class {empty[0]!r}: classes come from a drop's roster")
        students = store.students([each for some in members.values() for each in some])
        narrowed = [each.within(members) for each in students]
        return narrowed, {each: known.get(each, SchoolClass(each)) for each in members}


def export(kind: str, out: files.Location, scope: Scope, store: Store, settings: Settings, **options: Any) -> list[str]:
    """Returns warnings."""
    students, classes = scope.members(store)
    warnings = []
    if kind == "oneroster":
        counts = {
            "are in no class, and are left out": sum(not each.class_ids for each in students),
            "are in several classes, and get each result in all: use --class": sum(
                len(e.class_ids) > 1 for e in students
            ),
        }
        warnings = [f"{count:,} students {what}" for what, count in counts.items() if count]
        students = [each for each in students if each.class_ids]
    if not students:
        raise InputError("there are no students to export")
    names = Gone(store.tenant)
    details = {
        "students": [names.student(each.student_id) for each in students],
        "classes": sorted(classes),
        "since": scope.since and scope.since.isoformat(),
        "options": options,
    }
    earlier = store.outputs.where(uri=(uri := files.to_uri(out)))
    details["files"] = earlier[0].details.get("files", {}) if earlier else {}
    output = Output(uri, kind, details, datetime.now(UTC))
    write_export(output, store, settings)
    return warnings


def write_export(output: Output, store: Store, settings: Settings) -> None:
    """For those of its students who are still there, and the answers that there were when it was first made."""
    names, details = Gone(store.tenant), output.details
    theirs, known = set(details["students"]), {each.class_id: each for each in store.classes.where()}
    classes = {each: known.get(each, SchoolClass(each)) for each in details["classes"]}
    students = [
        each.within(classes)
        for each in store.students([each for each in store.student_ids() if names.student(each) in theirs])
    ]
    book = _gradebook(store, settings, students, classes, details["since"], output.made_at)
    contents = FORMATS[output.kind](book, settings, **details["options"])
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    kept = [names.student(each.student_id) for each in students]
    store.outputs.save([replace(output, details=details | {"files": checksums, "students": kept})])
    for name, data in contents.items():
        files.write_bytes(file_of(output, name), data, private=True)
    for name in details["files"].keys() - contents.keys():
        files.delete(file_of(output, name))


def file_of(output: Output, name: str) -> str:
    return files.join(output.uri, name) if name else output.uri


def _gradebook(
    store: Store,
    settings: Settings,
    students: Sequence[Student],
    classes: Mapping[str, SchoolClass],
    since: str | None,
    made_at: datetime,
) -> Gradebook:
    student_ids = [each.student_id for each in students]
    answers = [each for each in store.answers(student_ids) if each.first_seen_at and each.first_seen_at <= made_at]
    # Earlier attempts go with a recent one, or a blank retake would wipe out the score that it did not replace.
    recent = {each.key[:2] for each in answers if str(each.time.date()) >= (since or "")}
    answers = sorted(
        (each for each in answers if each.key[:2] in recent), key=lambda e: (*e.key[:2], e.time, e.attempt)
    )
    mastery = Learner(store, settings).mastery(student_ids, made_at.date())
    items = store.items(each.item_id for each in answers)
    return Gradebook(store.tenant, made_at, students, classes, answers, items, mastery, store.graph.load())
