"""Telling marks from paper, so that a page nothing was read from is not mistaken for a blank one."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from slatewise.intake.decoding import Pixels

Mask = NDArray[np.uint8]

# How much darker than the paper round it a pixel must be. Faint pencil is about 0.8.
INK_BELOW = 0.9
SPECK_PIXELS = 8
SHEET_SPECK_PIXELS = 14  # Where the scale is known to be 200 dpi or more: two specks that touch, and less than a digit.
THICKEST_RULE = 16
DARK_PAGE = 80


def find_ink(pixels: Pixels, speck: int = SPECK_PIXELS) -> Mask | None:
    """[height, width], 1 on marks other than ruled lines and specks. None if the page is blank."""
    grey = cv2.GaussianBlur(pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (3, 3), 0)
    if np.median(grey) < DARK_PAGE:  # Chalk, a dark screen or a failed scan: anything but blank paper.
        return (grey > DARK_PAGE).astype(np.uint8)
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8))
    ink = (grey < INK_BELOW * paper.astype(np.float32)).astype(np.uint8)
    ink[_rules(ink) | _rules(np.ascontiguousarray(ink.T)).T] = 0
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    is_mark = np.maximum(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) > speck
    is_mark[0] = False
    marks: Mask = is_mark.take(labels.astype(np.intp)).astype(np.uint8)
    return marks if marks.any() else None


def share_outside(ink: Mask, boxes: Sequence[NDArray[np.float32]]) -> float:
    """The share of the ink that lies in none of these [4, 2] boxes."""
    covered = np.zeros(ink.shape, np.uint8)
    for box in boxes:
        cv2.fillConvexPoly(covered, box.round().astype(np.int32), 1)
    near = cv2.dilate(covered, np.ones((9, 9), np.uint8))
    return float(ink[near == 0].sum() / max(1, ink.sum()))


def _rules(ink: Mask) -> NDArray[np.bool_]:
    """Lines that run across at least half of the page, within a few degrees of level."""
    thick = cv2.dilate(ink, np.ones((3, 1), np.uint8))
    level = cv2.morphologyEx(thick, cv2.MORPH_OPEN, np.ones((1, 45), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(level, np.ones((3, 9), np.uint8)))
    widths = stats[:, cv2.CC_STAT_WIDTH]
    is_rule = (widths > max(200, ink.shape[1] / 2)) & (stats[:, cv2.CC_STAT_AREA] < THICKEST_RULE * widths)
    is_rule[0] = False
    found: NDArray[np.bool_] = is_rule.take(labels.astype(np.intp))
    return found
