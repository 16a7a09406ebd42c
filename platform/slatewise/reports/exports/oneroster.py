"""A gradebook as a OneRoster 1.2 CSV package.

Every file is a delta. A bulk package would have to define each class, term and student that it names, and its importer
would delete every result that it left out.
"""

import csv
import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5

from kg_store import MarkedAnswer, SchoolClass
from slatewise.records import InputError, Mastery
from slatewise.reports.exports.gradebook import Gradebook, concepts_of, one_line, order_of, standing_answers
from slatewise.reports.spreadsheets import FORMULA_STARTS

FILES = (
    *("academicSessions", "categories", "classes", "classResources", "courses", "courseResources", "demographics"),
    *("enrollments", "lineItemLearningObjectiveIds", "lineItems", "lineItemScoreScales", "orgs", "resources"),
    *("resultLearningObjectiveIds", "results", "resultScoreScales", "roles", "scoreScales", "userProfiles"),
    *("userResources", "users"),
)
# Each file's columns after sourcedId, status and dateLastModified, in the order that the binding requires.
COLUMNS = {
    "categories": ("title", "weight"),
    "lineItems": (
        *("title", "description", "assignDate", "dueDate", "classSourcedId", "categorySourcedId"),
        *("academicSessionSourcedId", "resultValueMin", "resultValueMax", "schoolSourcedId"),
    ),
    "lineItemLearningObjectiveIds": ("lineItemSourcedId", "source", "learningObjectiveId"),
    "results": (
        *("lineItemSourcedId", "studentSourcedId", "scoreStatus", "score", "scoreDate", "comment", "textScore"),
        *("classSourcedId", "inProgress", "incomplete", "late", "missing"),
    ),
    "resultLearningObjectiveIds": ("resultSourcedId", "source", "learningObjectiveId", "score", "textScore"),
}
SCORE_STATUS = {"ok": "fully graded", "review": "submitted", "blank": "not submitted"}
MAX_TEXT = 255  # An importer may cut anything longer.

_GUID = re.compile(r"[0-9A-Za-z._/@-]{1,255}")
_GUID_RULE = "A OneRoster sourcedId has at most 255 characters, each an ASCII letter, a digit or one of . - _ / @"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

Row = tuple[str, str, Mapping[str, object]]  # Its file, its sourcedId and the columns that it fills.


def package(book: Gradebook, *, term_id: str | None = None, school_id: str | None = None) -> bytes:
    """A line item for each class and item, and a result for each student who answered it.

    `term_id` and `school_id` are for the classes that lack their own.
    """
    tables: dict[str, list[Sequence[object]]] = {}
    modified = book.made_at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    for name, sourced_id, values in _rows(book, term_id or "", school_id or ""):
        table = tables.setdefault(name, [("sourcedId", "status", "dateLastModified", *COLUMNS[name])])
        table.append((sourced_id, "active", modified, *map(values.get, COLUMNS[name])))
    manifest = [
        ("propertyName", "value"),
        ("manifest.version", "1.0"),
        ("oneroster.version", "1.2"),
        *((f"file.{name}", "delta" if name in tables else "absent") for name in FILES),
        ("source.systemName", "Slatewise"),
    ]
    return _zipped({"manifest": manifest, **tables}, book.made_at)


def _rows(book: Gradebook, term_id: str, school_id: str) -> Iterator[Row]:
    mastery = {(each.student_id, each.concept_id): each for each in book.mastery}
    category = _sourced_id("category", book.tenant)
    if book.answers:
        yield "categories", category, {"title": "Slatewise"}
    for (class_id, item_id), answers in sorted(_by_class_and_item(book).items()):
        school_class = _completed(book.classes[class_id], term_id, school_id)
        line_item = _sourced_id("line item", book.tenant, class_id, item_id)
        first, last = min(answers, key=order_of), max(answers, key=order_of)
        yield "lineItems", line_item, _line_item(book, school_class, first, last) | {"categorySourcedId": category}
        # A link is known by its place, so that a renamed concept's row replaces the one that was sent before.
        for place, concept_id in enumerate(concepts_of(book, last)):
            link = {"lineItemSourcedId": line_item, **_objective(concept_id)}
            yield "lineItemLearningObjectiveIds", _sourced_id("objective", line_item, place), link
        for answer in answers:
            result = _sourced_id("result", line_item, answer.student_id)
            yield "results", result, {"lineItemSourcedId": line_item, "classSourcedId": class_id, **_result(answer)}
            for place, concept_id in enumerate(concepts_of(book, answer)):
                known = mastery.get((answer.student_id, concept_id)) if answer.status == "ok" else None
                link = {"resultSourcedId": result, **_objective(concept_id), **_mastery(known)}
                yield "resultLearningObjectiveIds", _sourced_id("objective", result, place), link


def _by_class_and_item(book: Gradebook) -> dict[tuple[str, str], list[MarkedAnswer]]:
    """An answer does not say which class it was for, so it goes to each of its student's."""
    class_ids = {each.student_id: each.class_ids for each in book.students}
    answered = {each.student_id for each in book.answers}
    # These messages give counts, because an identifier may be a name.
    if classless := sum(not class_ids[each] for each in answered):
        raise InputError(
            f"a OneRoster result needs a class, and {classless} of the {len(answered)} students with answers are in "
            "none: add them to a roster, or choose classes with --class or --teacher"
        )
    if unfit := sum(not _GUID.fullmatch(each) for each in answered):
        raise InputError(
            f"the identifiers of {unfit} of the {len(answered)} students with answers are not sourcedIds: use those "
            f"of the system that will load the results. {_GUID_RULE}"
        )
    grouped = defaultdict(list)
    for (student_id, item_id), answer in sorted(standing_answers(book).items()):
        for class_id in set(class_ids[student_id]):
            grouped[class_id, item_id].append(answer)
    return grouped


def _completed(given: SchoolClass, term_id: str, school_id: str) -> SchoolClass:
    whole = replace(given, term_id=given.term_id or term_id, school_id=given.school_id or school_id)
    named = {"class": whole.class_id, "term": whole.term_id, "school": whole.school_id}
    if lacking := [name for name in ("term", "school") if not named[name]]:
        raise InputError(
            f"class {given.class_id!r} has no {' or '.join(lacking)}, which a OneRoster line item needs: give "
            f"{' and '.join(f'--{name} ID' for name in lacking)}, or use a OneRoster roster"
        )
    for name, value in named.items():
        if not _GUID.fullmatch(value):
            raise InputError(
                f"{name} {value[:100]!r} is not a sourcedId: use that of the system that will load the results. "
                f"{_GUID_RULE}"
            )
    return whole


def _line_item(
    book: Gradebook, school_class: SchoolClass, first: MarkedAnswer, last: MarkedAnswer
) -> dict[str, object]:
    return {
        "title": _text(last.item_id) or "Item",
        "description": _text(book.items[last.item_id, last.item_version].question),
        "assignDate": first.time.astimezone(UTC).date(),
        "dueDate": last.time.astimezone(UTC).date(),
        "classSourcedId": school_class.class_id,
        "academicSessionSourcedId": school_class.term_id,
        "resultValueMin": 0.0,
        "resultValueMax": 1.0,
        "schoolSourcedId": school_class.school_id,
    }


def _result(answer: MarkedAnswer) -> dict[str, object]:
    return {
        "studentSourcedId": answer.student_id,
        "scoreStatus": SCORE_STATUS[answer.status],
        "score": f"{answer.score:.4f}" if answer.status == "ok" else None,
        "scoreDate": answer.time.astimezone(UTC).date(),
    }


def _objective(concept_id: str) -> dict[str, object]:
    if _UUID.fullmatch(concept_id):
        return {"source": "case", "learningObjectiveId": f"urn:uuid:{concept_id.lower()}"}
    # One that was cut or guarded might match another concept's, or none. This is its UUID in a CASE export.
    identifier = concept_id if _text(concept_id) == concept_id else uuid5(NAMESPACE_URL, concept_id).urn
    return {"source": "unknown", "learningObjectiveId": identifier}


def _mastery(mastery: Mastery | None) -> dict[str, object]:
    if mastery is None:
        return {}
    return {
        "score": f"{mastery.p_mastery:.4f}",
        "textScore": None if mastery.enough_evidence else "too little evidence",
    }


def _sourced_id(*parts: object) -> str:
    return str(uuid5(NAMESPACE_URL, json.dumps(["slatewise", *parts])))


def _text(text: str) -> str:
    """Free text alone is guarded. A sourcedId must match the importer's, and cannot spell a call to a function."""
    line = one_line(text, MAX_TEXT)
    return one_line(f"'{line}", MAX_TEXT) if line.startswith(FORMULA_STARTS) else line


def _zipped(tables: Mapping[str, Iterable[Sequence[object]]], made_at: datetime) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, rows in tables.items():
            text = io.StringIO()
            csv.writer(text).writerows(rows)
            entry = zipfile.ZipInfo(f"{name}.csv", made_at.timetuple()[:6])
            archive.writestr(entry, text.getvalue(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
