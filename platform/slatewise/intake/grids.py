"""The cells of a CSV, Excel, JSON or Parquet file as text, before anything is known of its columns."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from slatewise.records import InputError

SEPARATORS = ",;\t|"
MAX_COLUMNS = 2000
MAX_UNPACKED_BYTES = 2 << 30

# No database or page can hold these. Word writes a vertical tab for a line break.
_CONTROLS = {code: None for code in [*range(32), 0xFEFF, *range(0xD800, 0xE000)] if chr(code) not in "\t\n"}
_CONTROLS_MAPPED: dict[int, str | None] = {**_CONTROLS, 0x0B: "\n", 0x0C: "\n", 0x0D: "\n", 0xA0: " "}


@dataclass(frozen=True, slots=True)
class Line:
    """`number` is the row as a spreadsheet shows it. A line that cannot be parsed has a `problem`."""

    number: int
    cells: list[str]
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Grid:
    """One way to read a file: a sheet of a workbook, or text split on one separator."""

    lines: Iterator[Line]
    sheet: str = ""


def read_grids(name: str, data: bytes, encoding: str) -> list[Grid]:
    if not data:
        raise InputError("is empty")
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".xlsx":
        return _workbook(data)
    if suffix == ".parquet":
        return [Grid(_parquet(data))]
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise InputError(
            f"is not {encoding.removesuffix('-sig')} text. Save it as 'CSV UTF-8', "
            "or set SLATEWISE_ENCODING to its encoding, such as cp1252 or utf-16"
        ) from None
    if suffix == ".json":
        return _json_lists(text)
    lines = io.StringIO(text, newline=None).readlines()
    if text.lstrip().startswith("```"):  # Pasted from a chat or a wiki, with the fence round it.
        lines = ["\n" if re.fullmatch(r"```\w*\s*", line) else line for line in lines]
    if suffix == ".jsonl":
        return [Grid(_json_lines(lines))]
    return [Grid(_delimited(lines, separator)) for separator in SEPARATORS]


def cell_text(value: Any) -> str:
    if type(value) is str and value.isprintable():  # Nearly every cell.
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        return "\n".join(map(cell_text, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date):
        return value.isoformat()
    return str(value).replace("\r\n", "\n").translate(_CONTROLS_MAPPED).strip()


def _delimited(lines: list[str], separator: str) -> Iterator[Line]:
    position = number = 0
    while position < len(lines):
        start = position
        rest = (lines[index].rstrip(" \n") + "\n" for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            for cells in reader:
                position, number = start + reader.line_num, number + 1
                yield Line(number, list(map(cell_text, cells)))
        except csv.Error:
            # Start again on the next line, or a stray quote would swallow every row after it.
            position, number = position + 1, number + 1
            yield Line(number, [], "has a stray or unclosed double quote, or a cell of over 131,072 characters")


def _json_lines(lines: list[str]) -> Iterator[Line]:
    objects: dict[int, Any] = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                objects[number] = json.loads(line)
            except (ValueError, RecursionError):
                objects[number] = None
    if objects and not any(isinstance(each, dict) for each in objects.values()):
        raise InputError("is not JSON Lines: write one object on each line, with no list round them")
    yield from _objects(objects)


def _json_lists(text: str) -> list[Grid]:
    """A list of objects, or an object of such lists, each of which is a sheet."""
    found = json.loads(text)
    sheets = found if isinstance(found, dict) else {"": found}
    return [Grid(_objects(dict(enumerate(each, 1))), name) for name, each in sheets.items() if isinstance(each, list)]


def _objects(objects: dict[int, Any]) -> Iterator[Line]:
    keys = list(dict.fromkeys(key for each in objects.values() if isinstance(each, dict) for key in each))
    if len(keys) > MAX_COLUMNS:
        raise InputError(f"has more than {MAX_COLUMNS:,} different keys")
    yield Line(0, keys)
    for number, each in objects.items():
        if isinstance(each, dict):
            yield Line(number, [cell_text(each.get(key)) for key in keys])
        else:
            yield Line(number, [], "is not a JSON object")


def _parquet(data: bytes) -> Iterator[Line]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        yield Line(0, file.schema_arrow.names)
        rows = (row for batch in file.iter_batches(4096) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Line(number, [cell_text(value) for value in row.values()])
    except (pa.ArrowException, OSError):
        raise InputError("is not a readable Parquet file") from None


def _workbook(data: bytes) -> list[Grid]:
    import openpyxl

    try:
        unpacked = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except InputError:
        raise
    except Exception:
        raise InputError("is not a readable workbook: it is damaged, or has a password") from None
    return [Grid(_sheet(sheet), sheet.title) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _sheet(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs record a size that leaves rows out.
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield Line(number, [_as_shown(cell) for cell in row[:MAX_COLUMNS]])
    except Exception:
        raise InputError(f"has a damaged sheet, {sheet.title!r}") from None


def _as_shown(cell: Any) -> str:
    """Excel keeps 007 as 7 and 75% as 0.75, with a format that says how they look."""
    if type(cell.value) in (int, float):
        if re.fullmatch(r"00+", cell.number_format):
            return cell_text(cell.value).zfill(len(cell.number_format))
        if cell.number_format.endswith("%"):
            return f"{cell.value * 100:.10g}%"
    return cell_text(cell.value).replace("_x000D_", "")
