"""Finding a table in a file as people save it: under a title, on a later sheet, with headers in any style."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Protocol

from slatewise.config import Settings
from slatewise.intake.grids import Grid, Line, read_grids
from slatewise.records import InputError
from slatewise.storage import files

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
HEADER_WITHIN_ROWS = 50
MAX_ROWS = 2_000_000


class Layout(Protocol):
    """How a table's header is told from the lines above it."""

    @property
    def every_sheet(self) -> bool: ...

    def locate(self, header: Sequence[str]) -> dict[str, list[int]]: ...

    def fault(self, found: Mapping[str, object]) -> str:
        """Why a line with these columns is not the header; empty if it is."""


@dataclass(frozen=True)
class Columns:
    """`known` maps each column to the other headers that it goes by. A table needs all of one of `layouts`.

    With `others`, rows also hold every other column, under its header as written.
    """

    known: Mapping[str, Sequence[str]]
    layouts: Sequence[Sequence[str]]
    every_sheet: bool = False
    others: bool = False

    def locate(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Where each known column is. Its own name wins over another that it goes by."""
        keys = [header_key(cell) for cell in header]
        found = {}
        for name, others in self.known.items():
            for key in map(header_key, (name, *others)):
                if key in keys:
                    found[name] = [index for index, each in enumerate(keys) if each == key]
                    break
        taken = {index for indices in found.values() for index in indices}
        for index, cell in enumerate(header if self.others else ()):
            if cell and index not in taken:
                found.setdefault(cell, []).append(index)
        return found

    def missing(self, found: Mapping[str, object]) -> list[str]:
        """What the nearest layout lacks."""
        gaps = [([name for name in layout if name not in found], len(layout)) for layout in self.layouts]
        return min(gaps, key=lambda gap: len(gap[0]) / gap[1])[0]

    def fault(self, found: Mapping[str, object]) -> str:
        missing = self.missing(found)
        return f"has no column {' or '.join(map(repr, missing))}" if missing else ""


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` has the known columns that the table has. A row that cannot be parsed has a `problem`."""

    source: str
    cells: Mapping[str, str]
    problem: str = ""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def check(self) -> None:
        if self.problem:
            raise InputError(self.problem)


@dataclass(frozen=True)
class Table:
    """`header` is as written, and that of the first sheet if several were read."""

    header: Sequence[str]
    rows: list[Row]


@dataclass(frozen=True)
class _Header:
    grid: Grid
    line: Line
    positions: dict[str, list[int]]


def read_table(file: files.File, columns: Columns, settings: Settings) -> list[Row]:
    """The rows that are not empty. Raises InputError, naming the file, if it holds no such table."""
    return parse_table(file.name, read_file(file, settings), columns, settings).rows


def parse_table(name: str, data: bytes, layout: Layout, settings: Settings) -> Table:
    try:
        headers = _find_headers(read_grids(name, data, settings.encoding), layout)
        names = [f"{name} sheet {each.grid.sheet!r}" if len(headers) > 1 else name for each in headers]
        rows = list(islice(chain.from_iterable(map(_rows, names, headers)), MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise InputError(f"has more than {MAX_ROWS:,} rows: split it")
    except InputError as error:
        raise InputError(f"{name} {error}") from None
    return Table(headers[0].line.cells, rows)


def read_file(file: files.File, settings: Settings) -> bytes:
    if file.size > settings.max_file_mb << 20:
        raise InputError(f"{file.name} is larger than {settings.max_file_mb} MB (SLATEWISE_MAX_FILE_MB)")
    try:
        return files.read_bytes(file.uri)
    except OSError as error:
        raise InputError(f"{file.name} cannot be read: {error.strerror}") from None


@lru_cache(4096)
def header_key(cell: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell[:200]).casefold())


def _find_headers(grids: Sequence[Grid], columns: Layout) -> list[_Header]:
    headers: list[_Header] = []
    nearest: dict[str, list[int]] = {}
    for grid in grids:
        for line in islice(grid.lines, HEADER_WITHIN_ROWS):
            found = columns.locate(line.cells)
            if not columns.fault(found):
                headers.append(_Header(grid, line, found))
                break
            nearest = max(nearest, found, key=len)
    if not headers:
        raise InputError(columns.fault(nearest))
    if len(sheets := [header.grid.sheet for header in headers if header.grid.sheet]) > 1:
        if columns.every_sheet:
            return headers
        raise InputError(f"has this table on several sheets ({', '.join(sheets)}): keep one, or hide the others")
    return [max(headers, key=lambda header: len(header.positions))]


def _rows(name: str, header: _Header) -> Iterator[Row]:
    width = max(index for index, cell in enumerate(header.line.cells) if cell) + 1
    for line in header.grid.lines:
        source = f"{name} row {line.number}"
        if line.problem:
            yield Row(source, {}, line.problem)
        elif any(line.cells[width:]) and not header.grid.sheet:
            yield Row(source, {}, "has more cells than the header: put quotes round text that holds the separator")
        elif any(line.cells) and line.cells[:width] != header.line.cells[:width]:
            yield _row(source, line.cells, header.positions)


def _row(source: str, cells: Sequence[str], positions: Mapping[str, Sequence[int]]) -> Row:
    values = dict.fromkeys(positions, "")
    for column, indices in positions.items():
        for index in indices:
            if index < len(cells) and (cell := cells[index]):
                if values[column] not in ("", cell):
                    return Row(source, {}, f"has two columns named {column!r}, and they differ")
                values[column] = cell
    return Row(source, values)
