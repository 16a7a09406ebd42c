"""Items' pictures, kept by their hash so that an answer can be marked after its drop has gone."""

from slatewise.config import Settings
from slatewise.records import Document
from slatewise.storage import files


def kept_picture(sha256: str, settings: Settings) -> Document:
    """Only its first page is ever shown."""
    return Document(settings.tenant_folder("pictures", sha256), sha256, 1)


def keep_picture(picture: Document, settings: Settings) -> Document:
    kept = kept_picture(picture.sha256, settings)
    if not files.list_files(kept.uri):
        files.write_bytes(kept.uri, picture.data or files.read_bytes(picture.uri))
    return kept
