"""Reading the text on a scan, and saying when the reading should not be trusted."""

import re
from collections import deque
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slatewise.hardware import import_openvino
from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View
from slatewise.intake.ink import find_ink, share_outside
from slatewise.intake.pages import DECODING_REVISION, Decoder
from slatewise.records import Box, Document, Placed, Reading, fingerprint

PAGE_VIEW = View(1600)
# Cursive that the print model garbles comes back below this.
TRUSTED_CONFIDENCE = 0.95
MAX_UNREAD_INK = 0.15
FULL_LINE = 0.8  # Of the longest. A shorter line ends where the student ended it.
READING_REVISION = 2

_FORM_FIELD = re.compile(r"(student|name|student name|student id|class|date|teacher)\s*:", re.IGNORECASE)


@cache
def reader_version() -> str:
    return fingerprint(version("rapidocr"), READING_REVISION, DECODING_REVISION)


@dataclass(frozen=True)
class Line:
    text: str
    confidence: float
    corners: NDArray[np.float32]  # [4, 2], clockwise from the top left
    words: tuple[tuple[int, int, NDArray[np.float32]], ...] = ()  # Where each is in `text`, and its corners.


class ScanReader:
    def __init__(self, decoder: Decoder, threads: int) -> None:
        import_openvino()
        import rapidocr

        # Given no paths, RapidOCR may download its networks, though its wheel holds them.
        models = Path(rapidocr.__file__).parent / "models"
        self._decoder = decoder
        self._engine: Any = rapidocr.RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.text_score": 0.0,  # By default it drops the lines that it is unsure of, silently.
                "Global.use_cls": False,
                "EngineConfig.openvino.inference_num_threads": threads,
                "EngineConfig.openvino.enable_cpu_pinning": False,
                "Det.engine_type": rapidocr.EngineType.OPENVINO,
                "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
                "Det.limit_type": "max",
                "Det.limit_side_len": PAGE_VIEW.side,
                "Rec.engine_type": rapidocr.EngineType.OPENVINO,
                "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
                "Rec.rec_batch_num": 1,  # Lines in a batch are padded to the longest.
            }
        )

    def read(self, scan: Document, question: str) -> Reading:
        """The student's words on all pages, without the printed question or a name line."""
        lines: list[tuple[str, list[Placed], bool]] = []
        doubt = ""
        for page in range(1, scan.pages + 1):
            pixels = self._decoder.page(scan, page, PAGE_VIEW)
            turns, found, page_doubt = self._read_page(pixels)
            place = partial(_box, turns=turns, shape=pixels.shape, size=self._decoder.size(scan, page), page=page)
            widths = [np.ptp(each.corners[:, 0]) for each in found]
            for line, width in zip(found, widths, strict=True):
                runs_on = bool(width >= FULL_LINE * max(widths)) and "=" not in line.text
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

    def _read_page(self, pixels: Pixels) -> tuple[int, list[Line], str]:
        """Its turns and lines as `_read_upright` gives them, and why not to trust them."""
        ink = find_ink(pixels)
        if ink is None:
            return 0, [], ""
        turns, lines = self._read_upright(pixels)
        if not lines:
            return 0, [], "The scan has marks on it, but no text could be read."
        if _lowest_confidence(lines) < TRUSTED_CONFIDENCE:
            return turns, lines, "Some of the writing on the scan could not be read reliably."
        if share_outside(np.rot90(ink, turns), [line.corners for line in lines]) > MAX_UNREAD_INK:
            return turns, lines, "The scan has a drawing, or writing that was not read."
        return turns, lines, ""

    def _read_upright(self, pixels: Pixels) -> tuple[int, list[Line]]:
        """Quarter turns anticlockwise that the page needs, and its lines once turned."""
        readings = {0: self._lines(pixels)}
        if _runs_down_the_page(readings[0]):
            readings = {turns: self._lines(np.rot90(pixels, turns)) for turns in (1, 3)}
        elif readings[0] and _mean_confidence(readings[0]) < TRUSTED_CONFIDENCE:
            turned = self._lines(np.rot90(pixels, 2))
            if turned and _lowest_confidence(turned) >= TRUSTED_CONFIDENCE:
                readings[2] = turned
        return max(readings.items(), key=lambda each: _mean_confidence(each[1]))

    def _lines(self, pixels: Pixels) -> list[Line]:
        result = self._engine(np.ascontiguousarray(pixels[..., ::-1]), return_word_box=True)
        if getattr(result, "txts", None) is None:
            return []
        found = zip(result.txts, result.scores, result.boxes, strict=True)
        words = deque(word for line in result.word_results for word in line if word and word[2] is not None)
        return [Line(text.strip(), float(score), box, _take_words(text.strip(), words)) for text, score, box in found]


def _take_words(text: str, words: deque[Any]) -> tuple[tuple[int, int, NDArray[np.float32]], ...]:
    """RapidOCR gives a page's words in order, but may leave a line's out."""
    found, end = [], 0
    while words and text[end:].lstrip().startswith(word := words[0][0].strip()):
        start = text.index(word, end)
        found.append((start, end := start + len(word), np.array(words.popleft()[2], np.float32)))
    return tuple(found)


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
    wanted = _letters(question)
    best, span = 0.95, (0, 0)
    for start in range(min(len(lines), 10)):
        run = ""
        for end in range(start, len(lines)):
            run += _letters(lines[end])
            if len(run) > len(wanted) + 4:  # Room for a number such as "Q12."
                break
            if len(run) >= 0.9 * len(wanted) > 0:
                matcher = SequenceMatcher(None, run, wanted, autojunk=False)
                matched = sum(block.size for block in matcher.get_matching_blocks()) / len(wanted)
                if matched > best:
                    best, span = matched, (start, end + 1)
    return kept[: span[0]] + kept[span[1] :]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _lowest_confidence(lines: list[Line]) -> float:
    return min(line.confidence for line in lines)


def _mean_confidence(lines: list[Line]) -> float:
    return sum(line.confidence * len(line.text) for line in lines) / max(1, sum(len(line.text) for line in lines))


def _runs_down_the_page(lines: list[Line]) -> bool:
    extents = [np.ptp(line.corners, axis=0) for line in lines if len(line.text) > 3]
    return bool(extents) and bool(np.sum(extents, axis=0)[1] > 1.5 * np.sum(extents, axis=0)[0])
