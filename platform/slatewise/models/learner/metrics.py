"""How well chances foretell scores."""

import numpy as np

from slatewise.models.learner.history import Doubles

BINS = 15


def figures(scores: Doubles, of_answer: Doubles, of_mastery: Doubles) -> dict[str, float]:
    """`score` is the geometric mean of the chance that each of the two gave to what happened."""
    return {
        "score": float(np.exp(-(log_loss(scores, of_answer) + log_loss(scores, of_mastery)) / 2)),
        "auc": auc(scores, of_answer),
        "calibration_error": calibration_error(scores, of_answer),
        "mastery_auc": auc(scores, of_mastery),
        "mastery_calibration_error": calibration_error(scores, of_mastery),
    }


def log_loss(scores: Doubles, chances: Doubles) -> float:
    chances = chances.clip(1e-6, 1 - 1e-6)
    return float(-np.mean(scores * np.log(chances) + (1 - scores) * np.log1p(-chances)))


def auc(scores: Doubles, chances: Doubles) -> float:
    """A partial score counts partly as right and partly as wrong. With only one of the two, it is a half."""
    levels = np.unique(chances, return_inverse=True)[1]
    right, wrong = np.bincount(levels, scores), np.bincount(levels, 1 - scores)
    pairs = right.sum() * wrong.sum()
    return float(right @ (wrong.cumsum() - wrong / 2) / pairs) if pairs else 0.5


def calibration_error(scores: Doubles, chances: Doubles) -> float:
    """The mean gap between chance and outcome, over bins of equal width."""
    bins = (np.nan_to_num(chances) * BINS).astype(int).clip(max=BINS - 1)
    return float(np.abs(np.bincount(bins, scores - chances)).sum() / len(scores))
