"""Identifiers, scores and times from the text of a cell."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Literal

from dateutil import parser

from kg_store.rows import MAX_ID_BYTES
from slatewise.intake.tables import Row
from slatewise.records import InputError

DateOrder = Literal["dmy", "mdy"]

_NO_VALUE = {"", "-", "--", "n/a", "na", "#n/a", "nan", "nat", "null", "none"}
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")
_ROUNDED = re.compile(r"\d([.,]\d{1,15})?[Ee]\+\d\d")
_CODE = re.compile(r"(?=.*\d)(?!.*[^\W\d_]{3})[^@]{1,40}")
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# Google Forms writes these in place of an offset. IST and BST are left out, since each names several zones.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}


def identifier(text: str, column: str) -> str:
    if not text:
        raise InputError(f"{column} is empty")
    if len(text.encode()) > MAX_ID_BYTES:
        raise InputError(f"{column} is longer than {MAX_ID_BYTES} bytes")
    if _ROUNDED.fullmatch(text):
        raise InputError(f"{column} {text!r} was rounded by a spreadsheet: format the column as text and export again")
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def cited(label: str, text: str) -> str:
    """For a message. Only a number or a code is quoted: words in the wrong cell may be a name or an answer."""
    return f"{label} {text!r}" if _CODE.fullmatch(text) else label


class Spellings:
    """Known names, found as written or, if only one fits, in another letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_fold: dict[str, set[str]] = defaultdict(set)
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        self._by_fold[fold(name)].add(name)

    def find(self, text: str) -> str | None:
        names = self._by_fold.get(fold(text), set())
        return text if text in names else next(iter(names)) if len(names) == 1 else None


def has_value(text: str) -> bool:
    return fold(text) not in _NO_VALUE


def number(text: str, column: str) -> float:
    plain = fold(text).strip()
    if _THOUSANDS_OR_DECIMALS.fullmatch(plain):
        raise InputError(f"{column} {text!r} could be thousands or decimals: write it without the comma")
    if not _NUMBER.fullmatch(plain) or len(plain) > 40:
        raise InputError(f"{cited(column, text)} is not a number of 0 or more")
    return float(plain.replace(",", "."))


def share_of_marks(score: str, max_score: str) -> float:
    """From 0 to 1. A score may carry its own maximum, as 75% and 3/4 do."""
    score = fold(score)
    if score.endswith("%"):
        score, max_score = score[:-1], "100"
    elif "/" in score:
        score, _, max_score = score.partition("/")
    elif not has_value(max_score):
        raise InputError("score has no max_score")
    given, possible = number(score, "score"), number(max_score, "max_score")
    if not possible or given > possible:
        raise InputError(f"score {given:g} is not between 0 and max_score {possible:g}")
    return given / possible


def date_order(rows: Iterable[Row], *columns: str) -> DateOrder:
    """Which of day and month comes first in these columns. Raises InputError if that matters and is not clear."""
    seen: dict[str, tuple[Row, str]] = {}
    for row, column in product(rows, columns):
        if match := _DAY_AND_MONTH.search(row[column]):
            first, second = int(match[1]), int(match[3])
            if first != second and min(first, second) <= 12 and max(first, second) <= 31:
                order = "mdy" if second > 12 else "dmy" if first > 12 or match[2] == "." else "either"
                seen.setdefault(order, (row, column))
    if "either" in seen and ("dmy" in seen) == ("mdy" in seen):
        row, column = seen["either"]
        raise InputError(
            f"{row.source}: {cited(column, row[column])} could be day first or month first. "
            "Write dates as 2027-01-31, or set SLATEWISE_DATE_ORDER to dmy or mdy"
        )
    return "dmy" if "dmy" in seen else "mdy"


def moment(text: str, order: DateOrder, column: str) -> datetime:
    """A time in UTC. One with no offset is taken to be in UTC."""
    try:
        parsed = _parse_time(fold(text).upper(), order)
        parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        if 1970 < parsed.year < 2200:
            return parsed
    except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
        pass
    raise InputError(f"{cited(column, text)} is not a date: write it as 2027-01-31 or 2027-01-31T14:30-05:00")


def _parse_time(text: str, order: DateOrder) -> datetime:
    if len(text) > 100:
        raise ValueError
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if text.isdigit() and len(text) == 13 else 1), UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    # dateutil reads GMT+2 the POSIX way, as two hours behind.
    text = re.sub(r"(GMT|UTC)(?=[+-]\d)", "", text)
    day_first = order == "dmy" and bool(_DAY_AND_MONTH.search(text))
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        # It also fills in what is missing from a default, so two defaults show whether the date is whole.
        first, second = (
            parser.parse(text, dayfirst=day_first, tzinfos=_ZONES, default=datetime(year, month, month))  # noqa: DTZ001
            for year, month in ((2000, 1), (2004, 3))
        )
    if first != second:
        raise ValueError
    return first
