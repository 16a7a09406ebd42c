"""How well a set of examples find each other. Row i of the pages and of the texts is one example."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from slatewise.models.towers.runtime import Floats

QUERIES_AT_ONCE = 512
RECALLS = ("r1_page_to_text", "r1_text_to_page")


def figures(pages: Floats, texts: Floats, guesses: Sequence[str], topics: Sequence[str]) -> dict[str, float]:
    """R@1 of an example's own other half, mAP with the same topic as relevant, and top-1. `score` is their mean."""
    labels = np.unique(topics, return_inverse=True)[1]
    found = {
        **recalls(pages, texts),
        "map_text_to_page": mean_average_precision(texts, pages, labels),
        "map_page_to_page": mean_average_precision(pages, pages, labels, without_itself=True),
        "topic_top1": fmean(map(str.__eq__, guesses, topics)),
    }
    return {"score": fmean(found.values()), **found}


def recalls(pages: Floats, texts: Floats) -> dict[str, float]:
    return dict(zip(RECALLS, (_recall(pages, texts), _recall(texts, pages)), strict=True))


def mean_average_precision(
    queries: Floats, results: Floats, labels: NDArray[np.int64], without_itself: bool = False
) -> float:
    """A query with nothing relevant to find is left out."""
    precisions: list[float] = []
    for rows in _blocks(len(queries)):
        scores = queries[rows] @ results.T
        if without_itself:
            scores[np.arange(len(rows)), rows] = -np.inf
        order = np.argsort(-scores, axis=1)[:, : len(results) - without_itself]
        hits = labels[order] == labels[rows, None]
        hits = hits[hits.any(axis=1)]
        precisions.extend((hits * hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)).sum(axis=1) / hits.sum(axis=1))
    return fmean(precisions) if precisions else 0.0


def _recall(queries: Floats, results: Floats) -> float:
    hits = sum(int(((queries[rows] @ results.T).argmax(axis=1) == rows).sum()) for rows in _blocks(len(queries)))
    return hits / len(queries)


def _blocks(size: int) -> list[NDArray[np.int64]]:
    return np.array_split(np.arange(size), -(-size // QUERIES_AT_ONCE))
