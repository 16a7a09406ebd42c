"""Worked solutions: which numbers of the reference a student reached, and how suspect each of their steps is."""

import re
from collections.abc import Sequence
from itertools import accumulate
from math import inf, log1p

from slatewise.models.language.arithmetic import sums
from slatewise.models.language.quantities import Quantity, quantities, without_quantities
from slatewise.models.language.wording import sentences, words
from slatewise.models.towers.runtime import Floats
from slatewise.records import Item

MOSTLY, CLOSING_WORDS, WORDS_A_LINE = 0.7, 8, 22
_LIST_MARK = re.compile(r"^(?:step )?\d{1,2}[.):] ", re.IGNORECASE)
_GIVES = re.compile(r"=|\b(?:equals|which is|to get|gives)\b")
_EQUALS = re.compile(r"= ?[-$£€(]{0,2}[\d.]")


def is_worked(item: Item, reference: str) -> bool:
    """It is lines of arithmetic, and ends in its result."""
    lines = sentences(reference)
    counted = sum(bool(numbers_in(each)) for each in lines)
    is_arithmetic = bool(_EQUALS.search(reference)) and counted >= MOSTLY * len(lines)
    is_arithmetic &= any(map(sums, lines)) or len(words(reference)) <= WORDS_A_LINE * len(lines)
    ends_in_result = len(words(without_quantities(lines[-1]))) <= CLOSING_WORDS or "=" in lines[-1]
    return (
        is_arithmetic
        and ends_in_result
        and not item.rubric
        and bool(numbers_in(lines[-1]))
        and bool(quantities(item.question))
    )


def numbers_in(step: str) -> list[Quantity]:
    """Here `6/3` is a division as well as a fraction."""
    step = _LIST_MARK.sub(lambda match: " " * len(match[0]), step)
    return list(dict.fromkeys([*quantities(step.replace("/", "|")), *quantities(step)]))


def result_of(step: str, item: Item) -> Quantity | None:
    """What follows its last equals sign, or else its last number that the question did not give."""
    found = quantities(_LIST_MARK.sub(lambda match: " " * len(match[0]), step))
    ends = max((match.end() for match in _GIVES.finditer(step)), default=inf)
    after = [each for each in found if each.span[0] >= ends]
    new = [each for each in found if not each.is_among(quantities(item.question))]
    return after[0] if after else next(reversed(new or found), None)


def final_result(steps: Sequence[str], item: Item) -> tuple[int, Quantity] | None:
    """And the step that it is in."""
    found = ((at, result_of(steps[at], item)) for at in reversed(range(len(steps))))
    return next(((at, result) for at, result in found if result), None)


def is_solved(steps: Sequence[str], item: Item, reference: str) -> bool:
    """A bare 30 at the end of a reference is also met by `30%`, if the question asks for a percentage."""
    given, wanted = final_result(steps, item), final_result(reference.split("\n"), item)
    if not (given and wanted):
        return False
    step, asks_percent = steps[given[0]], bool(re.search("%|per ?cent", item.question))
    bare = result_of(step.replace("%", " "), item) if asks_percent and "%" in step else None
    others = [] if "=" in step else [each for each in quantities(step) if not each.is_among(quantities(item.question))]
    is_hedged = len({each.value for each in others}) > 1 and bool(re.search(r"\bor\b", step))
    return not is_hedged and wanted[1].is_among([given[1], *filter(None, [bare])])


def step_signals(steps: Sequence[str], item: Item, reference: str, cosines: Floats) -> list[dict[str, float]]:
    """`cosines` is [steps, lines of the reference]. A number is *stray* if neither question nor reference has it."""
    lines, given, used = (
        [_values(each) for each in reference.split("\n")],
        _values(item.question),
        list(map(_values, steps)),
    )
    allowed, made, seen = given.union(*lines), [], set(given)
    for values in used:
        made.append(values - seen)
        seen |= values
    results = [result_of(each, item) for each in steps]
    is_new = [result is not None and float(result.value) in new for result, new in zip(results, made, strict=True)]
    astray = [
        new and result is not None and float(result.value) not in allowed
        for result, new in zip(results, is_new, strict=True)
    ]
    first_astray = astray.index(True) if any(astray) else None
    last_on_track = max((at for at in range(len(steps)) if is_new[at] and not astray[at]), default=-1)
    wanted = (result_of(each, item) for each in reference.split("\n"))
    missed = next((at for at, each in enumerate(wanted) if each and float(each.value) not in seen), 0)
    strays = [0, *accumulate(bool(each - allowed) for each in made)]
    return [
        {
            "first_stray": float(at == first_astray),
            "from_first_stray": 0.0 if first_astray is None else log1p(abs(at - first_astray)),
            "strayed_before": log1p(strays[at]),
            "follows_last_right": float(at == last_on_track + 1),
            # It works on the numbers, or speaks of the thing, of the first line whose result was never reached.
            "missed_numbers": len((used[at] - made[at]) & lines[missed]) / max(1, len(lines[missed])),
            "missed_likeness": float(at == cosines[:, missed].argmax()),
            "as_reference": float(bool(used[at]) and used[at] in lines),
            "wrong_sum": float(any(not each.is_right for each in sums(step))),
            "words": log1p(len(step.split())),
            "is_heading": float(step.endswith(":")),
            "is_first": float(at == 0),
            "is_second": float(at == 1),
            "is_fourth": float(at == 3),
        }
        for at, step in enumerate(steps)
    ]


def _values(text: str) -> set[float]:
    """`25%` may be used as 25 or as 0.25."""
    return {float(each.value) for each in (*numbers_in(text), *numbers_in(text.replace("%", " ")))}
