"""Telling a misreading from another way of saying the same thing.

Numbers, colours and most positions are settled by rule. Any other word is put into the reference in place of its own,
and the entailment tower says whether that contradicts it. So the student's grammar plays no part.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from slatewise.models.diagnosis.alignment import SENTENCE_ENDS, Alignment, head_of, joined_by
from slatewise.models.language.copies import Span
from slatewise.models.language.grammar import COLOURS, Role, Word
from slatewise.models.language.wording import as_sentence, negations
from slatewise.models.towers.runtime import Floats
from slatewise.records import Misreading

BY_RULE = 0.98
ALIKE_FROM = 0.6  # The cosine of two words. Alone, the entailment tower takes `pointing` for `giving`.
UNLIKE_BELOW = 0.5
FRAME_WORDS = 3  # So many words in common show that the student is describing the same thing.
KINDS: dict[Role, Misreading] = {
    "object": "wrong_object",
    "pronoun": "wrong_object",
    "attribute": "wrong_attribute",
    "number": "wrong_number",
    "other": "wrong_number",  # An article.
    "action": "wrong_action",
    "position": "wrong_position",
}
_OPPOSITES = [("on", "under"), ("above", "under"), ("left of", "right of"), ("in front of", "behind")]
CONVERSES = {*_OPPOSITES, *(each[::-1] for each in _OPPOSITES), ("beside", "beside"), ("far from", "far from")}
# Positions that can both be true, or that learners mix up as grammar. The entailment tower settles these.
UNCLEAR = {
    frozenset(each)
    for each in (
        ("in", "on"),
        ("on", "above"),
        ("in", "through"),
        ("on", "through"),
        ("in", "around"),
        ("in", "between"),
        *(("beside", side) for side in ("left of", "right of", "in front of", "behind", "between", "around")),
    )
}
MUTUAL = frozenset({"hug", "kiss", "meet", "face", "fight", "greet", "touch", "race", "marry"})

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Difference:
    """`said` is in the answer's copy and `wanted` in the reference. `about` are the objects that it concerns.

    With a `probe`, it is a misreading only as far as that pair's two texts contradict.
    """

    kind: Misreading
    said: Span | None
    wanted: Span
    about: tuple[str, ...]
    probe: Pair | None = None
    is_stark: bool = False  # It is the answer's one change, and to a word that means something else.


def differences(
    alignment: Alignment, reference: str, asked: frozenset[str], vectors: Mapping[str, Floats]
) -> list[Difference]:
    """`asked` has the lemmas of the question, which an answer need not repeat."""
    return [*_replacements(alignment, reference, vectors), *_reversals(alignment), *_omissions(alignment, asked)]


def possible_synonyms(
    alignment: Alignment, reference: str, vectors: Mapping[str, Floats]
) -> list[tuple[Span, str, Pair]]:
    """The student's word may be read as the reference's, if the first text of the pair implies the second."""
    pairs = ((at, alignment.wanted[at], alignment.said[other]) for at, other in alignment.replaced.items())
    return [
        (said.span, wanted.text, _probe(alignment, at, said, reference))
        for at, wanted, said in pairs
        if wanted.role == said.role and wanted.role in ("object", "action", "attribute")
        if vectors[wanted.text] @ vectors[said.text] >= ALIKE_FROM
    ]


def confidence(
    difference: Difference, probes: Mapping[Pair, Floats], conflict: float, support: float, is_seen: bool
) -> float:
    """`conflict` and `support` are the chances that the whole answer contradicts the reference, and implies it.

    `is_seen` says that the picture fits the answer clearly better than it does the reference, or shows the
    object that it names.
    """
    if difference.kind == "omission":
        return 1 - support
    if not difference.probe:
        return BY_RULE
    implies, _, contradicts = probes[difference.probe].tolist()
    return float(max(min(contradicts, conflict), BY_RULE * (difference.is_stark and implies < 0.5 and not is_seen)))


def _replacements(alignment: Alignment, reference: str, vectors: Mapping[str, Floats]) -> Iterator[Difference]:
    for at, other in alignment.replaced.items():
        wanted, said = alignment.wanted[at], alignment.said[other]
        lemmas = wanted.lemma, said.lemma
        is_ruled = KINDS[wanted.role] == "wrong_number" or COLOURS.issuperset(lemmas)
        if wanted.role == "position":
            if alignment.is_swapped(at, other) and lemmas in CONVERSES:
                continue
            is_ruled = frozenset(lemmas) not in UNCLEAR and _joins_the_same(alignment, at, other)
        if is_ruled or _plays_the_same_part(alignment, at, other):
            probe = None if is_ruled else _probe(alignment, at, said, reference)
            is_stark = (
                len(alignment.same) >= FRAME_WORDS
                and (alignment.added, alignment.missing) == ([other], [])
                and wanted.role == said.role != "position"
                and vectors[wanted.text] @ vectors[said.text] < UNLIKE_BELOW
            )
            yield Difference(KINDS[wanted.role], said.span, wanted.span, _about(alignment, at), probe, bool(is_stark))


def _reversals(alignment: Alignment) -> Iterator[Difference]:
    """The right word, negated or with its two sides the wrong way round."""
    for at, other in alignment.same.items():
        wanted, said = alignment.wanted[at], alignment.said[other]
        is_mutual = (wanted.lemma, wanted.lemma) in CONVERSES or wanted.lemma in MUTUAL
        if (
            wanted.role == said.role
            and wanted.role in ("action", "position")
            and not is_mutual
            and alignment.is_swapped(at, other)
        ):
            spans = _whole_relation(alignment.said, other), _whole_relation(alignment.wanted, at)
            yield Difference(KINDS[wanted.role], *spans, _about(alignment, at))
        elif (denial := _denial(alignment.said, other)) and not _denial(alignment.wanted, at):
            yield Difference(KINDS[wanted.role], (denial.span[0], said.span[1]), wanted.span, _about(alignment, at))


def _omissions(alignment: Alignment, asked: frozenset[str]) -> Iterator[Difference]:
    """Missing words with only small ones between them are one omission."""
    words = alignment.wanted
    missing = {at for at in alignment.missing if words[at].lemma not in asked}
    kept = (at for at, word in enumerate(words) if word.role != "other" or word.text in SENTENCE_ENDS)
    for is_missing, group in groupby(kept, missing.__contains__):
        if is_missing and (run := list(group)):
            about = tuple(words[at].text for at in run if words[at].role == "object") or _about(alignment, run[0])
            yield Difference("omission", None, (words[run[0]].span[0], words[run[-1]].span[1]), about)


def _joins_the_same(alignment: Alignment, at: int, other: int) -> bool:
    """`In the morning` is no rival to `under the table`."""
    place, their_place = joined_by(alignment.wanted, at)[1], joined_by(alignment.said, other)[1]
    if place is None or their_place is None:
        return place == their_place
    return alignment.same.get(place) == their_place or alignment.is_swapped(at, other)


def _plays_the_same_part(alignment: Alignment, at: int, other: int) -> bool:
    """`The woman is buying` tells `the man is selling` from the other side, and neither word is wrong."""
    role = alignment.wanted[at].role
    if role == "action":
        doer, their_doer = joined_by(alignment.wanted, at)[0], joined_by(alignment.said, other)[0]
        if their_doer is None and any(each.role == "pronoun" for each in alignment.said[:other]):
            return sum(each.role == "object" for each in alignment.wanted[at:]) < 2  # Or `she` may be one of those.
        return their_doer is None or doer is None or alignment.same.get(doer) == their_doer
    if role in ("object", "pronoun"):
        link, their_link = _link_of(alignment.wanted, at), _link_of(alignment.said, other)
        if link is None or their_link is None:
            return link is None or sum(each.is_content for each in alignment.said) == 1
        return alignment.same.get(link) == their_link and (link < at) == (their_link < other)
    return True


def _link_of(words: Sequence[Word], at: int) -> int | None:
    """The verb or position that an object follows in its sentence, or else the first that follows it."""
    for positions in (range(at - 1, -1, -1), range(at + 1, len(words))):
        for each in takewhile(lambda each: words[each].text not in SENTENCE_ENDS, positions):
            if words[each].role in ("action", "position"):
                return each
    return None


def _probe(alignment: Alignment, at: int, said: Word, reference: str) -> Pair:
    words = alignment.wanted
    start = max((each.span[1] for each in words[:at] if each.text in SENTENCE_ENDS), default=0)
    end = min((each.span[1] for each in words[at:] if each.text in SENTENCE_ENDS), default=len(reference))
    left, right = words[at].span
    if at and words[at - 1].text in ("a", "an", "the") and said.role == "pronoun":
        left = words[at - 1].span[0]
    return as_sentence(reference[start:left] + said.text + reference[right:end]), as_sentence(reference[start:end])


def _about(alignment: Alignment, at: int) -> tuple[str, ...]:
    words, role = alignment.wanted, alignment.wanted[at].role
    found = joined_by(words, at) if role in ("action", "position") else [at if role == "object" else head_of(words, at)]
    return tuple(words[each].text for each in found if each is not None)


def _whole_relation(words: Sequence[Word], at: int) -> Span:
    spans = [words[each].span for each in (at, *joined_by(words, at)) if each is not None]
    return min(spans)[0], max(spans)[1]


def _denial(words: Sequence[Word], at: int) -> Word | None:
    small = takewhile(lambda word: word.role == "other" and word.text not in SENTENCE_ENDS, reversed(words[:at]))
    return next((each for each in small if negations(each.text)), None)
