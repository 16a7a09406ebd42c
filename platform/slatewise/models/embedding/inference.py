"""Running the embedding network on arrays, in float32: plain vectors, concept tags and personalised vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from kg_store import ConceptGraph
from slatewise.models.embedding.attention import Matches, region_weights
from slatewise.models.embedding.config import EmbeddingConfig
from slatewise.models.embedding.network import EmbeddingNetwork, Pages, Parts, Shape
from slatewise.models.embedding.topology import Topology
from slatewise.models.towers.image import PageFeatures
from slatewise.models.towers.runtime import Floats
from slatewise.records import Tag

ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Known:
    """Pages with all the work done that does not depend on the student."""

    pages: Pages
    parts: Parts
    matches: Matches  # In the lens's graph.
    region_topics: Tensor  # [pages, regions, topics]


class Head:
    """Plain vectors depend on the bundle alone, so a new version of the graph leaves a corpus valid."""

    def __init__(self, network: EmbeddingNetwork, graph: ConceptGraph, device: str) -> None:
        self.network, self.graph, self.device = network.to(device).requires_grad_(False).eval(), graph, device
        network.read_concepts()
        self.prototypes: Tensor = network.prototypes(network.concepts)

    @classmethod
    def untrained(cls, config: EmbeddingConfig, graph: ConceptGraph, concept_features: Floats, device: str) -> "Head":
        blocks = config.towers.choice.text_blocks
        network = EmbeddingNetwork(config, Shape(blocks[0], blocks), Topology(graph), torch.tensor(concept_features))
        return cls(network, graph, device)

    def read(self, features: PageFeatures) -> Pages:
        pooled, regions, shares = map(self.tensor, features._asdict().values())
        return self.network.read_pages(pooled, regions, shares, self.prototypes if self.network.attention else None)

    def page_vectors(self, features: PageFeatures) -> Floats:
        return self.over_pages(
            features, lambda each: self.network.page_vectors(self.network.page_parts(each, self.prototypes))
        )

    def text_vectors(self, features: Floats) -> Floats:
        parts = map(self.network.text_parts, self.tensor(features).split(ROWS_AT_ONCE))
        return _array(torch.cat([self.network.text_vectors(each) for each in parts]))

    def over_pages(self, features: PageFeatures, work: Callable[[Pages], Tensor]) -> Floats:
        starts = range(0, len(features.pooled), ROWS_AT_ONCE)
        batches = (PageFeatures._make(each[at : at + ROWS_AT_ONCE] for each in features) for at in starts)
        return np.concatenate([_array(work(self.read(batch))) for batch in batches])

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements="W")).to(self.device)


class Lens:
    """The model, looking at pages through one graph. Mastery is [students, concepts], from `topology.mastery`."""

    def __init__(self, head: Head, graph: ConceptGraph, concept_features: Floats) -> None:
        self.graph, self.topology = graph, Topology(graph)
        self.head, self._network = head, head.network
        self._concepts = head.network.concepts_of(self.topology, head.tensor(concept_features))
        self._prototypes = head.network.prototypes(self._concepts)
        is_unseen = head.tensor(np.array([each not in head.graph.concepts for each in self.topology.ids]))
        self._is_new = is_unseen & (self._concepts.topic == len(head.network.prototypes.topics))

    def chances(self, features: PageFeatures) -> Floats:
        """[pages, concepts]: the chance that each concept is the one that a page is about. Rows sum to 1."""
        return self.head.over_pages(features, lambda pages: self._chances(self._network.for_anyone(pages)[1]))

    def chances_of_groups(self, centres: Floats, overall: Floats) -> Floats:
        """The same for groups of embedded pages, from how each group's mean vector differs from that of all pages."""
        meaning = normalize(self.head.tensor(centres - overall)[:, : self._prototypes.shape[1]], dim=-1)
        return _array(self._chances(meaning))

    def tags(self, chances: Floats, count: int) -> list[list[Tag]]:
        """A tag's probability includes its descendants'. Broad concepts are ranked lower, or roots would always win."""
        below, ids = self.topology.below, self.topology.ids
        found = []
        for within in (below @ chances.T).T:
            best = np.argsort(-within / np.sqrt(np.diff(below.indptr)), kind="stable")[:count]
            found.append([Tag(ids[at], self.graph.name_of(ids[at]), min(1.0, float(within[at]))) for at in best])
        return found

    def likeliest(self, chances: Floats, candidates: Sequence[str]) -> list[str]:
        """For each page, the one of these concepts that it is most likely to be under."""
        nearest = self.topology.nearest(candidates)
        return [candidates[int(np.bincount(nearest, row, len(candidates) + 1)[:-1].argmax())] for row in chances]

    def know(self, features: PageFeatures) -> Known:
        network, prototypes = self._network, self.head.prototypes
        pages = self.head.read(features)
        return Known(
            pages,
            network.page_parts(pages, prototypes),
            Matches.of(self._logits(pages.region_meaning), network.config.top_k),
            network.page_topics(pages.region_meaning, prototypes),
        )

    def weights(self, known: Known, mastery: Floats) -> Tensor:
        """Eq. 10: how much each region matters, [pages, students, regions]. A half is neither more nor less."""
        matched = self.head.tensor(mastery)[:, known.matches.concepts].transpose(0, 1)
        return region_weights(matched, known.matches.chances, self._network.config.sharpness)

    @torch.inference_mode()
    def personalise(self, known: Known, mastery: Floats) -> Floats:
        """Unit vectors [pages, students, width]. A student who knows everything equally gets the plain vector."""
        instance, moved, _ = self._network.for_students(known.pages, self.weights(known, mastery))
        topic_logits = known.parts.topic_logits[:, None] + self._network.config.topic_pull * moved @ known.region_topics
        return _array(self._network.page_vectors(Parts(instance, topic_logits, known.parts.crowding[:, None])))

    def _chances(self, meaning: Tensor) -> Tensor:
        """The logits are sharper than they should be trusted, so the topics' shares are softened, in the same order."""
        logits = self._logits(meaning)
        topics = self._network.prototypes.topic_logits(logits, self._concepts, with_none=True)
        return (logits + (1 / self._network.config.topic_temperature - 1) * topics[:, self._concepts.topic]).softmax(-1)

    def _logits(self, meaning: Tensor) -> Tensor:
        """What was learnt favours the training topics, so a new subject's share is left to the prototypes alone."""
        logits = self._network.logits(meaning, self._prototypes, self._concepts)
        if not self._is_new.any() or self._is_new.all():
            return logits
        plain = meaning @ self._prototypes.T / self._network.config.page_temperature + self._concepts.page_prior
        learnt, unlearnt = (each[..., ~self._is_new].logsumexp(-1, keepdim=True) for each in (logits, plain))
        return torch.where(self._is_new, plain, logits - learnt + unlearnt)


def _array(tensor: Tensor) -> Floats:
    return tensor.cpu().numpy()
