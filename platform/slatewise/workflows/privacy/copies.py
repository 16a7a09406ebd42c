"""Copies to keep or hand over: all that is held on one student, and a backup of a whole tenant."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from kg_store import Output, Store, backup, schema
from kg_store.database import SCHEMA_REVISION
from slatewise.config import Settings
from slatewise.records import InputError
from slatewise.storage import files
from slatewise.storage.ledger import Gone, Ledger
from slatewise.storage.scans import KeptScans
from slatewise.workflows.mastery import Learner, require_students
from slatewise.workflows.privacy.erasure import STUDENTS_TABLES, apply_ledger

FORMAT, HEADER = 1, "backup.json"
FOLDERS = ("erased", "models", "pictures", "scans")  # Caches and training runs can be made again.
_OWN_NAME = re.compile(rf"{HEADER}|tables/\w+\.jsonl|files/({'|'.join(FOLDERS)})(/\w[\w.-]*)+")


def student_record(student_id: str, store: Store, settings: Settings) -> dict[str, Any]:
    require_students(store, [student_id])
    learner, answers = Learner(store, settings), sorted(store.answers([student_id]), key=lambda e: (e.time, e.key))
    items = store.items(each.item_id for each in answers)
    return {
        **asdict(store.students([student_id])[0]),
        "answers": [asdict(e) | {"question": items[e.item_id, e.item_version].question} for e in answers],
        "mastery": list(map(asdict, learner.mastery([student_id]))),
        "abilities": list(map(asdict, learner.abilities([student_id]))),
        "sheets": list(map(asdict, store.sheets.where(student_id=student_id))),
        "pages": list(map(asdict, store.pages.where(student_id=student_id))),
    }


def export_student(student_id: str, out: files.Location, store: Store, settings: Settings) -> None:
    """A zip of that record and the pictures of their work."""
    record, uri = student_record(student_id, store, settings), files.to_uri(out)
    scans = {each["scan_sha256"] for each in record["answers"]}
    scans |= {each for page in store.pages.where(student_id=student_id) for each in page.scans}
    with files.writing(uri) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("student.json", json.dumps(record, indent=1, ensure_ascii=False, default=str))
        for page in (each for sha256 in scans for each in KeptScans(settings).pages(sha256)):
            archive.writestr(f"scans/{page.uri.rpartition('/')[2]}", files.read_bytes(page.uri))
    store.outputs.save([Output(uri, "student", {}, datetime.now(UTC))])


def back_up(out: files.Location, store: Store, settings: Settings) -> int:
    """Returns the number of rows."""
    uri, rows = files.to_uri(out), 0
    store.outputs.save([Output(uri, "backup", {}, datetime.now(UTC))])
    with files.writing(uri) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(HEADER, json.dumps({"format": FORMAT, "schema": SCHEMA_REVISION, "tenant": store.tenant}))
        for name, values in backup.dump(store):
            with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as table:
                for each in values:
                    table.write(json.dumps(each, default=datetime.isoformat).encode() + b"\n")
                    rows += 1
        for folder in FOLDERS:
            for kept in files.list_files(settings.tenant_folder(folder)):
                if _OWN_NAME.fullmatch(name := f"files/{folder}/{kept.name}"):
                    archive.writestr(name, files.read_bytes(kept.uri), zipfile.ZIP_STORED)
    return rows


def restore(source: files.Location, store: Store, settings: Settings, replace: bool = False) -> None:
    """Students who have been erased, before the backup or since, stay erased."""
    uri = files.find_file(files.to_uri(source)).uri
    try:
        with files.open_file(uri) as file, zipfile.ZipFile(file) as archive:
            _check(archive, store, replace)
            _restore(archive, store, settings)
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError):
        raise InputError(f"{uri} is damaged, or is not from `slatewise backup`") from None


def _check(archive: zipfile.ZipFile, store: Store, replace: bool) -> None:
    header = json.loads(archive.read(HEADER))
    if header["format"] > FORMAT or header["schema"] > SCHEMA_REVISION:
        raise InputError("the backup was written by a newer Slatewise: upgrade to restore it")
    if header["tenant"] != store.tenant:
        raise InputError(f"the backup is of the tenant {header['tenant']!r}: give that as --tenant")
    if not (replace or backup.is_empty(store)):
        raise InputError("this tenant has data already: --replace puts the backup in its place")
    if not all(map(_OWN_NAME.fullmatch, archive.namelist())) or archive.testzip():
        raise zipfile.BadZipFile


def _restore(archive: zipfile.ZipFile, store: Store, settings: Settings) -> None:
    ledger, names = Ledger(settings), set(archive.namelist())
    for name in (each for each in names if each.startswith("files/erased/")):
        ledger.merge(name.rpartition("/")[2], json.loads(archive.read(name)))
    gone = ledger.gone()

    def rows_of(table: str) -> Iterator[backup.Values]:
        if (name := f"tables/{table}.jsonl") in names:  # An older backup lacks the newer tables.
            rows = map(json.loads, io.TextIOWrapper(archive.open(name), "utf-8"))
            yield from (each for each in rows if not (gone and _is_erased(each, gone)))

    for name in sorted(each for each in names if each.startswith("files/") and not each.startswith("files/erased/")):
        if not (name.startswith("files/scans/") and gone.scan(name.rpartition("/")[2]) in gone):
            files.write_bytes(settings.tenant_folder(name.removeprefix("files/")), archive.read(name), private=True)
    backup.load(store, rows_of)
    apply_ledger(store, gone, settings)
    # Work that came after the backup has no row now, so no erasure could find it.
    wanted = store.distinct(schema.answers.c.scan_sha256) | {
        each for page in store.pages.where() for each in page.scans
    }
    for kept in files.list_files(KeptScans(settings).uri):
        if kept.name.partition("-")[0] not in wanted:
            files.delete(kept.uri)
    store.database.compact(STUDENTS_TABLES)


def _is_erased(row: backup.Values, gone: Gone) -> bool:
    """It may be under another student, if a teacher moved it after the backup was made."""
    key = [row.get(name) or "" for name in ("student_id", "item_id", "attempt")]
    is_page = "cuts" in row and gone.has_page(row["sha256"], row["page"])
    return is_page or gone.student(key[0]) in gone or gone.answer(key) in gone
