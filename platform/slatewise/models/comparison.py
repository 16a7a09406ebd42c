"""Measuring an answer against each point of a reference with the text towers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from scipy.special import softmax

from slatewise.models.language import wording
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.text import EntailmentTower, SentenceTower
from slatewise.records import Response

PASSAGES_PER_POINT = 2
SHORTEST = -2.0
SIGNALS = ("similarity", "entailment", "converse", "key_words", "brevity")


@dataclass(frozen=True, slots=True)
class Comparison:
    """One answer against one point. The two entailment signals are logits: entailment less contradiction."""

    point: str
    closest: str  # The sentence or passage of the answer that is most like the point.
    similarity: float  # Their cosine.
    entailment: float  # The answer implies the point.
    converse: float  # The point implies the answer.
    key_words: float  # The share of the point's key words that the answer has, leaving out the question's.
    brevity: float  # log(answer's words / point's words), from SHORTEST to 0: padding earns nothing.
    contradiction: float  # The probability that they contradict, in the direction where it is lower.
    conflict: float  # The same where it is higher.
    support: float  # The probability that the answer implies the point.
    state: Floats  # The entailment tower's, from the answer to the point.

    @property
    def signals(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SIGNALS}


@dataclass(frozen=True, slots=True)
class _Match:
    response: Response
    point: str
    closest: str
    similarity: float
    pairs: list[tuple[str, str]]  # Passage to point for the nearest passages, then point to `closest`.


def compare(
    sentence: SentenceTower, entailment: EntailmentTower, responses: Sequence[Response]
) -> list[list[list[Comparison]]]:
    """By response, reference and point. An item with a rubric has one list of points."""
    if not responses:
        return []
    pieces = [_pieces(response) for response in responses]
    points = [wording.points_of(response.item) for response in responses]
    texts = [text for each in pieces for text in each] + [p for each in points for group in each for p in group]
    vectors = dict(zip(texts, sentence(texts), strict=True))

    def match(response: Response, point: str, candidates: dict[str, bool]) -> _Match:
        similarity = {text: float(vectors[text] @ vectors[point]) for text in candidates}
        ranked = sorted(candidates, key=lambda text: -similarity[text])
        premises = [text for text in ranked if candidates[text]][:PASSAGES_PER_POINT]
        pairs = [
            *((premise, wording.as_sentence(point)) for premise in premises),
            (wording.as_sentence(point), ranked[0]),
        ]
        return _Match(response, point, ranked[0], similarity[ranked[0]], pairs)

    matches = [
        [[match(response, point, candidates) for point in group] for group in groups]
        for response, candidates, groups in zip(responses, pieces, points, strict=True)
    ]
    pairs = [pair for groups in matches for group in groups for each in group for pair in each.pairs]
    outputs = dict(zip(pairs, entailment.outputs(pairs), strict=True))
    return [
        [[_comparison(each, np.stack([outputs[pair] for pair in each.pairs])) for each in group] for group in groups]
        for groups in matches
    ]


def _pieces(response: Response) -> dict[str, bool]:
    """The answer's sentences and passages, and for each whether it is a passage."""
    sentences = map(wording.as_sentence, wording.sentences(response.text))
    passages = map(wording.as_sentence, wording.passages(response.text))
    return dict.fromkeys(sentences, False) | dict.fromkeys(passages, True)


def _comparison(match: _Match, outputs: Floats) -> Comparison:
    logits, chances = outputs[:, :3], softmax(outputs[:, :3], axis=1)
    support = logits[:, 0] - logits[:, 2]
    best = int(support[:-1].argmax())
    answer, wanted = match.response.text, wording.key_words(match.point)
    wanted = wanted - wording.key_words(match.response.item.question) or wanted
    length = log(max(1, len(wording.words(answer))) / max(1, len(wording.words(match.point))))
    return Comparison(
        match.point,
        match.closest,
        match.similarity,
        entailment=float(support[best]),
        converse=float(support[-1]),
        key_words=len(wanted & wording.key_words(answer)) / max(1, len(wanted)),
        brevity=min(0.0, max(SHORTEST, length)),
        contradiction=float(chances[[best, -1], 2].min()),
        conflict=float(chances[[best, -1], 2].max()),
        support=float(chances[best, 0]),
        state=outputs[best, 3:],
    )
