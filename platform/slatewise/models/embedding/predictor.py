"""The embedding predictor: the towers, and a bundle's network if one is in use. Without one it needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kg_store import ConceptGraph
from slatewise.config import PRETRAINED, Settings
from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View
from slatewise.intake.pages import DECODING_REVISION
from slatewise.models.embedding.config import EmbeddingConfig, untrained_config
from slatewise.models.towers import Towers
from slatewise.models.towers.image import PageFeatures, tower_view
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.weights import weights_version
from slatewise.records import SetupError, fingerprint
from slatewise.storage.bundles import Bundle, Shelf

if TYPE_CHECKING:
    from slatewise.models.embedding.inference import Head, Lens


@dataclass(frozen=True)
class EmbeddingModel:
    """Which model is meant. Vectors can be compared only if they come from the same `version`.

    `towers` read pages and texts. Concepts are read by `config.towers`, which differ if the bundle tuned its own.
    """

    version: str
    config: EmbeddingConfig
    towers: TowerChoice
    bundle: Bundle | None = None

    @classmethod
    def in_use(cls, settings: Settings) -> "EmbeddingModel":
        return cls.of(Shelf(settings, "embedding").in_use(settings.embedding_bundle), settings)

    @classmethod
    def of(cls, bundle: Bundle | None, settings: Settings) -> "EmbeddingModel":
        if bundle is None:
            config = untrained_config(settings)
            version = fingerprint(weights_version(settings.image_model), DECODING_REVISION)
            return cls(f"{PRETRAINED}-{version}", config, config.towers.choice)
        config = EmbeddingConfig.model_validate(bundle.card.config)
        for source, version in bundle.card.preprocessing["towers"].items():
            if weights_version(source) != version:
                raise SetupError(f"{bundle.card.bundle_id} was trained on other weights than {source} now holds")
        towers = config.towers.choice
        if config.towers.tuned:
            image, caption = (str(bundle.local_folder(name, settings)) for name in ("image", "caption"))
            towers = replace(towers, image=image, caption=caption)
        return cls(bundle.card.bundle_id, config, towers, bundle)

    @staticmethod
    def name_of(bundle: Bundle | None) -> str:
        """What the `embedding_bundle` setting calls it."""
        return bundle.uri if bundle else PRETRAINED

    @property
    def name(self) -> str:
        return self.name_of(self.bundle)

    @property
    def view(self) -> View:
        return tower_view(self.towers.image)

    def pinned(self, settings: Settings) -> Settings:
        """Settings under which a worker gets this model, whatever is promoted meanwhile."""
        return settings.model_copy(update={"embedding_bundle": self.name})


class EmbeddingPredictor:
    """Each method takes one or more inputs and returns unit vectors [inputs, width]."""

    def __init__(self, model: EmbeddingModel, towers: Towers) -> None:
        self.model, self.towers = model, towers

    def embed_pages(self, pages: Sequence[Pixels]) -> Floats:
        return self.page_vectors(self.model.towers.read_pages(self.towers, pages))

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        towers = self.model.towers if self.model.bundle else replace(self.model.towers, sentence=None)
        return self.text_vectors(towers.read_texts(self.towers, texts))

    def page_vectors(self, features: PageFeatures) -> Floats:
        return self._head.page_vectors(features) if self._head else features.pooled

    def text_vectors(self, features: Floats) -> Floats:
        if self._head:
            return self._head.text_vectors(features)
        width = self.model.towers.text_blocks[0]
        summed = features[:, :width] + features[:, width : 2 * width]
        vectors: Floats = summed / np.linalg.norm(summed, axis=1, keepdims=True)
        return vectors

    @property
    def trained_graph(self) -> ConceptGraph:
        return self._head.graph if self._head else ConceptGraph()

    def lens(self, graph: ConceptGraph, concept_features: Floats) -> "Lens":
        """For tags and students. The graph need not be the one that the model was trained with."""
        from slatewise.models.embedding.inference import Head, Lens

        head = self._head or Head.untrained(self.model.config, graph, concept_features, self.towers.hardware.device)
        return Lens(head, graph, concept_features)

    @cached_property
    def _head(self) -> "Head | None":
        if not self.model.bundle:
            return None
        from slatewise.models.embedding.inference import Head
        from slatewise.models.embedding.saving import load_network

        return Head(*load_network(self.model.bundle, self.model.config), self.towers.hardware.device)
