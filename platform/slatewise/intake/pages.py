"""Opening images and PDFs that nobody has vouched for."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TypeVar

from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.intake import decoding
from slatewise.intake.decoding import Limits, Pixels
from slatewise.intake.images import View
from slatewise.intake.isolation import IsolatedProcess
from slatewise.records import Document, InputError
from slatewise.storage import files

T = TypeVar("T")
U = TypeVar("U")

# Raise when the same file would decode to other pixels: what was embedded or read is then done again.
DECODING_REVISION = 1

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_NOT_PAGES = {
    ".csv",
    ".tsv",
    ".xlsx",
    ".json",
    ".jsonl",
    ".parquet",
    ".txt",
    ".md",
    ".xml",
    ".log",
    ".yaml",
    ".yml",
}


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$")) or part.lower() in _SYSTEM_FILES for part in name.split("/"))


def may_be_pages(name: str) -> bool:
    """False for hidden files, and for the notes and tables that lie beside scans."""
    return not is_hidden(name) and PurePosixPath(name).suffix.lower() not in _NOT_PAGES


class Decoder:
    """Decodes in a child process with a time limit. A bad file raises InputError and harms nothing else."""

    def __init__(self, settings: Settings) -> None:
        self._max_mb = settings.max_file_mb
        self._limits = Limits(settings.max_megapixels * 10**6, settings.max_pages)
        self._process = IsolatedProcess(settings.decode_seconds)

    def open(self, file: files.File) -> Document:
        if not file.uri.startswith(files.S3) and not Path(file.uri).is_file():
            raise InputError("is a broken link, or not a regular file")
        if not file.size:
            raise InputError("is empty")
        if file.size > self._max_mb << 20:
            raise InputError(f"is too large: over {self._max_mb} MB (SLATEWISE_MAX_FILE_MB)")
        try:
            with files.open_file(file.uri) as stream:
                sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        return Document(file.uri, sha256, self._process.call(decoding.count_pages, file.uri, self._limits))

    def page(self, document: Document, page: int, view: View) -> Pixels:
        """[height, width, 3], upright. `page` counts from 1."""
        return self._process.call(decoding.draw_page, document, page, view, self._limits)

    def size(self, document: Document, page: int) -> tuple[int, int]:
        """The upright page's own width and height: in pixels, or in points for a PDF."""
        return self._process.call(decoding.page_size, document, page, self._limits)

    def close(self) -> None:
        self._process.close()


def with_decoders(work: Callable[[Decoder, T], U], inputs: Iterable[T], settings: Settings) -> Iterator[U | InputError]:
    """`work` on each input, in order, on several threads that each have a decoder. An InputError is a result."""
    decoders: dict[int, Decoder] = {}

    def attempt(each: T) -> U | InputError:
        try:
            return work(decoders.setdefault(threading.get_ident(), Decoder(settings)), each)
        except InputError as error:
            return error

    remaining = iter(inputs)
    try:
        with ThreadPoolExecutor(min(16, usable_cores())) as pool:
            while chunk := list(islice(remaining, 256)):
                yield from pool.map(attempt, chunk)
    finally:
        for decoder in decoders.values():
            decoder.close()
