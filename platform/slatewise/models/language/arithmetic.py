"""Checking the sums that a student writes out, such as `6 x $1.50 = $9`."""

import re
from dataclasses import dataclass
from fractions import Fraction

from slatewise.models.language.copies import Span
from slatewise.models.language.quantities import DECIMAL
from slatewise.models.language.units import UNIT

_TERM = rf"\(?[$£€]?(?:{DECIMAL})%?\)?"
_SIGN = r" ?[-+*/x\u00d7\u00f7] ?"
_SUM = re.compile(
    rf"(?<![\w.,)/^$£€-]){_TERM}(?:{_SIGN}{_TERM}){{1,20}} ?= ?(-?[$£€]?(?:{DECIMAL}))(%?)"
    rf"(?!{_SIGN}[\d($]|[\w/^]|[.,]\d| \d| r\b| rem)"
)
_CARRIES_ON = re.compile(r"(?:[-+*/^\u00d7\u00f7\u221a(]|\d:|\bx|\bof|\d)\s*$")
_TWO_WAYS = re.compile(r"/ ?[\d.]+ ?/|^[^%]*[-+] ?[\d.]+%")  # `25 / 1/3` and `80 - 20%` can each be read two ways.
_UNIT_FOLLOWS = re.compile(rf" ?(?:{UNIT})", re.IGNORECASE)
CONVERSIONS = (10, 100, 1000, 60)
_TOKEN = re.compile(rf"(?:{DECIMAL})%?|[-+*/x()\u00d7\u00f7]")


@dataclass(frozen=True, slots=True)
class Sum:
    span: Span
    value: Fraction  # What its left side really comes to.
    is_right: bool


def sums(text: str) -> list[Sum]:
    """Only those that are all numbers, and so can be checked for certain. A result may be rounded or cut short."""
    found, text = [], text.replace("\u2013", "-").replace("\u00b7", "*")
    for match in _SUM.finditer(text):
        if _CARRIES_ON.search(text[max(0, match.start() - 6) : match.start()].rpartition("\n")[2]) or _TWO_WAYS.search(
            match[0]
        ):
            continue
        tokens = _TOKEN.findall(match[0].partition("=")[0])[::-1]
        try:
            value = _sum(tokens)
        except (ValueError, IndexError, ZeroDivisionError):
            continue
        written = re.sub(r"[$£€,]", "", match[1])
        given, step = Fraction(written), Fraction(1, 10 ** len(written.partition(".")[2]))
        values = [value, 100 * value] if "%" in match[0] else [value]
        if _UNIT_FOLLOWS.match(text, match.end()):  # `500 x 2 = 1 kg`
            values += [each for by in CONVERSIONS for each in (value * by, value / by) if each == given]
        if not tokens:
            found.append(Sum(match.span(), value, any(abs(each - given) < step for each in values)))
    return found


def _sum(tokens: list[str]) -> Fraction:
    """Tokens are taken from the end."""
    value = _product(tokens)
    while tokens and tokens[-1] in "+-":
        value += (1 if tokens.pop() == "+" else -1) * _product(tokens)
    return value


def _product(tokens: list[str]) -> Fraction:
    value = _fraction(tokens)
    while tokens and tokens[-1] in "*x\u00d7\u00f7":
        value = value / _fraction(tokens) if tokens.pop() == "\u00f7" else value * _fraction(tokens)
    return value


def _fraction(tokens: list[str]) -> Fraction:
    value = _number(tokens)
    while tokens and tokens[-1] == "/":
        tokens.pop()
        value /= _number(tokens)
    return value


def _number(tokens: list[str]) -> Fraction:
    if (token := tokens.pop()) != "(":
        return Fraction(token.replace(",", "").rstrip("%")) / (100 if token.endswith("%") else 1)
    value = _sum(tokens)
    if tokens.pop() != ")":
        raise ValueError
    return value
