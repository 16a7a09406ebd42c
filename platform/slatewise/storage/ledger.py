"""Who and what has been erased, as hashes. It lies outside the database, so that restoring that cannot undo it."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from slatewise.config import Settings
from slatewise.records import fingerprint
from slatewise.storage import files

HASH_LENGTH = 24  # So much of a scan's hash is in the name of its picture in a report.
MOST_NAME_PARTS = 12


@dataclass(frozen=True)
class Gone:
    """Hashes of students, answers, scans, pages and sheets. Reports mark their parts with the same hashes."""

    tenant: str
    hashes: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.hashes)

    def __contains__(self, hashed: str) -> bool:
        return hashed in self.hashes

    def adding(self, hashes: Iterable[str]) -> "Gone":
        return Gone(self.tenant, self.hashes.union(hashes))

    def student(self, student_id: str) -> str:
        return fingerprint(self.tenant, student_id)

    def spelling(self, written: str) -> str:
        """Of an identifier in any letter case."""
        return fingerprint(self.tenant, "spelling", unicodedata.normalize("NFKC", written).casefold())

    def answer(self, key: Iterable[str]) -> str:
        return fingerprint(self.tenant, "answer", *key)

    def scan(self, sha256: str, page: int | None = None) -> str:
        """Of a whole file, or of one page of a stack."""
        return fingerprint(self.tenant, "scan", sha256[:HASH_LENGTH], page)

    def sheet(self, code: str) -> str:
        return fingerprint(self.tenant, "sheet", code)

    def has_student(self, student_id: str) -> bool:
        return bool(self.hashes) and self.spelling(student_id) in self

    def has_page(self, sha256: str, page: int) -> bool:
        return bool(self.hashes) and (self.scan(sha256) in self or self.scan(sha256, page) in self)

    def is_named_in(self, *messages: str) -> bool:
        """Whether a message quotes an erased identifier, or has one in the name of a file."""
        return bool(self.hashes) and any(self.has_student(each) for text in messages for each in _names_in(text))


def _names_in(text: str) -> Iterator[str]:
    """A number among other words may be a date or a camera's count, so it names a student only as in `007_Q1`."""
    yield from (match[2] for match in re.finditer(r"""student (['"])(.+?)\1""", text))
    if found := re.match(r"(.*?)\.(pdf|jpe?g|png|tiff?|hei[cf]|webp|docx|gif|bmp)\b", text, re.IGNORECASE):
        for part in PurePosixPath(found[1]).parts:
            words = list(re.finditer(r"[^\W_]+", part))[:MOST_NAME_PARTS]
            runs = (part[first.start() : last.end()] for at, first in enumerate(words) for last in words[at:])
            yield from (each for each in runs if not each.isdecimal() or (len(words) <= 2 and part.startswith(each)))


class Ledger:
    """A file for each student."""

    def __init__(self, settings: Settings) -> None:
        self._uri, self._nothing = settings.tenant_folder("erased"), Gone(settings.tenant)
        self._read: dict[files.File, list[str]] = {}

    def gone(self) -> Gone:
        found = (each for each in files.list_files(self._uri) if each.name.endswith(".json"))
        self._read = {each: self._read.get(each) or json.loads(files.read_bytes(each.uri)) for each in found}
        return self._nothing.adding(hashed for each in self._read.values() for hashed in each)

    def add(self, student_id: str, hashes: Iterable[str]) -> None:
        self.merge(f"{self._nothing.spelling(student_id)}.json", hashes)

    def merge(self, name: str, hashes: Iterable[str]) -> None:
        uri = files.join(self._uri, name)
        before = json.loads(files.read_bytes(uri)) if files.list_files(uri) else []
        files.write_bytes(uri, json.dumps(sorted({*before, *hashes})).encode())

    def remove(self, student_id: str) -> bool:
        uri = files.join(self._uri, f"{self._nothing.spelling(student_id)}.json")
        was_there = bool(files.list_files(uri))
        files.delete(uri)
        return was_there
