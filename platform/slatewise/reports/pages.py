"""The night's HTML report: the district, each class and each student. It has no scripts or outside assets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from kg_store import MarkedAnswer, Mastery, Store, StoredItem, Student
from kg_store.database import sorted_chunks
from slatewise.records import Rejection, fingerprint
from slatewise.reports import previews
from slatewise.reports.heatmap import BANDS, HeatRow, cells_of, columns_of, natural
from slatewise.storage.publication import Publication

INDEX = "report/index.html"
OWNED = ("report/students/", "report/classes/", previews.FOLDER)
REJECTIONS_SHOWN = 20

_TEMPLATES = Environment(
    loader=PackageLoader("slatewise.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Shown:
    """An answer beside the version of the item that it was marked against."""

    answer: MarkedAnswer
    item: StoredItem
    pictures: list[str]
    scans: list[str]

    @property
    def anchor(self) -> str:
        return "a" + fingerprint(self.answer.key)

    @property
    def time(self) -> datetime | None:
        return self.answer.answered_at or self.answer.first_seen_at


@dataclass(frozen=True)
class Waiting:
    """An answer that a teacher should look at."""

    link: str
    item_id: str
    reason: str


class Report:
    def __init__(self, publication: Publication, store: Store, images: previews.Previews) -> None:
        self._publication, self._store, self._images = publication, store, images
        self._graph = store.graph.load()
        self._mastery: dict[str, list[Mastery]] = defaultdict(list)
        self._waiting: dict[str, list[Waiting]] = {}

    def write(
        self,
        student_ids: Sequence[str],
        mastery: Iterable[Mastery],
        tonight: Sequence[MarkedAnswer],
        rejections: Sequence[Rejection],
    ) -> None:
        """A page is written before any page that links to it."""
        for each in mastery:
            self._mastery[each.student_id].append(each)
        students = {student.student_id: student for student in self._store.students(student_ids)}
        for chunk in sorted_chunks(students, 100):
            self._write_students([students[student_id] for student_id in chunk])
        classes = defaultdict(list)
        for student in sorted(students.values(), key=lambda student: natural(_label(student))):
            for class_id in student.class_ids or ("",):
                classes[class_id].append(student)
        names = {class_id: class_id or ("No class" if len(classes) > 1 else "All students") for class_id in classes}
        order = sorted(classes, key=lambda class_id: (not class_id, natural(class_id)))
        rows = [self._write_class(class_id, names[class_id], classes[class_id]) for class_id in order]
        self._write(
            INDEX,
            "district.html",
            rows=rows,
            columns=columns_of(rows, self._graph.name_of),
            sizes=[len(classes[class_id]) for class_id in order],
            waiting=[sum(len(self._waiting[each.student_id]) for each in classes[class_id]) for class_id in order],
            students=len(students),
            statuses=Counter(answer.status for answer in tonight),
            rejections=rejections[:REJECTIONS_SHOWN],
            rejected=len(rejections),
        )

    def _write_students(self, students: Sequence[Student]) -> None:
        answers = list(self._store.answers(student.student_id for student in students))
        items = self._store.items(answer.item_id for answer in answers)
        by_student = defaultdict(list)
        for answer in answers:
            item = items[answer.item_id, answer.item_version]
            images = self._images.links(item.picture_sha256), self._images.links(answer.scan_sha256)
            by_student[answer.student_id].append(Shown(answer, item, *images))
        for student in students:
            self._write_student(student, by_student[student.student_id])

    def _write_student(self, student: Student, answers: list[Shown]) -> None:
        answers.sort(key=lambda each: (natural(each.item.item_id), natural(each.answer.attempt)))
        link = self._link("students", student.student_id)
        evidence = defaultdict(list)
        for each in answers:
            for concept_id in each.item.concept_ids if each.answer.status == "ok" else ():
                evidence[concept_id].append(each)
        self._waiting[student.student_id] = [
            Waiting(f"{link}#{each.anchor}", each.item.item_id, each.answer.review_reason)
            for each in answers
            if each.answer.status == "review"
        ]
        cells = cells_of(self._mastery[student.student_id])
        self._write(
            f"report/{link}",
            "student.html",
            student=student,
            label=_label(student),
            classes=[(class_id, self._link("classes", class_id)) for class_id in student.class_ids or ("",)],
            concepts=sorted(cells.items(), key=lambda each: each[1].p_mastery),
            evidence=evidence,
            answers=answers,
        )

    def _write_class(self, class_id: str, name: str, students: Sequence[Student]) -> HeatRow:
        link = self._link("classes", class_id)
        rows = [
            HeatRow(_label(each), self._link("students", each.student_id), cells_of(self._mastery[each.student_id]))
            for each in students
        ]
        whole = HeatRow(name, link, cells_of(m for each in students for m in self._mastery[each.student_id]))
        self._write(
            f"report/{link}",
            "class.html",
            whole=whole,
            rows=rows,
            columns=columns_of(rows, self._graph.name_of),
            waiting=[(_label(student), each) for student in students for each in self._waiting[student.student_id]],
        )
        return whole

    def _link(self, folder: str, identifier: str) -> str:
        """A URL holds no name or identifier."""
        return f"{folder}/{fingerprint(self._store.tenant, identifier)}.html"

    def _write(self, name: str, template: str, **values: Any) -> None:
        root = "../" * (name.count("/") - 1)
        page = _TEMPLATES.get_template(template).render(
            root=root, name_of=self._graph.name_of, anchor_of=fingerprint, bands=BANDS, **values
        )
        self._publication.write(name, page.encode())


def _label(student: Student) -> str:
    return student.name or student.student_id
