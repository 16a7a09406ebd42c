"""Fitting the tracer: each answer is foretold from those before it.

Both models are convex and small, so Newton's method settles them in a few passes, sooner than torch can be imported.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from slatewise.models.learner.config import LearnerConfig
from slatewise.models.learner.history import Doubles, History, Ints
from slatewise.models.learner.tracing import ANSWER_DEFAULTS, MASTERY_DEFAULTS, Tracer, sigmoid

SETTLED = 0.01  # The root mean square change in the logits at which to stop.
LONGEST_STEP = 1.5  # Far from the optimum, a whole Newton step can overshoot.
SWEEPS = 30
KNOTS, ANSWERS_PER_KNOT, PRIOR_ANSWERS = 16, 1000, 200


def fit_tracer(history: History, config: LearnerConfig) -> Tracer:
    order = np.argsort(history.pair_concept, kind="stable")
    points, answer = history.before_each_pair(), history.pair_answer[order]
    features = history.of_concept(points)[0]
    features = np.hstack([features, history.of_student(points, history.item[history.pair_answer])], dtype=np.float32)
    fit = _Fit(history.pair_concept[order], history.score[answer], 1 / np.bincount(answer)[answer], config)
    features = features[order]
    mastery, _, logits = fit.weights(features[:, : len(MASTERY_DEFAULTS)], MASTERY_DEFAULTS, None)
    answers, item_bias, _ = fit.weights(features, ANSWER_DEFAULTS, history.item[answer])
    link = _link(np.bincount(answer, logits) / np.bincount(answer), history.score)
    return Tracer("", history.concepts, history.items, mastery, answers, np.append(item_bias, 0), link)


class _Fit:
    """Logistic regression with weights for each concept, drawn toward shared ones, which are drawn toward defaults."""

    def __init__(self, concept: Ints, scores: Doubles, shares: Doubles, config: LearnerConfig) -> None:
        """Rows are sorted by concept. An answer about several concepts is a share of a row in each."""
        self._spans = [slice(*each) for each in pairwise(np.searchsorted(concept, np.arange(concept[-1] + 2)))]
        self._scores, self._shares, self._config = scores.astype(np.float32), shares.astype(np.float32), config

    def weights(self, features: np.ndarray, defaults: Sequence[float], item: Ints | None) -> tuple[Doubles, ...]:
        """Each concept's weights and then the shared ones; the items' biases; the logits.

        With no items it is the mastery model, whose weights after the bias cannot be negative.
        """
        config, width = self._config, len(defaults)
        pull = 1 / np.array([config.concept_bias] + [config.concept_weights] * (width - 1)) ** 2
        hold = 1 / np.array([config.bias] + [config.weights] * (width - 1)) ** 2
        weights = np.tile(defaults, (len(self._spans) + 1, 1))
        bias = np.zeros(0 if item is None else item.max() + 1)
        logits = self._logits(features, weights)
        for _ in range(config.rounds):
            before = logits
            if item is not None:
                error, certainty = self._slopes(logits)
                step = (np.bincount(item, error) - bias / config.item_bias**2) / (
                    np.bincount(item, certainty) + 1 / config.item_bias**2
                )
                bias += (step := step.clip(-LONGEST_STEP, LONGEST_STEP))
                logits = logits + step.astype(np.float32)[item]
            error, certainty = self._slopes(logits)
            curvature = np.array([(features[at].T * certainty[at]) @ features[at] for at in self._spans], np.float64)
            aim = np.array([error[at] @ features[at] for at in self._spans]) + np.einsum(
                "cij,cj->ci", curvature, weights[:-1]
            )
            step = _solve(curvature, aim, pull, hold, np.array(defaults), is_bounded=item is None) - weights
            weights += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / LONGEST_STEP)
            logits = self._logits(features, weights) + (0 if item is None else bias.astype(np.float32)[item])
            if np.sqrt(np.mean((logits - before) ** 2)) < SETTLED:
                break
        return weights, bias, logits

    def _logits(self, features: np.ndarray, weights: Doubles) -> np.ndarray:
        return np.concatenate(
            [features[at] @ w for at, w in zip(self._spans, weights.astype(np.float32), strict=False)]
        )

    def _slopes(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first derivative of the log-likelihood, and minus the second."""
        chances = sigmoid(logits)
        return self._shares * (self._scores - chances), self._shares * chances * (1 - chances)


def _solve(
    curvature: Doubles, aim: Doubles, pull: Doubles, hold: Doubles, defaults: Doubles, is_bounded: bool
) -> Doubles:
    """The optimum of the quadratic model, w'Hw / 2 - aim'w for each concept, plus the two priors."""
    matrices = curvature + np.diag(pull)
    inverses = np.linalg.inv(matrices)
    # Each concept's own weights are eliminated, which leaves one small system for the shared ones.
    system = np.diag(hold + len(aim) * pull) - pull[:, None] * inverses.sum(axis=0) * pull
    shared = np.linalg.solve(system, hold * defaults + pull * np.einsum("cij,cj->i", inverses, aim))
    own = np.einsum("cij,cj->ci", inverses, aim + pull * shared)
    if is_bounded:
        bounded = _not_negative(system[None], (system @ shared)[None], shared[None])[0]
        shared, own = bounded, _not_negative(matrices, aim + pull * bounded, own)
    return np.vstack([own, shared])


def _not_negative(matrices: Doubles, aim: Doubles, start: Doubles) -> Doubles:
    """Coordinate descent from the unbounded optimum. The bias is free."""
    least = np.array([-np.inf] + [0] * (start.shape[1] - 1))
    weights: Doubles = np.maximum(start, least)
    for _ in range(SWEEPS):
        for at, row in enumerate(matrices.transpose(1, 0, 2)):
            step = (aim[:, at] - np.vecdot(row, weights)) / row[:, at]
            weights[:, at] = np.maximum(weights[:, at] + step, least[at])
    return weights


def _link(logits: Doubles, scores: Doubles) -> Doubles:
    """Slips and guesses flatten a logistic curve's ends. This bends it to fit, and keeps it rising."""
    bins = np.array_split(np.argsort(logits), max(1, min(KNOTS, len(logits) // ANSWERS_PER_KNOT)))
    knots = np.array([logits[each].mean() for each in bins])
    totals = np.array([scores[each].sum() for each in bins]) + PRIOR_ANSWERS * sigmoid(knots)
    chances = np.maximum.accumulate(totals / (np.array(list(map(len, bins))) + PRIOR_ANSWERS))
    return np.stack([knots, np.log(chances / (1 - chances)) - knots])
