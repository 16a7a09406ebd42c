"""From comparisons to a score, a verdict and findings, and knowing when to leave it to a teacher."""

import re
from collections.abc import Sequence
from statistics import fmean

from slatewise.models.comparison import Comparison
from slatewise.models.language import wording
from slatewise.models.language.quantities import quantities, without_quantities
from slatewise.models.language.spelling import is_word
from slatewise.records import Finding, Item, Judgement, Response, Verdict

# Raise when the same answer would get another mark or other feedback: stored marks are then given again.
JUDGING_REVISION = 2

COVERED_FROM = 0.5
PARTIAL_FROM = 0.3
REVIEW_MARGIN = 0.06
CONTRADICTED_FROM = 0.9
SURELY, SURELY_NOT = 0.99, 0.05

BORDERLINE = "The model's mark is too close to call."
CONTRADICTORY = "The answer uses the reference's words, but may say something different."
FOREIGN = "The answer does not seem to be in English, which is all that the models read."


def judge(response: Response, best: Sequence[tuple[Comparison, float]], original: str) -> Judgement:
    """From each point of a reference and the chance that it is covered. The score is their mean."""
    covered = [p for _, p in best]
    findings = tuple(
        Finding("covered" if p >= COVERED_FROM else "missed", each.point, round(max(p, 1 - p), 3)) for each, p in best
    )
    return Judgement(
        round(fmean(covered), 4), _verdict(response.item, covered), findings, _doubt(response, best, original)
    )


def with_rules(response: Response, signals: Comparison, p: float) -> float:
    """What the towers are blind to: copied questions, choices, the values of numbers, and negation."""
    question, answer, point = response.item.question, response.text, signals.point
    if _spelling(answer) == _spelling(point) or _spelling(signals.closest) == _spelling(point):
        return max(p, SURELY)
    asked = wording.key_words(question)
    adds_nothing = wording.key_words(answer) <= asked and not wording.key_words(point) <= asked
    if adds_nothing or wording.words(answer) == wording.words(question):
        return min(p, SURELY_NOT)
    if _is_gibberish(response):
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


def _is_gibberish(response: Response) -> bool:
    """Half or more of its words are in neither the dictionary nor the item, or it has only small words."""
    item = response.item
    own = set(wording.words(" ".join((item.question, *item.references, *item.rubric))))
    words = [each for each in wording.words(response.text) if each.isalpha() and (len(each) > 1 or not each.isascii())]
    if set(wording.words(response.text)) <= {"a", "an", "the"} and len(own) > 1:
        return not any(len(wording.words(each)) == 1 for each in item.references)
    return (
        bool(words)
        and 2 * sum(each in own or is_word(each) for each in words) <= len(words)
        and not quantities(response.text)
    )


def _spelling(text: str) -> str:
    """Without case, spaces or the punctuation round it. Signs and operators stay."""
    return re.sub(r"(?<!\d) | (?!\d)", "", wording.tidy(text).casefold()).rstrip(".!").strip("()\"'")


def _verdict(item: Item, covered: Sequence[float]) -> Verdict:
    """A rubric needs every point. A reference may say more than an answer must, so a third may be missed."""
    missed = sum(p < COVERED_FROM for p in covered)
    if missed <= (0 if item.rubric else len(covered) // 3) and fmean(covered) >= COVERED_FROM:
        return "correct"
    return "partial" if missed < len(covered) or fmean(covered) >= PARTIAL_FROM else "incorrect"


def _doubt(response: Response, points: Sequence[tuple[Comparison, float]], original: str) -> str:
    lowered, raised = (
        _verdict(response.item, [p + shift for _, p in points]) for shift in (-REVIEW_MARGIN, REVIEW_MARGIN)
    )
    if min(p for _, p in points) < SURELY and wording.is_foreign(original):
        return FOREIGN
    if (lowered == "correct") != (raised == "correct"):
        return BORDERLINE
    if any(COVERED_FROM <= p < SURELY and each.contradiction > CONTRADICTED_FROM for each, p in points):
        return CONTRADICTORY
    return ""
