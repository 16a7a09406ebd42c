"""The diagnosis predictor: an answer about a picture to its mark, what was misread, and the abilities that it shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from slatewise.models.comparison import Comparison
from slatewise.models.diagnosis.abilities import AbilityMatrix
from slatewise.models.diagnosis.misreadings import Difference
from slatewise.models.diagnosis.model import DiagnosisModel
from slatewise.models.diagnosis.observing import Against, Observed, Observer
from slatewise.models.judging import MISTAKEN_AT_MOST, SURELY, SURELY_NOT, judge, only_repeats, quoting, with_rules
from slatewise.models.language.grammar import parse
from slatewise.models.measures import best_threshold
from slatewise.models.scales import Scale
from slatewise.models.towers import Towers
from slatewise.records import Box, Finding, Graded, Judgement, Misreading, Response

Locate = Callable[[Sequence[str]], Box | None]

PARTIAL_FROM = 0.5  # Of a point's key words, for an answer that is not correct.
REPORTED_FROM = 0.97
OMITTED_FROM = 0.5
OFF_TOPIC_BELOW = 0.35  # Of similarity to the reference, for a wrong answer that has none of its words.
OFF_PICTURE_FROM = 0.6  # And of its global gap.
MOST_FINDINGS = 6

PRACTICE: dict[Misreading, str] = {
    "wrong_object": "Point to each thing in the picture and name it before you write.",
    "wrong_attribute": "Check each describing word, such as a colour or a size, against the thing it describes.",
    "wrong_number": "Count the things one by one, then write the number.",
    "wrong_action": "Ask who is doing what, and to whom, before you choose the verb.",
    "wrong_position": "Practise position words, such as on, under, behind and next to.",
    "omission": "Look over the whole picture again, and add what you left out.",
    "off_topic": "Read the question again, and say in one sentence what the picture shows.",
}


class DiagnosisPredictor:
    def __init__(self, model: DiagnosisModel, matrix: AbilityMatrix, towers: Towers) -> None:
        self._model, self._matrix, self._observe = model, matrix, Observer(model, towers)

    def predict(self, responses: Sequence[Response]) -> list[Judgement]:
        return [
            diagnose(each, self._model, self._matrix, self._observe.scene(each.response.item.picture).box)
            for each in self._observe(responses)
        ]


def diagnose(
    observed: Observed, model: DiagnosisModel, matrix: AbilityMatrix, locate: Locate = lambda _: None
) -> Judgement:
    """Against the reference that suits the answer best."""
    marked = [(against, _points(observed, against, model)) for against in observed.references]
    against, points = max(marked, key=lambda each: fmean(p for _, p in each[1]))
    judgement = judge(observed.response, points, observed.copy.original, model.correct_from)
    if judgement.verdict != "correct":
        is_near = any(p >= model.correct_from or (p > SURELY_NOT and e.key_words >= PARTIAL_FROM) for e, p in points)
        judgement = replace(judgement, verdict="partial" if is_near else "incorrect")
    misreadings = [
        _finding(observed, against.reference, *each, locate) for each in _misreadings(observed, against, judgement)
    ]
    indicators = {**against.signals, "not_correct": 1 - judgement.score}
    for each in sorted(misreadings, key=lambda each: each.confidence):
        indicators[each.kind] = each.confidence
    abilities = matrix(indicators)
    if not any(word.role in ("action", "position") for word in against.alignment.wanted):
        del abilities["relations"]  # The item does not ask for any.
    return replace(
        judgement,
        findings=(*judgement.findings, *misreadings),
        abilities=abilities,
        supported=round(model.supported(*summed_up(against)), 4),
    )


def fitted_scales(model: DiagnosisModel, observed: Sequence[Observed], graded: Sequence[Graded]) -> DiagnosisModel:
    """Each answer counts against the reference that the model as it stands finds nearest."""
    nearest = [max(map(summed_up, each.references), key=lambda e: model.correct(*e)) for each in observed]

    def fitted(scale: Scale, labels: Sequence[float | None]) -> Scale:
        rows = [(*each, label) for each, label in zip(nearest, labels, strict=True) if label is not None]
        if not rows:
            return scale
        signals, states, given = zip(*rows, strict=True)
        return scale.fitted(signals, given, model.config.signal_penalty, np.stack(states), model.config.state_penalty)

    correct = fitted(model.correct, [each.score for each in graded])
    threshold = best_threshold([correct(*each) for each in nearest], [each.verdict == "correct" for each in graded])
    supported = fitted(model.supported, [each.supported for each in graded])
    return replace(model, correct=correct, supported=supported, correct_from=threshold)


def summed_up(against: Against) -> tuple[dict[str, float], np.ndarray]:
    """The signals and the state of the whole answer: those of its points, averaged."""
    means = {name: fmean(each.signals[name] for each in against.points) for name in against.points[0].signals}
    return means | against.signals, np.mean([each.state for each in against.points], axis=0)


def _points(observed: Observed, against: Against, model: DiagnosisModel) -> list[tuple[Comparison, float]]:
    misread = [each.wanted[0] for each, chance in against.differences if each.said and chance >= REPORTED_FROM]
    points, start = [], 0
    for each in against.points:
        p = with_rules(observed.response, each, model.correct(each.signals | against.signals, each.state))
        is_misread = p < SURELY and any(start <= at < start + len(each.point) for at in misread)
        points.append((each, p * MISTAKEN_AT_MOST if is_misread else p))
        start += len(each.point) + 1
    return points


def _misreadings(observed: Observed, against: Against, judgement: Judgement) -> list[tuple[Difference, float]]:
    """In the order of the reference. An answer that is not correct always has one."""
    if judgement.score >= SURELY:
        return []
    text, is_correct = observed.response.text, judgement.verdict == "correct"
    whole = (len(text) - len(text.lstrip()), len(text.rstrip())) if text.strip() else None
    if not is_correct and _is_off_topic(observed, against):
        found = [(Difference("off_topic", whole, (0, len(against.reference)), ()), 1 - judgement.score)]
    else:
        found = [(each, p) for each, p in against.differences if p >= (REPORTED_FROM if each.said else OMITTED_FROM)]
        # Once something is misread, that the answer does not imply the reference says nothing more.
        found = [(each, p) for each, p in found if each.said] or found
    says_nothing_of_it = not against.alignment.same and not any(each.said for each, _ in found)
    if not is_correct and (not found or says_nothing_of_it):
        found = [(Difference("omission", None, (0, len(against.reference)), ()), 1 - judgement.score)]
    return sorted(found, key=lambda each: each[0].wanted)[:MOST_FINDINGS]


def _is_off_topic(observed: Observed, against: Against) -> bool:
    response, alignment = observed.response, against.alignment
    if only_repeats(response):
        return True
    shares_a_word = any(alignment.wanted[at].role in ("object", "action") for at in alignment.same)
    is_elsewhere = against.signals["global_gap"] >= OFF_PICTURE_FROM
    return is_elsewhere and not shares_a_word and max(each.similarity for each in against.points) < OFF_TOPIC_BELOW


def _finding(observed: Observed, reference: str, difference: Difference, confidence: float, locate: Locate) -> Finding:
    about = difference.about or [each.text for each in parse(reference) if each.role == "object"]
    point, item = " ".join(reference[slice(*difference.wanted)].split()), observed.response.item
    finding = Finding(
        difference.kind,
        point,
        round(confidence, 3),
        region=locate(about),
        practice=PRACTICE[difference.kind],
        concept=item.about[0],
    )
    return quoting(finding, observed.copy, difference.said)
