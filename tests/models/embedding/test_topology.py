import tracemalloc
from itertools import pairwise, product

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kg_store import Concept, ConceptGraph, Edge, Relation
from slatewise.models.embedding.topology import FAR, Topology, walks

SIZE = 9
edges = st.tuples(st.integers(0, SIZE - 1), st.sampled_from(Relation), st.integers(0, SIZE - 1))
graphs = st.lists(edges, max_size=14).map(
    lambda found: ConceptGraph(
        [Concept(str(n)) for n in range(SIZE)], [Edge(str(a), r, str(b)) for a, r, b in found if a > b]
    )
)


@given(graphs, st.integers(0, 99))
def test_distances_are_the_shortest_paths_between_any_of_two_regions_concepts(graph, seed):
    concepts = np.random.default_rng(seed).integers(0, SIZE, (3, 4, 2))
    lengths = dict(nx.all_pairs_shortest_path_length(nx.Graph((int(e.source), int(e.target)) for e in graph.edges)))
    found = Topology(graph).distances(concepts)
    for page, j, k in product(range(3), range(4), range(4)):
        pairs = product(concepts[page, j], concepts[page, k])
        assert found[page, j, k] == min(FAR, *(0 if a == b else lengths.get(a, {}).get(b, FAR) for a, b in pairs))


@given(graphs)
def test_below_marks_a_concept_and_its_descendants(graph):
    for index, row in enumerate(Topology(graph).below.toarray()):
        assert set(map(str, row.nonzero()[0])) == {str(index), *graph.descendants(str(index))}


@given(graphs, st.integers(0, 99))
def test_walks_follow_edges_to_their_end(graph, seed):
    chances = np.random.default_rng(seed).random((SIZE, 3), dtype=np.float32)
    for end, path in enumerate(walks(Topology(graph).parents, np.arange(SIZE), chances)):
        assert path[-1] == end
        for parent, child in pairwise(map(str, path)):
            assert parent in ((graph.parents(child) if child != "-1" else []) or ["-1"])


def test_an_unassessed_concept_takes_its_nearest_assessed_ancestors_mastery():
    graph = ConceptGraph(map(Concept, "abcde"), [Edge(x, Relation.IS_A, y) for x, y in ("ba", "cb", "dc")])
    found = Topology(graph).mastery([{"a": 1, "c": 0.25, "gone": 0}, {}])
    assert found.tolist() == [[1, 1, 0.25, 0.25, 0.5], [0.5] * 5]


def test_a_hub_with_many_children_needs_no_square_matrix():
    names = list(map(str, range(20_000)))
    topology = Topology(ConceptGraph(map(Concept, names), [Edge(each, Relation.IS_A, "0") for each in names[1:]]))
    tracemalloc.start()
    distances = topology.distances(np.random.default_rng(0).integers(0, len(names), (8, 49, 5)))
    assert topology.below.nnz == 2 * len(names) - 1
    assert tracemalloc.get_traced_memory()[1] < len(names) ** 2 / 20
    tracemalloc.stop()
    assert distances.max() == 2
