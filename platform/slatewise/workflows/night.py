"""`slatewise run`: from a drop to marks, mastery and the report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import partial

from kg_store import Output, Page, Store
from slatewise.config import Settings
from slatewise.intake.drop import Drop, read_drop
from slatewise.intake.pages import Decoder
from slatewise.models.towers.weights import weights_folder
from slatewise.records import Rejection
from slatewise.reports import pages, results
from slatewise.reports.previews import Previews, keep_scans
from slatewise.storage import files
from slatewise.storage.ledger import Ledger
from slatewise.storage.pictures import keep_picture
from slatewise.storage.publication import Publication
from slatewise.workflows import evidence
from slatewise.workflows.assess import MARK, Markers, Work, by_teacher
from slatewise.workflows.background import with_backgrounds
from slatewise.workflows.graph import place_items
from slatewise.workflows.mastery import today
from slatewise.workflows.privacy.erasure import apply_ledger
from slatewise.workflows.reporting import Contents, Reporter
from slatewise.workflows.running import Runner, run_here
from slatewise.workflows.stacks import Stacks
from slatewise.workflows.summary import Progress, Summary, no_progress

ANSWERS_PER_BATCH = (16, 128)  # Least and most. A batch is what a killed job may have to do again.
PAGE_AS_ANSWERS = 16  # Reading a scanned page costs about this many typed answers.


@dataclass
class NightSummary(Summary):
    """An input is an answer, or a row or scan that was rejected. `pages` counts the stacks' pages by status."""

    statuses: dict[str, int] = field(default_factory=dict)
    pages: dict[str, int] = field(default_factory=dict)
    students: int = 0
    of_erased_students: int = 0  # Inputs, which are among those skipped.
    earlier_answers_remarked: int = 0
    concepts_added: list[str] = field(default_factory=list)
    graph_version: int = 0
    learner_version: str = ""
    as_of: str = ""


def run_night(
    drop_location: files.Location,
    out: files.Location,
    settings: Settings,
    *,
    as_of: date | None = None,
    figures: files.Location | None = None,
    runner: Runner = run_here,
    progress: Progress = no_progress,
) -> NightSummary:
    """Marks are stored batch by batch, and the output is written from the store, so a rerun carries on."""
    summary, source, out = NightSummary(), files.to_uri(drop_location), files.to_uri(out)
    progress("Reading the drop", 0, None)
    with summary.timing("intake"):
        markers, drop = Markers(settings), read_drop(source, settings, partial(_known_students, settings))
    with (
        files.sole_writer(out),
        Store(settings.store_url, settings.tenant) as store,
        closing(Decoder(settings)) as decoder,
    ):
        publication = _claim(out, source, store)
        reporter = Reporter(store, decoder, settings, as_of, figures, progress)
        summary.learner_version, summary.as_of = reporter.learner.tracer.version, str(as_of or today())
        night = _Night(drop, store, markers, summary, runner, progress)
        with summary.timing("split"):
            night.split_stacks()
        with summary.timing("plan"):
            work = night.record_scores(night.plan())
            work = with_backgrounds(work, store, reporter.learner, {each.key for each in drop.answers})
        with summary.timing("mark"):
            night.mark(work, decoder)
        progress("Writing the report", 0, None)
        with summary.timing("report"):
            night.report(publication, reporter)
        summary.publish(publication, drop.rejected, owned=pages.OWNED, tenant=settings.tenant)
    return summary


def _known_students(settings: Settings) -> list[str]:
    with Store(settings.store_url, settings.tenant) as store:
        return store.student_ids()


def _claim(out: str, source: str, store: Store) -> Publication:
    publication = Publication(out, "run")
    publication.claim(tenant=store.tenant)
    earlier = (uri for each in store.outputs.where(uri=out) for uri in each.details.get("inputs", ()))
    store.outputs.save([Output(out, "run", {"inputs": sorted({source, *earlier})}, datetime.now(UTC))])
    return publication


class _Night:
    """Its steps, in order. `drop` gains the answers that were cut from stacks, and the scans that were rejected."""

    def __init__(
        self, drop: Drop, store: Store, markers: Markers, summary: NightSummary, runner: Runner, progress: Progress
    ) -> None:
        self.drop, self._store, self._markers, self._summary = drop, store, markers, summary
        self._settings, self._runner, self._progress = markers.settings, runner, progress
        self._stacks, self._ledger, self._pages = Stacks(store, self._settings), Ledger(self._settings), list[Page]()

    def split_stacks(self) -> None:
        self.drop.answers = evidence.as_moved(self._store, self.drop.answers)
        self._leave_out_erased()
        self.drop.reject(self._stacks.close_claimed(self.drop.answers))
        if roster := self.drop.roster:
            self._store.save_students(roster.students, roster.classes)
        self._pages, rejected = self._stacks.split(self.drop.stacks, self._ledger.gone(), self._runner, self._progress)
        self.drop.add(self._stacks.answers(self._pages), rejected)

    def plan(self) -> list[Work]:
        store, summary, answers = self._store, self._summary, self.drop.answers
        summary.inputs = len(answers) + len(self.drop.rejected) + summary.of_erased_students
        placed = place_items(store, self.drop.items)
        items, summary.concepts_added, summary.graph_version = placed.items, placed.added, placed.graph.version
        for picture in self.drop.pictures:
            keep_picture(picture, self._settings)
        evidence.record_items(store, items.values())
        tonight = evidence.unmarked(store, items, answers, self._markers)
        summary.skipped = len(answers) - len(tonight) + summary.of_erased_students
        earlier, reworded = evidence.outdated(store, items, answers)
        summary.earlier_answers_remarked = len(earlier)
        summary.warnings = self.drop.warnings + placed.warnings
        summary.warnings += [
            f"item {item_id!r} has another question or picture than before, so its earlier answers keep their marks"
            for item_id in reworded
        ]
        return tonight + earlier

    def record_scores(self, work: list[Work]) -> list[Work]:
        """A teacher's score with no answer needs no model. It is stored first, and so is background to the rest."""
        rest, marks = [], []
        for item, answer in work:
            if answer.teacher_score is None or answer.typed or answer.scan:
                rest.append((item, answer))
            else:
                version = self._markers.version(item.kind)
                marks.append((item, answer, replace(by_teacher(answer.teacher_score), model_version=version)))
        evidence.record_marks(self._store, marks, self._summary.graph_version)
        self._summary.processed += sum(bool(answer.source) for _, answer, _ in marks)
        return rest

    def mark(self, work: list[Work], decoder: Decoder) -> None:
        if not work:
            return
        self._progress("Loading the models", 0, None)
        for source in {source for kind in {item.kind for item, _ in work} for source in self._markers.sources(kind)}:
            weights_folder(source)  # Once, before any worker wants them.
        rejected: dict[str, Rejection] = {}
        summary, finished, started = self._summary, 0, datetime.now(UTC)
        with closing(self._runner(MARK, list(_batches(work)), self._settings)) as batches:
            for done in batches:
                marks = [each for each in done.result if not isinstance(each, Rejection)]
                rejected.update((each.source, each) for each in done.result if isinstance(each, Rejection))
                evidence.record_marks(self._store, marks, summary.graph_version, started)
                keep_scans((answer for _, answer, _ in marks), self._settings, decoder)
                summary.processed += sum(bool(answer.source) for _, answer, _ in marks)  # Earlier nights' have none.
                summary.device = done.device
                finished += len(done.result)
                self._progress("Marking answers", finished, len(work))
        self.drop.reject([rejected[each.source] for each in self.drop.answers if each.source in rejected])

    def report(self, publication: Publication, reporter: Reporter) -> None:
        self._leave_out_erased()  # Again, for any who were erased meanwhile.
        drop, summary = self.drop, self._summary
        stored = self._store.answers_by_key(each.key for each in drop.answers)
        marks = [stored[each.key] for each in drop.answers if each.key in stored]
        student_ids = {each.student_id for each in (*marks, *(drop.roster.students if drop.roster else ()))}
        summary.students = len(student_ids)
        summary.statuses = {"ok": 0, "review": 0, "blank": 0, **Counter(mark.status for mark in marks)}
        missing = self._stacks.missing(self._pages)
        summary.pages = dict(Counter(each.status for each in self._pages) + Counter(missing=len(missing)))
        results.write_pages(publication, self._pages, missing)
        reporter.offer(drop.pictures)
        previews = Previews(publication, [*drop.pictures, *(e.scan for e in drop.answers if e.scan)], self._settings)
        reporter.write(publication, previews, Contents(sorted(student_ids), marks, drop.rejected, None, summary.pages))

    def _leave_out_erased(self) -> None:
        apply_ledger(self._store, gone := self._ledger.gone(), self._settings)
        self._summary.of_erased_students += self.drop.leave_out(gone)
        self._pages = [
            e for e in self._pages if not (gone.has_page(e.sha256, e.page) or gone.has_student(e.student_id or ""))
        ]


def _batches(work: Sequence[Work]) -> Iterator[list[Work]]:
    """Answers to one item go together, and equal answers side by side, so that a worker computes each once."""
    size = min(max(len(work) // 16, ANSWERS_PER_BATCH[0]), ANSWERS_PER_BATCH[1])
    batch: list[Work] = []
    cost = 0
    ordered = sorted(work, key=lambda each: (each[0].item_id, each[1].text))
    for at, (item, answer) in enumerate(ordered, 1):
        batch.append((item, answer))
        cost += 1 + len(answer.text) // 100
        cost += PAGE_AS_ANSWERS * answer.scan.pages if answer.scan and not answer.reading else 0
        # Two workers that began one picture together would both read it.
        splits_a_picture = item.kind == "picture" and at < len(ordered) and ordered[at][0] is item
        if cost >= (ANSWERS_PER_BATCH[1] + size if splits_a_picture else size):
            yield batch
            batch, cost = [], 0
    if batch:
        yield batch
