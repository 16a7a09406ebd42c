"""From comparisons to a score, a verdict and findings, and knowing when to leave it to a teacher."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from rapidfuzz import fuzz

from slatewise.models.comparison import Comparison
from slatewise.models.language import wording
from slatewise.models.language.copies import Copy, Span
from slatewise.models.language.quantities import quantities
from slatewise.models.language.spelling import is_word
from slatewise.models.numbers import has_just_the_numbers, wrong_number
from slatewise.records import Finding, Item, Judgement, Response, Verdict

# Raise when the same answer would get another mark or other feedback: stored marks are then given again.
JUDGING_REVISION = 2

COVERED_FROM = 0.5
PARTIAL_FROM = 0.3
REVIEW_MARGIN = 0.08
CONTRADICTED_FROM = 0.9
SURELY, SURELY_NOT = 0.99, 0.05
MISTAKEN_AT_MOST = 0.4
SHORT_QUESTION, COPIED_FROM = 8, 90
ALIKE = 0.8

BORDERLINE = "The model's mark is too close to call."
CONTRADICTORY = "The answer uses the reference's words, but may say something different."
FOREIGN = "The answer does not seem to be in English, which is all that the models read."


def judge(
    response: Response, points: Sequence[tuple[Comparison, float]], original: str, covered_from: float = COVERED_FROM
) -> Judgement:
    """From each point of a reference and the chance that it is covered. The score is their mean.

    Its findings are the points that are covered. `original` is the answer as the student wrote it.
    """
    chances = [p for _, p in points]
    verdict, lowered, raised = (
        _verdict(response.item, chances, covered_from + e) for e in (0, REVIEW_MARGIN, -REVIEW_MARGIN)
    )
    doubt = ""
    if min(chances) < SURELY and is_foreign(original):
        doubt = FOREIGN
    elif (lowered == "correct") != (raised == "correct"):
        doubt = BORDERLINE
    elif any(covered_from <= p < SURELY and each.contradiction > CONTRADICTED_FROM for each, p in points):
        doubt = CONTRADICTORY
    findings = tuple(Finding("covered", each.point, round(p, 3)) for each, p in points if p >= covered_from)
    return Judgement(round(fmean(chances), 4), verdict, findings, doubt)


def at_most_partial(judgement: Judgement) -> Judgement:
    """For an answer in which a rule has found a mistake, whatever the towers made of it."""
    verdict = "partial" if judgement.verdict == "correct" else judgement.verdict
    doubt = FOREIGN if judgement.doubt == FOREIGN else ""
    return replace(judgement, score=min(judgement.score, MISTAKEN_AT_MOST), verdict=verdict, doubt=doubt, summary="")


def quoting(finding: Finding, copy: Copy, span: Span | None) -> Finding:
    """With the student's own words for this part of the copy."""
    if not span or span[0] == span[1]:
        return finding
    start, end = copy.source_of(span)
    return replace(finding, quote=copy.original[start:end], start=start, end=end)


def is_foreign(text: str) -> bool:
    """A few words are too little for the language model alone, so they count if most are not in the dictionary."""
    words = [each for each in wording.words(text) if each.isalpha()]
    is_unknown = len(words) > 1 and 2 * sum(map(is_word, words)) <= len(words) and not {"the", "is", "and"} & set(words)
    return wording.is_foreign(text, on_a_hint=is_unknown)


def with_rules(response: Response, signals: Comparison, p: float) -> float:
    """What the towers are blind to: copied questions, choices, the values of numbers, and negation."""
    question, answer, point = response.item.question, response.text, signals.point
    if _spelling(answer) == _spelling(point) or _spelling(signals.closest) == _spelling(point):
        return max(p, SURELY)
    asked = wording.key_words(question)
    adds_nothing = only_repeats(response) and not wording.key_words(point) <= asked
    if adds_nothing or wording.words(answer) == wording.words(question):
        return min(p, SURELY_NOT)
    if _is_gibberish(response):
        return min(p, SURELY_NOT)
    if wrong_number(question, point, answer, signals.similarity >= ALIKE):
        return min(p, SURELY_NOT)
    is_negated = bool(wording.negations(signals.closest)) != bool(wording.negations(point))
    if is_negated and signals.contradiction > CONTRADICTED_FROM:
        return min(p, SURELY_NOT)
    if not is_negated and has_just_the_numbers(question, point, answer):
        return max(p, SURELY)
    if len(_spelling(point)) == 1 == len(_spelling(answer)):
        return min(p, SURELY_NOT)
    return p


def only_repeats(response: Response) -> bool:
    """It has no word but the question's. A long question may hold the answer's words, so there it must be copied."""
    answer, question = (" ".join(wording.words(each)) for each in (response.text, response.item.question))
    asked = wording.key_words(question)
    is_copied = len(asked) <= SHORT_QUESTION or fuzz.partial_ratio(answer, question) >= COPIED_FROM
    return wording.key_words(answer) <= asked and is_copied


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


def _verdict(item: Item, chances: Sequence[float], covered_from: float) -> Verdict:
    """A rubric needs every point. A reference may say more than an answer must, so a third may be missed."""
    missed = sum(p < covered_from for p in chances)
    if missed <= (0 if item.rubric else len(chances) // 3) and fmean(chances) >= covered_from:
        return "correct"
    return "partial" if missed < len(chances) or fmean(chances) >= PARTIAL_FROM else "incorrect"
