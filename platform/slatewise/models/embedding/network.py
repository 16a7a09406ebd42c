"""The embedding network, over the towers' features.

A vector has three parts. The instance is the tower's vector plus a residual, and tells a page from its neighbours.
The topic code says which topics the page or text is likely to be about. Two last numbers mark down pages that are near
to every text, and texts that are near to every page. `Blend` says how much the code and those numbers count: at zero,
an untrained network's vectors are the towers'.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from slatewise.models.embedding.attention import NEAR, Attended, GraphAttention, Matches, moved_shares, pooled_values
from slatewise.models.embedding.config import EmbeddingConfig
from slatewise.models.embedding.memory import Memory, crowding
from slatewise.models.embedding.prototypes import Concepts, Prototypes, zeros
from slatewise.models.embedding.topology import Topology

CROWD = 16  # Crowding is the mean cosine to this many of the nearest concepts, or for a text, training pages.
CROWD_AXIS = 0.5  # Every text's value on the axis that holds the pages' crowding, and the other way round.


@dataclass(frozen=True)
class Shape:
    """What the towers and the data fix. Anchors are the concepts that examples name: the mask is built on them."""

    page_width: int
    text_blocks: Sequence[int]
    topics: Sequence[str] = ()
    anchors: Sequence[str] = ()
    remembered: int = 1


class Blend(NamedTuple):
    page_topics: float = 0
    text_topics: float = 0
    page_crowding: float = 0
    text_crowding: float = 0


class Pages(NamedTuple):
    """Everything about pages that is the same for every student."""

    pooled: Tensor  # [pages, width]
    regions: Tensor  # [pages, regions, width]
    shares: Tensor  # [pages, regions]
    meaning: Tensor  # `pooled`, centred: what prototypes are compared with.
    region_meaning: Tensor
    matches: Matches | None = None  # Among the anchors, as positions in the graph.
    distances: Tensor | None = None  # [pages, regions, regions]
    attended: Attended | None = None


class Parts(NamedTuple):
    """Vectors before they are blended."""

    instance: Tensor
    topic_logits: Tensor
    crowding: Tensor


class EmbeddingNetwork(nn.Module):
    def __init__(self, config: EmbeddingConfig, shape: Shape, topology: Topology, concept_features: Tensor) -> None:
        super().__init__()
        self.config = network = config.network
        self.topology, width = topology, shape.text_blocks[0]
        self.prototypes = Prototypes(network, shape.text_blocks, min(2, config.towers.windows), shape.topics)
        self._is_paired = config.towers.image == config.towers.caption
        self.align = nn.Identity() if self._is_paired else nn.Linear(shape.page_width, width, bias=False)
        self.attention = GraphAttention(width, network.heads, network.head_width) if network.heads else None
        if self.attention:
            self.to_instance = zeros(network.heads * network.head_width, width)
            self.to_meaning = zeros(network.heads * network.head_width, width)
        self.to_text = zeros(sum(shape.text_blocks), width)
        self.concept_features = nn.Buffer(concept_features.half())
        self.anchors = nn.Buffer(torch.tensor([topology.position[each] for each in shape.anchors]), persistent=False)
        self.page_means = nn.Buffer(torch.zeros(2, shape.page_width))  # Of pooled vectors, and of regions.
        self.memory = Memory(shape.remembered, shape.page_width, len(shape.topics))
        self.codes = nn.Buffer(nn.init.orthogonal_(torch.empty(len(shape.topics), network.topic_width)))
        self.blend = nn.Buffer(torch.zeros(len(Blend._fields)))

    def read_concepts(self) -> None:
        """Call it once the weights are loaded and on their device."""
        features = self.concept_features.float()
        with torch.no_grad(), torch.autocast(features.device.type, enabled=False):
            self._read_memory()
            self.concepts = self.concepts_of(self.topology, features)
            self._concept_instances = self.prototypes.caption_of(features)

    def concepts_of(self, topology: Topology, features: Tensor) -> Concepts:
        """For any graph. A backbone with no paired text tower has no pages in the concepts' space until it trains."""
        return self.prototypes.read(topology, features, self._page_meanings if self._is_paired else None)

    def fit_memory(self) -> None:
        self._read_memory()
        self.memory.fit(self._page_meanings)

    def _read_memory(self) -> None:
        pages = self.memory.pages.float()
        self._page_instances, self._page_meanings = self._aligned(pages), self._aligned(pages - self.page_means[0])

    def read_pages(self, pooled: Tensor, regions: Tensor, shares: Tensor, prototypes: Tensor | None) -> Pages:
        regions = regions.float()
        meanings = [self._aligned(each - mean) for each, mean in zip((pooled, regions), self.page_means, strict=True)]
        pages = Pages(self._aligned(pooled), self._aligned(regions), shares, meanings[0], meanings[1])
        if prototypes is None:
            return pages
        with torch.no_grad():
            topic, prior = self.concepts.topic[self.anchors], self.concepts.page_prior[self.anchors]
            logits = self.prototypes.page_logits(pages.region_meaning, prototypes[self.anchors], topic, prior)
            matches = Matches.of(logits, self.config.top_k)
            matches = matches._replace(concepts=self.anchors[matches.concepts])
        if not self.attention:
            return pages._replace(matches=matches)
        distances = torch.from_numpy(self.topology.distances(matches.concepts.cpu().numpy())).to(pooled.device)
        attended = self.attention(pages.region_meaning, (distances <= NEAR) | (not self.config.masked))
        return pages._replace(matches=matches, distances=distances, attended=attended)

    def for_students(self, pages: Pages, weights: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Weights [pages, students, regions] to the instance, the `moved_shares`, and what attention pooled."""
        moved = moved_shares(pages.shares, weights)
        instance, summary = pages.pooled[:, None] + (moved @ pages.regions).float(), None
        if pages.attended:
            summary = pooled_values(pages.attended, weights)
            instance = instance + self.config.residual * self.to_instance(summary).float()
        return normalize(instance, dim=-1), moved, summary

    def meaning(self, pages: Pages, summary: Tensor | None) -> Tensor:
        """[pages, width], from what attention pooled for one student a page."""
        if summary is None:
            return pages.meaning
        return normalize(pages.meaning + 0.1 * self.to_meaning(summary[:, 0]).float(), dim=-1)

    def for_anyone(self, pages: Pages) -> tuple[Tensor, Tensor]:
        """The instance and the meaning, each [pages, width], when all regions matter alike."""
        instance, _, summary = self.for_students(pages, torch.ones_like(pages.shares)[:, None])
        return instance[:, 0], self.meaning(pages, summary)

    def logits(self, meaning: Tensor, prototypes: Tensor, concepts: Concepts | None = None) -> Tensor:
        """[..., concepts]. The memory is left out of training, where it would know each page's answer."""
        concepts = concepts or self.concepts
        logits = self.prototypes.page_logits(meaning, prototypes, concepts.topic, concepts.page_prior)
        if self.training:
            return logits
        votes: Tensor = self.memory(meaning, self._page_meanings)
        return logits + self.config.memory * votes[..., concepts.topic]

    def page_topics(self, meaning: Tensor, prototypes: Tensor) -> Tensor:
        return self.prototypes.topic_logits(self.logits(meaning, prototypes), self.concepts)

    def page_parts(self, pages: Pages, prototypes: Tensor) -> Parts:
        instance, meaning = self.for_anyone(pages)
        return Parts(
            instance, self.page_topics(meaning, prototypes), crowding(instance, self._concept_instances, CROWD)
        )

    def text_instance(self, features: Tensor) -> Tensor:
        shift = self.config.text_residual * self.to_text(self.prototypes.text_meaning(features)).float()
        return normalize(self.prototypes.caption_of(features) + shift, dim=-1)

    def text_parts(self, features: Tensor) -> Parts:
        logits = self.prototypes.text_logits(self.prototypes.text_meaning(features), self.concepts)
        instance = self.text_instance(features)
        return Parts(
            instance,
            self.prototypes.topic_logits(logits, self.concepts),
            crowding(instance, self._page_instances, CROWD),
        )

    def page_vectors(self, parts: Parts, blend: Blend | None = None) -> Tensor:
        """Unit vectors [..., width + topic width + 2]. A network that has no topics gives the instance alone."""
        blend = blend or Blend(*self.blend.tolist())
        return self._joined(parts, blend.page_topics, blend.page_crowding, blend.text_crowding, is_text=False)

    def text_vectors(self, parts: Parts, blend: Blend | None = None) -> Tensor:
        blend = blend or Blend(*self.blend.tolist())
        return self._joined(parts, blend.text_topics, blend.text_crowding, blend.page_crowding, is_text=True)

    def _joined(self, parts: Parts, topics: float, own: float, other: float, is_text: bool) -> Tensor:
        if not len(self.codes):
            return parts.instance
        temperature = self.config.topic_temperature if is_text else self.config.code_temperature
        code = normalize((parts.topic_logits / temperature).softmax(-1) @ self.codes, dim=-1)
        marked_down = (-own / CROWD_AXIS * parts.crowding).expand_as(code[..., :1])
        last = [marked_down, torch.full_like(marked_down, CROWD_AXIS * bool(other))]
        return normalize(torch.cat([parts.instance, topics * code, *(last[::-1] if is_text else last)], dim=-1), dim=-1)

    def _aligned(self, features: Tensor) -> Tensor:
        return normalize(self.align(features).float(), dim=-1)
