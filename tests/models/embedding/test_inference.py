import numpy as np
import pytest
import torch

from benchmarks.dense_equations import dense_vector
from kg_store import Concept, ConceptGraph, Edge, Relation
from slatewise.models.embedding.config import EmbeddingConfig, NetworkConfig, TowersConfig
from slatewise.models.embedding.inference import Head, Lens
from slatewise.models.embedding.network import EmbeddingNetwork, Shape
from slatewise.models.embedding.topology import Topology
from slatewise.models.towers.image import PageFeatures

WIDTH, REGIONS = 32, 16
CONFIG = EmbeddingConfig(
    towers=TowersConfig(image="same", caption="same", sentence=None, windows=1),
    network=NetworkConfig(top_k=2, residual=0.1, topic_width=14),
)


def unit(random, *shape):
    vectors = random.normal(size=shape).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def make_lens(size=60, trained=True):
    """Ten topics. The other concepts lie under them in turn."""
    torch.manual_seed(0)
    ids = [f"{n:04}" for n in range(size)]
    graph = ConceptGraph(map(Concept, ids), [Edge(ids[n], Relation.IS_A, ids[n % 10]) for n in range(10, size)])
    features = unit(np.random.default_rng(0), size, WIDTH)
    network = EmbeddingNetwork(CONFIG, Shape(WIDTH, [WIDTH], ids[:10], ids), Topology(graph), torch.tensor(features))
    if trained:
        for parameter in network.parameters():
            torch.nn.init.normal_(parameter, std=0.05)
        network.blend.copy_(torch.tensor([1, 0.1, 0.5, 0.5]))
    return Lens(Head(network, graph, "cpu"), graph, features), features


def pages_of(regions):
    pooled = regions.mean(axis=1)
    shares = np.full(regions.shape[:2], 1 / REGIONS, np.float32)
    return PageFeatures(pooled / np.linalg.norm(pooled, axis=1, keepdims=True), regions, shares)


@pytest.fixture
def pages():
    random = np.random.default_rng(1)
    shares = random.dirichlet(np.ones(REGIONS), 3).astype(np.float32)
    return pages_of(unit(random, 3, REGIONS, WIDTH))._replace(shares=shares)


def test_an_untrained_network_gives_the_towers_vectors(pages):
    lens, features = make_lens(trained=False)
    for found, tower in ((lens.head.page_vectors(pages), pages.pooled), (lens.head.text_vectors(features), features)):
        np.testing.assert_allclose(found, np.pad(tower, ((0, 0), (0, 16))), atol=1e-6)


def test_a_class_at_once_equals_the_dense_equations(pages):
    lens, _ = make_lens()
    known, mastery = lens.know(pages), np.random.default_rng(2).random((30, 60), dtype=np.float32)
    assert 0.1 < (known.pages.attended.attention == 0).float().mean() < 0.9
    found = lens.personalise(known, mastery)[0]
    np.testing.assert_allclose(found, [dense_vector(lens, known, each) for each in mastery], atol=1e-5)
    assert np.abs(found[0] - found[1]).max() > 0.01


@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_a_student_who_knows_everything_equally_gets_the_plain_vector(pages, level):
    lens, _ = make_lens()
    found = lens.personalise(lens.know(pages), np.full((1, 60), level, np.float32))
    np.testing.assert_allclose(found[:, 0], lens.head.page_vectors(pages), atol=1e-5)


def test_a_vector_does_not_depend_on_its_batch(pages):
    lens, _ = make_lens()
    alone = lens.head.page_vectors(PageFeatures._make(each[2:] for each in pages))
    np.testing.assert_allclose(alone[0], lens.head.page_vectors(pages)[2], atol=1e-5)


@pytest.mark.parametrize("size", [60, 5000])
def test_a_page_moves_toward_the_half_that_the_student_is_weak_in(size):
    lens, features = make_lens(size, trained=False)
    known = lens.know(pages_of(features[[0, 1]].repeat(REGIONS // 2, axis=0)[None]))
    first, second = lens.personalise(known, lens.topology.mastery([{"0000": 0, "0001": 1}, {"0000": 1, "0001": 0}]))[0]
    toward_first = features[0] - features[1]
    assert first[:WIDTH] @ toward_first > 0.3
    assert second[:WIDTH] @ toward_first < -0.3


def test_a_concept_added_after_training_is_tagged():
    lens, features = make_lens()
    new = unit(np.random.default_rng(5), 1, WIDTH)
    graph = lens.graph.merged([Concept("new")], [Edge("new", Relation.IS_A, "0003")])
    wider = Lens(lens.head, graph, np.concatenate([features, new]))
    chances = wider.chances(pages_of(new.repeat(REGIONS, axis=0)[None]))
    (tags,) = wider.tags(chances, 2)
    assert [tag.concept_id for tag in tags] == ["new", "0003"]
    assert tags[1].probability >= tags[0].probability > 0.5
    assert wider.likeliest(chances, ["0001", "0003"]) == ["0003"]


def test_what_was_learnt_does_not_crowd_out_a_new_subject():
    lens, features = make_lens(trained=False)
    lens.head.network.prototypes.page_topics.bias[:-1] = 5
    new = unit(np.random.default_rng(5), 1, WIDTH)
    wider = Lens(lens.head, lens.graph.merged([Concept("new")]), np.concatenate([features, new]))
    chances = wider.chances(pages_of(np.concatenate([new, features[:1]])[:, None].repeat(REGIONS, axis=1)))
    assert wider.likeliest(chances, ["new", "0000"]) == ["new", "0000"]
