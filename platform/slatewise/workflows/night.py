"""`slatewise run`: from a drop to marks, mastery and the report."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import partial

from kg_store import Store
from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.intake.drop import Drop, read_drop
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.models.towers import Towers
from slatewise.models.towers.weights import weights_folder
from slatewise.records import Rejection, Standing
from slatewise.reports import pages, results
from slatewise.reports.previews import Previews
from slatewise.storage import files
from slatewise.storage.pictures import keep_picture
from slatewise.storage.publication import Publication
from slatewise.workflows import evidence
from slatewise.workflows.assess import MARK, Markers, Work, by_teacher
from slatewise.workflows.background import with_backgrounds
from slatewise.workflows.corpus import Corpus
from slatewise.workflows.graph import place_items
from slatewise.workflows.mastery import Learner, today
from slatewise.workflows.material import Material
from slatewise.workflows.recommend import Recommender
from slatewise.workflows.running import Runner, run_here
from slatewise.workflows.summary import Progress, Summary, no_progress

ANSWERS_PER_BATCH = (16, 128)  # Least and most. A batch is what a killed job may have to do again.
PAGE_AS_ANSWERS = 16  # Reading a scanned page costs about this many typed answers.


@dataclass
class NightSummary(Summary):
    """An input is a row of the answers table, or any other row or scan that was rejected."""

    statuses: dict[str, int] = field(default_factory=dict)
    students: int = 0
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
    summary, out = NightSummary(), files.to_uri(out)
    progress("Reading the drop", 0, None)
    with summary.timing("intake"):
        markers, drop = Markers(settings), read_drop(files.to_uri(drop_location), settings)
    summary.inputs, summary.warnings = len(drop.answers) + len(drop.rejected), drop.warnings
    with (
        files.sole_writer(out),
        Store(settings.store_url, settings.tenant) as store,
        closing(Decoder(settings)) as decoder,
    ):
        publication = Publication(out, "run")
        publication.claim(tenant=settings.tenant)
        learner, towers = Learner(store, settings).pinned(), Towers(settings, settings.hardware("cpu", usable_cores()))
        material = Material(
            EmbeddingPredictor(EmbeddingModel.in_use(settings), towers), store, learner, decoder, progress
        )
        corpus = Corpus(files.to_uri(figures), material) if figures else None
        summary.learner_version, summary.as_of = learner.tracer.version, str(as_of or today())
        with summary.timing("plan"):
            work = _record_scores(_plan(drop, store, markers, summary), store, markers, summary)
            work = with_backgrounds(work, store, learner, {answer.key for answer in drop.answers})
        with summary.timing("mark"):
            unreadable = _mark(work, store, markers, summary, runner, progress)
        progress("Writing the report", 0, None)
        with summary.timing("report"):
            for picture in filter(None, (item.picture for item in drop.items.values())):
                material.features(picture, 1)  # So that it can be recommended.
            standings = partial(Recommender(store, learner, material, corpus).standings, as_of=as_of)
            _write_output(drop, unreadable, standings, store, publication, settings, summary)
        summary.publish(publication, [*drop.rejected, *unreadable], owned=pages.OWNED, tenant=settings.tenant)
    return summary


def _plan(drop: Drop, store: Store, markers: Markers, summary: NightSummary) -> list[Work]:
    placed = place_items(store, drop.items)
    items, summary.concepts_added, summary.graph_version = placed.items, placed.added, placed.graph.version
    summary.warnings += placed.warnings
    store.save_students(drop.students or [])
    for picture in filter(None, (item.picture for item in items.values())):
        keep_picture(picture, markers.settings)
    evidence.record_items(store, items.values())
    tonight = evidence.unmarked(store, items, drop.answers, markers)
    summary.skipped = len(drop.answers) - len(tonight)
    earlier, reworded = evidence.outdated(store, items, drop.answers)
    summary.earlier_answers_remarked = len(earlier)
    summary.warnings += [
        f"item {item_id!r} has another question or picture than before, so its earlier answers keep their marks"
        for item_id in reworded
    ]
    return tonight + earlier


def _record_scores(work: list[Work], store: Store, markers: Markers, summary: NightSummary) -> list[Work]:
    """A teacher's score with no answer needs no model. It is stored first, and so is background to the rest."""
    rest, marks = [], []
    for item, answer in work:
        if answer.teacher_score is None or answer.typed or answer.scan:
            rest.append((item, answer))
        else:
            marks.append(
                (item, answer, replace(by_teacher(answer.teacher_score), model_version=markers.version(item.kind)))
            )
    evidence.record_marks(store, marks, summary.graph_version)
    summary.processed += sum(bool(answer.source) for _, answer, _ in marks)
    return rest


def _mark(
    work: list[Work], store: Store, markers: Markers, summary: NightSummary, runner: Runner, progress: Progress
) -> list[Rejection]:
    """Returns the answers whose scans turned out to be unreadable, in the drop's order."""
    if not work:
        return []
    progress("Loading the models", 0, None)
    for source in {source for kind in {item.kind for item, _ in work} for source in markers.sources(kind)}:
        weights_folder(source)  # Once, before any worker wants them.
    rejected: dict[str, Rejection] = {}
    finished, started = 0, datetime.now(UTC)
    with closing(runner(MARK, list(_batches(work)), markers.settings)) as batches:
        for done in batches:
            marks = [each for each in done.result if not isinstance(each, Rejection)]
            rejected.update((each.source, each) for each in done.result if isinstance(each, Rejection))
            evidence.record_marks(store, marks, summary.graph_version, started)
            summary.processed += sum(bool(answer.source) for _, answer, _ in marks)  # Earlier nights' have none.
            summary.device = done.device
            finished += len(done.result)
            progress("Marking answers", finished, len(work))
    return [rejected[answer.source] for _, answer in work if answer.source in rejected]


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


def _write_output(
    drop: Drop,
    unreadable: Sequence[Rejection],
    standings: Callable[[Sequence[str]], Iterator[list[Standing]]],
    store: Store,
    publication: Publication,
    settings: Settings,
    summary: NightSummary,
) -> None:
    sources = {rejection.source for rejection in unreadable}
    answers = [answer for answer in drop.answers if answer.source not in sources]
    stored = store.answers_by_key(answer.key for answer in answers)
    marks = [stored[answer.key] for answer in answers]
    student_ids = sorted({each.student_id for each in answers} | {each.student_id for each in drop.students or []})
    summary.students = len(student_ids)
    summary.statuses = {"ok": 0, "review": 0, "blank": 0, **Counter(mark.status for mark in marks)}

    results.write_results(publication, marks)
    images = [*(item.picture for item in drop.items.values()), *(answer.scan for answer in answers)]
    previews = Previews(publication, filter(None, images), settings)
    report, tables = pages.Report(publication, store, previews, summary.as_of, marks), results.StandingTables()
    for some in standings(student_ids):
        report.write_students(some)
        tables.add(some)
    tables.write(publication)
    report.write_classes([*drop.rejected, *unreadable])
