"""Reading pages and texts through the feature cache, so that each goes through a tower once."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from slatewise.config import Settings
from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View
from slatewise.intake.pages import Decoder
from slatewise.models.towers import Towers
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.runtime import Floats
from slatewise.records import Document
from slatewise.storage.features import Arrays, FeatureCache, page_key, text_key


class PageReader(Protocol):
    @property
    def sources(self) -> list[str]: ...

    @property
    def page_version(self) -> str: ...

    @property
    def view(self) -> View: ...

    def page_arrays(self, towers: Towers, pages: Sequence[Pixels]) -> list[Arrays]: ...


def page_features(reader: PageReader, document: Document, page: int, towers: Towers, decoder: Decoder) -> Arrays:
    """An upload may be a student's work, and says nothing of whose, so nothing is kept of it."""
    if document.data:
        return reader.page_arrays(towers, [decoder.page(document, page, reader.view)])[0]
    cache, key = FeatureCache.of(towers.settings, reader.page_version), page_key(document.sha256, page)
    try:
        return cache.get(key)
    except FileNotFoundError:
        (arrays,) = reader.page_arrays(towers, [decoder.page(document, page, reader.view)])
    cache.put(key, arrays)
    return arrays


def store_texts(choice: TowerChoice, texts: Sequence[str], towers: Towers) -> None:
    """For captions, concepts and questions, and never for what a student wrote."""
    cache = FeatureCache.of(towers.settings, choice.text_version)
    for text, vector in zip(texts, choice.read_texts(towers, texts) if texts else [], strict=True):
        cache.put(text_key(text), {"text": vector})


def cached_arrays(keys: Sequence[str], reader: PageReader, settings: Settings) -> Arrays:
    """Of pages that are in the cache, stacked."""
    found = list(map(FeatureCache.of(settings, reader.page_version).get, keys))
    return {name: np.stack([each[name] for each in found]) for name in found[0]}


def cached_texts(texts: Sequence[str], towers: TowerChoice, settings: Settings) -> Floats:
    cache = FeatureCache.of(settings, towers.text_version)
    found = {text: cache.get(text_key(text))["text"] for text in set(texts)}
    return np.stack([found[text] for text in texts])
