"""A user's folder of tables, and the images that their cells name."""

import posixpath
from collections.abc import Iterable
from pathlib import PurePosixPath

from slatewise.config import Settings
from slatewise.intake.cells import Spellings
from slatewise.intake.images import View
from slatewise.intake.pages import Decoder, is_hidden, with_decoders
from slatewise.intake.tables import SUFFIXES, Columns, Row, read_table
from slatewise.records import Document, InputError
from slatewise.storage import files


class Folder:
    def __init__(self, uri: str, settings: Settings) -> None:
        self.uri, self.settings = uri, settings
        self.files = {file.name: file for file in files.list_files(uri) if not is_hidden(file.name)}
        if not self.files:
            raise InputError(f"{uri} does not exist, or is empty")
        self._names = Spellings(self.files)

    def table(self, stem: str, columns: Columns) -> list[Row] | None:
        file = self.table_file(stem)
        return read_table(file, columns, self.settings) if file else None

    def table_file(self, stem: str, besides: tuple[str, ...] = ()) -> files.File | None:
        """`besides` are the suffixes of files with this stem that something else reads."""
        top = [name for name in self.files if "/" not in name and not name.lower().endswith(besides)]
        named = [name for name in top if PurePosixPath(name).stem.lower() == stem]
        tables = [name for name in named if name.lower().endswith(SUFFIXES)]
        if len(tables) > 1:
            raise InputError(f"{self.uri} has both {' and '.join(tables)}: keep one")
        if named and not tables:
            raise InputError(f"{named[0]} cannot be read: save it as one of {', '.join(SUFFIXES)}")
        return self.files[tables[0]] if tables else None

    def required_table(self, stem: str, columns: Columns) -> list[Row]:
        rows = self.table(stem, columns)
        if rows is None:
            raise InputError(f"{self.uri} has no {stem}.csv (or {', '.join(SUFFIXES[1:])})")
        return rows

    def open_images(self, rows: Iterable[Row], decode: bool = False) -> dict[str, Document | InputError]:
        """By the text of each `image` cell. With `decode`, damage past a file's header is found now."""

        def open_one(decoder: Decoder, cell: str) -> Document:
            name = self.find(cell)
            if name is None:
                raise InputError("is not in the folder")
            document = decoder.open(self.files[name])
            if decode:
                decoder.page(document, 1, View(64))
            return document

        cells = list(dict.fromkeys(row["image"] for row in rows if row["image"]))
        return dict(zip(cells, with_decoders(open_one, cells, self.settings), strict=True))

    def find(self, cell: str) -> str | None:
        """Only what was listed can be found, so a path cannot lead out of the folder."""
        return self._names.find(posixpath.normpath(cell.replace("\\", "/")).removeprefix(f"{self.uri}/"))
