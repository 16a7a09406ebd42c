"""How well marks agree with those that people gave."""

from collections.abc import Sequence

import numpy as np

from slatewise.models.learner.metrics import auc, calibration_error
from slatewise.records import Graded, Judgement


def macro_f1(truth: Sequence[object], called: Sequence[object]) -> float:
    """Over the classes that are in `truth`."""
    wanted, given = np.array(truth), np.array(called)
    return float(
        np.mean(
            [2 * ((wanted == e) & (given == e)).sum() / ((wanted == e).sum() + (given == e).sum()) for e in set(truth)]
        )
    )


def best_threshold(chances: Sequence[float], truth: Sequence[bool], lowest: float = 0.3, highest: float = 0.8) -> float:
    """For macro-F1, averaged over neighbouring thresholds so that a few answers cannot move it."""
    steps, given = np.arange(lowest - 0.08, highest + 0.09, 0.02), np.array(chances)
    smooth = np.convolve([macro_f1(truth, (given >= each).tolist()) for each in steps], np.ones(9), "valid")
    return round(float(np.median(steps[4:-4][smooth >= smooth.max() - 1e-9])), 2)


def marking_figures(graded: Sequence[Graded], judgements: Sequence[Judgement]) -> dict[str, float]:
    """An answer in review counts with the mark that was suggested. `score` is 1 less the mean squared error."""
    given, scores = np.array([each.score for each in graded]), np.array([each.score for each in judgements])
    is_correct = [each.verdict == "correct" for each in graded]
    decided = [(right, e.verdict == "correct") for right, e in zip(is_correct, judgements, strict=True) if not e.doubt]
    return {
        "auc": auc(np.array(is_correct, dtype=np.float64), scores),
        "calibration_error": calibration_error(given, scores),
        "macro_f1_correct": macro_f1(is_correct, [each.verdict == "correct" for each in judgements]),
        "macro_f1_outside_review": macro_f1(*zip(*(decided or [(True, False)]), strict=True)),
        "review_share": float(np.mean([bool(each.doubt) for each in judgements])),
        "score": float(1 - np.mean((given - scores) ** 2)),
    }
