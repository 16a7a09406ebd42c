"""Lines of text: found and read by a fast print model, and read again by a slow one where that is unsure."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from slatewise.hardware import import_openvino
from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View

Handwriting = Callable[[Sequence[Pixels]], list[tuple[str, float]]]  # Each line's text, and how sure it is.

PAGE_VIEW = View(1600)
TRUSTED_CONFIDENCE = 0.95  # Of the print model alone.
MOST_READ_AGAIN = 40  # Lines of a page.
HANDWRITING_FROM = 0.5  # How sure the handwriting model must be for its text to be the one that is kept.
# The share of letters on which the two may differ, from each degree of the handwriting model's sureness.
MAY_DIFFER = {0.9: 0.5, HANDWRITING_FROM: 0.25, 0.0: 0.12}


@dataclass(frozen=True)
class Line:
    text: str
    confidence: float
    corners: NDArray[np.float32]  # [4, 2], clockwise from the top left
    words: tuple[tuple[int, int, NDArray[np.float32]], ...] = ()  # Where each is in `text`, and its corners.


class PrintReader:
    def __init__(self, threads: int) -> None:
        import_openvino()
        import rapidocr

        # Given no paths, RapidOCR may download its networks, though its wheel holds them.
        models = Path(rapidocr.__file__).parent / "models"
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

    def __call__(self, pixels: Pixels, width: float = 1) -> list[Line]:
        """Its time goes with the picture's width, so that may be squeezed to this share."""
        narrow = cv2.resize(np.ascontiguousarray(pixels[..., ::-1]), None, fx=width, fy=1, interpolation=cv2.INTER_AREA)
        result = self._engine(narrow, return_word_box=True)
        if getattr(result, "txts", None) is None:
            return []
        widen = np.array([1 / width, 1], np.float32)
        found = zip(result.txts, result.scores, result.boxes * widen, strict=True)
        placed = (word for line in result.word_results for word in line if word and word[2] is not None)
        words = deque((word[0], word[2] * widen) for word in placed)
        return [Line(text.strip(), float(score), box, _take_words(text.strip(), words)) for text, score, box in found]


def _take_words(text: str, words: deque[Any]) -> tuple[tuple[int, int, NDArray[np.float32]], ...]:
    """RapidOCR gives a page's words in order, but may leave a line's out."""
    found, end = [], 0
    while words and text[end:].lstrip().startswith(word := words[0][0].strip()):
        start = text.index(word, end)
        found.append((start, end := start + len(word), np.array(words.popleft()[1], np.float32)))
    return tuple(found)


def read_again(lines: Sequence[Line], pixels: Pixels, handwriting: Handwriting) -> list[Line]:
    """A line that the two models agree on comes back trusted."""
    from rapidocr.utils.process_img import get_rotate_crop_image

    unsure = [at for at, each in enumerate(lines) if each.confidence < TRUSTED_CONFIDENCE]
    if not 0 < len(unsure) <= MOST_READ_AGAIN:
        return list(lines)
    crops = [get_rotate_crop_image(np.ascontiguousarray(pixels), lines[at].corners.astype(np.float32)) for at in unsure]
    again = dict(zip(unsure, handwriting(crops), strict=True))
    return [second_opinion(each, *again[at]) if at in again else each for at, each in enumerate(lines)]


def second_opinion(line: Line, text: str, sureness: float) -> Line:
    """The handwriting model makes fluent text of anything, so it is never believed alone, and nor is a digit."""
    allowed = next(share for least, share in MAY_DIFFER.items() if sureness >= least)
    differing = Levenshtein.normalized_distance(letters_of(line.text), letters_of(text))
    agree = differing <= allowed and re.findall(r"\d+", line.text) == re.findall(r"\d+", text)
    if sureness >= HANDWRITING_FROM and text:
        line = replace(line, text=text, words=_spread(text, line.corners))
    return replace(line, confidence=TRUSTED_CONFIDENCE) if agree and letters_of(line.text) else line


def letters_of(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _spread(text: str, corners: NDArray[np.float32]) -> tuple[tuple[int, int, NDArray[np.float32]], ...]:
    """The handwriting model does not say where its words are, so each gets its share of the line."""

    def part(start: int, end: int) -> NDArray[np.float32]:
        shares = np.array([start, end, end, start], np.float32)[:, None] / len(text)
        return np.asarray(corners[[0, 0, 3, 3]] * (1 - shares) + corners[[1, 1, 2, 2]] * shares, np.float32)

    return tuple((*each.span(), part(*each.span())) for each in re.finditer(r"\S+", text))
