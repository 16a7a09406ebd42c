"""Opening images and PDFs that nobody has vouched for."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path, PurePosixPath
from queue import LifoQueue
from typing import TypeVar

from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.intake import decoding
from slatewise.intake.decoding import Limits, Pixels
from slatewise.intake.images import View
from slatewise.intake.isolation import IsolatedProcess
from slatewise.intake.typed import Typed
from slatewise.records import Document, InputError, TooLargeError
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
    """Decodes in child processes with a time limit. A bad file raises InputError and harms nothing else.

    Threads may share it. Each process starts only when the others are busy.
    """

    def __init__(self, settings: Settings, processes: int = 1) -> None:
        self._max_mb = settings.max_file_mb
        self._limits = Limits(settings.max_megapixels * 10**6, settings.max_pages)
        self._processes = [IsolatedProcess(settings.decode_seconds) for _ in range(processes)]
        self._idle = LifoQueue[IsolatedProcess]()
        for each in self._processes:
            self._idle.put(each)

    def open(self, file: files.File) -> Document:
        if not file.uri.startswith(files.S3) and not Path(file.uri).is_file():
            raise InputError("is a broken link, or not a regular file")
        if not file.size:
            raise InputError("is empty")
        if file.size > self._max_mb << 20:
            raise TooLargeError(f"is too large: over {self._max_mb} MB (SLATEWISE_MAX_FILE_MB)")
        try:
            with files.open_file(file.uri) as stream:
                sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        return Document(file.uri, sha256, self.count_pages(file.uri))

    def count_pages(self, source: str | bytes) -> int:
        return self._call(decoding.count_pages, source)

    def page(self, document: Document, page: int, view: View) -> Pixels:
        """[height, width, 3], upright. `page` counts from 1."""
        return self._call(decoding.draw_page, document, page, view)

    def size(self, document: Document, page: int) -> tuple[int, int]:
        """The upright page's own width and height: in pixels, or in points for a PDF."""
        return self._call(decoding.page_size, document, page)

    def typed(self, document: Document, page: int) -> Typed | None:
        return self._call(decoding.typed_text, document, page)

    def close(self) -> None:
        for each in self._processes:
            each.close()

    def _call(self, function: Callable[..., T], *arguments: object) -> T:
        process = self._idle.get()
        try:
            return process.call(function, *arguments, self._limits)
        finally:
            self._idle.put(process)


def with_decoders(work: Callable[[Decoder, T], U], inputs: Iterable[T], settings: Settings) -> Iterator[U | InputError]:
    """`work` on each input, in order, on several threads. An InputError is a result."""

    def attempt(each: T) -> U | InputError:
        try:
            return work(decoder, each)
        except InputError as error:
            return error

    remaining, threads = iter(inputs), min(16, usable_cores())
    with closing(Decoder(settings, threads)) as decoder, ThreadPoolExecutor(threads) as pool:
        while chunk := list(islice(remaining, 256)):
            yield from pool.map(attempt, chunk)
