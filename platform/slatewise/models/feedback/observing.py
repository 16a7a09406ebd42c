"""Everything that is measured of an open answer's text, before any of it is weighed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from statistics import fmean

import numpy as np

from slatewise.models.comparison import SHORTEST, Comparison, compare
from slatewise.models.feedback.config import TowersConfig
from slatewise.models.feedback.working import is_worked, result_of, step_signals
from slatewise.models.language import wording
from slatewise.models.language.cleaning import clean
from slatewise.models.language.copies import Copy, Span
from slatewise.models.language.quantities import quantities
from slatewise.models.towers import Towers
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.text import EntailmentTower, SentenceTower
from slatewise.records import Response

_HOW = re.compile(r"\b(?:how(?! (?:many|much|long|far))|describe)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Against:
    """An answer against one reference. A worked one is compared by its numbers, and has no `signals` or `state`."""

    reference: str
    points: Sequence[Comparison]
    steps: Sequence[dict[str, float]]  # Signals for each sentence of the answer.
    signals: dict[str, float]
    state: Floats

    @property
    def is_worked(self) -> bool:
        return not self.signals


@dataclass(frozen=True)
class Observed:
    response: Response  # With the cleaned text.
    copy: Copy
    spans: Sequence[Span]  # Of its sentences, in that text. There is at least one.
    vectors: Floats  # [sentences, width]
    references: Sequence[Against]
    task: Floats  # The question's vector, and beside it the first reference's.

    @property
    def sentences(self) -> list[str]:
        return [self.response.text[start:end] for start, end in self.spans]


class Observer:
    def __init__(self, chosen: TowersConfig, towers: Towers) -> None:
        self._chosen, self._towers, self._sentence = chosen, towers, towers.load(SentenceTower, chosen.sentence)

    def __call__(self, responses: Sequence[Response]) -> list[Observed]:
        copies = [clean(each.text, each.item) for each in responses]
        cleaned = [Response(each.item, copy.text) for each, copy in zip(responses, copies, strict=True)]
        worded = [e for e in dict.fromkeys(cleaned) if not all(is_worked(e.item, r) for r in e.item.references)]
        compared = {}
        if worded:
            grading = self._towers.load(EntailmentTower, self._chosen.grading)
            compared = dict(zip(worded, compare(self._sentence, grading, worded, both_ways=False), strict=True))
        self._read([text for each in cleaned for text in wording.sentences(each.text)] or [""])  # In large calls.
        return [self._observed(each, copy, compared.get(each)) for each, copy in zip(cleaned, copies, strict=True)]

    def _observed(self, response: Response, copy: Copy, compared: Sequence[Sequence[Comparison]] | None) -> Observed:
        item, spans = response.item, wording.sentence_spans(response.text) or [(0, 0)]
        steps = [response.text[start:end] for start, end in spans]
        vectors, asked, references = self._read(steps), self._read([item.question])[0], []
        for at, points in enumerate(wording.points_of(item)):
            reference, cosines = "\n".join(points), vectors @ self._read(points).T
            found = compared[at] if compared else _by_numbers(response, steps, points, cosines)
            of_steps = [
                signals | {"likeness": float(cosines[n].max()), "conflict": _conflict(found, n)}
                for n, signals in enumerate(step_signals(steps, item, reference, cosines))
            ]
            signals = (
                _signals(response, reference, found, cosines, float(self._read([reference])[0] @ asked))
                if compared
                else {}
            )
            state = np.mean([each.state for each in found], axis=0)
            references.append(Against(reference, found, of_steps, signals, state))
        return Observed(
            response, copy, spans, vectors, references, self._read([item.question, item.references[0]]).ravel()
        )

    def _read(self, texts: Sequence[str]) -> Floats:
        return self._sentence(list(map(wording.as_sentence, texts)))


def _conflict(points: Sequence[Comparison], sentence: int) -> float:
    return max((each.conflict * max(0, each.similarity) for each in points if each.sentence == sentence), default=0.0)


def _by_numbers(response: Response, steps: Sequence[str], points: Sequence[str], cosines: Floats) -> list[Comparison]:
    """`support` says whether the answer reached the result of that line of the reference."""
    found, given = [], quantities(response.text)
    for at, point in enumerate(points):
        result, nearest = result_of(point, response.item), int(cosines[:, at].argmax())
        reached = float(result is not None and result.is_among(given))
        blank = Comparison(
            point, steps[nearest], float(cosines[nearest, at]), 0, 0, 0, 0, 0, 0, reached, np.zeros(0, np.float32)
        )
        found.append(replace(blank, sentence=nearest))
    return found


def _signals(
    response: Response, reference: str, points: Sequence[Comparison], cosines: Floats, restated: float
) -> dict[str, float]:
    """`cosines` is [sentences, points]. `restated` is the cosine of the question and the reference."""
    similarity, question = np.array([each.similarity for each in points]), response.item.question
    said, wanted, asked = map(wording.key_words, (response.text, reference, question))
    length, wanted_length = (max(1, len(wording.words(each))) for each in (response.text, reference))
    return {
        "entailment": fmean(each.entailment for each in points),
        "key_words": fmean(each.key_words for each in points),
        "least_similarity": float(similarity.min()),
        "most_similarity": float(similarity.max()),
        "most_conflict": max(each.conflict * max(0, each.similarity) for each in points),
        "relevance": float(cosines.max(axis=1).mean()),
        "all_words": len(said & wanted) / max(1, len(wanted)),
        "own_words": len(said & wanted) / max(1, len(said)),
        "asked_words": len(said & asked) / max(1, len(asked)),
        "brevity": min(0.0, max(SHORTEST, log(length / wanted_length))),
        # These three are of the item alone. They say how much it takes to be correct.
        "points": log(len(points)),
        "restated": restated,
        "asks_how": float(bool(_HOW.search(question))),
    }
