"""Finding a table in a file as people save it: under a title, on a later sheet, with headers in any style."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from slatewise.config import Settings
from slatewise.intake.grids import Grid, Line, read_grids
from slatewise.records import InputError
from slatewise.storage import files

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
HEADER_WITHIN_ROWS = 50
MAX_ROWS = 2_000_000


@dataclass(frozen=True)
class Columns:
    """`known` maps each column to the other headers that it goes by. A table needs all of one of `layouts`."""

    known: Mapping[str, Sequence[str]]
    layouts: Sequence[Sequence[str]]

    def locate(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Where each known column is. Its own name wins over another that it goes by."""
        keys = [_header_key(cell) for cell in header]
        found = {}
        for name, others in self.known.items():
            for key in map(_header_key, (name, *others)):
                if key in keys:
                    found[name] = [index for index, each in enumerate(keys) if each == key]
                    break
        return found

    def missing(self, found: Mapping[str, object]) -> list[str]:
        """What the nearest layout lacks."""
        gaps = [([name for name in layout if name not in found], len(layout)) for layout in self.layouts]
        return min(gaps, key=lambda gap: len(gap[0]) / gap[1])[0]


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
class _Header:
    grid: Grid
    line: Line
    positions: dict[str, list[int]]


def read_table(file: files.File, columns: Columns, settings: Settings) -> list[Row]:
    """The rows that are not empty. Raises InputError, naming the file, if it holds no such table."""
    try:
        if file.size > settings.max_file_mb << 20:
            raise InputError(f"is larger than {settings.max_file_mb} MB (SLATEWISE_MAX_FILE_MB)")
        grids = read_grids(file.name, files.read_bytes(file.uri), settings.encoding)
        rows = list(islice(_rows(file.name, _find_header(grids, columns)), MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise InputError(f"has more than {MAX_ROWS:,} rows: split it")
    except InputError as error:
        raise InputError(f"{file.name} {error}") from None
    except OSError as error:
        raise InputError(f"{file.name} cannot be read: {error.strerror}") from None
    return rows


def _header_key(cell: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell[:200]).casefold())


def _find_header(grids: Sequence[Grid], columns: Columns) -> _Header:
    headers: list[_Header] = []
    nearest: dict[str, list[int]] = {}
    for grid in grids:
        for line in islice(grid.lines, HEADER_WITHIN_ROWS):
            found = columns.locate(line.cells)
            if not columns.missing(found):
                headers.append(_Header(grid, line, found))
                break
            nearest = max(nearest, found, key=len)
    if not headers:
        missing = columns.missing(nearest)
        raise InputError(f"has no column {' or '.join(map(repr, missing))}")
    if len(sheets := [header.grid.sheet for header in headers if header.grid.sheet]) > 1:
        raise InputError(f"has this table on several sheets ({', '.join(sheets)}): keep one, or hide the others")
    return max(headers, key=lambda header: len(header.positions))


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
    values = {}
    for column, indices in positions.items():
        filled = {cells[index] for index in indices if index < len(cells) and cells[index]}
        if len(filled) > 1:
            return Row(source, {}, f"has two columns named {column!r}, and they differ")
        values[column] = filled.pop() if filled else ""
    return Row(source, values)
