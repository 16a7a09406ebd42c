"""Everything that is measured of an answer about a picture, before any of it is weighed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import inf
from typing import TYPE_CHECKING

from scipy.special import expit

from slatewise.intake.pages import Decoder
from slatewise.models.comparison import Comparison, compare
from slatewise.models.diagnosis.alignment import Alignment, align
from slatewise.models.diagnosis.misreadings import Difference, Pair, confidence, differences, possible_synonyms
from slatewise.models.diagnosis.model import DiagnosisModel
from slatewise.models.language.cleaning import clean
from slatewise.models.language.copies import Copy, Span
from slatewise.models.language.grammar import Word, forms, parse
from slatewise.models.language.wording import points_of
from slatewise.models.towers import Towers
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.text import EntailmentTower, SentenceTower
from slatewise.records import Document, InputError, Item, Response

if TYPE_CHECKING:
    from slatewise.models.diagnosis.matcher import Matcher
    from slatewise.models.diagnosis.scene import Aligned, Scene

MOST_WORDS = 300  # Of a longer answer, those in the sentences nearest to the reference are aligned.
KNOWN_PICTURES = 256
SYNONYM_FROM = 0.9
SEEN_BELOW = 0.3
# Openings that say nothing about the picture.
_SHOWN = r"(?:the|this|that) (?:picture|image|photo|drawing|cartoon|scene)"
FRAME = re.compile(
    rf"^\s*(?:(?:(?:in|on|from) {_SHOWN},?|(?:i|we|you) (?:can see|see|think)(?: that)?|(?:it|this|{_SHOWN}) "
    rf"(?:shows|seems|looks like)(?: that)?)\s+(?=\w)){{1,2}}",
    re.IGNORECASE,
)
PICTURE_SIGNALS = ("global_gain", "global_gap", "anchoring_gap", "unseen_object")
MOST_GAIN = 0.03  # In cosine. Describing a picture better than the reference is not yet answering the question.


@dataclass(frozen=True)
class Against:
    """An answer against one reference."""

    reference: str
    points: Sequence[Comparison]
    alignment: Alignment
    differences: Sequence[tuple[Difference, float]]  # Each with the chance that it is a misreading.
    signals: dict[str, float]  # Of the whole answer.


@dataclass(frozen=True)
class Observed:
    response: Response  # With the cleaned text.
    copy: Copy
    references: Sequence[Against]


class Observer:
    def __init__(self, model: DiagnosisModel, towers: Towers) -> None:
        self._model, self._towers, self._decoder = model, towers, Decoder(towers.settings)
        self._sentence = towers.load(SentenceTower, model.config.towers.sentence)
        self._entailment = towers.load(EntailmentTower, model.config.towers.entailment)
        self.scene: Callable[[Document | None], Scene] = lru_cache(KNOWN_PICTURES)(self._new_scene)

    def __call__(self, responses: Sequence[Response]) -> list[Observed]:
        own = [clean(each.text, each.item).sub(FRAME, "") for each in responses]
        copies, swaps = zip(*self._in_the_references_words(own, responses), strict=True) if own else ((), ())
        cleaned = [Response(each.item, copy.text) for each, copy in zip(responses, copies, strict=True)]
        distinct = list(dict.fromkeys(cleaned))
        found = dict(zip(distinct, self._against(distinct), strict=True))
        return [
            Observed(e, copy, [replace(a, signals=a.signals | {"synonyms": n}) for a in found[e]])
            for e, copy, n in zip(cleaned, copies, swaps, strict=True)
        ]

    def _in_the_references_words(
        self, copies: Sequence[Copy], responses: Sequence[Response]
    ) -> list[tuple[Copy, float]]:
        """A synonym then scores as the reference's own word does, less a little: with each copy
        comes how far apart the two words are."""
        texts = [(copy.text, each.item) for copy, each in zip(copies, responses, strict=True)]
        vectors, found = self._vectors(texts), dict[tuple[str, Item], list[tuple[Span, str, Pair]]]()
        for text, item in dict.fromkeys(texts):
            references, said = references_of(item), parse(text)[:MOST_WORDS]
            theirs = _found_in(references, said)
            some = (possible_synonyms(align(parse(e)[:MOST_WORDS], said, vectors), e, vectors) for e in references)
            found[text, item] = [each for group in some for each in group if each[0] not in theirs]
        implied = self._chances([pair for group in found.values() for _, _, pair in group])
        read = []
        for copy, key in zip(copies, texts, strict=True):
            words = {span: word for span, word, pair in reversed(found[key]) if implied[pair][0] >= SYNONYM_FROM}
            gaps = [1 - float(vectors[copy.text[slice(*span)].lower()] @ vectors[word]) for span, word in words.items()]
            read.append((copy.with_words(words), min(1.0, 8 * max(gaps, default=0) ** 2)))
        return read

    def _vectors(self, texts: Iterable[tuple[str, Item]]) -> dict[str, Floats]:
        """Of each word in these answers and their references."""
        whole = {each for text, item in texts for each in (text, *references_of(item))}
        words = sorted({word.text for text in whole for word in parse(text) if word.role != "other"}) or [""]
        return dict(zip(words, self._sentence(words), strict=True))

    def _chances(self, pairs: Sequence[Pair]) -> dict[Pair, Floats]:
        """Of entailment, neither, and contradiction."""
        return dict(zip(pairs, self._entailment.chances(pairs), strict=True)) if pairs else {}

    def _against(self, responses: Sequence[Response]) -> list[list[Against]]:
        compared, aligned = compare(self._sentence, self._entailment, responses), self._with_pictures(responses)
        vectors = self._vectors((each.text, each.item) for each in responses)
        drafts = [
            [
                _draft(each, reference, points, vectors)
                for reference, points in zip(references_of(each.item), groups, strict=True)
            ]
            for each, groups in zip(responses, compared, strict=True)
        ]
        probes = [each.probe for group in drafts for draft in group for each, _ in draft.differences if each.probe]
        chances = self._chances(probes)

        def finish(response: Response, draft: Against) -> Against:
            conflict, support = max(e.conflict for e in draft.points), min(e.support for e in draft.points)
            scene, item = self.scene(response.item.picture), response.item
            signals = _signals(
                scene, aligned[item, response.text], aligned[item, draft.reference], draft.alignment, item
            )
            signals["objects"] = _least_reached(draft.alignment, vectors)
            is_seen = signals["global_gain"] == 1 or 0 < signals["unseen_object"] < SEEN_BELOW
            weighed = [(e, confidence(e, chances, conflict, support, is_seen)) for e, _ in draft.differences]
            return replace(draft, differences=weighed, signals=signals)

        return [[finish(each, draft) for draft in group] for each, group in zip(responses, drafts, strict=True)]

    def _with_pictures(self, responses: Sequence[Response]) -> dict[tuple[Item, str], "Aligned"]:
        by_item: dict[Item, list[str]] = defaultdict(list)
        for each in responses:
            by_item[each.item].append(each.text)
        found: dict[tuple[Item, str], Aligned] = {}
        for item, answers in by_item.items():
            texts = [*references_of(item), *answers]
            found.update(zip([(item, e) for e in texts], self.scene(item.picture).align(texts), strict=True))
        return found

    def _new_scene(self, picture: Document | None) -> "Scene":
        from slatewise.models.diagnosis.scene import Scene

        if picture is None:
            raise InputError("an item of kind 'picture' needs an image")
        return Scene(picture, self._model, self._matcher, self._towers, self._decoder)

    @cached_property
    def _matcher(self) -> "Matcher":
        return self._model.matcher(self._towers.hardware.threads)


def references_of(item: Item) -> list[str]:
    return ["\n".join(points) for points in points_of(item)]


def _asked(item: Item) -> frozenset[str]:
    return frozenset(each.lemma for each in parse(item.question))


def _draft(response: Response, reference: str, points: Sequence[Comparison], vectors: Mapping[str, Floats]) -> Against:
    alignment = align(parse(reference)[:MOST_WORDS], _nearest_words(response.text, points), vectors)
    also_right = _found_in([each for each in references_of(response.item) if each != reference], alignment.said)
    found = differences(alignment, reference, _asked(response.item), vectors)
    return Against(reference, points, alignment, [(e, 0) for e in found if not (e.probe and e.said in also_right)], {})


def _found_in(references: Sequence[str], said: Sequence[Word]) -> set[Span]:
    theirs = {form for each in references for word in parse(each) for form in (word.lemma, *forms(word.text))}
    return {word.span for word in said if not theirs.isdisjoint((word.lemma, *forms(word.text)))}


def _nearest_words(text: str, points: Sequence[Comparison]) -> Sequence[Word]:
    if len(words := parse(text)) <= MOST_WORDS:
        return words
    spans = [(at := text.casefold().find(each.closest[:-1].casefold()), at + len(each.closest)) for each in points]
    return [each for each in words if any(0 <= start <= each.span[0] < end for start, end in spans)][:MOST_WORDS]


def _signals(
    scene: "Scene", answer: "Aligned", reference: "Aligned", alignment: Alignment, item: Item
) -> dict[str, float]:
    """Each is from 0 to 1."""
    objects = [alignment.said[at].text for at in alignment.added if alignment.said[at].role == "object"]
    faintest = float(scene.logits(objects).max(axis=0).min()) if objects else inf
    wants_action = any(each.role == "action" and each.lemma not in _asked(item) for each in alignment.wanted)
    said_so = any(alignment.wanted[at].role == "action" for at in alignment.same)
    return {
        **scene.gaps(answer, reference),
        "global_gain": min(1.0, max(0.0, (answer.whole - reference.whole) / MOST_GAIN)),
        "unseen_object": float(expit(-faintest - 4)),
        "no_action": float(wants_action and not said_so and all(each.role != "action" for each in alignment.said)),
    }


def _least_reached(alignment: Alignment, vectors: Mapping[str, Floats]) -> float:
    """Of the reference's objects, the lowest cosine to the nearest of the answer's words."""
    said = [vectors[each.text] for each in alignment.said if each.is_content]
    absent = [each for at, each in enumerate(alignment.wanted) if each.role == "object" and at not in alignment.same]
    return min((max((float(vectors[each.text] @ word) for word in said), default=0.0) for each in absent), default=1.0)
