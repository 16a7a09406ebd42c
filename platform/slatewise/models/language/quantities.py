"""The numbers in a text, by value: 3/4, 0.75 and 75% are one number, and so are 3 and three."""

import re
import unicodedata
from fractions import Fraction

from slatewise.models.language.wording import tidy

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {w: 10 * n for n, w in enumerate(_TENS.split(), 2)}
_PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
_DECIMAL = r"\d{1,3}(?:,\d{3}){1,6}(?:\.\d{1,20})?(?!\d)|\d{1,20}(?:\.\d{1,20})?|\.\d{1,20}"
_PRONOUN_ONE = re.compile(
    r"\b(the|this|that|which|each|no|any|\w+er|\w+est|the (?!\w*s\b)\w+) one\b|\bone (of|another|that|with)\b"
)
_NUMBER = re.compile(
    rf"""(?<![\w.])(?:
        (?P<sign>(?<![\w)])(?<![\d)]\ )-|minus\ |negative\ )?
        (?:
            (?:(?P<whole>\d{{1,9}})\ )?(?P<top>\d{{1,9}})\ ?/\ ?(?P<bottom>0*[1-9]\d{{0,8}})
          | (?P<decimal>{_DECIMAL})
          | (?P<tens>{_TENS.replace(" ", "|")})[-\ ](?P<units>{"|".join(_SMALL.split()[1:10])})\b
          | (?P<word>{"|".join(_VALUES)})\b(?:[-\ ](?P<part>{"|".join(_PARTS)})s?\b)?
          | (?P<half>half)\b
        )
        (?P<percent>\ ?(?:%|per\ ?cent\b))?
    )""",
    re.VERBOSE,
)


def quantities(text: str) -> frozenset[Fraction]:
    return frozenset(map(_value, _NUMBER.finditer(_plain(text))))


def without_quantities(text: str) -> str:
    return _NUMBER.sub(" ", _plain(text))


def _plain(text: str) -> str:
    # Without a space before it, the fraction in 1½ would be normalised to 11/2.
    spaced = "".join(f" {each}" if "<fraction>" in unicodedata.decomposition(each) else each for each in text)
    return _PRONOUN_ONE.sub("it", tidy(spaced).casefold().replace("\N{FRACTION SLASH}", "/"))


def _value(match: re.Match[str]) -> Fraction:
    if match["top"]:
        value = int(match["whole"] or 0) + Fraction(int(match["top"]), int(match["bottom"]))
    elif match["decimal"]:
        value = Fraction(match["decimal"].replace(",", ""))
    elif match["tens"]:
        value = Fraction(_VALUES[match["tens"]] + _VALUES[match["units"]])
    elif match["word"]:
        value = Fraction(_VALUES[match["word"]], _PARTS.get(match["part"], 1))
    else:
        value = Fraction(1, 2)
    return value * (-1 if match["sign"] else 1) / (100 if match["percent"] else 1)
