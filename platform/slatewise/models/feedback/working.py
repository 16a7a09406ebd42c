"""Worked solutions: which numbers of the reference a student reached, and how suspect each of their steps is."""

import re
from collections.abc import Sequence
from itertools import accumulate
from math import inf, log1p

from rapidfuzz import fuzz

from slatewise.models.language.arithmetic import sums
from slatewise.models.language.quantities import Quantity, quantities, without_quantities
from slatewise.models.language.wording import key_words, negations, sentences, words
from slatewise.models.towers.runtime import Floats
from slatewise.records import Item

MOSTLY, CLOSING_WORDS, WORDS_A_LINE = 0.7, 8, 22
_LIST_MARK = re.compile(r"^(?:step )?\d{1,2}[.):] ", re.IGNORECASE)
_GIVES = re.compile(r"=|\b(?:equals|which is|to get|gives)\b")
_OPERATION = re.compile(r"[-+*/\u00d7\u00f7] ?[$£€(]?[\d.]|[\d)a-z] ?x ?[$£€]?\d")
_TURNED = re.compile(r"^[^=+*/\u00d7]*\d[^=+*/\u00d7x-]*=[^=]*\d ?[-+*/x\u00d7\u00f7] ?\d[^=]*$")  # `24 = 6 x 4`
_CHECK = re.compile(r"\b(?:checked|checking|to check|check:|verif\w+)", re.IGNORECASE)
_EQUALS = re.compile(r"= ?[-$£€(]{0,2}[\d.]")


def is_worked(item: Item, reference: str) -> bool:
    """It is lines of arithmetic, and ends in its result."""
    lines = sentences(reference)
    counted = sum(bool(numbers_in(each)) for each in lines)
    is_arithmetic = bool(_EQUALS.search(reference) and _OPERATION.search(reference)) and counted >= MOSTLY * len(lines)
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
    if _TURNED.match(step) and (before := [each for each in found if each.span[1] <= step.index("=")]):
        return before[-1]
    ends = max((match.end() for match in _GIVES.finditer(step)), default=inf)
    after = [each for each in found if each.span[0] >= ends]
    new = [each for each in found if not each.is_among(quantities(item.question))]
    return after[0] if after else next(reversed(new or found), None)


def final_result(steps: Sequence[str], item: Item) -> tuple[int, Quantity] | None:
    """And the step that it is in. A check of it, or a remark about something else, does not count."""
    about = key_words(" ".join((item.question, *item.references, "answer total result so therefore")))
    found = [(at, result) for at, step in enumerate(steps) if (result := result_of(step, item))]

    def is_aside(step: str) -> bool:
        named = key_words(without_quantities(step))
        return bool(_CHECK.search(step)) or ("=" not in step and len(named) > 1 and named.isdisjoint(about))

    return next(reversed([each for each in found if not is_aside(steps[each[0]])] or found), None)


def is_copy(text: str, item: Item) -> bool:
    said = words(text)
    return (
        len(said) > 4
        and fuzz.partial_ratio(" ".join(said), " ".join(words(item.question))) >= 95
        and len(text) < len(item.question) + 4
    )


def is_solved(steps: Sequence[str], item: Item, reference: str) -> bool:
    """A bare 30 at the end of a reference is also met by `30%`, if the question asks for a percentage."""
    lines = reference.split("\n")
    given, wanted = final_result(steps, item), final_result(lines, item)
    if not (given and wanted):
        return False
    step, asks_percent = steps[given[0]], bool(re.search("%|per ?cent", item.question))
    others = [] if "=" in step else [each for each in quantities(step) if not each.is_among(quantities(item.question))]
    is_hedged = len({each.value for each in others}) > 1 and bool(re.search(r"\bor\b", step))
    if is_hedged or negations(" ".join(step[: given[1].span[0]].split()[-1:])):
        return False
    if len(asked := _results_asked(lines, item)) > 1:
        return all(each.is_among(number for text in steps for number in quantities(text)) for each in asked)
    bare = result_of(step.replace("%", " "), item) if asks_percent and "%" in step else None
    return wanted[1].is_among([given[1], *filter(None, [bare])])


def _results_asked(lines: Sequence[str], item: Item) -> list[Quantity]:
    """Those that no later line uses, as with a perimeter and an area, unless the reference ends by stating one."""
    results = [(at, result_of(line, item)) for at, line in enumerate(lines) if "=" in line] if "=" in lines[-1] else []
    return [each for at, each in results if each and not each.is_among(numbers_in("\n".join(lines[at + 1 :])))]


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
