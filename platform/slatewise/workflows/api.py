"""The Python API: the same predictors and workflows as the jobs, in this process and without Ray."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np

from kg_store import ConceptGraph, Mastery, Store
from slatewise.config import Settings
from slatewise.hardware import Hardware, usable_cores
from slatewise.intake.answers import check_answer
from slatewise.intake.items import check_item
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.predictor import EmbeddingPredictor
from slatewise.models.towers import Towers
from slatewise.models.towers.image import tower_view
from slatewise.models.towers.runtime import Floats
from slatewise.records import Answer, Assessment, Document, InputError, Item, Rejection
from slatewise.storage import files
from slatewise.workflows.assess import Assess, ReadScans
from slatewise.workflows.embed import EmbedSummary, embed_corpus
from slatewise.workflows.graph import import_graph
from slatewise.workflows.night import NightSummary, run_night


class Slatewise:
    """Keyword arguments are `Settings`. Models load on first use and stay loaded. For one thread at a time."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)
        self._decoder = Decoder(self.settings)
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
    ) -> list[Assessment]:
        """Mark answers to one question, and store nothing. A string is a typed answer, and a Path is a scan."""
        _require_list(answers=answers, rubric=rubric)
        references = (reference,) if isinstance(reference, str) else tuple(reference)
        shown = self._open(picture) if picture else None
        item = Item("", question, references, tuple(rubric), kind="picture" if shown else "open", picture=shown)
        check_item(item)
        work = [(item, self._answer(str(index), each)) for index, each in enumerate(answers)]
        assessments = []
        for result in self._assess(self._read_scans(work)):
            if isinstance(result, Rejection):
                raise InputError(result.reason)
            assessments.append(result[2])
        return assessments

    def embed_file(self, location: files.Location) -> Floats:
        """Unit vectors [pages, width] for an image or a PDF."""
        document, view = self._open(location), tower_view(self.settings.image_model)
        pages = (self._decoder.page(document, page, view) for page in range(1, document.pages + 1))
        return np.concatenate([self._embedder.embed_pages([page]) for page in pages])

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Unit vectors [texts, width] that can be compared with those of pages."""
        _require_list(texts=texts)
        if not texts:
            raise InputError("there are no texts to embed")
        return self._embedder.embed_texts(texts)

    def run(self, drop: files.Location, out: files.Location) -> NightSummary:
        """What `slatewise run` does."""
        return run_night(drop, out, self.settings)

    def embed(self, source: files.Location, out: files.Location, *, keep_missing: bool = False) -> EmbedSummary:
        """What `slatewise embed` does."""
        return embed_corpus(source, out, self.settings, keep_missing=keep_missing)

    def import_graph(self, *tables: files.Location, replace: bool = False) -> ConceptGraph:
        """What `slatewise graph import` does."""
        return import_graph(self.store, tables, self.settings, replace_all=replace)

    def graph(self, version: int | None = None) -> ConceptGraph:
        return self.store.graph.load(version)

    def mastery(self, student_id: str) -> list[Mastery]:
        return self.store.mastery([student_id])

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
        return EmbeddingPredictor(self._towers)

    def _answer(self, attempt: str, given: str | PathLike[str]) -> Answer:
        typed, scan = (given, None) if isinstance(given, str) else ("", self._open(given))
        answer = Answer("", "", attempt, typed, scan)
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
        if isinstance(value, str):
            raise TypeError(f"{name} must be a list, not one string")
