import json
import secrets

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_store import Concept, ConceptGraph, Edge, GraphError, Link, Relation
from kg_store.importers.curriculum import clean
from slatewise import InputError, Slatewise
from slatewise.intake.curricula import read_curriculum
from slatewise.storage import files
from slatewise.workflows.graph import export_graph
from tests.support.files import write_csv, write_drop

TURTLE = """@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix d: <http://purl.org/dc/terms/> .
@prefix : <urn:x:> .
:a a s:Concept ; s:prefLabel "Zahl"@de, "Number"@en ; s:notation "N" ; s:narrower :b ; s:related :c .
:b a s:Concept ; s:broader :a ; d:requires :c ; s:exactMatch <urn:other:1> .
:c a s:Concept ; s:related :a ; s:definition "Two\\u0000\\nlines" .
"""


@pytest.fixture
def slatewise(tmp_path):
    with Slatewise(home=tmp_path) as slatewise:
        yield slatewise


def package(path, items, *associations):
    def node(name):
        return {"identifier": name, "uri": f"urn:x:{name}"}

    links = [
        {"originNodeURI": node(a), "associationType": kind, "destinationNodeURI": node(b)}
        for a, kind, b in map(str.split, associations)
    ]
    found = [{**node(each), "fullStatement": f"All of {each}", "humanCodingScheme": f"C.{each}"} for each in items]
    path.write_text(json.dumps({"CFDocument": node("doc"), "CFItems": found, "CFAssociations": links}))
    return path


def edges(graph):
    return {f"{each.source} {each.relation} {each.target}".replace("urn:x:", "") for each in graph.edges}


texts = st.text(st.sampled_from("ab =@,;\"'<&é漢\n\x00"), max_size=6).map(clean).filter(lambda each: each[:1] != "'")


@st.composite
def graphs(draw):
    ids = draw(st.lists(texts.filter(bool), min_size=2, max_size=5, unique=True))
    ends = st.tuples(st.sampled_from(ids), st.sampled_from(Relation), st.sampled_from(ids))
    links = st.builds(Link, st.sampled_from(ids), st.sampled_from(["closeMatch", "^precedes"]), st.just("out"), texts)
    return ConceptGraph(
        [Concept(each, *draw(st.tuples(*[texts] * 4))) for each in ids],
        [Edge(*each) for each in draw(st.lists(ends, max_size=6)) if each[0] < each[2]],
        draw(st.lists(links, max_size=2)),
    )


@pytest.mark.parametrize("suffix", ["json", "graphml", "csv"])
@hypothesis.settings(max_examples=40)
@given(graph=graphs())
def test_any_graph_survives_a_round_trip(slatewise, tmp_path, suffix, graph):
    path = tmp_path / f"graph.{suffix}"
    path.write_bytes(export_graph(graph, "title", path.name))
    assert read_curriculum([files.find_file(str(path))], slatewise.settings).onto(ConceptGraph()).is_same_as(graph)


def test_a_link_to_another_framework_becomes_an_edge_when_that_arrives(slatewise, tmp_path):
    first = "a isChildOf doc", "b isChildOf a", "z precedes b", "b exactMatchOf z"
    graph = slatewise.import_graph(package(tmp_path / "1.json", "ab", *first))
    assert graph.concepts["a"] == Concept("a", "All of a", "", "C.a", "urn:x:a")
    assert (edges(graph), len(graph.links)) == ({"b part-of a"}, 2)
    graph = slatewise.import_graph(package(tmp_path / "2.json", "z"))
    assert (edges(graph), graph.links) == (
        {"b part-of a", "z prerequisite b"},
        (Link("b", "exactMatchOf", "z", "urn:x:z"),),
    )


def test_skos(slatewise, tmp_path):
    (tmp_path / "scheme.TTL").write_text(TURTLE, "utf-8-sig")
    graph = slatewise.import_graph(tmp_path / "scheme.TTL")
    assert edges(graph) == {"b part-of a", "c prerequisite b", "a related c"}
    assert graph.concepts["urn:x:a"] == Concept("urn:x:a", "Number", "", "N", "urn:x:a")
    assert (graph.concepts["urn:x:c"].description, graph.links[0].target) == ("Two lines", "urn:other:1")


def test_opensalt_outline_numbers_make_the_hierarchy(slatewise, tmp_path):
    rows = [["identifier", "fullStatement", "smartLevel"], ["c", "C", "1.1.1"], ["a", "A", "1"], ["b", "B", "1.1"]]
    assert edges(slatewise.import_graph(write_csv(tmp_path / "items.csv", rows))) == {"b part-of a", "c part-of b"}


def test_graphml_edges_with_no_relation_are_not_guessed(slatewise, tmp_path):
    path = tmp_path / "graph.graphml"
    path.write_text('<graphml><graph><node id="a"/><node id="b"/><edge source="a" target="b"/></graph></graphml>')
    with pytest.raises(GraphError, match="edge 1: the edge has no relation"):
        slatewise.import_graph(path)
    assert edges(slatewise.import_graph(path, relation="prerequisite")) == {"a prerequisite b"}
    path.write_text(path.read_text().replace('target="b"', 'target="q"'))
    with pytest.raises(GraphError, match=r"edge 1\) names 'q'"):
        slatewise.import_graph(path, relation="related")


def test_a_cycle_or_a_dangling_edge_is_named_and_changes_nothing(slatewise, tmp_path):
    with pytest.raises(GraphError, match=r"cycle in the prerequisites: a prerequisite b \(1.json association 1\)"):
        slatewise.import_graph(package(tmp_path / "1.json", "ab", "a precedes b", "b precedes a"))
    path = package(tmp_path / "2.json", "ab", "a isChildOf b", "b isChildOf lost")
    with pytest.raises(GraphError, match=r"2.json association 2\) names 'lost'"):
        slatewise.import_graph(path)
    assert slatewise.graph().version == 0
    assert edges(slatewise.import_graph(path, skip_dangling=True)) == {"a part-of b"}


@pytest.mark.parametrize("name", ["a.json", "a.ttl", "a.graphml", "a.xlsx", "a.csv", "a.doc"])
@pytest.mark.parametrize(
    "data", [b"", b"\xff\x00<{", b'{"CFItems": [1]}', b"[" * 10**5, b"[1]", b"<a/>", b"null"], ids=len
)
def test_a_file_that_is_not_a_graph_is_refused(slatewise, tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises((InputError, GraphError)):
        slatewise.import_graph(tmp_path / name)


def test_search_ranks_exact_matches_first_and_ignores_accents():
    graph = ConceptGraph(
        [Concept("1", "Adding fractions"), Concept("2", "Fractions"), Concept("3", "", "Café fractions")]
    )
    assert [each.concept_id for each in graph.search("FRACTIONS")] == ["2", "1", "3"]
    assert [each.concept_id for each in graph.search("fraction cafe")] == ["3"]


def test_a_replica_caches_a_version_and_picks_up_the_next(database_url, tmp_path):
    with Slatewise(database_url=database_url) as writer, Slatewise(database_url=database_url) as replica:
        writer.import_graph(package(tmp_path / "1.json", "a", "a exemplar out"))
        assert replica.graph() is replica.graph()
        writer.import_graph(package(tmp_path / "2.json", "b"))
        assert (list(replica.graph().concepts), len(replica.graph().links)) == (["a", "b"], 1)


def test_renaming_or_removing_a_concept_loses_no_history(database_url, tmp_path):
    def counts():
        return {each.concept_id: each.evidence_count for each in slatewise.mastery("007")}

    with Slatewise(home=tmp_path, database_url=database_url) as slatewise:
        slatewise.import_graph(package(tmp_path / "1.json", "ab", "a precedes b"))
        slatewise.record("007", "Q1", 0, concepts=["a"])
        before = slatewise.mastery("007")[0].p_mastery
        slatewise.rename_concept("C.a", concept_id="x")
        graph = slatewise.rename_concept("a", concept_id="y", name="Why")
        assert (edges(graph), graph.name_of("y")) == ({"y prerequisite b"}, "Why")
        assert slatewise.mastery("007")[0].p_mastery == before
        slatewise.record("007", "Q2", 0, concepts=["x"])
        assert counts() == {"y": 2}
        with pytest.raises(GraphError, match="'a' was renamed to 'y'"):
            slatewise.import_graph(tmp_path / "1.json")
        slatewise.import_graph(package(tmp_path / "2.json", "y"), replace=True)
        assert counts() == {"y": 2}
        assert not slatewise.remove_concepts("y").concepts
        assert counts() == {"y": 2}
        slatewise.import_graph(tmp_path / "2.json")
        assert counts() == {"y": 2}
        slatewise.record("007", "Q3", 0, concepts=["y"])
        slatewise.import_graph(tmp_path / "1.json", replace=True)
        assert counts() == {"a": 3}


def test_an_item_keeps_its_concept_when_the_name_changes_or_is_shared(settings, tmp_path):
    items = [["item_id", "question", "reference_answer", "concepts"], ["Q", "?", "!", "All of a;All of b"]]
    drop = write_drop(tmp_path / "drop", items, [["student_id", "item_id", "score", "max_score"], ["007", "Q", 1, 1]])
    with Slatewise(**settings.model_dump()) as slatewise:
        slatewise.import_graph(package(tmp_path / "1.json", "ab"))
        slatewise.run(drop, tmp_path / "out")
        slatewise.rename_concept("a", name="New")
        slatewise.import_graph(write_csv(tmp_path / "more.csv", [["concept_id", "name"], ["z", "All of b"]]))
        summary = slatewise.run(drop, tmp_path / "out")
        assert (summary.concepts_added, summary.skipped) == ([], 1)
        assert [each.concept_id for each in slatewise.mastery("007")] == ["a", "b"]


def test_files_that_number_their_nodes_alike_stay_apart(slatewise, tmp_path):
    node = '<node id="n{}"><data key="d"><y:ShapeNode><y:NodeLabel>{}</y:NodeLabel></y:ShapeNode></data></node>'
    for names in (["Adding", "Times"], ["Cells", "Tissues"]):
        nodes = "".join(node.format(*each) for each in enumerate(names))
        (tmp_path / "a.graphml").write_text(
            f'<graphml xmlns:y="y"><graph>{nodes}<edge source="n0" target="n1"/></graph></graphml>'
        )
        graph = slatewise.import_graph(tmp_path / "a.graphml", relation="prerequisite")
    assert edges(graph) == {"Adding prerequisite Times", "Cells prerequisite Tissues"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["concept", "prerequisite"], ["typo", "a"]], "row 2. names 'typo'"),
        ([["id", "source", "relation", "target"], ["1", "a", "related", ""]], "row 2: target is empty"),
        ([["Source", "Target", "Type"], ["a", "b", "Directed"]], "give --relation"),
    ],
)
def test_a_slip_in_a_table_of_edges_makes_no_concept(slatewise, tmp_path, rows, message):
    with pytest.raises(GraphError, match=message):
        slatewise.import_graph(package(tmp_path / "1.json", "ab"), write_csv(tmp_path / "edges.csv", rows))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("pattern", "concepts", "edge_count", "links"),
    [
        ("kg_case_samples/Ordering.json", 28, 27, 0),
        ("kg_case_samples/opensalt-*.json", 16, 16, 21),
        ("kg_case_samples/v1p1*/*.json", 36, 31, 0),
        ("kg_case_samples/ccsso_ela.xlsx", 1189, 1177, 0),
        ("kg_case_samples/ccsso_ela_item.csv", 1189, 1177, 0),
        ("kg_case_samples/sample_case.csv", 10, 7, 4),
        ("kg_ccss_math_prereqs/csv/*", 471, 873, 0),
        ("kg_ccss_math_prereqs/json/*", 471, 873, 0),
        ("kg_metacademy/*.csv", 392, 985 - 21, 0),
        ("kg_oak_curriculum/**/*.ttl", 1255, 1252, 0),
        ("kg_skos_schulfaecher/*.ttl", 61, 9, 50),
    ],
)
def test_real_curricula(slatewise, evaluation_data, tmp_path, pattern, concepts, edge_count, links):
    from jsonschema import validate

    graph = slatewise.import_graph(*evaluation_data.glob(pattern), skip_dangling="metacademy" in pattern)
    assert (len(graph.concepts), len(graph.edges), len(graph.links)) == (concepts, edge_count, links)
    for path in (tmp_path / f"graph.{suffix}" for suffix in ("graphml", "csv", "json")):
        slatewise.export_graph(path)
        assert Slatewise(home=tmp_path, tenant=secrets.token_hex(4)).import_graph(path).is_same_as(graph)
    schema = evaluation_data / "kg_case_samples/schema/case-v1p1-cfpackage.json"
    validate(json.loads(path.read_text()), json.loads(schema.read_text()))
