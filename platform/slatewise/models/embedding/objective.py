"""The network with its losses (Eq. 9 and 20), as the training loop calls it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from slatewise.models.embedding import losses
from slatewise.models.embedding.attention import region_values, region_weights
from slatewise.models.embedding.config import EmbeddingConfig
from slatewise.models.embedding.network import EmbeddingNetwork, Pages
from slatewise.models.embedding.topology import PRIOR_MASTERY, Indices, walks
from slatewise.models.towers.image import network_name
from slatewise.models.towers.runtime import build_network
from slatewise.models.training.shard import Shard
from slatewise.records import Example

BALL_WIDTH = 32


class Objective(nn.Module):
    def __init__(self, network: EmbeddingNetwork, config: EmbeddingConfig, examples: Sequence[Example]) -> None:
        super().__init__()
        self.network, self._config, self._examples = network, config.losses, examples
        self._topic = {topic: index for index, topic in enumerate(network.prototypes.topics)}
        self.to_tangent = nn.Linear(network.prototypes.page_topics.in_features, BALL_WIDTH, bias=False)
        self.towers = nn.ModuleDict()
        if (towers := config.towers).tuned:
            self.towers["image"] = build_network(network_name(towers.image), towers.image, grid=towers.grid)
            self.towers["caption"] = build_network("caption", towers.caption)
        # Examples that share an image or a first text have the same number in that column.
        keys = [[each.image.sha256 for each in examples], [each.texts[0] for each in examples]]
        numbers = np.stack([np.unique(np.array(each, dtype=object), return_inverse=True)[1] for each in keys], axis=1)
        self._identity = nn.Buffer(torch.from_numpy(numbers), persistent=False)

    def features(self, batch: Mapping[str, Tensor], texts: Tensor, prototypes: Tensor) -> tuple[Pages, Tensor]:
        if not self.towers:
            return self.network.read_pages(batch["pooled"], batch["regions"], batch["shares"], prototypes), texts
        pooled, regions, shares = self.towers["image"](batch["pixels"])
        return self.network.read_pages(pooled, regions, shares, prototypes), self.towers["caption"](texts)

    def forward(self, batch: Mapping[str, Tensor], shard: Shard) -> dict[str, Tensor]:
        network, config, rows = self.network, self._config, batch["rows"]
        examples = [self._examples[row] for row in rows.tolist()]
        prototypes = network.prototypes(network.concepts)
        pages, texts = self.features(batch, self._one_text(examples, batch["texts"], shard), prototypes)
        weights = self._simulated_weights(pages, shard)
        instance, _, summary = network.for_students(pages, weights)
        meaning = network.meaning(pages, summary)

        rate = network.config.dropout
        page_logits = network.logits(shard.dropout(meaning, rate), prototypes)
        text_meaning = shard.dropout(network.prototypes.text_meaning(texts), rate)
        both = page_logits, network.prototypes.text_logits(text_meaning, network.concepts)
        topics = rows.new_tensor([self._topic[each.concepts[0]] for each in examples])
        picks = zip(examples, shard.random(rows).tolist(), strict=True)
        named = np.array([network.topology.position[e.concepts[int(p * len(e.concepts))]] for e, p in picks])
        inside = torch.from_numpy(network.topology.below[named].toarray()).to(rows.device)
        steps = self._walks(network.topology.earlier, named, rows, shard)
        chain = self._walks(network.topology.parents, named, rows, shard)
        identity = shard.gather(self._identity[rows])

        found = {
            "contrastive": losses.contrastive(
                shard.gather(instance[:, 0]),
                shard.gather(network.text_instance(texts)),
                (identity[:, None] == identity).any(-1),
                shard.rows,
                config.temperature,
            ),
            "topic": sum(
                cross_entropy(network.prototypes.topic_logits(each, network.concepts), topics, reduction="none")
                for each in both
            ),
            "concept": sum(losses.concept(each, inside) for each in both),
            "path": losses.path(meaning, prototypes[steps], steps >= 0, config.margin),
            "hyperbolic": losses.hyperbolic(
                self.to_tangent(meaning), self.to_tangent(prototypes[chain]), chain >= 0, config.margin
            ),
        }
        if pages.attended and pages.distances is not None:
            values = region_values(pages.attended, weights[:, 0])
            found["laplacian"] = losses.laplacian(values, pages.distances, config.decay)
        return {name: getattr(config, name) * shard.mean(torch.as_tensor(each)) for name, each in found.items()}

    def _one_text(self, examples: Sequence[Example], texts: Tensor, shard: Shard) -> Tensor:
        draws = zip(examples, shard.random(texts, 2).tolist(), strict=True)
        chosen = [
            1 + int(which * (len(each.texts) - 1)) if len(each.texts) > 1 and whether < self._config.other_texts else 0
            for each, (whether, which) in draws
        ]
        return texts[range(len(texts)), chosen]

    def _simulated_weights(self, pages: Pages, shard: Shard) -> Tensor:
        """[pages, 1, regions]. No public data pairs figures with students, so mastery of each topic is drawn."""
        assert pages.matches
        is_personalised = shard.random(pages.shares, 1) < self._config.simulated_students
        by_topic = torch.where(is_personalised, shard.random(pages.shares, len(self._topic) + 1), PRIOR_MASTERY)
        topics = self.network.concepts.topic[pages.matches.concepts]
        mastery = by_topic.gather(1, topics.flatten(1)).view_as(topics)
        return region_weights(mastery[:, None], pages.matches.chances, self.network.config.sharpness)

    def _walks(self, steps_back: sparse.csr_array, ends: Indices, like: Tensor, shard: Shard) -> Tensor:
        chances = shard.random(like, self._config.path_length - 1).cpu().numpy()
        return torch.from_numpy(walks(steps_back, ends, chances)).to(like.device)
