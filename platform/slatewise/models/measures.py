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


def marking_figures(graded: Sequence[Graded], judgements: Sequence[Judgement]) -> dict[str, float]:
    """An answer in review counts with the mark that was suggested. `score` is 1 less the mean squared error."""
    given, scores = np.array([each.score for each in graded]), np.array([each.score for each in judgements])
    is_correct = [each.verdict == "correct" for each in graded]
    return {
        "auc": auc(np.array(is_correct, dtype=np.float64), scores),
        "calibration_error": calibration_error(given, scores),
        "macro_f1_correct": macro_f1(is_correct, [each.verdict == "correct" for each in judgements]),
        "review_share": float(np.mean([bool(each.doubt) for each in judgements])),
        "score": float(1 - np.mean((given - scores) ** 2)),
    }
