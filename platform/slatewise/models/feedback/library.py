"""What training saw of one item: its graded answers as vectors, and what tutors wrote about them.

A kernel ridge regression over them corrects the general marking weights for that item.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from slatewise.models.feedback.metrics import rouge_l
from slatewise.models.feedback.observing import Observed
from slatewise.models.language.wording import words
from slatewise.models.towers.runtime import Floats
from slatewise.records import Item, Verdict, fingerprint
from slatewise.storage.features import Arrays

BUCKETS = 2048
# Each block's share of the kernel. The constant lets a whole item be harder or easier than most.
SHARES = {"constant": 0.5, "meaning": 0.4, "wording": 1.5, "state": 0.15, "points": 0.15}
MOST_ANSWERS = 2000
CANDIDATES, SHARPNESS = 24, 6.0


def key_of(item: Item) -> str:
    """An item whose question or references change is new again."""
    return fingerprint(*(" ".join(words(each)) for each in (item.question, *item.references, *item.rubric)))


@dataclass(frozen=True)
class Library:
    arrays: Arrays
    verdicts: Sequence[Verdict]
    comments: Sequence[str]

    @classmethod
    def fit(
        cls, observed: Sequence[Observed], errors: Floats, verdicts: Sequence[Verdict], comments: Sequence[str]
    ) -> tuple["Library", Floats]:
        """`errors` is [answers, chances]. Also returns the correction that each answer would get were it left out."""
        blocks = {
            name: np.stack(each) for name, each in zip(_BLOCKS, zip(*map(_blocks, observed), strict=True), strict=True)
        }
        arrays = {f"{name}_mean": each.mean(axis=0) for name, each in blocks.items()}
        spread = np.sqrt(np.square(blocks["points"] - arrays["points_mean"]).sum(axis=1).mean())
        arrays |= {"points_spread": np.array([max(spread, 0.2)], np.float32)}
        features = np.stack([_features(each, arrays) for each in observed])
        inverse = np.linalg.inv(features @ features.T + np.eye(len(features)))
        weights = inverse @ errors
        arrays |= {"features": features.astype(np.float16), "weights": (features.T @ weights).astype(np.float32)}
        if not any(comments):
            arrays["features"] = arrays["features"][:0]
        return cls(arrays, verdicts, comments), (errors - weights / np.diag(inverse)[:, None]).astype(np.float32)

    def correction(self, observed: Observed) -> Floats:
        change: Floats = _features(observed, self.arrays) @ self.arrays["weights"]
        return change

    def hint(self, observed: Observed, verdict: Verdict, left_out: int | None = None) -> str:
        """Of the comments on like answers with this verdict, the one that agrees most with the rest."""
        rows = [at for at, each in enumerate(self.verdicts) if each == verdict and self.comments[at] and at != left_out]
        if not rows:
            return ""
        likeness = self.arrays["features"][rows].astype(np.float32) @ _features(observed, self.arrays)
        nearest = np.argsort(-likeness, kind="stable")[:CANDIDATES]
        comments: list[str] = [self.comments[rows[at]] for at in nearest]
        agreement = np.array([[rouge_l(one, other) for other in comments] for one in comments])
        return comments[int((agreement @ softmax(SHARPNESS * likeness[nearest])).argmax())]


_BLOCKS = ("meaning", "wording", "state", "points")


def _blocks(observed: Observed) -> tuple[Floats, ...]:
    against, said, wording = observed.references[0], words(observed.response.text), np.zeros(BUCKETS, np.float32)
    wording[[zlib.crc32(each.encode()) % BUCKETS for each in (*said, *map(" ".join, pairwise(said)))]] = 1
    points = np.array([(2 * each.similarity, each.key_words, each.support / 2) for each in against.points], np.float32)
    return _unit(observed.vectors.mean(axis=0)), wording, against.state, points.ravel()


def _features(observed: Observed, arrays: Arrays) -> Floats:
    meaning, wording, state, points = _blocks(observed)
    blocks = {
        "constant": np.ones(1),
        "meaning": _unit(meaning - arrays["meaning_mean"]),
        "wording": _unit(wording * (1 - np.log(arrays["wording_mean"] + 0.02))),
        "state": _unit(state - arrays["state_mean"]),
        "points": (points - arrays["points_mean"]) / arrays["points_spread"],
    }
    return np.concatenate([SHARES[name] ** 0.5 * each for name, each in blocks.items()], dtype=np.float32)


def _unit(vector: Floats) -> Floats:
    unit: Floats = vector / max(float(np.linalg.norm(vector)), 1e-3)
    return unit
