"""An output folder: files replaced one whole file at a time, then a manifest that commits the set."""

import hashlib
import json
from typing import Any

from slatewise.records import InputError
from slatewise.storage import files

MANIFEST = "manifest.json"
FORMAT = 1


class Publication:
    """Until `commit`, every file of the previous output is still there, in its old or its new form."""

    def __init__(self, uri: str, job: str) -> None:
        self.uri = uri
        self.previous = self._read_manifest(job)
        self._header = {"format": FORMAT, "job": job}
        self._checksums: dict[str, str | None] = {}
        self.present = {file.name for file in files.list_files(uri)}

    def write(self, name: str, data: bytes) -> None:
        uri = files.join(self.uri, name)
        self._checksums[name] = hashlib.sha256(data).hexdigest()
        if not (name in self.present and files.read_bytes(uri) == data):
            files.write_bytes(uri, data)

    def keep(self, name: str) -> None:
        """List a file that is already in place. It gets no checksum."""
        self._checksums.setdefault(name, None)

    def claim(self, **details: Any) -> None:
        """Mark the folder as this job's before anything else is written to it."""
        if not self.previous:
            self._write_manifest(details)

    def commit(self, owned: tuple[str, ...] = (), **details: Any) -> None:
        """Write the manifest, then delete the files under the `owned` prefixes that it does not list."""
        self._write_manifest(details)
        for name in self.present - self._checksums.keys():
            if name.startswith(owned):
                files.delete(files.join(self.uri, name))

    def _write_manifest(self, details: dict[str, Any]) -> None:
        manifest = {**self._header, **details, "files": dict(sorted(self._checksums.items()))}
        files.write_bytes(files.join(self.uri, MANIFEST), json.dumps(manifest, indent=1).encode())

    def _read_manifest(self, job: str) -> dict[str, Any]:
        try:
            manifest = json.loads(files.read_bytes(files.join(self.uri, MANIFEST)))
        except FileNotFoundError:
            return {}
        except ValueError:
            manifest = None
        if not isinstance(manifest, dict) or manifest.get("job") != job:
            raise InputError(f"{self.uri} has a {MANIFEST} that is not from `slatewise {job}`: choose another --out")
        if manifest["format"] > FORMAT:
            raise InputError(f"{self.uri} was written by a newer Slatewise: upgrade, or choose another --out")
        return manifest
