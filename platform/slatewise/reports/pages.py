"""The night's HTML report: the district, each class and each student. It has no scripts or outside assets."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kg_store import MarkedAnswer, Store, StoredItem, Student
from slatewise.records import ABILITIES, Rejection, Standing, fingerprint
from slatewise.reports import highlights, previews
from slatewise.reports.heatmap import BANDS, Cell, HeatRow, cells_of, columns_of, mean_cells, natural
from slatewise.reports.rendering import render
from slatewise.reports.trends import Trend, overall_trend, trend_of
from slatewise.storage.ledger import Gone
from slatewise.storage.publication import Publication

INDEX = "report/index.html"
OWNED = ("report/students/", "report/classes/", "report/sheets/", previews.FOLDER)
REJECTIONS_SHOWN = 20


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


@dataclass(frozen=True)
class Waiting:
    """An answer that a teacher should look at."""

    link: str
    answer: MarkedAnswer


@dataclass(frozen=True)
class Seat:
    """What a class's page needs of a student."""

    student: Student
    link: str
    cells: dict[str, Cell]
    trend: Trend | None
    gaps: list[str]
    waiting: list[Waiting]
    abilities: dict[str, Cell]
    issues: dict[tuple[str, str, str], highlights.Said]
    sheet: str  # A link, if they answered tonight.

    @property
    def label(self) -> str:
        return self.student.name or self.student.student_id


class Report:
    """Write the students first, so that a page is there before any page that links to it."""

    def __init__(
        self,
        publication: Publication,
        store: Store,
        images: previews.Previews,
        as_of: str,
        tonight: Sequence[MarkedAnswer],
        only_classes: Collection[str] | None = None,
    ) -> None:
        self._only_classes, self._hashes = only_classes, Gone(store.tenant)
        self._titles = {each.class_id: each.title for each in store.classes.where() if each.title}
        self._publication, self._store, self._images, self._as_of = publication, store, images, as_of
        self._graph = store.graph.load()
        self._tonight, self._keys = tonight, {each.key for each in tonight}
        self._seats: list[Seat] = []

    def write_students(self, standings: Sequence[Standing]) -> None:
        by_id = {each.student_id: each for each in standings}
        answers = list(self._store.answers(by_id))
        items = self._store.items(answer.item_id for answer in answers)
        by_student = defaultdict(list)
        for answer in answers:
            item = items[answer.item_id, answer.item_version]
            images = self._images.links(item.picture_sha256), self._images.links(answer.scan_sha256)
            by_student[answer.student_id].append(Shown(answer, item, *images))
        figures = (each for standing in standings for found in standing.recommendations for each in found.figures)
        self._images.add((each.figure, each.page) for each in figures if each.figure and each.figure.uri)
        for student in self._store.students(list(by_id)):
            if self._only_classes is not None:
                student = student.within(self._only_classes)
            self._write_student(student, by_id[student.student_id], by_student[student.student_id])

    def write_classes(self, rejections: Sequence[Rejection], page_counts: Mapping[str, int]) -> None:
        """And then the district."""
        classes = defaultdict(list)
        for seat in sorted(self._seats, key=lambda seat: natural(seat.label)):
            for class_id in seat.student.class_ids or ("",):
                classes[class_id].append(seat)
        names = {class_id: class_id or ("No class" if len(classes) > 1 else "All students") for class_id in classes}
        names |= {class_id: self._titles[class_id] for class_id in classes.keys() & self._titles.keys()}
        order = sorted(classes, key=lambda class_id: (not class_id, natural(names[class_id]), class_id))
        rows = [self._write_class(class_id, names[class_id], classes[class_id]) for class_id in order]
        self._write(
            INDEX,
            "district.html",
            rows=rows,
            columns=columns_of(rows, self._graph.label_of),
            sizes=[len(classes[class_id]) for class_id in order],
            waiting=[sum(len(each.waiting) for each in classes[class_id]) for class_id in order],
            students=len(self._seats),
            statuses=Counter(answer.status for answer in self._tonight),
            rejections=rejections[:REJECTIONS_SHOWN],
            rejected=len(rejections),
            page_counts=page_counts,
            is_whole=self._only_classes is None,
        )

    def _write_student(self, student: Student, standing: Standing, answers: list[Shown]) -> None:
        answers.sort(
            key=lambda each: (-each.answer.time.toordinal(), natural(each.item.item_id), natural(each.answer.attempt))
        )
        link = self._link("students", student.student_id)
        waiting = [Waiting(f"{link}#{each.anchor}", each.answer) for each in answers if each.answer.status == "review"]
        gaps = [each.concept_id for each in standing.recommendations if each.action != "start"]
        seat = Seat(
            student,
            link,
            cells_of(standing.mastery),
            overall_trend(standing.mastery),
            gaps,
            waiting,
            cells_of(standing.abilities),
            highlights.counted_issues(each.answer for each in answers),
            self._write_sheet(student, answers),
        )
        self._seats.append(seat)
        self._write(
            f"report/{link}",
            "student.html",
            seat=seat,
            classes=[(self._titles.get(e, e), self._link("classes", e)) for e in student.class_ids or ("",)],
            mastery=sorted(standing.mastery, key=lambda each: each.p_mastery),
            recommendations=standing.recommendations,
            answers={each.answer.key[1:]: each for each in answers},
            trend_of=trend_of,
            links_to=self._images.links,
        )

    def _write_sheet(self, student: Student, answers: Sequence[Shown]) -> str:
        """For the student: tonight's feedback, with no mastery, no score and nobody else."""
        shown = [e for e in answers if e.answer.key in self._keys and (e.answer.typed or e.answer.scan_sha256)]
        if not shown:
            return ""
        link = self._link("sheets", student.student_id)
        self._write(f"report/{link}", "sheet.html", label=student.name or student.student_id, answers=shown)
        return link

    def _write_class(self, class_id: str, name: str, seats: Sequence[Seat]) -> HeatRow:
        link = self._link("classes", class_id)
        rows = [HeatRow(each.label, each.link, each.cells, each.student.student_id) for each in seats]
        whole = HeatRow(name, link, mean_cells(each.cells for each in seats))
        groups = defaultdict(list)
        for seat in seats:
            for concept_id in seat.gaps:
                groups[concept_id].append(seat)
        self._write(
            f"report/{link}",
            "class.html",
            whole=whole,
            rows=rows,
            columns=columns_of(rows, self._graph.label_of),
            groups=sorted((each for each in groups.items() if len(each[1]) > 1), key=lambda e: (-len(e[1]), e[0])),
            seats=seats,
            abilities=mean_cells(each.abilities for each in seats),
            common=highlights.most_common(each.issues for each in seats),
            waiting=[(seat.label, each) for seat in seats for each in seat.waiting],
        )
        return whole

    def _link(self, folder: str, identifier: str) -> str:
        """A URL holds no name or identifier. A student's is the hash by which erasure finds the page."""
        name = (
            fingerprint(self._store.tenant, "class", identifier)
            if folder == "classes"
            else self._hashes.student(identifier)
        )
        return f"{folder}/{name}.html"

    def _owners(self, student_id: str = "", answers: Iterable[highlights.AnswerKey] = ()) -> str:
        """For the comments round a part of a page that must go when any of these does."""
        hashes = [self._hashes.student(student_id)] if student_id else []
        return " ".join(
            [*hashes, *(e for key in answers for e in (self._hashes.student(key[0]), self._hashes.answer(key)))]
        )

    def _write(self, name: str, template: str, **values: Any) -> None:
        root = "../" * (name.count("/") - 1)
        names = {"name_of": self._graph.name_of, "label_of": self._graph.label_of, "anchor_of": fingerprint}
        values |= {"highlights": highlights, "ability_names": ABILITIES, "owners": self._owners}
        self._publication.write(
            name, render(template, root=root, bands=BANDS, as_of=self._as_of, **names, **values).encode()
        )
