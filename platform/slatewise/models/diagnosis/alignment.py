"""Which of the student's words stands for which of the reference's."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from scipy.optimize import linear_sum_assignment

from slatewise.models.language.grammar import COLOURS, POSITIONS, Word, forms
from slatewise.models.towers.runtime import Floats

MODIFIERS = ("attribute", "number")
CLOSED = ("number", "position")  # These stand only for words of their own role.
SAME_ROLE, SAME_NEIGHBOUR, SAME_HEAD, ENOUGH = 1.0, 0.6, 0.5, 1.3
PASSIVE = ("is", "are", "was", "were", "being", "been", "be", "gets", "getting")
SENTENCE_ENDS = (".", ";", "!", "?", "\n")


@dataclass(frozen=True)
class Alignment:
    """Both maps run from a position in `wanted` to one in `said`."""

    wanted: Sequence[Word]
    said: Sequence[Word]
    same: dict[int, int]
    replaced: dict[int, int]

    @property
    def missing(self) -> list[int]:
        paired = self.same.keys() | self.replaced.keys()
        return [at for at, word in enumerate(self.wanted) if word.is_content and at not in paired]

    @property
    def added(self) -> list[int]:
        """The student's content words that the reference lacks, whether or not they replace one."""
        return [at for at, word in enumerate(self.said) if word.is_content and at not in self.same.values()]

    def is_swapped(self, wanted: int, said: int) -> bool:
        """Whether the two things that a verb or a position joins have changed places."""
        paired = self.same | self.replaced
        first, second = (paired.get(-1 if each is None else each) for each in joined_by(self.wanted, wanted))
        return None not in (first, second) and joined_by(self.said, said) == (second, first)


def align(wanted: Sequence[Word], said: Sequence[Word], vectors: Mapping[str, Floats]) -> Alignment:
    """The same word is found first. What is left is paired by role, by place and by meaning."""
    same: dict[int, int] = {}
    for at in sorted(range(len(wanted)), key=lambda at: wanted[at].role in MODIFIERS):
        word = wanted[at]
        if word.role != "other":
            found = (other for other, each in enumerate(said) if is_same(word, each) and other not in same.values())
            fitting = (other for other in found if not _describes_another(wanted, at, said, other, same))
            if (other := next(fitting, None)) is not None:
                same[at] = other
    rows = [at for at, each in enumerate(wanted) if _may_differ(each) and at not in same]
    columns = [at for at, each in enumerate(said) if _may_differ(each) and at not in same.values()]
    places = _places(wanted, {at: at for at in same}), _places(said, {other: at for at, other in same.items()})
    scores = np.zeros((len(rows), len(columns)))
    for row, at in enumerate(rows):
        for column, other in enumerate(columns):
            scores[row, column] = _fit(wanted[at], said[other], places[0][at], places[1][other], vectors)
    chosen = zip(*linear_sum_assignment(scores * (scores >= ENOUGH), maximize=True), strict=True)
    return Alignment(wanted, said, same, {rows[r]: columns[c] for r, c in chosen if scores[r, c] >= ENOUGH})


def is_same(one: Word, other: Word) -> bool:
    if "other" in (one.role, other.role):
        return False
    return one.lemma == other.lemma or (one.role not in CLOSED and not forms(one.text).isdisjoint(forms(other.text)))


def head_of(words: Sequence[Word], at: int) -> int | None:
    """The object that a word is about: the one that a modifier leads up to, or else the nearest before it."""
    after = at + 1
    while after < len(words) and (words[after].role in MODIFIERS or words[after].text in ("and", ",")):
        after += 1
    leads = words[at].role in MODIFIERS or _is_article(words[at])
    if leads and after < len(words) and words[after].role == "object":
        return after
    return next(_objects(words, range(at - 1, -1, -1)), None)


def joined_by(words: Sequence[Word], at: int) -> tuple[int | None, int | None]:
    """Who does it, and to what. Or what is there, and where."""
    before, after = _objects(words, range(at - 1, -1, -1)), _objects(words, range(at + 1, len(words)))
    first, second = next(before, None), next(after, None)
    if words[at].role == "action":
        following = words[at + 1].text if at + 1 < len(words) else ""
        is_past = words[at].text != words[at].lemma and not words[at].text.endswith(("ing", "s"))
        if following == "by" or (at and is_past and words[at - 1].text in PASSIVE):
            return second if following == "by" else None, first
        return first, None if following in ("with", "to") or following in POSITIONS else second
    return (next(after, None) if first is None else first), second  # As in "Under the table is a ball".


def _objects(words: Sequence[Word], positions: range) -> Iterator[int]:
    """Within the sentence."""
    within = takewhile(lambda at: words[at].text not in SENTENCE_ENDS, positions)
    return (at for at in within if words[at].role == "object")


def _describes_another(
    wanted: Sequence[Word], at: int, said: Sequence[Word], other: int, same: Mapping[int, int]
) -> bool:
    """True of `red` in `a red box` if the reference has `a red ball` and a box."""
    if wanted[at].role not in MODIFIERS:
        return False
    head, their_head = head_of(wanted, at), head_of(said, other)
    return head is not None and their_head in same.values() and same.get(head) != their_head


def _is_article(word: Word) -> bool:
    return word.text in ("a", "an")


def _may_differ(word: Word) -> bool:
    return word.role != "other" or _is_article(word)


def _places(words: Sequence[Word], anchors: Mapping[int, int]) -> list[tuple[int, int, int | None]]:
    """For each word, as positions in the reference: the shared word before it, the one after it, and its head."""
    order = sorted(anchors)
    named = [-1, *(anchors[at] for at in order), -1]
    heads = (head_of(words, at) for at in range(len(words)))
    return [
        (named[slot := bisect(order, at)], named[slot + 1], None if head is None else anchors.get(head))
        for at, head in enumerate(heads)
    ]


def _fit(
    wanted: Word,
    said: Word,
    place: tuple[int, int, int | None],
    their_place: tuple[int, int, int | None],
    vectors: Mapping[str, Floats],
) -> float:
    roles, has_same_head = {wanted.role, said.role}, place[2] == their_place[2]
    if "other" in roles:  # `A ball` says that there is one.
        counted = "number" in roles and "1" not in (wanted.lemma, said.lemma)
        return ENOUGH if counted and has_same_head and place[2] is not None else 0
    if len(roles) > 1 and roles & {*CLOSED}:
        return 0
    if roles <= {*MODIFIERS} and not has_same_head and None not in (place[2], their_place[2]):
        return 0
    if wanted.role == said.role == "attribute" and (wanted.lemma in COLOURS) != (said.lemma in COLOURS):
        return 0
    neighbours = SAME_NEIGHBOUR * ((place[0] == their_place[0]) + (place[1] == their_place[1]))
    role = ENOUGH if roles == {"position"} else SAME_ROLE * (len(roles) == 1 or roles == {"object", "pronoun"})
    head = SAME_HEAD * (has_same_head and roles <= {*MODIFIERS})
    return role + neighbours + head + float(vectors[wanted.text] @ vectors[said.text])
