"""From an open answer's chances to its mark and its findings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from slatewise.models import judging
from slatewise.models.comparison import Comparison
from slatewise.models.feedback.marker import Marker
from slatewise.models.feedback.observing import Against, Observed
from slatewise.models.feedback.working import final_result, is_copy, is_solved
from slatewise.models.judging import SURELY, SURELY_NOT
from slatewise.models.language.arithmetic import sums
from slatewise.models.language.citations import citations
from slatewise.models.language.cleaning import as_compared
from slatewise.models.language.copies import Span
from slatewise.models.language.quantities import quantities
from slatewise.models.language.wording import negations
from slatewise.models.numbers import wrong_number
from slatewise.models.scales import Scale
from slatewise.models.towers.runtime import Floats
from slatewise.records import Finding, Judgement, Verdict, Weakness

# The chance that one point is made. No data labels single points, so these follow the marker's own weights.
COVERED = Scale(-1.9, {"similarity": 2.2, "entailment": 0.22, "key_words": 2.6})
PRAISED_FROM, ABSENT_BELOW = 0.6, 0.2
HALF_DONE_BELOW = 0.75  # Short of this, an answer that lacks half of the points is not called correct.
REVIEW_MARGIN = 0.04
MOST_MISSING = 3
BY_RULE = 0.95
TERSE = 12  # Characters. So short an answer, such as `3:2`, is quoted whole.
_DATA = re.compile(r"\b(?:chart|graph|table|data|survey|plot|diagram|statistic\w*)\b", re.IGNORECASE)

Points = Sequence[tuple[Comparison, float]]


@dataclass(frozen=True, slots=True)
class Issue:
    kind: Weakness
    point: str
    confidence: float
    span: Span | None  # In the cleaned text.


def mark(observed: Observed, marker: Marker, step_logits: Floats) -> Judgement:
    """`step_logits` are the highlighter's, for the sentences. Issues come most telling first."""
    against = marker.nearest(observed)
    judgement, issues = (_worked if against.is_worked else _worded)(observed, against, marker, softmax(step_logits))
    if miscited := list(_wrong_citations(observed, against)):
        judgement, issues = (
            judging.at_most_partial(judgement),
            [*miscited, *(e for e in issues if not any(_is_inside(e, each) for each in miscited))],
        )
    found = (Finding(each.kind, each.point, round(each.confidence, 3)) for each in issues)
    quoted = (judging.quoting(finding, observed.copy, each.span) for finding, each in zip(found, issues, strict=True))
    return replace(judgement, findings=(*quoted, *judgement.findings))


def _is_inside(issue: Issue, other: Issue) -> bool:
    return bool(issue.span and other.span and other.span[0] <= issue.span[0] and issue.span[1] <= other.span[1])


def _worded(observed: Observed, against: Against, marker: Marker, suspicion: Floats) -> tuple[Judgement, list[Issue]]:
    response, (chances, thresholds) = observed.response, marker.chances(observed)
    points = [
        (each, judging.with_rules(response, each, min(0.98, max(0.06, COVERED(each.signals)))))
        for each in against.points
    ]
    refuted = list(_refuted(observed, points))
    if response.item.rubric and not marker.library(observed):
        judgement, is_sure = judging.judge(response, points, observed.copy.original), True
    else:
        is_void, p = all(each <= SURELY_NOT for _, each in points), chances.correct
        if is_void or all(each >= SURELY for _, each in points):
            p = min(p, SURELY_NOT) if is_void else SURELY
        elif refuted and len(points) <= 2:
            p = min(p, thresholds.issues / 2)
        made = [(each, chance) for each, chance in points if chance >= PRAISED_FROM]
        # With one point, to say that it is made is to say that the answer is correct.
        made = made if len(points) > 1 else points if p >= thresholds.correct else []
        if marker.partial_credit:
            is_wrong = is_void or chances.incorrect >= thresholds.incorrect
        else:  # Having never seen partial credit, it calls an answer partly right only if it can say which part.
            is_wrong = is_void or chances.contradicts >= thresholds.contradicts or (not made and p < thresholds.issues)
        verdict: Verdict = "correct" if p >= thresholds.correct else "incorrect" if is_wrong else "partial"
        if (
            not marker.partial_credit
            and p < HALF_DONE_BELOW
            and 2 * sum(e < ABSENT_BELOW for _, e in points) >= len(points) > 1
        ):
            verdict = "partial" if verdict == "correct" else verdict
        score = p if is_void else p + marker.partial_credit * max(0, 1 - p - chances.incorrect)
        doubt = judging.FOREIGN if p < SURELY and judging.is_foreign(observed.copy.original) else ""
        doubt = doubt or (judging.BORDERLINE if abs(p - thresholds.correct) < REVIEW_MARGIN else "")
        covered = tuple(
            Finding("covered", each.point, round(max(chance, p if len(points) == 1 else 0), 3)) for each, chance in made
        )
        judgement, is_sure = Judgement(round(score, 4), verdict, covered, doubt), p < thresholds.issues
    if judgement.verdict == "correct":
        return judgement, []
    if not refuted and chances.contradicts >= thresholds.contradicts:
        point = max(against.points, key=lambda each: each.conflict * each.similarity * (1 + suspicion[each.sentence]))
        refuted = [Issue("contradiction", point.point, chances.contradicts, observed.spans[point.sentence])]
    named = {each.point for each in refuted}
    weakest = sorted((each for each in points if each[0].point not in named), key=lambda each: each[1])
    missing = [each for each in weakest if each[1] < 0.5][:MOST_MISSING] or weakest[: int(not refuted)]
    missing.sort(key=lambda each: [e.point for e in against.points].index(each[0].point))
    named |= {each.point for each, _ in missing}
    kept = [each for each in judgement.findings if each.point not in named]
    if not refuted and (not is_sure or missing[0][1] >= PRAISED_FROM):  # What looks covered is not called missing.
        return replace(judgement, findings=(Finding("unclear", missing[0][0].point, 0.5), *kept)), []
    issues = [
        Issue("missing_point", each.point, max(1 - chance, 0.5), observed.spans[each.sentence])
        for each, chance in missing
    ]
    return replace(judgement, findings=tuple(kept)), [*refuted, *issues]


def _refuted(observed: Observed, points: Points) -> Iterator[Issue]:
    """The points that a rule found another number for, or a denial of."""
    item, text = observed.response.item, observed.response.text
    if judging.only_repeats(observed.response):
        return
    for each, p in points:
        start, end = observed.spans[each.sentence]
        if p <= SURELY_NOT and (
            number := wrong_number(item.question, each.point, text, each.similarity >= judging.ALIKE)
        ):
            said = (start, end) if len(text) <= TERSE else number.span
            yield Issue(_wrong_number(observed), each.point, BY_RULE, said)
        elif p <= SURELY_NOT and each.similarity > 0.5 and bool(negations(each.closest)) != bool(negations(each.point)):
            yield Issue("contradiction", each.point, each.contradiction, (start, end))


def _worked(observed: Observed, against: Against, marker: Marker, suspicion: Floats) -> tuple[Judgement, list[Issue]]:
    """The result decides whether it is correct, and each line of the reference that was reached earns a share."""
    item, steps = observed.response.item, observed.sentences
    lines = [each for each in against.points if "=" in each.point]
    covered = tuple(Finding("covered", each.point, BY_RULE) for each in lines if each.support)
    slips = [
        Issue(
            "contradiction",
            f"{steps[at][slice(*e.span)].partition('=')[0]}= {float(e.value):g}",
            BY_RULE,
            (start + e.span[0], start + e.span[1]),
        )
        for at, (start, _) in enumerate(observed.spans)
        for e in sums(steps[at])
        if not e.is_right
    ]
    is_copied = is_copy(observed.response.text, item)
    if not is_copied and is_solved(steps, item, against.reference):
        return Judgement(0.75 if slips else SURELY, "partial" if slips else "correct", covered), slips
    final, missed = final_result(steps, item), next((each for each in lines if not each.support), lines[-1])
    covered = tuple(each for each in covered if each.point not in (missed.point, lines[-1].point * (len(steps) == 1)))
    doubt = judging.FOREIGN if not final and judging.is_foreign(observed.copy.original) else ""
    judgement = Judgement(
        round(0.6 * len(covered) / len(lines), 4), "partial" if covered else "incorrect", covered, doubt
    )
    if not final or is_copied:
        return replace(judgement, score=0, verdict="incorrect", findings=()), [
            Issue("missing_point", missed.point, BY_RULE, observed.spans[-1])
        ]
    if len(steps) == 1 and not slips:
        if any(each.support for each in lines[:-1]) and final[1].is_among(quantities(against.reference)):
            return judgement, [Issue("missing_point", missed.point, BY_RULE, observed.spans[0])]
        start, (left, right) = observed.spans[0][0], final[1].span
        return judgement, [Issue(_wrong_number(observed), lines[-1].point, BY_RULE, (start + left, start + right))]
    jump = Issue("reasoning_jump", missed.point, float(suspicion.max()), observed.spans[int(np.argmax(suspicion))])
    inside = [each for each in slips if _is_inside(each, jump)]
    return judgement, [*(inside or [jump]), *(each for each in slips if each not in inside)]


def _wrong_number(observed: Observed) -> Weakness:
    item = observed.response.item
    return "misread_statistic" if item.picture or _DATA.search(item.question) else "contradiction"


def _wrong_citations(observed: Observed, against: Against) -> Iterator[Issue]:
    """Another provision or law of the same sort, cited in place of one that the reference cites."""
    item, given = observed.response.item, citations(observed.response.text)
    allowed = [
        each for text in (item.question, *item.references, *item.rubric) for each in citations(as_compared(text, item))
    ]
    strange = [one for one in given if not any(one.is_within(each) or each.is_within(one) for each in allowed)]
    for wanted in citations(as_compared(against.reference, item)):
        is_cited = any(each.is_within(wanted) or wanted.is_within(each) for each in given)
        if not is_cited and (instead := next((each for each in strange if each.series == wanted.series), None)):
            strange.remove(instead)
            yield Issue("wrong_citation", wanted.name, BY_RULE, instead.span)
