"""Looking at a page with the embedding model: its concepts, and what it holds for each student."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from kg_store import ConceptGraph, Store
from slatewise.config import Settings
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.predictor import EmbeddingPredictor
from slatewise.models.embedding.topology import PRIOR_MASTERY, concept_texts
from slatewise.models.towers.caching import cached_texts, page_features, store_texts
from slatewise.models.towers.image import PageFeatures
from slatewise.models.towers.runtime import Floats
from slatewise.records import Document, InputError, Tag
from slatewise.reports import previews
from slatewise.reports.regions import draw_heat, shown_weights
from slatewise.storage.features import FeatureCache, page_key, text_key
from slatewise.workflows.features import fill_cache
from slatewise.workflows.mastery import Learner, require_students
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import Progress

if TYPE_CHECKING:
    from slatewise.models.embedding.inference import Known, Lens

Student = str | Mapping[str, float]  # An identifier in the store, or mastery from 0 to 1 by concept.

KNOWN_PAGES = 256
GAPS_NAMED = 5
GAP_REGIONS = 1.5  # How many regions' worth of tint a gap needs to be named.


@dataclass(frozen=True)
class Heat:
    """`weights` is [rows, columns] over the page, and above a half where it matters more for the student."""

    weights: Floats
    gaps: list[str]  # The concepts that the student is weak in and that the page shows, most telling first.
    image: Image.Image


class Material:
    def __init__(
        self,
        predictor: EmbeddingPredictor,
        store: Store,
        learner: Learner,
        decoder: Decoder,
        settings: Settings,
        progress: Progress,
    ) -> None:
        self.predictor = predictor
        self._store, self._learner, self._decoder = store, learner, decoder
        self._settings, self._progress = settings, progress
        self._lens_of = lru_cache(1)(self._new_lens)
        self._known = lru_cache(KNOWN_PAGES)(self._know)
        self._text_vectors: dict[str, Floats] = {}

    def graph(self) -> ConceptGraph:
        """The tenant's newest or, if it has none, the one that the bundle was trained with."""
        graph = self._store.graph.load()
        return graph if graph.concepts else self.predictor.trained_graph

    def lens(self) -> "Lens":
        return self._lens_of(self.graph())

    def tags(self, document: Document, count: int) -> list[list[Tag]]:
        """For each page."""
        lens = self.lens()
        return [lens.tags(lens.chances(self.features(document, page)), count)[0] for page in _pages(document)]

    def personalise(self, pages: Sequence[tuple[Document, int]], students: Sequence[Student]) -> Iterator[Floats]:
        """For each page, unit vectors [students, width]."""
        lens = self.lens()
        mastery = lens.topology.mastery(self._assessed(students))
        return (lens.personalise(self._known(lens, *page), mastery)[0] for page in pages)

    def heat(self, document: Document, page: int, student: Student) -> Heat:
        lens, (assessed,) = self.lens(), self._assessed([student])
        known, mastery = self._known(lens, document, page), lens.topology.mastery([assessed])
        pixels = self._decoder.page(document, page, previews.VIEW)
        weights = shown_weights(pixels, lens.weights(known, mastery)[0, 0].cpu().numpy())
        concepts, chances = (each[0].cpu().numpy() for each in known.matches)
        telling = (2 * weights.reshape(-1, 1) - 1).clip(min=0) * chances * (mastery[0, concepts] < PRIOR_MASTERY)
        # A region's own concept may be far below the one that the student was assessed on.
        ids = list(assessed)
        totals = np.bincount(lens.topology.nearest(ids)[concepts].ravel(), telling.ravel(), len(ids) + 1)[:-1]
        gaps = [ids[at] for at in np.argsort(-totals)[:GAPS_NAMED] if totals[at] >= GAP_REGIONS]
        return Heat(weights, gaps, draw_heat(pixels, weights))

    def features(self, document: Document, page: int) -> PageFeatures:
        """Through the feature cache, so that a page goes through the tower once."""
        if page not in _pages(document):
            raise InputError(f"there is no page {page}: the file has {document.pages:,}")
        arrays = page_features(self.predictor.model.towers, document, page, self.predictor.towers, self._decoder)
        return PageFeatures(**{name: each[None] for name, each in arrays.items()})

    def has_read(self, document: Document) -> bool:
        """Whether its first page's features are cached, so that the file itself is not needed."""
        return FeatureCache.of(self._settings, self.predictor.model.towers.page_version).has(page_key(document.sha256))

    def text_vectors(self, texts: Sequence[str]) -> Floats:
        """Through the feature cache: for concepts and questions, and never for what a student wrote."""
        if new := list(dict.fromkeys(each for each in texts if each not in self._text_vectors)):
            towers = self.predictor.model.towers
            cache = FeatureCache.of(self._settings, towers.text_version)
            store_texts(towers, [each for each in new if not cache.has(text_key(each))], self.predictor.towers)
            vectors = self.predictor.text_vectors(cached_texts(new, towers, self._settings))
            self._text_vectors.update(zip(new, vectors, strict=True))
        return np.stack([self._text_vectors[each] for each in texts])

    def _new_lens(self, graph: ConceptGraph) -> "Lens":
        if not graph.concepts:
            raise InputError("there is no concept graph yet: `slatewise graph import` adds one")
        towers, texts = self.predictor.model.config.towers.choice, concept_texts(graph)
        fill_cache(towers, [], texts, self._settings, run_here, self._progress)
        self._known.cache_clear()
        return self.predictor.lens(graph, cached_texts(texts, towers, self._settings))

    def _know(self, lens: "Lens", document: Document, page: int) -> "Known":
        return lens.know(self.features(document, page))

    def _assessed(self, students: Sequence[Student]) -> list[Mapping[str, float]]:
        named, concepts = [each for each in students if isinstance(each, str)], self.graph().concepts
        require_students(self._store, named)
        stored: dict[str, dict[str, float]] = {each: {} for each in named}
        for row in self._learner.mastery(named):
            stored[row.student_id][row.concept_id] = row.p_mastery
        for given in (each for each in students if not isinstance(each, str)):
            if unknown := [each for each in given if each not in concepts]:
                raise InputError(f"the graph has no concept {unknown[0]!r}")
            if not all(0 <= value <= 1 for value in given.values()):
                raise InputError("mastery must be from 0 to 1")
        return [stored[each] if isinstance(each, str) else each for each in students]


def _pages(document: Document) -> range:
    return range(1, document.pages + 1)
