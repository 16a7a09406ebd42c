"""What the decoder's process does: open a file, whatever it is called, and count or draw its pages."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from slatewise.intake.images import ImageFile, View
from slatewise.intake.typed import Typed
from slatewise.records import Document, InputError, SetupError, TooLargeError
from slatewise.storage import files

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Limits:
    pixels: int
    pages: int


def count_pages(source: str | bytes, limits: Limits) -> int:
    with _explained():
        pages = len(_open(source, limits))
    if not pages:
        raise InputError("has no pages")
    if pages > limits.pages:
        raise TooLargeError(f"is too large: it has over {limits.pages:,} pages (SLATEWISE_MAX_PAGES)")
    return pages


def draw_page(document: Document, page: int, view: View, limits: Limits) -> Pixels:
    """[height, width, 3]. `page` counts from 1."""
    with _explained():
        return np.asarray(_kept_open(document, limits).render(document.skipped + page - 1, view).convert("RGB"))


def page_size(document: Document, page: int, limits: Limits) -> tuple[int, int]:
    with _explained():
        width, height = _kept_open(document, limits).size(document.skipped + page - 1)
    return round(width), round(height)


def typed_text(document: Document, page: int, limits: Limits) -> Typed | None:
    with _explained():
        typed: Typed | None = _kept_open(document, limits).typed(document.skipped + page - 1)
    return typed


@lru_cache(maxsize=1)
def _kept_open(document: Document, limits: Limits) -> Any:
    return _open(document.data or document.uri, limits)


def _open(source: str | bytes, limits: Limits) -> Any:
    Image.MAX_IMAGE_PIXELS = None  # `limits` applies instead, with a message that names the setting.
    file = io.BytesIO(source) if isinstance(source, bytes) else files.open_file(source)
    start = file.read(1024)
    file.seek(0)
    if start.startswith(b"PK\x03\x04"):
        from slatewise.intake.word import WordFile

        return WordFile(file)
    if b"%PDF-" in start:
        from slatewise.intake.pdfs import PdfFile

        return PdfFile(file, limits.pixels)
    return ImageFile(file, limits.pixels, limits.pages)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (InputError, SetupError):
        raise
    except FileNotFoundError as error:
        # It was there when it was listed, so the fault is not in the file.
        raise SetupError(
            f"{error.filename or error} has gone, or this machine cannot see it. "
            "On a cluster, inputs must be on S3 or on a disk that every node mounts"
        ) from None
    except UnidentifiedImageError:
        raise InputError("is corrupt, or is not an image or a PDF") from None
    except Exception as error:  # Decoders raise every kind of error on damaged input.
        raise InputError(f"is corrupt: {str(error)[:120] or type(error).__name__}") from None
