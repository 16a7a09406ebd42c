"""A gradebook as resources of the Ed-Fi API, Data Standard 5.

Each item is an assessment, its concepts are its objectives, and each attempt is a student assessment. Mastery is one
more assessment. Descriptors are Ed-Fi's own, so none has to be loaded first.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from kg_store import MarkedAnswer
from slatewise.records import InputError, Mastery, fingerprint
from slatewise.reports.exports.gradebook import Gradebook, concepts_of, one_line

MAX_STUDENT_ID, MAX_CODE, MAX_TITLE, MAX_NAMESPACE, MAX_DESCRIPTION = 32, 60, 255, 255, 1024
RAW, MASTERY = "Raw score", "Mastery level"
UNSCORED = {"blank": "The answer was left blank.", "review": "The answer is waiting for a teacher's review."}

Resource = dict[str, object]


@dataclass(frozen=True, slots=True)
class _Assessment:
    """`method` is how its scores, which run from 0 to 1, are reported."""

    namespace: str
    identifier: str
    title: str
    method: str
    concept_ids: Sequence[str]

    @property
    def reference(self) -> Resource:
        return {"assessmentIdentifier": self.identifier, "namespace": self.namespace}

    @property
    def scale(self) -> list[Resource]:
        return [_reported(self.method) | {"minimumScore": "0", "maximumScore": "1"}]


def resources(book: Gradebook, *, namespace: str) -> dict[str, bytes]:
    """JSONL by file name. A file with no records is still there, so that it replaces that of an earlier export."""
    if len(namespace) > MAX_NAMESPACE or not re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*://[!-~]+", namespace):
        raise InputError(
            f"--namespace must be a URI of at most {MAX_NAMESPACE} characters that your Ed-Fi key may write to, "
            "such as uri://district.example/slatewise"
        )
    unique_ids, items, mastery = _unique_ids(book), _item_assessments(book, namespace), _mastery(book, namespace)
    assessments = [*items.values(), *([mastery] if book.mastery else [])]
    answers = sorted(book.answers, key=lambda each: each.key)
    attempts = (_attempt(book, items[each.item_id], unique_ids[each.student_id], each) for each in answers)
    return {
        "assessments.jsonl": _jsonl(map(_assessment, assessments)),
        "objectiveAssessments.jsonl": _jsonl(one for each in assessments for one in _objectives(book, each)),
        "studentAssessments.jsonl": _jsonl(attempts) + _jsonl(_standings(book, mastery, unique_ids)),
    }


def _unique_ids(book: Gradebook) -> dict[str, str]:
    """Never shortened, since each must match a student in the ODS. Messages give counts: an ID may be a name."""
    wanted = {each.student_id for each in book.answers} | {each.student_id for each in book.mastery}
    found = {each.student_id: each.number or each.student_id for each in book.students if each.student_id in wanted}
    fix = "give each their Ed-Fi studentUniqueId as their number in the roster (OneRoster's `identifier`)"
    if unfit := sum(one_line(each, MAX_STUDENT_ID) != each for each in found.values()):
        raise InputError(
            f"the IDs of {unfit} of {len(found)} students are longer than Ed-Fi's {MAX_STUDENT_ID} characters, "
            f"or have stray spaces: {fix}"
        )
    # An ODS on SQL Server ignores case, and would give one student the other's results.
    if shared := sum(count for count in Counter(each.casefold() for each in found.values()).values() if count > 1):
        raise InputError(f"{shared} students share an ID with another, if case is ignored: {fix}")
    return found


def _item_assessments(book: Gradebook, namespace: str) -> dict[str, _Assessment]:
    """Each has the objectives of every version that was answered, and the question of the last."""
    concepts, questions = defaultdict[str, set[str]](set), {}
    for answer in sorted(book.answers, key=lambda each: (each.time, each.key)):
        concepts[answer.item_id].update(concepts_of(book, answer))
        questions[answer.item_id] = book.items[answer.item_id, answer.item_version].question
    return {
        item_id: _Assessment(
            namespace,
            _code(item_id, book.tenant, "item"),
            f"{item_id}: {question}" if question else f"Item {item_id}",
            RAW,
            sorted(concepts[item_id]),
        )
        for item_id, question in sorted(questions.items())
    }


def _mastery(book: Gradebook, namespace: str) -> _Assessment:
    concept_ids = sorted({each.concept_id for each in book.mastery})
    return _Assessment(namespace, _code("mastery", book.tenant), "Concept mastery", MASTERY, concept_ids)


def _assessment(assessment: _Assessment) -> Resource:
    return {
        **assessment.reference,
        "assessmentTitle": one_line(assessment.title, MAX_TITLE),
        "assessmentFamily": "Slatewise",
        # Ed-Fi requires a subject, and items have none.
        "academicSubjects": [{"academicSubjectDescriptor": "uri://ed-fi.org/AcademicSubjectDescriptor#Other"}],
        **({"scores": assessment.scale, "maxRawScore": 1} if assessment.method == RAW else {}),
    }


def _objectives(book: Gradebook, assessment: _Assessment) -> Iterator[Resource]:
    for concept_id in assessment.concept_ids:
        yield {
            "assessmentReference": assessment.reference,
            "identificationCode": _code(concept_id),
            "description": one_line(book.graph.name_of(concept_id), MAX_DESCRIPTION) or _code(concept_id),
            "scores": assessment.scale,
        }


def _attempt(book: Gradebook, assessment: _Assessment, unique_id: str, answer: MarkedAnswer) -> Resource:
    """One that does not count is sent without scores, which also withdraws any that it had before."""
    sitting = _sitting(assessment, unique_id, answer.time, *answer.key)
    if answer.status != "ok":
        return sitting | {"eventDescription": UNSCORED[answer.status]}
    scores = [_reported(RAW) | {"result": f"{answer.score:.4f}"}]
    results = [_objective_result(assessment, each, scores) for each in concepts_of(book, answer)]
    return sitting | {"scoreResults": scores, "studentObjectiveAssessments": results}


def _standings(book: Gradebook, assessment: _Assessment, unique_ids: Mapping[str, str]) -> Iterator[Resource]:
    results = defaultdict(list)
    for each in sorted(book.mastery, key=lambda each: (each.student_id, each.concept_id)):
        results[each.student_id].append(_objective_result(assessment, each.concept_id, _mastery_scores(each)))
    for student_id, found in results.items():
        sitting = _sitting(assessment, unique_ids[student_id], book.made_at, student_id)
        yield sitting | {"studentObjectiveAssessments": found}


def _mastery_scores(mastery: Mastery) -> list[Resource]:
    caveat = [] if mastery.enough_evidence else [_reported("Other", "Level") | {"result": "too little evidence"}]
    return [_reported(MASTERY) | {"result": f"{mastery.p_mastery:.4f}"}, *caveat]


def _sitting(assessment: _Assessment, unique_id: str, time: datetime, *key: str) -> Resource:
    return {
        "studentAssessmentIdentifier": fingerprint(assessment.identifier, *key),
        "assessmentReference": assessment.reference,
        "studentReference": {"studentUniqueId": unique_id},
        "administrationDate": time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z"),
    }


def _objective_result(assessment: _Assessment, concept_id: str, scores: list[Resource]) -> Resource:
    reference = assessment.reference | {"identificationCode": _code(concept_id)}
    return {"objectiveAssessmentReference": reference, "scoreResults": scores}


def _reported(method: str, datatype: str = "Decimal") -> Resource:
    return {
        "assessmentReportingMethodDescriptor": f"uri://ed-fi.org/AssessmentReportingMethodDescriptor#{method}",
        "resultDatatypeTypeDescriptor": f"uri://ed-fi.org/ResultDatatypeTypeDescriptor#{datatype}",
    }


def _code(identifier: str, *scope: str) -> str:
    """What fits of the identifier, and a hash that tells apart those that differ in case or past the cut."""
    suffix = f"-{fingerprint(identifier, *scope)}"
    return re.sub(r"[^0-9A-Za-z.-]+", "_", identifier)[: MAX_CODE - len(suffix)] + suffix


def _jsonl(records: Iterable[Resource]) -> bytes:
    """In ASCII, which reads the same whatever encoding a loader assumes."""
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records).encode()
