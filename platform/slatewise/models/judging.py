"""From comparisons to a score, a verdict and findings, and knowing when to leave it to a teacher."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp
from statistics import fmean

from slatewise.models import wording
from slatewise.models.comparison import Comparison
from slatewise.models.quantities import quantities, without_quantities
from slatewise.records import Finding, Item, Judgement, Response, Verdict

# Raise when the same answer would get another mark or other feedback: stored marks are then given again.
JUDGING_REVISION = 1

COVERED_FROM = 0.5
PARTIAL_FROM = 0.3
REVIEW_MARGIN = 0.06
CONTRADICTED_FROM = 0.9
SURELY, SURELY_NOT = 0.99, 0.05

BORDERLINE = "The model's mark is too close to call."
CONTRADICTORY = "The answer uses the reference's words, but may say something different."
FOREIGN = "The answer does not seem to be in English, which is all that the models read."


@dataclass(frozen=True)
class Calibration:
    """P(point covered) = sigmoid(bias + the sum of weight * signal). `benchmarks/calibrate.py` fits these."""

    bias: float
    similarity: float
    entailment: float
    converse: float
    key_words: float
    brevity: float
    picture: float = 0.0

    def probability(self, signals: Comparison, picture: float) -> float:
        logit = (
            self.bias
            + self.similarity * signals.similarity
            + self.entailment * signals.entailment
            + self.converse * signals.converse
            + self.key_words * signals.key_words
            + self.brevity * signals.brevity
            + self.picture * picture
        )
        return 1 / (1 + exp(-logit))


def judge(
    response: Response,
    references: Sequence[Sequence[Comparison]],
    calibration: Calibration,
    picture: float = 0.0,
) -> Judgement:
    """Against the reference that suits the answer best. The score is the mean P(covered) of its points."""
    marked = [
        [(each, _with_rules(response, each, calibration.probability(each, picture))) for each in points]
        for points in references
    ]
    best = max(marked, key=lambda points: fmean(p for _, p in points))
    covered = [p for _, p in best]
    findings = tuple(
        Finding("covered" if p >= COVERED_FROM else "missed", each.point, round(max(p, 1 - p), 3)) for each, p in best
    )
    return Judgement(round(fmean(covered), 4), _verdict(response.item, covered), findings, _doubt(response, best))


def _with_rules(response: Response, signals: Comparison, p: float) -> float:
    """What the towers are blind to: copied questions, choices, the values of numbers, and negation."""
    question, answer, point = response.item.question, response.text, signals.point
    if _spelling(answer) == _spelling(point) or _spelling(signals.closest) == _spelling(point):
        return max(p, SURELY)
    asked = wording.key_words(question)
    adds_nothing = wording.key_words(answer) <= asked and not wording.key_words(point) <= asked
    if adds_nothing or wording.words(answer) == wording.words(question):
        return min(p, SURELY_NOT)
    wanted, given = (quantities(text) - quantities(question) for text in (point, answer))
    if wanted and given and not wanted & given:
        return min(p, SURELY_NOT)
    is_negated = bool(wording.negations(signals.closest)) != bool(wording.negations(point))
    if is_negated and signals.contradiction > CONTRADICTED_FROM:
        return min(p, SURELY_NOT)
    if wanted and wanted == given and not is_negated and not wording.words(without_quantities(point)):
        return max(p, SURELY)
    if len(_spelling(point)) == 1 == len(_spelling(answer)):
        return min(p, SURELY_NOT)
    return p


def _spelling(text: str) -> str:
    """Without case, spaces or the punctuation round it. Signs and operators stay."""
    return re.sub(r"(?<!\d) | (?!\d)", "", wording.tidy(text).casefold()).rstrip(".!").strip("()\"'")


def _verdict(item: Item, covered: Sequence[float]) -> Verdict:
    """A rubric needs every point. A reference may say more than an answer must, so a third may be missed."""
    missed = sum(p < COVERED_FROM for p in covered)
    if missed <= (0 if item.rubric else len(covered) // 3) and fmean(covered) >= COVERED_FROM:
        return "correct"
    return "partial" if missed < len(covered) or fmean(covered) >= PARTIAL_FROM else "incorrect"


def _doubt(response: Response, points: Sequence[tuple[Comparison, float]]) -> str:
    lowered, raised = (
        _verdict(response.item, [p + shift for _, p in points]) for shift in (-REVIEW_MARGIN, REVIEW_MARGIN)
    )
    if min(p for _, p in points) < SURELY and wording.is_foreign(response.text):
        return FOREIGN
    if (lowered == "correct") != (raised == "correct"):
        return BORDERLINE
    if any(COVERED_FROM <= p < SURELY and each.contradiction > CONTRADICTED_FROM for each, p in points):
        return CONTRADICTORY
    return ""
