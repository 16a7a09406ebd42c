"""Taking what is gone out of the files that Slatewise wrote. It needs only hashes, so it can always be run again."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq

from kg_store import Output, Store
from slatewise.config import Settings
from slatewise.records import InputError, SetupError, fingerprint
from slatewise.reports import previews
from slatewise.reports.spreadsheets import FORMULA_STARTS
from slatewise.storage import files
from slatewise.storage.embeddings import INDEX, EmbeddingFolder
from slatewise.storage.ledger import HASH_LENGTH, Gone
from slatewise.storage.publication import MANIFEST
from slatewise.workflows.exports import FORMATS, file_of, write_export

TABLES = ("results", "mastery", "abilities", "recommendations", "pages", "rejected")
COPIES = {
    "backup": "a backup made earlier; restoring it brings no erased student back",
    "student": "a student's export",
}

_OWNED = re.compile(rb"<!--own ([0-9a-f ]+)-->.*?<!--/own-->", re.DOTALL)


@dataclass
class Scrubbed:
    """`not_reached` says why, by where."""

    rewritten: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    not_reached: dict[str, str] = field(default_factory=dict)


def scrub_outputs(
    outputs: Iterable[Output],
    gone: Gone,
    store: Store,
    settings: Settings,
    found: Scrubbed,
    expired_before: datetime | None = None,
) -> None:
    """An output that was made before `expired_before` is deleted, unless it is a corpus or a copy."""
    for output in outputs:
        try:
            if not _exists(output):  # It may be on another machine, or on a disk that is not mounted.
                found.not_reached[output.uri] = "an output that has been moved or deleted, or is not on this machine"
            elif output.kind in COPIES:
                found.not_reached[output.uri] = COPIES[output.kind]
            elif _was_changed(output):
                found.not_reached[output.uri] = "an output that has been changed since it was written"
            elif expired_before and output.made_at < expired_before and output.kind != "embed":
                _delete(output, store)
                found.deleted.append(output.uri)
            elif _scrub(output, gone, store, settings, is_purge=bool(expired_before)):
                found.rewritten.append(output.uri)
        except (InputError, SetupError, OSError) as error:
            found.failed[output.uri] = str(error)


def _exists(output: Output) -> bool:
    return bool(
        files.list_files(files.join(output.uri, MANIFEST) if output.kind in ("run", "report", "embed") else output.uri)
    )


def _checksums(output: Output) -> Mapping[str, str]:
    checksums: dict[str, str] = (
        {"": output.details["sha256"]} if "sha256" in output.details else output.details.get("files", {})
    )
    return {uri: value for name, value in checksums.items() if files.list_files(uri := file_of(output, name))}


def _was_changed(output: Output) -> bool:
    """Then it is somebody's work, and is not for Slatewise to overwrite."""
    return any(hashlib.sha256(files.read_bytes(uri)).hexdigest() != value for uri, value in _checksums(output).items())


def _delete(output: Output, store: Store) -> None:
    if output.kind in ("run", "report"):
        with files.sole_writer(output.uri):
            for each in _own_files(output.uri):
                files.delete(each.uri)
            files.delete(files.join(output.uri, MANIFEST))
    for uri in _checksums(output):
        files.delete(uri)
    store.outputs.delete([output])


def _scrub(output: Output, gone: Gone, store: Store, settings: Settings, is_purge: bool) -> bool:
    """Whether it held anything."""
    if output.kind in FORMATS:
        if not is_purge and gone.hashes.isdisjoint(output.details["students"]):
            return False
        try:
            write_export(output, store, settings)
        except InputError:  # What is left of it makes no valid export.
            _delete(output, store)
        return True
    if output.kind in ("run", "report", "embed"):
        with files.sole_writer(output.uri):
            return _scrub_folder(output.uri, gone) | (output.kind == "embed" and _scrub_corpus(output.uri, gone))
    data, details = files.read_bytes(output.uri), output.details
    if output.kind == "worksheets":
        kept = [at for at, owner in enumerate(details["owners"]) if owner not in gone]
        new = data if len(kept) == len(details["owners"]) else _pdf_pages(data, kept)
        details = details | {"owners": [details["owners"][at] for at in kept]}
    else:
        new = _table_without(data, _is_gone(gone))
    if new != data:
        files.write_bytes(output.uri, new, private=True)
        store.outputs.save([replace(output, details=details | {"sha256": hashlib.sha256(new).hexdigest()})])
    return new != data


def _own_files(uri: str) -> list[files.File]:
    """By their names and not by the manifest, which lacks those of a run that was killed."""
    names = {"results.parquet", "summary.json", *(f"{each}.csv" for each in TABLES)}
    return [each for each in files.list_files(uri) if each.name in names or each.name.startswith("report/")]


def _scrub_folder(uri: str, gone: Gone) -> bool:
    changed: dict[str, bytes | None] = {}
    own, is_gone = _own_files(uri), _is_gone(gone)
    for file in (each for each in own if each.name == "rejected.csv"):  # The district's page lists them too.
        rows = csv.DictReader(io.StringIO(files.read_bytes(file.uri).decode(errors="replace"), newline=""))
        gone = gone.adding(fingerprint(*map(_as_written, row.values())) for row in rows if is_gone(row))
    for file in own:
        stem = file.name.rpartition("/")[2].partition(".")[0]
        if stem in gone or (file.name.startswith(previews.FOLDER) and gone.scan(stem[:HASH_LENGTH]) in gone):
            changed[file.name] = None
        elif file.name.endswith((".html", ".csv", ".parquet")):
            data = files.read_bytes(file.uri)
            new = _html_without(data, gone) if file.name.endswith(".html") else _table_without(data, is_gone)
            changed |= {file.name: new} if new != data else {}
    if changed:
        manifest = json.loads(files.read_bytes(files.join(uri, MANIFEST)))
        for name, contents in changed.items():
            manifest["files"].pop(name, None)
            if contents is None:
                files.delete(files.join(uri, name))
            else:
                files.write_bytes(files.join(uri, name), contents)
                manifest["files"][name] = hashlib.sha256(contents).hexdigest()
        files.write_bytes(files.join(uri, MANIFEST), json.dumps(manifest, indent=1).encode())
    return bool(changed)


def _scrub_corpus(uri: str, gone: Gone) -> bool:
    folder = EmbeddingFolder(files.join(uri, "embeddings"))
    if held := any(gone.has_page(each.sha256, each.page) for each in folder.pages.values()):
        files.delete(files.join(uri, INDEX))
        folder.remove(lambda each: gone.has_page(each.sha256, each.page))
    return held


def _html_without(page: bytes, gone: Gone) -> bytes:
    return _OWNED.sub(lambda part: part[0] if gone.hashes.isdisjoint(part[1].decode().split()) else b"", page)


def _is_gone(gone: Gone) -> Callable[[Mapping[str, str]], bool]:
    def is_gone(row: Mapping[str, str]) -> bool:
        if not row.get("student_id"):
            return gone.is_named_in(*(row.get(name) or "" for name in ("file", "source", "reason")))
        key = [row.get(name) or "" for name in ("student_id", "item_id", "attempt")]
        spellings = {tuple(key), tuple(map(_as_written, key))}
        return any(gone.student(each[0]) in gone or gone.answer(each) in gone for each in spellings)

    return is_gone


def _as_written(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def _table_without(data: bytes, is_gone: Callable[[Mapping[str, str]], bool]) -> bytes:
    """The same bytes, if no row goes."""
    if data.startswith(b"PAR1"):
        table = pq.read_table(pa.BufferReader(data))
        keys = table.select([each for each in ("student_id", "item_id", "attempt") if each in table.column_names])
        if all(kept := [not is_gone(row) for row in keys.to_pylist()]):
            return data
        pq.write_table(table.filter(kept), sink := pa.BufferOutputStream())
        return bytes(sink.getvalue())
    csv.field_size_limit(max(csv.field_size_limit(), len(data)))
    header, *rows = csv.reader(io.StringIO(data.decode(errors="surrogateescape"), newline=""))
    left = [row for row in rows if not is_gone(dict(zip(header, row, strict=False)))]
    csv.writer(buffer := io.StringIO()).writerows([header, *left])
    return data if len(left) == len(rows) else buffer.getvalue().encode(errors="surrogateescape")


def _pdf_pages(data: bytes, kept: list[int]) -> bytes:
    from pypdf import PdfReader, PdfWriter

    pages, writer, buffer = PdfReader(io.BytesIO(data)).pages, PdfWriter(), io.BytesIO()
    for at in kept:
        writer.add_page(pages[at])
    writer.write(buffer)
    return buffer.getvalue()
