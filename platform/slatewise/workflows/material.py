"""Looking at a page with the embedding model: its concepts, and what it holds for each student."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from kg_store import ConceptGraph, Store
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.predictor import EmbeddingPredictor
from slatewise.models.embedding.topology import PRIOR_MASTERY, concept_texts
from slatewise.models.towers.caching import cached_texts, page_features, store_texts
from slatewise.models.towers.image import PageFeatures
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.runtime import Floats
from slatewise.records import Document, InputError, Tag
from slatewise.reports import previews
from slatewise.reports.regions import draw_heat, shown_weights
from slatewise.storage.features import FeatureCache, page_key, text_key
from slatewise.workflows.mastery import Learner
from slatewise.workflows.personalising import Personaliser, Student, content_of
from slatewise.workflows.renewal import Renewed
from slatewise.workflows.summary import Progress, no_progress

KNOWN_UPLOADS = 512
TEXTS_AT_ONCE = 128
GAPS_NAMED = 5
GAP_REGIONS = 1.5  # How many regions' worth of tint a gap needs to be named.


@dataclass(frozen=True)
class Heat:
    """`weights` is [rows, columns] over the page, and above a half where it matters more for the student."""

    weights: Floats
    gaps: list[str]  # The concepts that the student is weak in and that the page shows, most telling first.
    image: Image.Image


class Material:
    """With `patience`, a new version of the graph is waited for only that long: see `Renewed`."""

    def __init__(
        self,
        predictor: EmbeddingPredictor,
        store: Store,
        learner: Learner,
        decoder: Decoder,
        progress: Progress = no_progress,
        patience: float | None = None,
    ) -> None:
        self.predictor, self.decoder, self._settings = predictor, decoder, predictor.towers.settings
        self._store, self._learner, self._progress = store, learner, progress
        self._personaliser = Renewed[Personaliser](patience)
        self._uploads = LRUCache[tuple[str, int], PageFeatures](KNOWN_UPLOADS)
        self._uploads_lock = threading.Condition()
        self._read_upload = cached(self._uploads, content_of, condition=self._uploads_lock)(self._read)
        self._text_vectors: dict[str, Floats] = {}

    def graph(self) -> ConceptGraph:
        """The tenant's newest or, if it has none, the one that the bundle was trained with."""
        graph = self._store.graph.load()
        return graph if graph.concepts else self.predictor.trained_graph

    def personaliser(self, graph: ConceptGraph | None = None) -> Personaliser:
        graph = graph or self.graph()
        if not graph.concepts:
            raise InputError("there is no concept graph yet: `slatewise graph import` adds one")
        return self._personaliser.get(graph.version, lambda: self._new_personaliser(graph))

    @property
    def has_personalised(self) -> bool:
        return self._personaliser.held is not None

    def can_personalise(self, graph: ConceptGraph) -> bool:
        """At once, with nothing to build."""
        return self._personaliser.current(graph.version) is not None

    def tags(self, document: Document, count: int) -> list[list[Tag]]:
        """For each page."""
        lens = self.personaliser().lens
        return [lens.tags(lens.chances(self.features(document, page)), count)[0] for page in _pages(document)]

    def heat(self, document: Document, page: int, student: Student) -> Heat:
        personaliser = self.personaliser()
        lens, assessed = personaliser.lens, personaliser.assessed(student)
        known, mastery = personaliser.known(document, page), lens.topology.mastery([assessed])
        pixels = self.decoder.page(document, page, previews.VIEW)
        weights = shown_weights(pixels, lens.weights(known, mastery)[0, 0].cpu().numpy())
        concepts, chances = (each[0].cpu().numpy() for each in known.matches)
        telling = (2 * weights.reshape(-1, 1) - 1).clip(min=0) * chances * (mastery[0, concepts] < PRIOR_MASTERY)
        # A region's own concept may be far below the one that the student was assessed on.
        ids = list(assessed)
        totals = np.bincount(lens.topology.nearest(ids)[concepts].ravel(), telling.ravel(), len(ids) + 1)[:-1]
        gaps = [ids[at] for at in np.argsort(-totals)[:GAPS_NAMED] if totals[at] >= GAP_REGIONS]
        return Heat(weights, gaps, draw_heat(pixels, weights))

    def features(self, document: Document, page: int) -> PageFeatures:
        """A page goes through the tower once: a file's features are cached, and an upload's kept in memory."""
        if page not in _pages(document):
            raise InputError(f"there is no page {page}: the file has {document.pages:,}")
        return (self._read_upload if document.data else self._read)(document, page)

    def has_read(self, document: Document, page: int = 1) -> bool:
        """Whether the page's features are at hand, so that the file itself is not needed."""
        if document.data:
            with self._uploads_lock:  # Looking makes it the last to be dropped.
                return self._uploads.get(content_of(document, page)) is not None
        cache = FeatureCache.of(self._settings, self.predictor.model.towers.page_version)
        return cache.has(page_key(document.sha256, page))

    def text_vectors(self, texts: Sequence[str]) -> Floats:
        """Through the feature cache: for concepts and questions, and never for what a student wrote."""
        if new := list(dict.fromkeys(each for each in texts if each not in self._text_vectors)):
            vectors = self.predictor.text_vectors(self._text_features(self.predictor.model.towers, new))
            self._text_vectors.update(zip(new, vectors, strict=True))
        return np.stack([self._text_vectors[each] for each in texts])

    def _read(self, document: Document, page: int) -> PageFeatures:
        arrays = page_features(self.predictor.model.towers, document, page, self.predictor.towers, self.decoder)
        return PageFeatures(**{name: each[None] for name, each in arrays.items()})

    def _text_features(self, towers: TowerChoice, texts: Sequence[str]) -> Floats:
        cache = FeatureCache.of(self._settings, towers.text_version)
        new = [each for each in dict.fromkeys(texts) if not cache.has(text_key(each))]
        for start in range(0, len(new), TEXTS_AT_ONCE):
            if len(new) > TEXTS_AT_ONCE:
                self._progress("Reading concepts with the towers", start, len(new))
            store_texts(towers, new[start : start + TEXTS_AT_ONCE], self.predictor.towers)
        return cached_texts(texts, towers, self._settings)

    def _new_personaliser(self, graph: ConceptGraph) -> Personaliser:
        features = self._text_features(self.predictor.model.config.towers.choice, concept_texts(graph))
        return Personaliser(self.predictor.lens(graph, features), self.features, self._store, self._learner)


def _pages(document: Document) -> range:
    return range(1, document.pages + 1)
