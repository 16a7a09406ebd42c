"""Trained models as folders that never change, and which of them a tenant has promoted."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from slatewise.config import PRETRAINED, Settings
from slatewise.records import InputError, SetupError, fingerprint
from slatewise.storage import files
from slatewise.storage.features import Arrays

FORMAT = 1
CARD, WEIGHTS, PROMOTED = "bundle.json", "weights.safetensors", "promoted.json"


@dataclass(frozen=True)
class Card:
    """What `bundle.json` holds. `scores` are on the validation rows that `data["validation"]` is the hash of."""

    model: str
    config: dict[str, Any]
    preprocessing: dict[str, Any]
    graph: dict[str, Any]
    data: dict[str, Any]
    scores: dict[str, float]
    created_at: str
    checksums: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def bundle_id(self) -> str:
        return f"{self.model}-{fingerprint(self.config, self.preprocessing, self.checksums)}"


@dataclass(frozen=True)
class Bundle:
    uri: str
    card: Card

    @classmethod
    def open(cls, uri: str) -> "Bundle":
        try:
            values = json.loads(files.read_bytes(files.join(uri, CARD)))
            if values["format"] > FORMAT:
                raise SetupError(f"the bundle {uri} was written by a newer Slatewise: upgrade to use it")
            card = Card(**values)
        except (OSError, ValueError, TypeError, KeyError):
            raise InputError(f"{uri} is not a bundle: `slatewise models list` names them") from None
        # These become paths, and a bundle may come from anywhere.
        if not card.model.isalpha() or not all(re.fullmatch(r"(\w+/)?\w+\.\w+", name) for name in card.checksums):
            raise InputError(f"{uri} is not a bundle: its {CARD} names a file outside its folder")
        return cls(uri, card)

    def read(self, name: str) -> bytes:
        data = files.read_bytes(files.join(self.uri, name))
        if hashlib.sha256(data).hexdigest() != self.card.checksums[name]:
            raise InputError(f"the bundle {self.card.bundle_id} is damaged: {name} does not match its checksum")
        return data

    def weights(self) -> Arrays:
        return safetensors.load(self.read(WEIGHTS))

    def is_finite(self) -> bool:
        weights = (safetensors.load(self.read(name)) for name in self.card.checksums if name.endswith(".safetensors"))
        scores = list(self.card.scores.values())
        return bool(np.isfinite(scores).all()) and all(np.isfinite(w).all() for each in weights for w in each.values())

    def local_folder(self, name: str, settings: Settings) -> Path:
        """One of its folders on this machine, for libraries that read nothing else."""
        if not self.uri.startswith(files.S3):
            return Path(self.uri, name)
        copy = settings.home / "fetched" / self.card.bundle_id
        for each in self.card.checksums:
            if each.startswith(f"{name}/") and not (copy / each).exists():
                files.write_bytes(str(copy / each), self.read(each))
        return copy / name


class Shelf:
    """One tenant's bundles of one model."""

    def __init__(self, settings: Settings, model: str) -> None:
        self._uri, self._model = settings.tenant_folder("models", model), model
        self._settings = settings

    @classmethod
    def every(cls, settings: Settings) -> list["Shelf"]:
        models = {file.name.partition("/")[0] for file in files.list_files(settings.tenant_folder("models"))}
        return [cls(settings, model) for model in sorted(models)]

    @staticmethod
    def open(settings: Settings, name: str) -> Bundle:
        """By identifier, or by the path of its folder."""
        identifier = re.fullmatch(r"([a-z]+)-[0-9a-f]{16}", name)
        return Bundle.open(settings.tenant_folder("models", identifier[1], name) if identifier else files.to_uri(name))

    def add(self, card: Card, contents: Mapping[str, bytes]) -> Bundle:
        """The card is written last: until then the folder is no bundle."""
        checksums = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(contents.items())}
        card = Card(**{**asdict(card), "checksums": checksums})
        uri = files.join(self._uri, card.bundle_id)
        for name, data in {**contents, CARD: json.dumps(asdict(card), indent=1).encode()}.items():
            files.write_bytes(files.join(uri, name), data)
        return Bundle(uri, card)

    def all(self) -> list[Bundle]:
        """Oldest first."""
        cards = [file.uri for file in files.list_files(self._uri) if file.name.partition("/")[2] == CARD]
        return sorted((Bundle.open(uri.rpartition("/")[0]) for uri in cards), key=lambda each: each.card.created_at)

    def adopt(self, bundle: Bundle) -> Bundle:
        """A copy on this shelf of a bundle that may be from elsewhere."""
        if bundle.uri == files.join(self._uri, bundle.card.bundle_id):
            return bundle
        return self.add(bundle.card, {name: bundle.read(name) for name in bundle.card.checksums})

    def in_use(self, chosen: str | None = None) -> Bundle | None:
        """The chosen bundle, or else the promoted one. None stands for the pre-trained towers."""
        name = chosen or [PRETRAINED, *self.promoted()][-1]
        if re.fullmatch(f"{PRETRAINED}(-[0-9a-f]+)?", name):
            return None
        bundle = self.open(self._settings, name)
        if bundle.card.model != self._model:
            raise InputError(f"{name} is a bundle of the {bundle.card.model} model, not of {self._model}")
        return bundle

    def promoted(self) -> list[str]:
        """Identifiers in the order of their promotion. The last is in use."""
        try:
            identifiers: list[str] = json.loads(files.read_bytes(files.join(self._uri, PROMOTED)))
        except FileNotFoundError:
            return []
        return identifiers

    def set_promoted(self, identifiers: list[str]) -> None:
        files.write_bytes(files.join(self._uri, PROMOTED), json.dumps(identifiers).encode())
