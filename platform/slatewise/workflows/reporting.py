"""Writing results, mastery and the report from the store: for a night, or for one teacher."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime

from kg_store import MarkedAnswer, Output, Store
from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.models.towers import Towers
from slatewise.records import Document, Rejection
from slatewise.reports import pages, results
from slatewise.reports.previews import Previews
from slatewise.storage import files
from slatewise.storage.publication import Publication
from slatewise.workflows.corpus import Corpus
from slatewise.workflows.exports import Scope
from slatewise.workflows.mastery import Learner, today
from slatewise.workflows.material import Material
from slatewise.workflows.recommend import Recommender
from slatewise.workflows.summary import Progress, no_progress


@dataclass(frozen=True)
class Contents:
    """With `class_ids`, no other class is named. `page_counts` are of the stacks' pages, by status."""

    student_ids: Sequence[str]
    marks: Sequence[MarkedAnswer]
    rejected: Sequence[Rejection] = ()
    class_ids: Collection[str] | None = None
    page_counts: dict[str, int] | None = None


class Reporter:
    """It keeps to the models that are in use when it is made."""

    def __init__(
        self,
        store: Store,
        decoder: Decoder,
        settings: Settings,
        as_of: date | None,
        figures: files.Location | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self._store, self._as_of, self.learner = store, as_of, Learner(store, settings).pinned()
        towers = Towers(settings, settings.hardware("cpu", usable_cores()))
        predictor = EmbeddingPredictor(EmbeddingModel.in_use(settings), towers)
        self._material = Material(predictor, store, self.learner, decoder, progress)
        self._corpus = Corpus(files.to_uri(figures), self._material) if figures else None

    def offer(self, pictures: Sequence[Document]) -> None:
        """Lets items' pictures be recommended."""
        for each in pictures:
            self._material.features(each, 1)

    def write(self, publication: Publication, previews: Previews, contents: Contents) -> None:
        results.write_results(publication, contents.marks)
        day, tables = str(self._as_of or today()), results.StandingTables()
        report = pages.Report(publication, self._store, previews, day, contents.marks, contents.class_ids)
        recommender = Recommender(self._store, self.learner, self._material, self._corpus)
        for some in recommender.standings(contents.student_ids, self._as_of):
            report.write_students(some)
            tables.add(some)
        tables.write(publication)
        report.write_classes(contents.rejected, contents.page_counts or {})


def write_report(out: files.Location, scope: Scope, store: Store, settings: Settings) -> int:
    """A folder that holds these classes alone, to hand to their teacher. Returns the number of students.

    Its results and sheets are those since `scope.since`, or else of the last day that has any.
    """
    out, (students, classes) = files.to_uri(out), scope.members(store)
    student_ids = [each.student_id for each in students]
    answers = sorted(store.answers(student_ids), key=lambda each: each.key)
    since = scope.since or max((each.time.date() for each in answers), default=today())
    contents = Contents(student_ids, [each for each in answers if each.time.date() >= since], class_ids=classes)
    with files.sole_writer(out), closing(Decoder(settings)) as decoder:
        publication = Publication(out, "export report")
        publication.claim(tenant=settings.tenant)
        store.outputs.save([Output(out, "report", {}, datetime.now(UTC))])
        previews = Previews(publication, [], settings, from_kept=True)
        Reporter(store, decoder, settings, None).write(publication, previews, contents)
        publication.commit(pages.OWNED, tenant=settings.tenant)
    return len(students)


def write_table(out: files.Location, data: bytes, store: Store) -> None:
    """A CSV or Parquet file with a student_id column, which erasure will find again."""
    details = {"sha256": hashlib.sha256(data).hexdigest()}
    store.outputs.save([Output(uri := files.to_uri(out), "table", details, datetime.now(UTC))])
    files.write_bytes(uri, data, private=True)
