"""What a tower made of an input, kept by the input's hash so that it is computed once."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from safetensors import numpy as safetensors

from slatewise.config import Settings
from slatewise.storage import files

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class FeatureCache:
    """A file for each key. A page's key starts with its file's hash, which is how a student's work is found again."""

    uri: str

    @classmethod
    def of(cls, settings: Settings, version: str) -> "FeatureCache":
        """`version` stands for the towers and the preprocessing."""
        return cls(settings.tenant_folder("features", version))

    def missing(self, keys: Iterable[str]) -> set[str]:
        return set(keys) - {file.name for file in files.list_files(self.uri)}

    def has(self, key: str) -> bool:
        return bool(files.list_files(files.join(self.uri, key)))

    def get(self, key: str) -> Arrays:
        """Raises FileNotFoundError if it is not there."""
        return safetensors.load(files.read_bytes(files.join(self.uri, key)))

    def put(self, key: str, arrays: Mapping[str, NDArray[Any]]) -> None:
        files.write_bytes(files.join(self.uri, key), safetensors.save(dict(arrays)))


def page_key(sha256: str, page: int = 1) -> str:
    return f"{sha256}-{page}"


def text_key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
