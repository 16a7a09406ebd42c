"""Small copies of the pictures and scans that the report shows."""

import io
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from PIL import Image

from slatewise.config import Settings
from slatewise.intake.images import View
from slatewise.intake.pages import Decoder, with_decoders
from slatewise.records import Answer, Document, InputError
from slatewise.storage import files
from slatewise.storage.ledger import HASH_LENGTH
from slatewise.storage.pictures import kept_picture
from slatewise.storage.publication import Publication
from slatewise.storage.scans import KeptScans

FOLDER = "report/images/"
VIEW, KEPT_VIEW = View(1100), View(1600)


class Previews:
    """Named by content, so one that an earlier night wrote to this output is found again.

    With `from_kept`, any other is made from the tenant's kept copy.
    """

    def __init__(
        self, publication: Publication, documents: Iterable[Document], settings: Settings, from_kept: bool = False
    ) -> None:
        self._from_kept = from_kept
        self._publication, self._settings = publication, settings
        self._names: dict[str, set[str]] = defaultdict(set)
        for name in publication.present:
            if name.startswith(FOLDER):
                self._names[name.removeprefix(FOLDER)[:HASH_LENGTH]].add(name)
        self.add((each, page) for each in documents for page in range(1, each.pages + 1))

    def add(self, pages: Iterable[tuple[Document, int]]) -> None:
        named = {_name(each.sha256, page): (each, page) for each, page in pages}
        new = {name: page for name, page in named.items() if name not in self._names[page[0].sha256[:HASH_LENGTH]]}
        for name, jpeg in zip(new, with_decoders(preview, new.values(), self._settings), strict=True):
            if not isinstance(jpeg, InputError):
                files.write_bytes(files.join(self._publication.uri, name), jpeg)
                self._names[new[name][0].sha256[:HASH_LENGTH]].add(name)

    def links(self, sha256: str | None, page: int | None = None) -> list[str]:
        """One for each page, relative to the report's folder. Only previews that are linked stay in the output."""
        if self._from_kept and sha256 and sha256[:HASH_LENGTH] not in self._names:
            self._add_kept(sha256)
        names = sorted(self._names.get((sha256 or "")[:HASH_LENGTH], ()))
        names = [name for name in names if page is None or name == _name(sha256 or "", page)]
        for name in names:
            self._publication.keep(name)
        return [name.removeprefix("report/") for name in names]

    def _add_kept(self, sha256: str) -> None:
        names = self._names[sha256[:HASH_LENGTH]]
        for page, kept in enumerate(KeptScans(self._settings).pages(sha256), 1):
            files.write_bytes(files.join(self._publication.uri, _name(sha256, page)), files.read_bytes(kept.uri))
            names.add(_name(sha256, page))
        if not names and files.list_files((picture := kept_picture(sha256, self._settings)).uri):
            self.add([(picture, 1)])


def keep_scans(answers: Iterable[Answer], settings: Settings, decoder: Decoder) -> None:
    """For a teacher to review, after the file has gone."""
    kept = KeptScans(settings)
    for scan in {each.scan for each in answers if each.scan and each.scan.uri}:
        for page in range(len(kept.pages(scan.sha256)) + 1, scan.pages + 1):
            with suppress(InputError):
                kept.put(scan.sha256, page, preview(decoder, (scan, page), KEPT_VIEW))


def _name(sha256: str, page: int) -> str:
    return f"{FOLDER}{sha256[:HASH_LENGTH]}-{page:04}.jpg"


def preview(decoder: Decoder, page: tuple[Document, int], view: View = VIEW) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(decoder.page(*page, view)).save(buffer, "JPEG", quality=75)
    return buffer.getvalue()
