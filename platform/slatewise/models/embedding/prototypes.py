"""Semantic prototypes (Eq. 2), and how likely a page or a text is to be about each concept (Eq. 3).

A topic is a concept that some training example names first. Every concept belongs to the nearest topic above it and
shares what was learnt about that topic, so a concept that is added later needs no training.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from slatewise.models.embedding.config import NetworkConfig
from slatewise.models.embedding.entities import TransE
from slatewise.models.embedding.memory import crowding
from slatewise.models.embedding.topology import Topology

GENERATIONS = 3  # How far down the hierarchy a concept's words reach.
CROWD, CROWDING = 64, 0.6


@dataclass(frozen=True)
class Concepts:
    """What training does not change about a graph's concepts. Each tensor has a row for each."""

    captions: Tensor  # In the image tower's space.
    texts: Tensor  # In the space of `Prototypes.text_meaning`.
    entities: Tensor | None
    topic: Tensor  # The number of topics stands for none.
    prior: Tensor
    page_prior: Tensor  # Also marks down a concept that is near to many pages.


class Prototypes(nn.Module):
    def __init__(self, config: NetworkConfig, blocks: Sequence[int], captions: int, topics: Sequence[str]) -> None:
        """Text features are `blocks` of these widths side by side. The first `captions` are the caption tower's."""
        super().__init__()
        self.config, self.topics, self._blocks, self._captions = config, list(topics), list(blocks), captions
        width, text_width = blocks[0], sum(blocks)
        self.transe = TransE(text_width, config.entity_width)
        self.project = nn.Sequential(
            nn.Linear(config.entity_width, config.prototype_width), nn.ReLU(), zeros(config.prototype_width, width)
        )
        self.page_topics = zeros(width, len(topics) + 1, bias=True)
        self.text_topics = zeros(text_width, len(topics) + 1, bias=True)
        self.concept_mean = nn.Buffer(torch.zeros(text_width))
        self.text_mean = nn.Buffer(torch.zeros(text_width))

    def read(self, topology: Topology, features: Tensor, pages: Tensor | None) -> Concepts:
        """From the text features [concepts, width] of any graph, and the meanings of some training pages."""
        device, none = features.device, len(self.topics)
        texts = self._centred(features, self.concept_mean)
        captions = self._with_parents(self.caption_of(features - self.concept_mean), topology)
        topic = topology.nearest(self.topics)
        # A topic's chance is the sum of its concepts'. This keeps one that has many from always winning.
        priors = -0.5 * np.log(np.bincount(topic, minlength=none + 1).clip(min=1))
        priors[none] = priors[:none].mean() if none else 0
        triples = torch.from_numpy(topology.triples).to(device)
        prior = torch.from_numpy(priors[topic]).float().to(device)
        crowded = torch.zeros_like(prior) if pages is None else crowding(captions, pages, CROWD)[:, 0]
        return Concepts(
            captions,
            self._with_parents(texts, topology),
            self.transe(texts, triples) if self.config.entity_steps else None,
            torch.from_numpy(topic).to(device),
            prior,
            prior - crowded * CROWDING / self.config.page_temperature,
        )

    def pretrain(self, topology: Topology, features: Tensor) -> None:
        self.concept_mean.copy_(features.mean(dim=0))
        texts = self._centred(features, self.concept_mean)
        self.transe.pretrain(texts, torch.from_numpy(topology.triples), self.config.entity_steps)

    def forward(self, concepts: Concepts) -> Tensor:
        """Eq. 2, as a residual on each concept's words: unit vectors [concepts, width]."""
        if concepts.entities is None:
            return concepts.captions
        return normalize(concepts.captions + 0.1 * self.project(concepts.entities).float(), dim=-1)

    def page_logits(self, meaning: Tensor, prototypes: Tensor, topic: Tensor, prior: Tensor) -> Tensor:
        """[..., width] to [..., concepts]."""
        cosines = (meaning @ prototypes.T).float() + self.page_topics(meaning).float()[..., topic]
        logits: Tensor = cosines / self.config.page_temperature + prior
        return logits

    def text_logits(self, meaning: Tensor, concepts: Concepts) -> Tensor:
        cosines = (meaning @ concepts.texts.T).float() + self.text_topics(meaning).float()[..., concepts.topic]
        logits: Tensor = cosines / self.config.text_temperature + concepts.prior
        return logits

    def topic_logits(self, logits: Tensor, concepts: Concepts, with_none: bool = False) -> Tensor:
        """[..., concepts] to the log-probability of each topic, [..., topics]."""
        chances = logits.new_full((*logits.shape[:-1], len(self.topics) + 1), 1e-12)
        return chances.index_add(-1, concepts.topic, logits.softmax(-1)).log()[..., : len(self.topics) + with_none]

    def text_meaning(self, features: Tensor) -> Tensor:
        return self._centred(features, self.text_mean)

    def caption_of(self, features: Tensor) -> Tensor:
        """The mean of the caption tower's blocks, at unit length."""
        return normalize(torch.stack(features.split(self._blocks, dim=-1)[: self._captions]).sum(dim=0), dim=-1)

    def _centred(self, features: Tensor, mean: Tensor) -> Tensor:
        blocks = (features - mean).split(self._blocks, dim=-1)
        return normalize(torch.cat([normalize(each, dim=-1) for each in blocks], dim=-1), dim=-1)

    def _with_parents(self, own: Tensor, topology: Topology) -> Tensor:
        child, parent = (torch.from_numpy(each).long().to(own.device) for each in topology.parents.nonzero())
        vectors = own
        for _ in range(GENERATIONS if self.config.parent_share else 0):
            inherited = normalize(torch.zeros_like(own).index_add(0, child, vectors[parent]), dim=-1)
            vectors = normalize(own + self.config.parent_share * inherited, dim=-1)
        return vectors


def zeros(inputs: int, outputs: int, bias: bool = False) -> nn.Linear:
    """A layer that starts by adding nothing."""
    layer = nn.Linear(inputs, outputs, bias=bias)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
