"""Which way a chart goes, and which way an answer says that it does."""

import re
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View
from slatewise.models.language.copies import Span
from slatewise.models.language.wording import negations

Trend = Literal["rises", "falls"]
Mask = NDArray[np.uint8]
Series = tuple[NDArray[np.intp], NDArray[np.intp]]  # Columns, and the row in each.

VIEW = View(800)
SMALLEST, PALE = 64, 30
MOST_INK, LEAST_WIDTH, LEAST_CHANGE, STEADY = 0.6, 0.35, 0.08, 0.8
_CONDITION = re.compile(r"\b(?:as|when|while|if|with)(?: [\w']+){1,4}", re.IGNORECASE)
_SAYS: dict[Trend, re.Pattern[str]] = {
    "rises": re.compile(
        r"\b(?:ris(?:e|es|en|ing)|rose|gr[eo]w(?:s|n|ing|th)?|increas\w+|climb\w*|soar\w*|surg(?:e|es|ed|ing)|upwards?"
        r"|(?:go|goes|going|gone|went|is|are|was|were|trend\w*|mov\w+) (?:\w+ly )?up"
        r"|(?:g[eo]t\w*|bec[ao]m\w+) (?:higher|bigger|larger))\b",
        re.IGNORECASE,
    ),
    "falls": re.compile(
        r"\b(?:fall(?:s|en|ing)?|fell|declin\w+|decreas\w+|drop(?:s|ped|ping)?|shr[iau]nk\w*|s[iau]nk\w*|plung\w+"
        r"|reduc\w+|less|fewer|downwards?"
        r"|(?:go|goes|going|gone|went|is|are|was|were|trend\w*|mov\w+) (?:\w+ly )?down"
        r"|(?:g[eo]t\w*|bec[ao]m\w+) (?:lower|smaller))\b",
        re.IGNORECASE,
    ),
}


def claims(text: str) -> dict[Trend, Span]:
    """The first words for each direction that are not denied. `As you climb` says nothing of the series."""
    text = _CONDITION.sub(lambda match: " " * len(match[0]), text)
    found: dict[Trend, Span] = {}
    for trend, pattern in _SAYS.items():
        for match in pattern.finditer(text):
            if not negations(
                " ".join(re.split("[.,;]", text[max(0, match.start() - 40) : match.start()])[-1].split()[-3:])
            ):
                found.setdefault(trend, match.span())
    return found


def trend_of(pixels: Pixels) -> tuple[Trend, list[float]] | None:
    """For a line or bar chart on pale paper, whose series all go steadily one way. With the corners of the series."""
    height, width = pixels.shape[:2]
    if min(height, width) < SMALLEST:
        return None
    paper = np.percentile(pixels.reshape(-1, 3)[::7], 75, axis=0)
    contrast = np.abs(pixels - paper).max(axis=2)
    ink = (contrast > 60).astype(np.uint8)
    edges = (np.abs(contrast[2:] - contrast[:-2]) > 12).astype(np.uint8)
    has_axis = _straight(np.asarray(cv2.dilate(edges, np.ones((1, 15), np.uint8)), np.uint8), 1, width // 2)[
        height // 3 :
    ].any()
    if np.ptp(paper) > PALE or ink.mean() > MOST_INK or not has_axis:
        return None
    coloured = ink & (np.ptp(pixels, axis=2) > 40)
    series = _bars(ink) or _curves(coloured) or _curves(ink & ~_rules(ink))
    trends = {_direction(*each, height) for each in series}
    if len(trends) != 1 or (trend := trends.pop()) is None:
        return None
    x, y = (np.concatenate(each) for each in zip(*series, strict=True))
    return trend, [x.min() / width, y.min() / height, (x.max() + 1) / width, (y.max() + 1) / height]


def _straight(mask: Mask, rows: int, columns: int) -> Mask:
    kernel = np.ones((rows | 1, columns | 1), np.uint8)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel, borderValue=(0,)), np.uint8)


def _rules(ink: Mask) -> Mask:
    """Axes, grid lines, dotted or not, and a legend's frame."""
    height, width = ink.shape
    found = _straight(ink, 1, width // 10) | _straight(ink, height // 18, 1)
    found[ink.mean(axis=1) > 0.2] = found[:, ink.mean(axis=0) > 0.2] = 1
    return np.asarray(cv2.dilate(found, np.ones((3, 3), np.uint8)), np.uint8)


def _bars(ink: Mask) -> list[Series]:
    """The top edge of solid shapes that stand on one line."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(_straight(ink, 9, 7))
    feet = stats[1:, 1] + stats[1:, 3]
    shape = np.isin(labels, 1 + np.flatnonzero(feet >= feet.max(initial=0) - 4))
    columns = np.flatnonzero(shape.any(axis=0))
    tops = shape.argmax(axis=0)[columns]
    is_solid = shape.sum() >= 0.95 * (feet.max(initial=0) - tops).sum()
    return [(columns, tops)] if len(columns) >= LEAST_WIDTH * ink.shape[1] * 0.7 and is_solid else []


def _curves(mask: Mask) -> list[Series]:
    """The middle of each wide, thin stroke. Dashes, and the cuts of grid lines, are closed up."""
    if _straight(mask, 25, 25).any():
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(mask, np.ones((13, 13), np.uint8)))
    wide = (stats[1:, 2] >= LEAST_WIDTH * mask.shape[1]) & (stats[1:, 3] > mask.shape[0] / 8)
    found: list[Series] = []
    for shape in ((labels == 1 + at) & (mask > 0) for at in np.flatnonzero(wide)):
        columns = np.flatnonzero(shape.any(axis=0))
        counts = shape[:, columns].cumsum(axis=0)
        tops, middles, bottoms = ((counts >= (counts[-1] * share).clip(min=1)).argmax(axis=0) for share in (0, 0.5, 1))
        is_forked = np.mean(bottoms - tops - counts[-1] > mask.shape[0] / 10) > 0.4  # As curves that cross are.
        found += [(columns, tops), (columns, bottoms)] if is_forked else [(columns, middles)]
    return found


def _direction(columns: NDArray[np.intp], rows: NDArray[np.intp], height: int) -> Trend | None:
    start, end = (np.median(each) for each in np.array_split(rows, 8)[::7]) if len(rows) >= 8 else (0, 0)
    if abs(start - end) < LEAST_CHANGE * height or abs(np.corrcoef(columns, rows)[0, 1]) < STEADY:
        return None
    return "rises" if end < start else "falls"
