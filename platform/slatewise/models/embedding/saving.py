"""The files of an embedding bundle."""

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple

import torch
from safetensors.torch import save
from torch import Tensor

from kg_store import Concept, ConceptGraph, Edge, Relation
from slatewise.models.embedding.config import EmbeddingConfig
from slatewise.models.embedding.network import EmbeddingNetwork, Shape
from slatewise.models.embedding.topology import Topology
from slatewise.models.towers.weights import NEEDED, weights_folder
from slatewise.storage.bundles import WEIGHTS, Bundle

CONCEPTS = "concepts.json"


def bundle_contents(
    weights: Mapping[str, Tensor], config: EmbeddingConfig, shape: Shape, graph: ConceptGraph
) -> dict[str, bytes]:
    """Tuned towers become the folders `image/` and `caption/`, which load like any other tower."""

    def part(prefix: str) -> bytes:
        chosen = {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}
        return save({name: each.contiguous() for name, each in chosen.items()}, {"format": "pt"})

    described = {
        "shape": asdict(shape),
        "concepts": [astuple(each) for each in graph.concepts.values()],
        "edges": [(each.source, each.relation, each.target) for each in graph.edges],
    }
    contents = {WEIGHTS: part("network."), CONCEPTS: json.dumps(described).encode()}
    for name in ("image", "caption") if config.towers.tuned else ():
        contents[f"{name}/model.safetensors"] = part(f"towers.{name}.model.")
        for file in (weights_folder(getattr(config.towers, name)) / each for each in NEEDED):
            if file.suffix == ".json" and file.exists():
                contents[f"{name}/{file.name}"] = file.read_bytes()
    return contents


def load_network(bundle: Bundle, config: EmbeddingConfig) -> tuple[EmbeddingNetwork, ConceptGraph]:
    """The network, and the graph that it was trained with."""
    described = json.loads(bundle.read(CONCEPTS))
    edges = (Edge(source, Relation(relation), target) for source, relation, target in described["edges"])
    graph = ConceptGraph((Concept(*each) for each in described["concepts"]), edges)
    weights = {name: torch.tensor(array) for name, array in bundle.weights().items()}
    network = EmbeddingNetwork(config, Shape(**described["shape"]), Topology(graph), weights["concept_features"])
    network.load_state_dict(weights)
    return network, graph
