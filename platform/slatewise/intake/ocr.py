"""Reading the text on a scan, and saying when the reading should not be trusted."""

import re
from difflib import SequenceMatcher
from functools import cache, cached_property, partial
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray

from slatewise.intake.decoding import Pixels
from slatewise.intake.ink import SHEET_SPECK_PIXELS, SPECK_PIXELS, find_ink, share_outside
from slatewise.intake.lines import PAGE_VIEW, TRUSTED_CONFIDENCE, Handwriting, Line, PrintReader, letters_of, read_again
from slatewise.intake.pages import DECODING_REVISION, Decoder
from slatewise.intake.typed import Typed
from slatewise.records import Box, Document, Placed, Reading, fingerprint

MAX_UNREAD_INK = 0.15
MAX_INK_BESIDE_TYPE = 0.02  # With more, a typed page may have been written on with a stylus.
FULL_LINE = 0.8  # Of the longest. A shorter line ends where the student ended it.
WHOLE_PAGE, PRINT_WIDTH, CLEAR_PRINT = 1100, 0.75, 0.98
READING_REVISION = 3

_FORM_FIELD = re.compile(r"(student|name|student name|student id|class|date|teacher)\s*:", re.IGNORECASE)


@cache
def reader_version() -> str:
    return fingerprint(version("rapidocr"), READING_REVISION, DECODING_REVISION)


class ScanReader:
    def __init__(self, decoder: Decoder, threads: int, handwriting: Handwriting) -> None:
        self._decoder, self._threads, self._handwriting = decoder, threads, handwriting

    def read(self, scan: Document, question: str, is_cut: bool = False) -> Reading:
        """The student's words on all pages, without the printed question or a name line.

        A box that `is_cut` from a worksheet is upright, and of a known scale.
        """
        lines: list[tuple[str, list[Placed], bool]] = []
        doubt = ""
        for page in range(1, scan.pages + 1):
            pixels = self._decoder.page(scan, page, PAGE_VIEW)
            turns, found, page_doubt = self._read_page(pixels, self._decoder.typed(scan, page), is_cut)
            place = partial(_box, turns=turns, shape=pixels.shape, size=self._decoder.size(scan, page), page=page)
            widths = [np.ptp(each.corners[:, 0]) for each in found]
            for line, width in zip(found, widths, strict=True):
                runs_on = bool(width >= FULL_LINE * max(widths) > 0) and "=" not in line.text
                lines.append(
                    (line.text, [Placed(start, end, place(corners)) for start, end, corners in line.words], runs_on)
                )
            doubt = doubt or page_doubt
        text, words = "", list[Placed]()
        for at in students_lines([each[0] for each in lines], question):
            line_text, placed, runs_on = lines[at]
            words += (Placed(len(text) + each.start, len(text) + each.end, each.box) for each in placed)
            text += line_text + (" " if runs_on or lines[min(at + 1, len(lines) - 1)][0][:1].islower() else "\n")
        return Reading(text.rstrip(), doubt, reader_version(), tuple(words))

    def _read_page(self, pixels: Pixels, typed: Typed | None, is_cut: bool) -> tuple[int, list[Line], str]:
        """Its turns and lines as `_read_upright` gives them, and why not to trust them."""
        lines = _typed_lines(typed, pixels) if typed else []
        if typed and typed.is_whole:
            return 0, lines, typed.doubt
        if (ink := find_ink(pixels, SHEET_SPECK_PIXELS if is_cut else SPECK_PIXELS)) is None:
            return 0, [], ""
        if lines and share_outside(ink, [each.corners for each in lines]) <= MAX_INK_BESIDE_TYPE:
            return 0, lines, ""
        turns, lines = (0, self._lines(pixels)) if is_cut else self._read_upright(pixels)
        lines = read_again(lines, np.rot90(pixels, turns), self._handwriting)
        if not lines:
            return 0, [], "The scan has marks on it, but no text could be read."
        if _lowest_confidence(lines) < TRUSTED_CONFIDENCE:
            return turns, lines, "Some of the writing on the scan could not be read reliably."
        if share_outside(np.rot90(ink, turns), [line.corners for line in lines]) > MAX_UNREAD_INK:
            return turns, lines, "The scan has a drawing, or writing that was not read."
        return turns, lines, ""

    def _read_upright(self, pixels: Pixels) -> tuple[int, list[Line]]:
        """Quarter turns anticlockwise that the page needs, and its lines once turned."""
        if min(pixels.shape[:2]) >= WHOLE_PAGE:  # Clear print reads as well when it is narrower.
            lines = self._lines(pixels, PRINT_WIDTH)
            if _mean_confidence(lines) >= CLEAR_PRINT and not _runs_down_the_page(lines):
                return 0, lines
        readings = {0: self._lines(pixels)}
        if _runs_down_the_page(readings[0]):
            readings = {turns: self._lines(np.rot90(pixels, turns)) for turns in (1, 3)}
        elif readings[0] and _mean_confidence(readings[0]) < TRUSTED_CONFIDENCE:
            turned = self._lines(np.rot90(pixels, 2))
            if turned and _lowest_confidence(turned) >= TRUSTED_CONFIDENCE:
                readings[2] = turned
        return max(readings.items(), key=lambda each: _mean_confidence(each[1]))

    @cached_property
    def _lines(self) -> PrintReader:
        return PrintReader(self._threads)


def _typed_lines(typed: Typed, pixels: Pixels) -> list[Line]:
    def corners(left: float, top: float, right: float, bottom: float) -> NDArray[np.float32]:
        found = np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) * pixels.shape[1::-1]
        return np.asarray(found, np.float32)

    lines = []
    for text, words in typed.lines:
        boxes = np.array([box for _, _, box in words] or [(0, 0, 0, 0)])
        whole = corners(*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0))
        lines.append(Line(text, 1, whole, tuple((start, end, corners(*box)) for start, end, box in words)))
    return lines


def _box(corners: NDArray[np.float32], turns: int, shape: tuple[int, ...], size: tuple[int, int], page: int) -> Box:
    """From the pixels that were read, after `turns`, to the page as it was scanned."""
    x, y = (corners / (shape[:2] if turns % 2 else shape[1::-1])).clip(0, 1).T
    for _ in range(turns):
        x, y = 1 - y, x
    return Box.of([x.min(), y.min(), x.max(), y.max()], size, page)


def students_lines(texts: list[str], question: str) -> list[int]:
    """Which to keep: not form fields, and not the first run of lines that spells out the question."""
    kept = [at for at, line in enumerate(texts) if not _FORM_FIELD.match(line)]
    lines = [texts[at] for at in kept]
    wanted = letters_of(question)
    best, span = 0.95, (0, 0)
    for start in range(min(len(lines), 10)):
        run = ""
        for end in range(start, len(lines)):
            run += letters_of(lines[end])
            if len(run) > len(wanted) + 4:  # Room for a number such as "Q12."
                break
            if len(run) >= 0.9 * len(wanted) > 0:
                matcher = SequenceMatcher(None, run, wanted, autojunk=False)
                matched = sum(block.size for block in matcher.get_matching_blocks()) / len(wanted)
                if matched > best:
                    best, span = matched, (start, end + 1)
    return kept[: span[0]] + kept[span[1] :]


def _lowest_confidence(lines: list[Line]) -> float:
    return min(line.confidence for line in lines)


def _mean_confidence(lines: list[Line]) -> float:
    return sum(line.confidence * len(line.text) for line in lines) / max(1, sum(len(line.text) for line in lines))


def _runs_down_the_page(lines: list[Line]) -> bool:
    extents = [np.ptp(line.corners, axis=0) for line in lines if len(line.text) > 3]
    return bool(extents) and bool(np.sum(extents, axis=0)[1] > 1.5 * np.sum(extents, axis=0)[0])
