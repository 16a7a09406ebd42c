"""Training the embedding model: what the shared loop needs, and what goes into the bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import Tensor

from kg_store import ConceptGraph
from slatewise.config import Settings
from slatewise.models.embedding import metrics
from slatewise.models.embedding.attention import NEAR
from slatewise.models.embedding.batches import Batches, cached_texts
from slatewise.models.embedding.config import EmbeddingConfig
from slatewise.models.embedding.network import Blend, EmbeddingNetwork, Parts, Shape
from slatewise.models.embedding.objective import Objective
from slatewise.models.embedding.saving import bundle_contents
from slatewise.models.embedding.topology import Topology, concept_texts
from slatewise.models.training.loop import as_tensors
from slatewise.records import Example

EXAMPLES_FOR_MEANS = 1024
PAGES_AT_ONCE = 64
TEXT_TOPICS = (0.0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.16, 0.2, 0.3)
CROWDING = (0.0, 0.5, 1.0)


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
        rows = torch.randperm(len(training))[:EXAMPLES_FOR_MEANS].tolist()
        sample = as_tensors(replace(self.load, tuned=False)(rows), "cpu")
        self._shape = Shape(
            sample["pooled"].shape[1],
            towers.text_blocks,
            sorted({each.concepts[0] for each in training}),
            sorted({concept for each in training for concept in each.concepts}),
        )
        features = torch.from_numpy(cached_texts(concept_texts(graph), towers, settings))
        network = EmbeddingNetwork(config, self._shape, self._topology, features)
        network.page_means[0] = sample["pooled"].mean(dim=0)
        network.page_means[1] = sample["regions"].mean(dim=(0, 1), dtype=torch.float32)
        network.prototypes.text_mean.copy_(sample["texts"][:, 0].mean(dim=0))
        network.prototypes.pretrain(self._topology, features)
        self._start = network.state_dict()

    def build(self, device: str) -> Objective:
        network = EmbeddingNetwork(self.config, self._shape, self._topology, self._start["concept_features"])
        network.load_state_dict(self._start)
        objective = Objective(network, self.config, self.load.examples).to(device)
        network.read_concepts()
        return objective

    def validate(self, model: Objective) -> dict[str, float]:
        """Also sets the network's blend, which no loss depends on, to the one that validates best."""
        network, examples = model.network, self._validation.examples
        prototypes = network.prototypes(network.concepts)
        page_parts, text_parts, densities = [], [], []
        for start in range(0, len(examples), PAGES_AT_ONCE):
            batch = as_tensors(self._validation(range(len(examples))[start : start + PAGES_AT_ONCE]), prototypes.device)
            read, features = model.features(batch, batch["texts"][:, 0], prototypes)
            page_parts.append(network.page_parts(read, prototypes))
            text_parts.append(network.text_parts(features))
            densities += [] if read.distances is None else (read.distances <= NEAR).float().mean((1, 2)).tolist()
        pages, texts = _joined(page_parts), _joined(text_parts)
        topics = [each.concepts[0] for each in examples]

        def vectors(blend: Blend) -> list[np.ndarray]:
            return [network.vectors(each, blend).cpu().numpy() for each in (pages, texts)]

        # Topics are worth having only as far as they cost no recall.
        floor = metrics.recalls(*vectors(Blend()))
        labels = np.unique(topics, return_inverse=True)[1]
        allowed = {}
        for blend in (Blend(1, *each) for each in product(TEXT_TOPICS, CROWDING)):
            page_vectors, text_vectors = vectors(blend)
            if all(value >= floor[name] for name, value in metrics.recalls(page_vectors, text_vectors).items()):
                allowed[blend] = metrics.mean_average_precision(text_vectors, page_vectors, labels)
        choices = Blend(), max(allowed, key=allowed.__getitem__, default=Blend())
        scored = [(blend, metrics.retrieval(*vectors(blend), topics)) for blend in choices]  # type: ignore[call-arg]
        best, figures = max(scored, key=lambda each: each[1]["score"])
        network.blend.copy_(torch.tensor(best))

        guesses = np.array(self._shape.topics)[pages.topic_logits.argmax(-1).cpu().numpy()]
        figures["topic_top1"] = float(np.mean(guesses == topics))
        if not (pages.instance.isfinite().all() and pages.topic_logits.isfinite().all()):
            figures["score"] = float("nan")
        return figures | ({"mask_density": float(np.mean(densities))} if densities else {})

    def contents(self, weights: Mapping[str, Tensor]) -> dict[str, bytes]:
        """The bundle's files, from the state of the module that `build` made."""
        return bundle_contents(weights, self.config, self._shape, ConceptGraph(*self._graph))


def _joined(parts: Sequence[Parts]) -> Parts:
    return Parts._make(None if each[0] is None else torch.cat(each) for each in zip(*parts, strict=True))
