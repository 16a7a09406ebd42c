"""Reading the text on a scan, and saying when the reading should not be trusted."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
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
from slatewise.records import Document, Reading, fingerprint

PAGE_VIEW = View(1600)
# Cursive that the print model garbles comes back below this.
TRUSTED_CONFIDENCE = 0.95
MAX_UNREAD_INK = 0.15
READING_REVISION = 1

_FORM_FIELD = re.compile(r"(student|name|student name|student id|class|date|teacher)\s*:", re.IGNORECASE)


@cache
def reader_version() -> str:
    return fingerprint(version("rapidocr"), READING_REVISION, DECODING_REVISION)


@dataclass(frozen=True)
class Line:
    text: str
    confidence: float
    corners: NDArray[np.float32]  # [4, 2], clockwise from the top left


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
        lines: list[str] = []
        doubt = ""
        for page in range(1, scan.pages + 1):
            found, page_doubt = self._read_page(self._decoder.page(scan, page, PAGE_VIEW))
            lines += found
            doubt = doubt or page_doubt
        return Reading(" ".join(students_lines(lines, question)), doubt, reader_version())

    def _read_page(self, pixels: Pixels) -> tuple[list[str], str]:
        ink = find_ink(pixels)
        if ink is None:
            return [], ""
        turns, lines = self._read_upright(pixels)
        if not lines:
            return [], "The scan has marks on it, but no text could be read."
        texts = [line.text for line in lines]
        if _lowest_confidence(lines) < TRUSTED_CONFIDENCE:
            return texts, "Some of the writing on the scan could not be read reliably."
        if share_outside(np.rot90(ink, turns), [line.corners for line in lines]) > MAX_UNREAD_INK:
            return texts, "The scan has a drawing, or writing that was not read."
        return texts, ""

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
        result = self._engine(np.ascontiguousarray(pixels[..., ::-1]))
        if getattr(result, "txts", None) is None:
            return []
        found = zip(result.txts, result.scores, result.boxes, strict=True)
        return [Line(text.strip(), float(score), box) for text, score, box in found]


def students_lines(lines: list[str], question: str) -> list[str]:
    """Without form fields, and without the first run of lines that spells out the question."""
    lines = [line for line in lines if not _FORM_FIELD.match(line)]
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
    return lines[: span[0]] + lines[span[1] :]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _lowest_confidence(lines: list[Line]) -> float:
    return min(line.confidence for line in lines)


def _mean_confidence(lines: list[Line]) -> float:
    return sum(line.confidence * len(line.text) for line in lines) / max(1, sum(len(line.text) for line in lines))


def _runs_down_the_page(lines: list[Line]) -> bool:
    extents = [np.ptp(line.corners, axis=0) for line in lines if len(line.text) > 3]
    return bool(extents) and bool(np.sum(extents, axis=0)[1] > 1.5 * np.sum(extents, axis=0)[0])
