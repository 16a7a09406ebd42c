"""Training the embedding model: what the shared loop needs, and what goes into the bundle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import Tensor

from kg_store import ConceptGraph
from slatewise.config import Settings
from slatewise.models.embedding import metrics
from slatewise.models.embedding.attention import NEAR
from slatewise.models.embedding.batches import Batches
from slatewise.models.embedding.config import EmbeddingConfig
from slatewise.models.embedding.network import Blend, EmbeddingNetwork, Parts, Shape
from slatewise.models.embedding.objective import Objective
from slatewise.models.embedding.saving import bundle_contents
from slatewise.models.embedding.topology import Topology, concept_texts
from slatewise.models.towers.caching import cached_texts
from slatewise.models.towers.runtime import Floats
from slatewise.models.training.loop import as_tensors
from slatewise.records import Example

REMEMBERED = 4096
PAGES_AT_ONCE = 64
TEXT_TOPICS = [step / 100 for step in range(17)]
CROWDING = (0.0, 0.4, 0.8)
# The standard deviation of one example's change in recall. A blend must beat the towers by a standard error.
RECALL_NOISE = 0.3


class EmbeddingTask:
    """The feature cache must hold the examples' images and texts, and the graph's `concept_texts`."""

    def __init__(
        self,
        config: EmbeddingConfig,
        training: Sequence[Example],
        validation: Sequence[Example],
        graph: ConceptGraph,
        settings: Settings,
    ) -> None:
        towers = config.towers.choice
        self.config, self.loop, self.size = config, config.loop, len(training)
        self.load = Batches(training, towers, settings, config.towers.tuned)
        self._validation = replace(self.load, examples=validation)
        self._graph = list(graph.concepts.values()), graph.edges
        self._topology = Topology(graph)

        torch.manual_seed(config.loop.seed)
        rows = torch.randperm(len(training))[:REMEMBERED].tolist()
        sample = _sample(replace(self.load, tuned=False), rows)
        self._shape = Shape(
            sample["pooled"].shape[1],
            towers.text_blocks,
            sorted({each.concepts[0] for each in training}),
            sorted({concept for each in training for concept in each.concepts}),
            len(rows),
        )
        features = torch.from_numpy(cached_texts(concept_texts(graph), towers, settings))
        network = EmbeddingNetwork(config, self._shape, self._topology, features)
        network.memory.pages.copy_(sample["pooled"])
        network.memory.topics.copy_(torch.tensor([self._shape.topics.index(training[at].concepts[0]) for at in rows]))
        network.page_means[0] = sample["pooled"].mean(dim=0)
        network.page_means[1] = sample["regions"].mean(dim=0)
        network.prototypes.text_mean.copy_(sample["texts"].mean(dim=0))
        network.prototypes.pretrain(self._topology, features)
        self._start = network.state_dict()

    def build(self, device: str) -> Objective:
        network = EmbeddingNetwork(self.config, self._shape, self._topology, self._start["concept_features"])
        network.load_state_dict(self._start)
        objective = Objective(network, self.config, self.load.examples).to(device)
        network.read_concepts()
        return objective

    def validate(self, model: Objective) -> dict[str, float]:
        """Also fits what no loss depends on: the network's memory, and the blend that validates best."""
        network, examples = model.network, self._validation.examples
        network.fit_memory()
        prototypes = network.prototypes(network.concepts)
        page_parts, text_parts, from_towers, densities = [], [], [], []
        for start in range(0, len(examples), PAGES_AT_ONCE):
            batch = as_tensors(self._validation(range(len(examples))[start : start + PAGES_AT_ONCE]), prototypes.device)
            read, features = model.features(batch, batch["texts"][:, 0], prototypes)
            page_parts.append(network.page_parts(read, prototypes))
            text_parts.append(network.text_parts(features))
            from_towers.append(torch.stack([read.pooled, network.prototypes.caption_of(features)]))
            densities += [] if read.distances is None else (read.distances <= NEAR).float().mean((1, 2)).tolist()
        pages, texts = _joined(page_parts), _joined(text_parts)
        topics = [each.concepts[0] for each in examples]

        guesses = [self._shape.topics[at] for at in pages.topic_logits.argmax(-1).tolist()]

        def vectors(blend: Blend) -> tuple[Floats, Floats]:
            both = network.page_vectors(pages, blend), network.text_vectors(texts, blend)
            return both[0].cpu().numpy(), both[1].cpu().numpy()

        recalls = metrics.recalls(*torch.cat(from_towers, dim=1).cpu().numpy())
        floor = {name: value + RECALL_NOISE / len(examples) ** 0.5 for name, value in recalls.items()}
        scored = [(each, metrics.figures(*vectors(each), guesses, topics)) for each in _blends(vectors, floor)]
        best, figures = max(scored, key=lambda each: each[1]["score"])
        network.blend.copy_(torch.tensor(best))
        if not (pages.instance.isfinite().all() and pages.topic_logits.isfinite().all()):
            figures["score"] = float("nan")
        return figures | ({"mask_density": float(np.mean(densities))} if densities else {})

    def contents(self, weights: Mapping[str, Tensor]) -> dict[str, bytes]:
        """The bundle's files, from the state of the module that `build` made."""
        return bundle_contents(weights, self.config, self._shape, ConceptGraph(*self._graph))


def _sample(load: Batches, rows: Sequence[int]) -> dict[str, Tensor]:
    """For each row: its pooled vector, the mean of its regions, and its first text."""
    batches = (load(rows[at : at + PAGES_AT_ONCE]) for at in range(0, len(rows), PAGES_AT_ONCE))
    found = [(each["pooled"], each["regions"].mean(axis=1, dtype=np.float32), each["texts"][:, 0]) for each in batches]
    columns = zip(("pooled", "regions", "texts"), zip(*found, strict=True), strict=True)
    return {name: torch.from_numpy(np.concatenate(parts)) for name, parts in columns}


def _blends(vectors: Callable[[Blend], tuple[Floats, Floats]], floor: Mapping[str, float]) -> list[Blend]:
    """Those worth scoring: none at all, and the one that stresses topics most while recall stays above the floor."""

    def spare(blend: Blend) -> list[float]:
        return [value - floor[name] for name, value in metrics.recalls(*vectors(blend)).items()]

    crowded = max((Blend(1, 0, *each) for each in product(CROWDING, CROWDING)), key=lambda each: min(spare(each)))
    # Recall moves by whole examples. Read off a fitted curve, the choice does not jump with each one.
    curves = np.polyfit(TEXT_TOPICS, [spare(crowded._replace(text_topics=each)) for each in TEXT_TOPICS], 2)
    allowed = (each for each in TEXT_TOPICS if np.polyval(curves, each).min() >= 0)
    return [Blend(), crowded._replace(text_topics=max(allowed, default=0))]


def _joined(parts: Sequence[Parts]) -> Parts:
    return Parts._make(torch.cat(each) for each in zip(*parts, strict=True))
