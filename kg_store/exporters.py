"""A graph as CASE, GraphML or the rows of a table. Importing any of them gives the same graph again."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from datetime import datetime
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import networkx as nx

from kg_store.graph import HIERARCHY, INVERSE, Concept, ConceptGraph, Link, Relation
from kg_store.importers.case import ASSOCIATIONS, OURS

TABLE_HEADER = (
    *("concept_id", "name", "description", "code", "uri", "source", "relation", "target"),
    *("link_kind", "link_target", "link_uri"),
)
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")  # As CASE has it.
_ASSOCIATION_OF = {**dict.fromkeys(HIERARCHY, "isChildOf"), Relation.PREREQUISITE: "precedes"}


def to_rows(graph: ConceptGraph) -> Iterator[Sequence[str]]:
    """A row for each concept, edge and link, under `TABLE_HEADER`."""
    yield from ((*astuple(each), *[""] * 6) for each in graph.concepts.values())
    yield from ((*[""] * 5, each.source, each.relation, each.target, *[""] * 3) for each in graph.edges)
    yield from ((each.concept_id, *[""] * 7, each.kind, each.target, each.uri) for each in graph.links)


def to_graphml(graph: ConceptGraph) -> bytes:
    links = defaultdict(list)
    for link in graph.links:
        links[link.concept_id].append([link.kind, link.target, link.uri])
    drawn = nx.MultiDiGraph()
    for concept_id, concept in graph.concepts.items():
        values = {name: value for name, value in asdict(concept).items() if value and name != "concept_id"}
        drawn.add_node(concept_id, **values, **({"links": json.dumps(links[concept_id])} if links[concept_id] else {}))
    drawn.add_edges_from(
        (e.source, e.target, f"e{n}", {"relation": str(e.relation)}) for n, e in enumerate(graph.edges)
    )
    buffer = io.BytesIO()
    nx.write_graphml_xml(drawn, buffer, named_key_ids=True)
    return buffer.getvalue()


def to_case(graph: ConceptGraph, title: str, changed_at: datetime) -> bytes:
    """A CASE 1.1 package. An identifier that is not a UUID gets one, and is kept in an extension."""
    stamp = {"lastChangeDateTime": changed_at.isoformat(timespec="seconds")}
    document = {"title": title, **_identity(f"framework {title}")}
    nodes = {key: {"title": graph.name_of(key), **_identity(key, each.uri)} for key, each in graph.concepts.items()}

    def association(origin: dict[str, str], kind: str, destination: dict[str, str], **ours: Any) -> dict[str, Any]:
        identity = _identity(json.dumps([origin["identifier"], kind, destination["identifier"], ours]))
        ends = {"originNodeURI": origin, "associationType": kind, "destinationNodeURI": destination}
        return {**identity, **ends, **stamp, **({"extensions": {OURS: ours}} if ours else {})}

    def linked(link: Link) -> dict[str, Any]:
        other = {"title": link.target, "identifier": link.target, "uri": link.uri or _identity(link.target)["uri"]}
        ends = [nodes[link.concept_id], nodes.get(link.target, other)][:: -1 if link.kind.startswith(INVERSE) else 1]
        kind = link.kind.removeprefix(INVERSE).replace("exactMatchOf", "exactMatch").replace("Match", "MatchOf")
        kept = {"concept_id": link.concept_id, "kind": link.kind, "target": link.target, "uri": link.uri}
        return association(ends[0], kind if kind in ASSOCIATIONS else "isRelatedTo", ends[1], link=kept)

    package = {
        "CFDocument": {
            **document,
            "creator": "Slatewise",
            "caseVersion": "1.1",
            "version": str(graph.version),
            **stamp,
        },
        "CFItems": [_item(each) | stamp for each in graph.concepts.values()],
        "CFAssociations": [
            *(association(node, "isChildOf", document) for key, node in nodes.items() if not graph.parents(key)),
            *(
                association(
                    nodes[e.source],
                    _ASSOCIATION_OF.get(e.relation, "isRelatedTo"),
                    nodes[e.target],
                    relation=e.relation,
                )
                for e in graph.edges
            ),
            *map(linked, graph.links),
        ],
    }
    return json.dumps(package, indent=1, ensure_ascii=False).encode()


def _identity(key: str, uri: str = "") -> dict[str, str]:
    identifier = key if _UUID.fullmatch(key) else str(uuid5(NAMESPACE_URL, key))
    return {"identifier": identifier, "uri": uri or f"urn:uuid:{identifier}"}


def _item(concept: Concept) -> dict[str, Any]:
    item: dict[str, Any] = _identity(concept.concept_id, concept.uri)
    item["fullStatement"] = concept.description or concept.name or concept.concept_id
    optional = {"abbreviatedStatement": concept.description and concept.name, "humanCodingScheme": concept.code}
    ours = {"concept_id": concept.concept_id} if item["identifier"] != concept.concept_id else {}
    ours |= {} if concept.name else {"name": "", "description": concept.description}
    ours |= {} if concept.uri else {"uri": ""}
    optional_fields = {name: value for name, value in optional.items() if value}
    return item | optional_fields | ({"extensions": {OURS: ours}} if ours else {})
