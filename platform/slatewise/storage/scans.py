"""A copy of each page of students' work that was marked or awaits a teacher, kept for review when the drop has gone."""

import hashlib
from collections.abc import Iterable

from slatewise.config import Settings
from slatewise.records import Document
from slatewise.storage import files


class KeptScans:
    """A JPEG for each page, by the hash of its scan."""

    def __init__(self, settings: Settings) -> None:
        self.uri = settings.tenant_folder("scans")

    def page(self, sha256: str, page: int = 1) -> Document:
        return Document(files.join(self.uri, f"{sha256}-{page}.jpg"), sha256, 1)

    def pages(self, sha256: str | None) -> list[Document]:
        """Those that are kept."""
        found: list[Document] = []
        while sha256 and files.list_files((page := self.page(sha256, len(found) + 1)).uri):
            found.append(page)
        return found

    def put(self, sha256: str, page: int, jpeg: bytes) -> None:
        files.write_bytes(self.page(sha256, page).uri, jpeg, private=True)

    def add(self, jpeg: bytes) -> str:
        """A picture that is a scan in its own right. Returns its hash."""
        self.put(sha256 := hashlib.sha256(jpeg).hexdigest(), 1, jpeg)
        return sha256

    def delete(self, hashes: Iterable[str]) -> int:
        pages = [page for each in set(hashes) for page in reversed(self.pages(each))]
        for page in pages:
            files.delete(page.uri)
        return len(pages)
