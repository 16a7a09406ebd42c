"""From what was observed of an answer to the chances that it is correct, that it is plain wrong, and that it
contradicts the reference. Everything here is fitted in closed form or by a convex solver, outside the loop."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from slatewise.models.feedback.config import FeedbackConfig
from slatewise.models.feedback.library import MOST_ANSWERS, Library, key_of
from slatewise.models.feedback.observing import Against, Observed
from slatewise.models.measures import macro_f1
from slatewise.models.scales import Scale
from slatewise.models.towers.runtime import Floats
from slatewise.records import Graded

FOLDS = 5
FEWEST_FOR_THRESHOLDS = 100
FEWEST_FOR_A_LIBRARY = 5


class Chances(NamedTuple):
    correct: float
    incorrect: float
    contradicts: float


class Thresholds(NamedTuple):
    """On `Chances`. An answer that is not correct gets issues only below `issues`, and otherwise just a pointer."""

    correct: float = 0.5
    incorrect: float = 0.5
    contradicts: float = 0.5
    issues: float = 0.5


@dataclass(frozen=True)
class Marker:
    scales: Sequence[Scale]  # For each of `Chances`.
    steps: Mapping[str, float]  # Weights on a sentence's signals, for the logit that the first mistake is in it.
    new_items: Thresholds = Thresholds()  # noqa: RUF009
    known_items: Thresholds = Thresholds()  # noqa: RUF009
    partial_credit: float = 0.0
    libraries: Mapping[str, Library] = field(default_factory=dict)

    def library(self, observed: Observed) -> Library | None:
        return self.libraries.get(key_of(observed.response.item))

    def nearest(self, observed: Observed) -> Against:
        """The reference that suits the answer best."""

        def fit(each: Against) -> float:
            return (
                np.mean([e.support for e in each.points]).item()
                if each.is_worked
                else self.scales[0](each.signals, each.state)
            )

        return max(observed.references, key=fit) if len(observed.references) > 1 else observed.references[0]

    def chances(self, observed: Observed) -> tuple[Chances, Thresholds]:
        general, library = self.general(self.nearest(observed)), self.library(observed)
        if library is None:
            return Chances(*general.tolist()), self.new_items
        return Chances(*(general + library.correction(observed)).clip(0.01, 0.98).tolist()), self.known_items

    def general(self, against: Against) -> Floats:
        return np.array([each(against.signals, against.state) for each in self.scales], np.float32)

    def step_logits(self, against: Against) -> Floats:
        return np.asarray(_table(against, self.steps) @ list(self.steps.values()), np.float32)


def fitted(start: Marker, observed: Sequence[Observed], graded: Sequence[Graded], config: FeedbackConfig) -> Marker:
    """Thresholds are chosen on chances for which the answer, or for new items its whole item, was left out."""
    marker = replace(start, steps=_fitted_steps(start, observed, graded, config.signal_penalty))
    worded = [at for at, each in enumerate(observed) if not each.references[0].is_worked]
    if not worded:
        return marker
    observed, graded = [observed[at] for at in worded], [graded[at] for at in worded]
    nearest, keys = list(map(start.nearest, observed)), [key_of(each.response.item) for each in observed]
    labels = np.array([(e.verdict == "correct", e.verdict == "incorrect", e.contradicts) for e in graded], np.float32)

    def with_scales(rows: np.ndarray) -> Marker:
        scales = []
        for scale, column in zip(start.scales, labels.T, strict=True):
            known = [at for at in rows if not np.isnan(column[at])]
            signals, states = [nearest[at].signals for at in known], np.array([nearest[at].state for at in known])
            scales.append(
                scale.fitted(signals, column[known], config.signal_penalty, states, config.state_penalty)
                if known
                else scale
            )
        return replace(marker, scales=scales)

    marker, by_item = with_scales(np.arange(len(keys))), defaultdict(list)
    chances, libraries = np.array(list(map(marker.general, nearest))), {}
    for at, key in enumerate(keys):
        by_item[key].append(at)
    for key, rows in ((key, each[:MOST_ANSWERS]) for key, each in by_item.items() if len(each) >= FEWEST_FOR_A_LIBRARY):
        said = [graded[at].verdict for at in rows], [graded[at].feedback for at in rows]
        libraries[key], left_out = Library.fit(
            [observed[at] for at in rows], np.nan_to_num(labels - chances)[rows], *said
        )
        chances[rows] += left_out
    partial = [each.score for each in graded if each.verdict == "partial"]
    marker = replace(marker, libraries=libraries, partial_credit=float(np.mean(partial or [0])))
    if len(keys) >= FEWEST_FOR_THRESHOLDS:
        marker = replace(marker, known_items=_thresholds(chances, labels, start.new_items, config.false_alarms))
        if len(by_item) >= FOLDS:
            folds = np.unique(keys, return_inverse=True)[1] % FOLDS
            for fold in range(FOLDS):
                held, rest = np.flatnonzero(folds == fold), with_scales(np.flatnonzero(folds != fold))
                chances[held] = [rest.general(nearest[at]) for at in held]
            marker = replace(marker, new_items=_thresholds(chances, labels, start.new_items, config.false_alarms))
    return marker


def _thresholds(chances: Floats, labels: Floats, start: Thresholds, false_alarms: float) -> Thresholds:
    """The verdict's are those with the best macro-F1 and accuracy together. A contradiction is named if more likely
    than not."""
    truth = np.where(labels[:, 0], 2, np.where(labels[:, 1], 0, 1))

    def merit(pair: tuple[float, float]) -> float:
        called = np.where(chances[:, 0] >= pair[0], 2, np.where(chances[:, 1] >= pair[1], 0, 1))
        return macro_f1(truth.tolist(), called.tolist()) + float(np.mean(called == truth))

    correct, incorrect = max(
        product(np.arange(0.35, 0.71, 0.05).tolist(), np.arange(0.05, 0.61, 0.05).tolist()), key=merit
    )
    issues = np.quantile(chances[truth == 2, 0], false_alarms) if (truth == 2).any() else correct
    return start._replace(
        correct=round(correct, 2), incorrect=round(incorrect, 2), issues=round(min(float(issues), correct), 3)
    )


def wrong_sentences(observed: Observed, mistake: tuple[int, int] | None) -> np.ndarray:
    """Which of its sentences overlap the marked mistake."""
    spans = (observed.copy.source_of(each) if each[1] else each for each in observed.spans)
    return np.array([bool(mistake and start < mistake[1] and mistake[0] < end) for start, end in spans])


def _table(against: Against, names: Mapping[str, float]) -> np.ndarray:
    return np.array([[each[name] for name in names] for each in against.steps])


def _fitted_steps(
    start: Marker, observed: Sequence[Observed], graded: Sequence[Graded], penalty: float
) -> Mapping[str, float]:
    """A softmax over each answer's sentences, held to the weights that it starts from."""
    marked = ((each, wrong_sentences(each, label.mistake)) for each, label in zip(observed, graded, strict=True))
    rows = [(_table(start.nearest(each), start.steps), wrong) for each, wrong in marked if wrong.any()]
    given = np.array(list(start.steps.values()))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = penalty * np.square(weights - given).sum() / 2, penalty * (weights - given)
        for table, wrong in rows:
            logits = table @ weights
            value += logsumexp(logits) - logsumexp(logits[wrong])
            slope += softmax(logits) @ table - softmax(logits[wrong]) @ table[wrong]
        return value, slope

    return dict(zip(start.steps, minimize(loss, given, jac=True, method="L-BFGS-B").x.tolist(), strict=True))
