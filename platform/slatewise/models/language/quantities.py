"""The numbers in a text, by value: 3/4, 0.75 and 75% are one number, and so are 1.5 km and 1,500 metres."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from slatewise.models.language.copies import Copy, Span
from slatewise.models.language.units import BARE_DEGREES, UNIT, Unit, unit_of

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {w: 10 * n for n, w in enumerate(_TENS.split(), 2)}
_PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
_POWERS = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
DECIMAL = r"\d{1,3}(?:,\d{3}){1,6}(?:\.\d{1,20})?(?!\d)|\d{1,20}(?:\.\d{1,20})?|\.\d{1,20}"
_PRONOUN_ONE = re.compile(
    r"\b(the|this|that|which|each|no|any|\w{1,20}er|\w{1,20}est|the (?!\w{0,20}s\b)\w{1,20}) one\b"
    r"|\bone (of|another|that|with)\b",
    re.IGNORECASE,
)
_UNUSUAL = re.compile("[\u00bc-\u00be\u2150-\u215e\u2212\u2013\u2044]")
_NUMBER = re.compile(
    rf"""(?<![\w.])(?:
        (?P<sign>(?<![\w)])(?<![\d)]\ )-|minus\ |negative\ )?(?P<currency>[$£€])?
        (?:
            (?:(?P<whole>\d{{1,9}})\ {{1,2}})?(?P<top>\d{{1,9}})\ ?/\ ?(?P<bottom>0*[1-9]\d{{0,8}})(?![.,]?\d)
          | (?P<spaced>\d{{1,3}}(?:\ \d00|\ 0\d\d){{1,4}})(?![\d/.,]\d|\d)
          | (?P<decimal>{DECIMAL})(?:\ (?P<parts>halves|thirds|quarters|fifths|eighths|tenths)\b)?
          | (?P<tens>{_TENS.replace(" ", "|")})[-\ ](?P<units>{"|".join(_SMALL.split()[1:10])})\b
          | (?P<word>{"|".join(_VALUES)})\b(?:[-\ ](?P<part>{"|".join(_PARTS)})s?\b)?
          | (?P<half>half)\b
        )
        (?:\ (?P<power>{"|".join(_POWERS)})\b)?
        (?:(?P<percent>\ ?(?:%|per\ ?cent\b))|\ ?(?P<unit>{UNIT}))?
    )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Quantity:
    """`slack` is how far rounding may have moved it: only a number with two or more decimals has any."""

    value: Fraction
    unit: Unit | None
    span: Span
    slack: Fraction = Fraction(0)

    def is_same(self, other: "Quantity") -> bool:
        """A unit that is left out is taken to be the right one. A number may be the other one rounded."""
        measures = {each.measures for each in (self.unit, other.unit) if each}
        if self.unit and other.unit and self.unit != other.unit and measures not in BARE_DEGREES:
            return (
                self.unit.measures == other.unit.measures
                and self.value * self.unit.size == other.value * other.unit.size
            )
        pairs = (self, other), (other, self)
        return self.value == other.value or any(
            abs(a.value - b.value) <= a.slack and b.is_longer_than(a) for a, b in pairs
        )

    def is_longer_than(self, rounded: "Quantity") -> bool:
        return bool(rounded.slack) and (self.value / (2 * rounded.slack)).denominator > 1

    def is_among(self, others: Iterable["Quantity"]) -> bool:
        return any(map(self.is_same, others))


@lru_cache(4096)
def quantities(text: str) -> tuple[Quantity, ...]:
    copy = _plain(text)
    found: list[Quantity] = []
    last = None
    for match in _NUMBER.finditer(copy.text):
        this = _quantity(match, copy.source_of(match.span()))
        follows_a_power = (
            last and last["power"] and not found[-1].unit and copy.text[last.end() : match.start()] in (" ", " and ")
        )
        if last and follows_a_power and match[0][0].isalpha() and this.value < _POWERS[last["power"].lower()]:
            before = found.pop()  # As in `two hundred and fifty`.
            this = Quantity(before.value + this.value, this.unit, (before.span[0], this.span[1]))
        found.append(this)
        last = match
    return tuple(found)


def without_quantities(text: str) -> str:
    return _NUMBER.sub(" ", _plain(text).text)


def _plain(text: str) -> Copy:
    def plain(match: re.Match[str]) -> str:
        return (
            "-"
            if match[0] in "\u2212\u2013"
            else "/"
            if match[0] == "\u2044"
            else " " + unicodedata.normalize("NFKC", match[0]).replace("\u2044", "/")
        )

    return Copy.of(text).sub(_UNUSUAL, plain).sub(_PRONOUN_ONE, "it")


def _quantity(match: re.Match[str], span: Span) -> Quantity:
    said, places = {name: (each or "").lower() for name, each in match.groupdict().items()}, 0
    if said["top"]:
        value = int(said["whole"] or 0) + Fraction(int(said["top"]), int(said["bottom"]))
    elif said["decimal"]:
        value, places = Fraction(said["decimal"].replace(",", "")), len(said["decimal"].partition(".")[2])
        value /= _PARTS.get(said["parts"].removesuffix("s"), _PARTS.get(said["parts"], 1))
    elif said["spaced"]:
        value = Fraction(said["spaced"].replace(" ", ""))
    elif said["tens"]:
        value = Fraction(_VALUES[said["tens"]] + _VALUES[said["units"]])
    elif said["word"]:
        value = Fraction(_VALUES[said["word"]], _PARTS.get(said["part"], 1))
    else:
        value = Fraction(1, 2)
    scale = Fraction(_POWERS.get(said["power"], 1), 100 if said["percent"] else 1)
    slack = scale / (2 * 10**places) if places + 2 * bool(said["percent"]) >= 2 else Fraction(0)
    return Quantity(value * scale * (-1 if said["sign"] else 1), unit_of(said["currency"] or said["unit"]), span, slack)
