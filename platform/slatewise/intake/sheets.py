"""Slatewise's own worksheets: where their marks are, and finding, straightening and cutting up a scan of one.

Places are in points from the top left of a frame that fits both Letter and A4.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp
from numpy.typing import NDArray

from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View
from slatewise.intake.ink import SHEET_SPECK_PIXELS, find_ink

Matrix = NDArray[np.float64]

WIDTH, HEIGHT = 524, 720
MARK = 28
MARKS = {0: (0, 0), 1: (WIDTH - MARK, 0), 2: (WIDTH - MARK, HEIGHT - MARK), 3: (0, HEIGHT - MARK)}
DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
QR, QR_SIDE = (WIDTH - MARK - 84, 0), 68
CODE_PREFIX = "SW1"
CLEAR = 11  # Nothing is printed this near to an answer box, so writing that strays there is still read.

VIEW = View(2400)
SCALE = 200 / 72  # Pixels a point, once straight.
FEWEST_MARKS = 3
BORDER_WITHIN = 7  # Points, by which curled paper may move a box.


@dataclass(frozen=True)
class Found:
    """`picture` is the page made straight if it has corner marks, and `matrix` then leads back to the scan."""

    picture: Pixels | None  # None if the page is blank.
    matrix: Matrix | None = None
    code: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Cut:
    picture: Pixels
    matrix: Matrix  # From its pixels to those of the straight page.
    doubt: str


def find_sheet(pixels: Pixels, size: tuple[int, int]) -> Found:
    """`size` is the page's own, which `matrix` leads to."""
    grey: Pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)  # type: ignore[assignment]
    marks = _corner_marks(grey)
    if len(marks) > len(dict(marks)):
        return Found(grey, problem="It shows more than one sheet.")
    if len(marks) < FEWEST_MARKS:
        if not marks and find_ink(grey, SHEET_SPECK_PIXELS * max(grey.shape) // 2200) is None:
            return Found(None)
        problem = "Its corner marks are cut off or hidden." if marks else "Nothing on it says whose it is."
        return Found(grey, problem=problem)
    square = np.array([(0, 0), (MARK, 0), (MARK, MARK), (0, MARK)])
    wanted = np.concatenate([SCALE * (square + MARKS[number]) for number, _ in marks])
    matrix, _ = cv2.findHomography(wanted, np.concatenate([corners for _, corners in marks]))
    if matrix is None:
        return Found(grey, problem="It could not be made straight.")
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    shape = round(WIDTH * SCALE), round(HEIGHT * SCALE)
    straight = _evenly_lit(cv2.warpPerspective(grey, matrix, shape, flags=flags, borderMode=cv2.BORDER_REPLICATE))
    code = _code_on(straight)
    to_page = np.diag([size[0] / grey.shape[1], size[1] / grey.shape[0], 1]) @ matrix
    return Found(straight, to_page, code, "" if code else "Its QR code cannot be read.")


def cut_box(straight: Pixels, box: Sequence[float]) -> Cut:
    """What is in and just round an answer box, without its border."""
    left, top, right, bottom = (
        round(SCALE * (side + CLEAR * way)) for side, way in zip(box, (-1, -1, 1, 1), strict=True)
    )
    picture = straight[top:bottom, left:right].copy()
    dark = (picture < 200).astype(np.uint8)
    border = _border(dark) | _border(np.ascontiguousarray(dark.T)).T
    reach = round(SCALE * (CLEAR + BORDER_WITHIN))
    sides = border[:reach], border[-reach:], border.T[:reach], border.T[-reach:]
    picture[cv2.dilate(border, np.ones((5, 5), np.uint8)) > 0] = 255
    doubt = ""
    if min(each.any(axis=0).mean() for each in sides) < 0.5:
        doubt = "The answer box is not where it was printed: the page may be folded or cut off."
    elif _reaches_edge(picture):
        doubt = "The writing runs outside its box."
    return Cut(picture, np.array([[1, 0, left], [0, 1, top], [0, 0, 1.0]]), doubt)


def is_same_writing(first: Pixels, second: Pixels) -> bool:
    """Whether two cuts of one box are of the same piece of paper: nearly all the ink of each lies near the other's."""
    inks = [find_ink(each, SHEET_SPECK_PIXELS) for each in (first, second)]
    if inks[0] is None or inks[1] is None or first.shape != second.shape:
        return inks[0] is None and inks[1] is None
    a, b = (np.asarray(each, np.float32) for each in inks)
    (x, y), _ = cv2.phaseCorrelate(b, a)
    b = np.roll(b, (round(y), round(x)), (0, 1))
    near = np.ones((7, 7), np.uint8)
    return all((one * cv2.dilate(other, near)).sum() > 0.93 * one.sum() for one, other in ((a, b), (b, a)))


def _corner_marks(grey: Pixels) -> list[tuple[int, NDArray[np.float32]]]:
    options = cv2.aruco.DetectorParameters()
    options.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    options.minMarkerPerimeterRate = 0.04
    small = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) if max(grey.shape) > 1500 else grey
    best: list[tuple[int, NDArray[np.float32]]] = []
    # Halving is quicker, and smooths speckle away. A sheet that is small in its photograph needs every pixel.
    for picture in (small, grey):
        corners, numbers, _ = cv2.aruco.ArucoDetector(DICTIONARY, options).detectMarkers(cv2.medianBlur(picture, 3))
        scale = grey.shape[1] / picture.shape[1]
        pairs = zip(() if numbers is None else numbers.ravel().tolist(), corners, strict=True)
        found = [(int(number), (each.reshape(4, 2) + 0.5) * scale - 0.5) for number, each in pairs if number in MARKS]
        best = found if len(found) > len(best) else best
        if len(best) >= len(MARKS):
            break
    return best


def _evenly_lit(grey: cv2.typing.MatLike) -> Pixels:
    """Divides by the paper's own brightness, which removes a photograph's shadows."""
    small = cv2.resize(grey, None, fx=0.125, fy=0.125, interpolation=cv2.INTER_AREA)
    paper = cv2.blur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((13, 13), np.uint8)), (3, 3))
    even: Pixels = cv2.divide(grey, cv2.resize(paper, grey.shape[::-1]), scale=255)  # type: ignore[assignment]
    return even


def _code_on(straight: Pixels) -> str:
    left = round(SCALE * (QR[0] - CLEAR))
    side = round(SCALE * (QR_SIDE + 2 * CLEAR))
    corner = np.pad(straight[:side, left : left + side], 24, constant_values=255)
    for picture in (corner, cv2.medianBlur(corner, 5), cv2.GaussianBlur(corner, (0, 0), 2)):
        for each in zxingcpp.read_barcodes(picture, zxingcpp.BarcodeFormat.QRCode):
            if match := re.fullmatch(f"{CODE_PREFIX}([0-9A-F]{{16}})", each.text):
                return match[1]
    return ""


def _border(dark: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Long level lines near the top and the bottom."""
    reach = round(SCALE * (CLEAR + BORDER_WITHIN))
    joined = cv2.morphologyEx(cv2.dilate(dark, np.ones((3, 1), np.uint8)), cv2.MORPH_CLOSE, np.ones((1, 5), np.uint8))
    lines = np.asarray(cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((1, 91), np.uint8)), np.uint8)
    lines[reach:-reach] = 0
    return lines


def _reaches_edge(picture: Pixels) -> bool:
    _, _, stats, _ = cv2.connectedComponentsWithStats((picture < 200).astype(np.uint8))
    left, top, width, height = stats[1:, :4].T
    touches = (left == 0) | (top == 0) | (left + width == picture.shape[1]) | (top + height == picture.shape[0])
    return bool((touches & (np.maximum(width, height) > SHEET_SPECK_PIXELS)).any())
