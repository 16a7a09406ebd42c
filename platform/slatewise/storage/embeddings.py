"""A folder of Parquet files that holds one vector a page, and is its own record of what has been embedded."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from sys import intern

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from slatewise.records import InputError
from slatewise.storage import files

PART_NAME = re.compile(r"part-(\d+)\.parquet")
INDEX = "index.faiss"  # Beside the folder. It can always be made again from the parts.
ROWS_PER_PART = 4096
FLUSH_SECONDS = 2.0

Vector = NDArray[np.float32]
PageKey = tuple[str, int]


@dataclass(frozen=True, slots=True)
class EmbeddedPage:
    """The columns beside `embedding`. `page` counts from 1, and `pages` is the length of its file."""

    path: str
    page: int
    pages: int
    sha256: str
    stamp: str
    model: str

    @property
    def key(self) -> PageKey:
        return self.path, self.page


COLUMNS = [each.name for each in fields(EmbeddedPage)]


class EmbeddingFolder:
    """A page stays in the part that first held it, and parts are replaced whole.

    So at every moment, a reader of `*.parquet` finds each page once: its old vector or its new one.
    """

    def __init__(self, uri: str) -> None:
        self.uri = uri
        self.pages: dict[PageKey, EmbeddedPage] = {}
        self._part_of: dict[PageKey, int] = {}
        self._sizes: dict[int, int] = {}
        self._pending: dict[PageKey, tuple[EmbeddedPage, Vector]] = {}
        self._flushed_at = time.monotonic()
        self._to_rewrite: set[int] = set()
        for file in files.list_files(uri):
            if match := PART_NAME.fullmatch(file.name):
                self._index(int(match[1]))

    @property
    def part_names(self) -> list[str]:
        return [_name(part) for part in sorted(self._sizes)]

    def add(self, rows: Iterable[tuple[EmbeddedPage, Vector]]) -> None:
        self._pending.update((page.key, (page, vector)) for page, vector in rows)
        if len(self._pending) >= ROWS_PER_PART or time.monotonic() - self._flushed_at > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        changes = defaultdict(list)
        last = max(self._sizes, default=0)
        for key, row in self._pending.items():
            if key not in self._part_of:
                last += self._sizes.get(last, 0) >= ROWS_PER_PART
                self._part_of[key] = last
                self._sizes[last] = self._sizes.get(last, 0) + 1
            self.pages[key] = row[0]
            changes[self._part_of[key]].append(row)
        for part, rows in changes.items():
            self._rewrite(part, rows)
        self._pending.clear()
        self._flushed_at = time.monotonic()

    def remove(self, unwanted: Callable[[EmbeddedPage], bool]) -> int:
        self.flush()
        keys = [key for key, page in self.pages.items() if unwanted(page)]
        for key in keys:
            del self.pages[key]
            self._to_rewrite.add(self._part_of.pop(key))
        for part in sorted(self._to_rewrite):
            self._rewrite(part, [])
        return len(keys)

    def vectors(self, keys: Iterable[PageKey]) -> Iterator[tuple[EmbeddedPage, Vector]]:
        """The rows that the files hold for these pages, read one part at a time."""
        wanted = set(keys)
        for part in sorted({self._part_of[key] for key in wanted}):
            yield from (row for row in self._rows(part) if row[0].key in wanted)

    def _index(self, part: int) -> None:
        pages = _pages(self._read(part, COLUMNS))
        self._sizes[part] = len(pages)
        for page in pages:
            if page.key in self.pages:  # Two runs wrote here at once, which only S3 allows.
                self._to_rewrite.add(part)
            else:
                self.pages[page.key], self._part_of[page.key] = page, part

    def _rewrite(self, part: int, new: Sequence[tuple[EmbeddedPage, Vector]]) -> None:
        rows = {row[0].key: row for row in [*self._rows(part), *new] if self._part_of.get(row[0].key) == part}
        uri = files.join(self.uri, _name(part))
        self._to_rewrite.discard(part)
        if rows:
            self._sizes[part] = len(rows)
            pages, vectors = zip(*(rows[key] for key in sorted(rows)), strict=True)
            columns = {name: [getattr(page, name) for page in pages] for name in COLUMNS}
            files.write_bytes(uri, to_parquet(columns, vectors))
        else:
            del self._sizes[part]
            files.delete(uri)

    def _rows(self, part: int) -> list[tuple[EmbeddedPage, Vector]]:
        try:
            table = self._read(part, None)
        except FileNotFoundError:
            return []
        vectors = table["embedding"].to_numpy()
        return list(zip(_pages(table), vectors, strict=True))

    def _read(self, part: int, columns: list[str] | None) -> pa.Table:
        uri = files.join(self.uri, _name(part))
        with files.open_file(uri) as file:
            try:
                return pq.ParquetFile(file).read(columns, use_threads=False)
            except pa.ArrowException:
                raise InputError(f"{uri} is damaged: delete it, and its pages will be embedded again") from None


def _name(part: int) -> str:
    return f"part-{part:05}.parquet"


def _pages(table: pa.Table) -> list[EmbeddedPage]:
    columns = (table[name].to_pylist() for name in COLUMNS)
    return [EmbeddedPage(*row[:-1], intern(row[-1])) for row in zip(*columns, strict=True)]  # type: ignore[call-arg]


def to_parquet(columns: Mapping[str, Sequence[object]], vectors: Sequence[Vector]) -> bytes:
    """`embedding` comes third. Its type names no width, so files stay readable together while a model changes."""
    table = pa.table(columns).add_column(2, "embedding", pa.array(vectors, pa.list_(pa.float32())))
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=["model"])
    data: bytes = sink.getvalue().to_pybytes()
    return data
