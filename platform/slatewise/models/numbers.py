"""Whether an answer gives the numbers that a point of the reference turns on."""

import re
from itertools import pairwise

from slatewise.models.language.quantities import Quantity, quantities, without_quantities
from slatewise.models.language.wording import key_words

FEW_WORDS, FEW_NUMBERS = 2, 2
_SAYS_NOTHING = key_words("answer result total equals about") | {"it", "is", "the", "be"}
_ORDER = re.compile("[<>\u2264\u2265]=?")
_CHANGES_IT = re.compile(r"\d ?(?:\^|[²³])|\u221a|^\s*\d+[abcxyz]\W*$")
_PAIR = re.compile(r"(\d+) ?: ?(\d+)")
_GUESS = re.compile(r"\bor\b")


def at_stake(question: str, point: str, answer: str) -> tuple[list[Quantity], list[Quantity]]:
    """The point's numbers and the answer's, without the question's, unless the point is just a choice among those."""
    wanted, given = ([e for e in quantities(text) if not e.is_among(quantities(question))] for text in (point, answer))
    if wanted or _other_words(question, point):
        return wanted, given
    return list(quantities(point)), list(quantities(answer))


def wrong_number(question: str, point: str, answer: str, is_alike: bool) -> Quantity | None:
    """A number that stands in the place of one that is wanted. A point with much else to say can be made without."""
    wanted, given = at_stake(question, point, answer)
    is_terse = len(_other_words(question, point)) <= FEW_WORDS
    if not (0 < len(wanted) <= FEW_NUMBERS and given and (is_terse or is_alike)):
        return None
    others = [each for each in given if not each.is_among(wanted)]
    if others and (not all(each.is_among(given) for each in wanted) or (is_terse and _is_guessing(answer, given))):
        return others[0]
    return (
        given[0]
        if is_terse and "=" not in answer.replace(">=", "").replace("<=", "") and _is_altered(point, answer)
        else None
    )


def has_just_the_numbers(question: str, point: str, answer: str) -> bool:
    """The point is little but its numbers, and the answer has them, in order, and no others."""
    wanted, given = at_stake(question, point, answer)
    is_same = bool(wanted) and len(wanted) == len(given) and all(map(Quantity.is_same, wanted, given))
    beside = _other_words(question, point)
    return is_same and len(beside) <= 1 and beside <= key_words(answer) and _signs(point) == _signs(answer)


def _other_words(question: str, point: str) -> set[str]:
    return {
        each for each in key_words(without_quantities(point)) - key_words(question) - _SAYS_NOTHING if len(each) > 1
    }


def _is_guessing(answer: str, given: list[Quantity]) -> bool:
    """`3/4 or 75%` is one number said twice."""
    return any(_GUESS.search(answer[a.span[1] : b.span[0]]) and not a.is_same(b) for a, b in pairwise(given))


def _signs(text: str) -> list[str]:
    return _ORDER.findall(text.replace("<=", "\u2264").replace(">=", "\u2265"))


def _is_altered(point: str, answer: str) -> bool:
    """The same digits, as another inequality, ratio, time or power."""
    if _signs(point) and _signs(answer):
        is_turned = point.lstrip()[:1].isalpha() != answer.lstrip()[:1].isalpha()  # `4 < x` for `x > 4`.
        return _signs(point) != _signs(answer) and not is_turned
    if (wanted := _PAIR.search(point)) and (given := _PAIR.search(answer)):
        return wanted.groups() != given.groups()
    return bool(_CHANGES_IT.search(answer)) and not _CHANGES_IT.search(point)
