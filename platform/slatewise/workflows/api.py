"""The Python API: the same predictors and workflows as the jobs, in this process and without Ray."""

import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from os import PathLike
from typing import Any, Literal, Self

import numpy as np

from kg_store import ConceptGraph, Store
from slatewise.config import Settings
from slatewise.hardware import Hardware, usable_cores
from slatewise.intake.answers import check_answer, new_answer
from slatewise.intake.cells import identifier
from slatewise.intake.items import check_item
from slatewise.intake.lexicon import read_lexicon, with_lexicon
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.models.towers import Towers
from slatewise.models.towers.runtime import Floats
from slatewise.models.training.config import Preset
from slatewise.records import (
    Answer,
    Assessment,
    Document,
    InputError,
    Item,
    Kind,
    Mastery,
    Recommendation,
    Rejection,
    Split,
    Tag,
)
from slatewise.reports.heatmap import cells_of, mean_cells
from slatewise.reports.neighbourhood import draw_neighbourhood
from slatewise.storage import files
from slatewise.storage.ledger import Ledger
from slatewise.workflows import graph as graphs
from slatewise.workflows.assess import Assess, ReadScans
from slatewise.workflows.background import with_backgrounds
from slatewise.workflows.corpus import Cluster, Corpus, Hit
from slatewise.workflows.embed import EmbedSummary, embed_corpus
from slatewise.workflows.evidence import record_score
from slatewise.workflows.mastery import Learner, require_students
from slatewise.workflows.material import Heat, Material
from slatewise.workflows.night import NightSummary, run_night
from slatewise.workflows.personalising import Student
from slatewise.workflows.recommend import Recommender
from slatewise.workflows.skills import Diagnosed, diagnose_skills
from slatewise.workflows.summary import Progress, no_progress
from slatewise.workflows.training import promotion
from slatewise.workflows.training.train import Trained, Training


class Slatewise:
    """Keyword arguments are `Settings`. Models load on first use and stay loaded. For one thread at a time."""

    def __init__(self, *, progress: Progress = no_progress, **settings: Any) -> None:
        self.settings, self._progress = Settings(**settings), progress
        self._last_corpus: tuple[object, Corpus] | None = None
        self._decoder, self._ledger = Decoder(self.settings), Ledger(self.settings)
        self._read_scans = ReadScans(self.settings, usable_cores())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._decoder.close()
        if "store" in vars(self):
            self.store.close()

    def mark(
        self,
        answers: Sequence[str | PathLike[str]],
        *,
        question: str,
        reference: str | Sequence[str],
        rubric: Sequence[str] = (),
        picture: files.Location | None = None,
        kind: Kind | None = None,
        concepts: Sequence[str] = (),
        lexicon: files.Location | None = None,
        student: str | None = None,
    ) -> list[Assessment]:
        """Mark answers to one question, and store none of them. A string is a typed answer, and a Path is a scan.

        With `student`, the feedback is worded for what the store knows of them, and of `concepts` above all.
        """
        _require_list(answers=answers, rubric=rubric, concepts=concepts)
        references = (reference,) if isinstance(reference, str) else tuple(reference)
        shown = self._open(picture) if picture else None
        item = Item(
            "", question, references, tuple(rubric), tuple(concepts), kind or ("picture" if shown else "open"), shown
        )
        check_item(item)
        if lexicon:
            item = with_lexicon({"": item}, read_lexicon(files.find_file(files.to_uri(lexicon)), self.settings))[""]
        work = [(item, self._answer(student or "", str(index), each)) for index, each in enumerate(answers)]
        if student:
            require_students(self.store, [student])
            work = with_backgrounds(work, self.store, self._learner)
        assessments = []
        for result in self._assess(self._read_scans(work)):
            if isinstance(result, Rejection):
                raise InputError(result.reason)
            assessments.append(result[2])
        return assessments

    def embed_file(self, location: files.Location) -> Floats:
        """Unit vectors [pages, width] for an image or a PDF."""
        document, view = self._open(location), self._embedder.model.view
        pages = (self._decoder.page(document, page, view) for page in range(1, document.pages + 1))
        return np.concatenate([self._embedder.embed_pages([page]) for page in pages])

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Unit vectors [texts, width] that can be compared with those of pages."""
        _require_list(texts=texts)
        if not texts:
            raise InputError("there are no texts to embed")
        return self._embedder.embed_texts(texts)

    @property
    def embedding_version(self) -> str:
        """Vectors can be compared only if this was the same for both."""
        return self._embedder.model.version

    def personalise(self, location: files.Location, students: Sequence[Student]) -> Floats:
        """Unit vectors [pages, students, width]. A student is an identifier, or mastery by concept."""
        _require_list(students=students)
        if not students:
            raise InputError("there are no students to personalise for")
        document = self._open(location)
        pages = [(document, page) for page in range(1, document.pages + 1)]
        return np.stack(list(self._material.personaliser().vectors(pages, students)))

    def heatmap(self, location: files.Location, student: Student, *, page: int = 1) -> Heat:
        return self._material.heat(self._open(location), page, student)

    def tags(self, location: files.Location, *, top: int = 5) -> list[list[Tag]]:
        """For each page, the concepts that it is most likely to be about."""
        return self._material.tags(self._open(location), top)

    def search(
        self,
        corpus: files.Location,
        text: str | None = None,
        *,
        image: files.Location | None = None,
        page: int = 1,
        student: Student | None = None,
        top: int = 10,
    ) -> list[Hit]:
        """The pages in the output of `embed` that are nearest to a text, or to a page of an image or PDF."""
        if image and text is None:
            return self._corpus(corpus).search_by_page(self._open(image), page, top, student)
        if image or not (text and text.strip()):
            raise InputError("give either a text or an image to search for")
        return self._corpus(corpus).search_by_text(text, top, student)

    def clusters(self, corpus: files.Location, *, count: int | None = None) -> list[Cluster]:
        return self._corpus(corpus).clusters(count)

    def train(
        self, model: str, data: files.Location, *, preset: Preset = "default", config: Mapping[str, object] = {}
    ) -> Trained:
        """What `slatewise train` does. `config` changes settings by dotted name, as in `{"loop.epochs": 5}`."""
        overrides = [f"{name}={value}" for name, value in config.items()]
        return Training(model, data, self.settings, preset, overrides, progress=self._progress).run()

    def evaluate(
        self, model: str, data: files.Location, *, bundles: Sequence[str] = (), split: Split | None = None
    ) -> dict[str, dict[str, float]]:
        """What `slatewise evaluate` does: figures by name, for each baseline and bundle."""
        _require_list(bundles=bundles)
        return promotion.evaluate(model, data, self.settings, bundles, split, progress=self._progress)[1]

    def promote(self, bundle: str, *, data: files.Location | None = None) -> None:
        promotion.promote(bundle, self.settings, data, progress=self._progress)
        self._forget_models()

    def rollback(self, model: str) -> None:
        promotion.rollback(model, self.settings)
        self._forget_models()

    def run(
        self,
        drop: files.Location,
        out: files.Location,
        *,
        as_of: date | None = None,
        figures: files.Location | None = None,
    ) -> NightSummary:
        """What `slatewise run` does."""
        return run_night(drop, out, self.settings, as_of=as_of, figures=figures, progress=self._progress)

    def embed(self, source: files.Location, out: files.Location, *, keep_missing: bool = False) -> EmbedSummary:
        """What `slatewise embed` does."""
        settings = self._embedder.model.pinned(self.settings)
        return embed_corpus(source, out, settings, keep_missing=keep_missing, progress=self._progress)

    def import_graph(
        self, *paths: files.Location, replace: bool = False, skip_dangling: bool = False, relation: str | None = None
    ) -> ConceptGraph:
        """What `slatewise graph import` does."""
        return graphs.import_graph(
            self.store, paths, self.settings, replace_all=replace, skip_dangling=skip_dangling, relation=relation
        ).graph

    def export_graph(self, path: files.Location) -> None:
        """As CASE (.json), GraphML or CSV, by the file's name."""
        uri = files.to_uri(path)
        files.write_bytes(uri, graphs.export_graph(self.graph(), self.settings.tenant, uri))

    def rename_concept(self, concept: str, *, concept_id: str | None = None, name: str | None = None) -> ConceptGraph:
        return graphs.rename_concept(self.store, concept, concept_id, name)

    def remove_concepts(self, *concepts: str) -> ConceptGraph:
        return graphs.remove_concepts(self.store, concepts)

    def graph(self, version: int | None = None) -> ConceptGraph:
        return self.store.graph.load(version)

    def draw(self, concept: str, students: Sequence[str] = (), *, as_of: date | None = None) -> str:
        """An SVG of the concept and its neighbours, coloured by these students' mean mastery."""
        _require_list(students=students)
        require_students(self.store, students)
        cells = mean_cells(cells_of([each]) for each in self._learner.mastery(students, as_of))
        return draw_neighbourhood(graph := self.graph(), graphs.find_concept(graph, concept), cells)

    def record(
        self,
        student_id: str,
        item_id: str,
        score: float,
        *,
        concepts: Sequence[str] = (),
        attempt: str | int | None = None,
        answered_at: date | None = None,
    ) -> None:
        """Add an answer that is already marked, from 0 to 1. The same attempt, or else time, replaces its mark."""
        _require_list(concepts=concepts)
        answer = new_answer(student_id, item_id, attempt, answered_at, score=score)
        if self._ledger.gone().has_student(answer.student_id):
            raise InputError("this student was erased: `slatewise student readmit` lets the identifier be used again")
        record_score(self.store, answer, [identifier(each, "a concept") for each in dict.fromkeys(concepts)])

    def mastery(self, student_id: str, *, as_of: date | None = None) -> list[Mastery]:
        """Of each concept that has evidence, today or as it stood or will stand on another day."""
        require_students(self.store, [student_id])
        return self._learner.mastery([student_id], as_of)

    def abilities(self, student_id: str, *, as_of: date | None = None) -> list[Mastery]:
        """The same for the four reading abilities, from answers about pictures."""
        require_students(self.store, [student_id])
        return self._learner.abilities([student_id], as_of)

    def recommend(
        self, student_id: str, *, top: int = 3, figures: files.Location | None = None, as_of: date | None = None
    ) -> list[Recommendation]:
        """`figures` is an output of `embed` to take figures from, besides the items' own pictures."""
        require_students(self.store, [student_id])
        recommender = Recommender(self.store, self._learner, self._material, self._corpus(figures) if figures else None)
        return next(recommender.standings([student_id], as_of, top))[0].recommendations

    def skills(
        self, scores: files.Location, q_matrix: files.Location, *, model: Literal["gdina", "lcdm", "dina"] = "gdina"
    ) -> Diagnosed:
        """Cognitive diagnosis of one assessment. It stores nothing."""
        if model not in ("gdina", "lcdm", "dina"):
            raise InputError(f"the model {model!r} is not gdina, lcdm or dina")
        return diagnose_skills(scores, q_matrix, "dina" if model == "dina" else "gdina", self.settings)

    def class_members(self, class_id: str) -> list[str]:
        if not (members := self.store.class_members(class_id)):
            raise InputError(f"there is no class {class_id[:100]!r}: classes come from a drop's roster")
        return members

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.store_url, self.settings.tenant)

    @cached_property
    def _hardware(self) -> Hardware:
        return self.settings.hardware(self.settings.local_device(), usable_cores())

    @cached_property
    def _towers(self) -> Towers:
        return Towers(self.settings, self._hardware)

    @cached_property
    def _assess(self) -> Assess:
        return Assess(self.settings, self._hardware, self._towers)

    @cached_property
    def _embedder(self) -> EmbeddingPredictor:
        return EmbeddingPredictor(EmbeddingModel.in_use(self.settings), self._towers)

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self.store, self.settings)

    @cached_property
    def _material(self) -> Material:
        return Material(self._embedder, self.store, self._learner, self._decoder, self._progress)

    def _corpus(self, location: files.Location) -> Corpus:
        """It stays open for as long as its files and the model stay the same."""
        uri = files.to_uri(location)
        state = uri, self._material, files.list_files(files.join(uri, "embeddings"))
        if not self._last_corpus or self._last_corpus[0] != state:
            self._last_corpus = state, Corpus(uri, self._material)
        if left_out := self._last_corpus[1].left_out:
            warnings.warn(f"{left_out:,} pages that another model embedded are left out", stacklevel=3)
        return self._last_corpus[1]

    def _forget_models(self) -> None:
        for name in ("_embedder", "_material", "_assess"):
            vars(self).pop(name, None)

    def _answer(self, student_id: str, attempt: str, given: str | PathLike[str]) -> Answer:
        typed, scan = (given, None) if isinstance(given, str) else ("", self._open(given))
        answer = Answer(student_id, "", attempt, typed, scan)
        check_answer(answer)
        return answer

    def _open(self, location: files.Location) -> Document:
        file = files.find_file(files.to_uri(location))
        try:
            return self._decoder.open(file)
        except InputError as error:
            raise InputError(f"{file.name} {error}") from None


def _require_list(**arguments: Sequence[object]) -> None:
    for name, value in arguments.items():
        if isinstance(value, str | Mapping):
            raise TypeError(f"{name} must be a list, not one {type(value).__name__}")
