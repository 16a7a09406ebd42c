import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_store import Concept, ConceptGraph, Edge, GraphError, Relation
from kg_store.importers.curriculum import Curriculum
from kg_store.importers.table import read_rows


def graph_of(*edges):
    parsed = [Edge(a, Relation(r), b, f"row {n}") for n, (a, r, b) in enumerate(map(str.split, edges), 2)]
    return ConceptGraph({Concept(name) for edge in parsed for name in (edge.source, edge.target)}, parsed)


def test_hierarchy_follows_is_a_and_part_of_alone():
    graph = graph_of("square is-a rectangle", "rectangle part-of geometry", "square related area")
    assert graph.parents("square") == ["rectangle"]
    assert graph.ancestors("square") == ["rectangle", "geometry"]
    assert graph.children("geometry") == ["rectangle"]
    assert graph.descendants("geometry") == ["rectangle", "square"]


def test_prerequisites_come_nearest_first():
    graph = graph_of("count prerequisite add", "add prerequisite multiply")
    assert graph.prerequisites("multiply") == ["add", "count"]
    assert graph.prerequisites("multiply", depth=1) == ["add"]


def test_a_path_takes_edges_either_way():
    graph = graph_of("a is-a b", "c causes b", "x related y")
    assert graph.path("a", "c") == [Edge("a", Relation.IS_A, "b"), Edge("c", Relation.CAUSES, "b")]
    assert graph.path("a", "c", [Relation.IS_A]) is None
    assert graph.path("a", "x") is None
    with pytest.raises(GraphError, match="no concept 'z'"):
        graph.path("a", "z")


@pytest.mark.parametrize(
    "edges", [("a is-a b", "b part-of a"), ("a prerequisite b", "b prerequisite a"), ("a is-a a",)]
)
def test_a_cycle_is_named_with_its_rows(edges):
    with pytest.raises(GraphError, match=r"a cycle in the \w+: a .* \(row 2\)"):
        graph_of(*edges)


def test_causes_may_form_a_cycle():
    assert len(graph_of("a causes b", "b causes a").edges) == 2


def test_an_edge_to_a_missing_concept_is_named():
    with pytest.raises(GraphError, match="names 'b', which is not a concept"):
        ConceptGraph([Concept("a")], [Edge("a", Relation.RELATED, "b")])


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda pair: pair[0] < pair[1])))
def test_ancestors_and_descendants_mirror_each_other(pairs):
    graph = graph_of(*(f"{a} is-a {b}" for a, b in pairs))
    upwards = {(low, high) for low in graph.concepts for high in graph.ancestors(low)}
    assert upwards == {(low, high) for high in graph.concepts for low in graph.descendants(high)}
    assert upwards >= {(str(a), str(b)) for a, b in pairs}


def test_rows_give_concepts_and_edges():
    read_rows(
        [
            ("row 2", {"concept_id": "add", "name": "Adding", "parent": "maths", "prerequisites": "count; match"}),
            ("row 3", {"source": "add", "relation": "Related To", "target": "take"}),
        ],
        found := Curriculum(),
    )
    assert list(found.concepts.values()) == [Concept("add", "Adding")]
    assert [(e.source, e.relation, e.target) for e in found.edges] == [
        ("add", "part-of", "maths"),
        ("count", "prerequisite", "add"),
        ("match", "prerequisite", "add"),
        ("add", "related", "take"),
    ]


def test_every_bad_row_is_reported():
    rows = [("row 2", {"concept_id": ""}), ("row 3", {"source": "a", "relation": "likes", "target": "b"})]
    read_rows(rows, found := Curriculum())
    with pytest.raises(GraphError) as caught:
        found.onto(ConceptGraph())
    assert [problem[:5] for problem in caught.value.problems] == ["row 2", "row 3"]
