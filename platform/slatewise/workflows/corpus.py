"""Searching and clustering the output of `slatewise embed`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import faiss
import numpy as np

from slatewise.config import Settings
from slatewise.models.embedding.predictor import EmbeddingModel
from slatewise.records import Document, InputError, Suggestion, Tag
from slatewise.storage import files
from slatewise.storage.bundles import Shelf
from slatewise.storage.embeddings import EmbeddedPage, Vector
from slatewise.storage.index import VectorIndex
from slatewise.storage.publication import Publication
from slatewise.workflows.material import Material
from slatewise.workflows.personalising import Student

MAX_RESULTS = 1000
MAX_CLUSTERS = 1000
EXTRA_CANDIDATES = 20  # How far past the results a student's search looks for pages that may move up.
TAGS_PER_CLUSTER = 3


@dataclass(frozen=True)
class Hit:
    path: str
    page: int
    score: float


@dataclass(frozen=True)
class Cluster:
    """`pages` are scored by nearness to the cluster's centre, nearest first. With no graph there are no tags."""

    tags: list[Tag]
    pages: list[Hit]


class Corpus:
    """Only pages that the model in use embedded are compared. `left_out` counts the others."""

    def __init__(self, uri: str, material: Material) -> None:
        self.material = material
        manifest, version = _manifest(uri), material.predictor.model.version
        self._source, self._index = manifest["source"], VectorIndex(uri, version)
        self.left_out = self._index.others
        if not self._index.pages and not self.left_out:
            raise InputError(f"{uri} holds no pages")
        if not self._index.pages or manifest.get("model", version) != version:
            raise InputError(
                f"{uri} was embedded by {manifest.get('model', 'another model')}, but {version} is in use, and their "
                "vectors cannot be compared: run `slatewise embed` again, or choose the other with --bundle"
            )

    def search_by_text(self, text: str, count: int, student: Student | None = None) -> list[Hit]:
        """For a student, the best candidates are scored again by their personalised vectors."""
        query = self.material.predictor.embed_texts([text])[0]
        if student is None:
            return _hits(self._search(query, count))
        candidates = self._search(query, count, EXTRA_CANDIDATES)
        pages = {page: (document, page.page) for page, _ in candidates if (document := self._document(page))}
        vectors = dict(zip(pages, self.material.personaliser().vectors(list(pages.values()), [student]), strict=True))
        rescored = [(page, float(vectors[page][0] @ query) if page in vectors else s) for page, s in candidates]
        return _hits(sorted(rescored, key=lambda each: -each[1])[:count])

    def search_by_page(self, document: Document, page: int, count: int, student: Student | None = None) -> list[Hit]:
        """For a student, the query is the page's personalised vector."""
        if student is None:
            query = self.material.predictor.page_vectors(self.material.features(document, page))
        else:
            (query,) = self.material.personaliser().vectors([(document, page)], [student])
        return _hits(self._search(query[0], count))

    def figures_near(self, query: Vector, count: int) -> list[Suggestion]:
        """The nearest pages whose files are still there, each once."""
        pages = {(page.sha256, page.page): page for page, _ in self._search(query, count)}.values()
        return [Suggestion(e.path, "", "", document, e.page) for e in pages if (document := self._document(e))]

    def clusters(self, count: int | None = None) -> list[Cluster]:
        """Spherical k-means, largest first. By default the count is the root of half the number of pages."""
        vectors, copies = self._index.vectors(), list(self._index.pages.values())
        count = max(1, min(100, round((len(vectors) / 2) ** 0.5))) if count is None else count
        if not 1 <= count <= min(len(vectors), MAX_CLUSTERS):
            raise InputError(f"the number of clusters must be from 1 to {min(len(vectors), MAX_CLUSTERS):,}")
        kmeans = faiss.Kmeans(vectors.shape[1], count, nredo=5, spherical=True, min_points_per_centroid=1, seed=0)
        kmeans.train(vectors)
        scores, labels = kmeans.assign(vectors)
        order = np.argsort(-scores, kind="stable")
        groups = [order[labels[order] == label] for label in np.unique(labels)]
        clusters = [Cluster([], _hits([(p, float(scores[at])) for at in each for p in copies[at]])) for each in groups]
        if self.material.graph().concepts:
            lens, centres = self.material.personaliser().lens, np.stack([vectors[each].mean(axis=0) for each in groups])
            chances = lens.chances_of_groups(centres, vectors.mean(axis=0) * (len(groups) > 1))
            tagged = zip(clusters, lens.tags(chances, TAGS_PER_CLUSTER), strict=True)
            clusters = [replace(cluster, tags=tags) for cluster, tags in tagged]
        return sorted(clusters, key=lambda each: -len(each.pages))

    def _search(self, query: Vector, count: int, extra: int = 0) -> list[tuple[EmbeddedPage, float]]:
        if not 1 <= count <= MAX_RESULTS:
            raise InputError(f"the number of results must be from 1 to {MAX_RESULTS:,}")
        return self._index.search(query, count + extra)

    def _document(self, page: EmbeddedPage) -> Document | None:
        """None if the file has gone or changed since it was embedded."""
        for uri in (files.join(self._source, page.path), self._source):
            try:
                file = files.find_file(uri)
                is_same = file.stamp == page.stamp or self.material.decoder.open(file).sha256 == page.sha256
            except InputError:
                continue
            if is_same:
                return Document(uri, page.sha256, page.pages)
        return None


def model_of(uri: str, settings: Settings) -> EmbeddingModel:
    """The model that embedded a corpus, if it is the pre-trained one or on the tenant's shelf."""
    version = _manifest(uri).get("model")
    model = EmbeddingModel.in_use(settings)
    if model.version != version:
        model = EmbeddingModel.of(Shelf(settings, "embedding").in_use(version), settings)
    if model.version != version:
        raise InputError(f"{uri} is unfinished, or was embedded by other towers: run `slatewise embed` again")
    return model


def _manifest(uri: str) -> dict[str, Any]:
    if not (manifest := Publication(uri, "embed").previous):
        raise InputError(f"{uri} is not the output of `slatewise embed`")
    return manifest


def _hits(found: Sequence[tuple[EmbeddedPage, float]]) -> list[Hit]:
    return [Hit(page.path, page.page, score) for page, score in found]
