"""Measuring an answer against each point of a reference with the text towers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from scipy.special import softmax

from slatewise.models.language import wording
from slatewise.models.language.cleaning import as_compared
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.text import EntailmentTower, SentenceTower
from slatewise.records import Response

SHORTEST = -2.0
SIGNALS = ("similarity", "entailment", "converse", "key_words", "brevity")


@dataclass(frozen=True, slots=True)
class Comparison:
    """One answer against one point. The two entailment signals are logits: entailment less contradiction."""

    point: str
    closest: str  # The sentence of the answer that is most like the point.
    similarity: float  # Their cosine, or that of the answer's opening as a whole if it is higher.
    entailment: float  # The answer implies the point.
    converse: float  # The point implies the answer.
    key_words: float  # The share of the point's key words that the answer has, leaving out the question's.
    brevity: float  # log(answer's words / point's words), from SHORTEST to 0: padding earns nothing.
    contradiction: float  # The probability that they contradict, in the direction where it is lower.
    conflict: float  # The same where it is higher.
    support: float  # The probability that the answer implies the point.
    state: Floats  # The entailment tower's, from the answer to the point.
    sentence: int = 0  # Which of the answer's sentences `closest` is.

    @property
    def signals(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SIGNALS}


@dataclass(frozen=True, slots=True)
class _Match:
    response: Response
    point: str
    passage: str
    sentence: int
    closest: str
    similarity: float


def compare(
    sentence: SentenceTower, entailment: EntailmentTower, responses: Sequence[Response], both_ways: bool = True
) -> list[list[list[Comparison]]]:
    """By response, reference and point. An item with a rubric has one list of points.

    Every sentence of an answer is weighed against each point, and the entailment tower reads the nearest.
    """
    if not responses:
        return []
    pieces = [wording.sentences(each.text) or [""] for each in responses]
    points = {item: wording.points_of(item) for item in dict.fromkeys(each.item for each in responses)}
    compared = {(item, p): as_compared(p, item) for item, groups in points.items() for group in groups for p in group}
    texts = [text for each in pieces for text in (*each, " ".join(each)[: wording.PASSAGE_CHARACTERS])]
    texts += compared.values()
    vectors = dict(zip(texts, sentence(list(map(wording.as_sentence, texts))), strict=True))

    def match(response: Response, point: str, said: list[str]) -> _Match:
        wanted = vectors[compared[response.item, point]]
        cosines = np.stack([vectors[each] for each in said]) @ wanted
        ranked = np.argsort(-cosines, kind="stable")
        fit = np.cumsum([len(said[at]) + 1 for at in ranked]) <= wording.PASSAGE_CHARACTERS + 1
        passage, best = " ".join(said[at] for at in sorted(ranked[: max(1, fit.sum())])), int(ranked[0])
        similarity = max(cosines[best], vectors[" ".join(said)[: wording.PASSAGE_CHARACTERS]] @ wanted)
        return _Match(response, point, passage, best, said[best], float(similarity))

    def pairs_of(each: _Match) -> list[tuple[str, str]]:
        passage, closest, point = map(
            wording.as_sentence, (each.passage, each.closest, compared[each.response.item, each.point])
        )
        return [(passage, point), (point, closest)][: 1 + both_ways]

    matches = [
        [[match(each, point, said) for point in group] for group in points[each.item]]
        for each, said in zip(responses, pieces, strict=True)
    ]
    pairs = [pair for groups in matches for group in groups for each in group for pair in pairs_of(each)]
    outputs = dict(zip(pairs, entailment.outputs(pairs), strict=True))

    def finish(each: _Match) -> Comparison:
        return _comparison(
            each, compared[each.response.item, each.point], np.stack([outputs[e] for e in pairs_of(each)])
        )

    return [[list(map(finish, group)) for group in groups] for groups in matches]


def _comparison(match: _Match, point: str, outputs: Floats) -> Comparison:
    support, chances = outputs[:, 0] - outputs[:, 2], softmax(outputs[:, :3], axis=1)
    answer, wanted = match.response.text, wording.key_words(point)
    wanted = wanted - wording.key_words(match.response.item.question) or wanted
    length = log(max(1, len(wording.words(answer))) / max(1, len(wording.words(point))))
    return Comparison(
        match.point,
        match.closest,
        match.similarity,
        entailment=float(support[0]),
        converse=float(support[-1]),
        key_words=len(wanted & wording.key_words(answer)) / max(1, len(wanted)),
        brevity=min(0.0, max(SHORTEST, length)),
        contradiction=float(chances[:, 2].min()),
        conflict=float(chances[:, 2].max()),
        support=float(chances[0, 0]),
        state=outputs[0, 3:],
        sentence=match.sentence,
    )
