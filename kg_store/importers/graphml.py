"""GraphML, as Gephi, yEd, networkx and `graph export` write it."""

import json
from collections.abc import Mapping
from xml.etree import ElementTree

from kg_store.graph import GraphError, Relation
from kg_store.importers.curriculum import Curriculum, squeezed


def read_graphml(data: bytes, name: str, into: Curriculum) -> None:
    """Not through networkx, which would invent any node that an edge names."""
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise GraphError(f"{name} is not valid XML: {error}") from None
    if root.tag.rpartition("}")[2] != "graphml":
        raise GraphError(f"{name} is XML, but not GraphML. Save SKOS as Turtle")
    ids = {}
    keys = {key.get("id", ""): key for key in root.iterfind("{*}key")}
    for number, node in enumerate(root.iterfind(".//{*}node"), 1):
        with into.reading(f"{name} node {number}"):
            values = _values(node, keys, "node")
            label = values.get("name") or values.get("label") or values.get("title")
            # yEd numbers every file's nodes from n0, so a second file would overwrite the first.
            is_numbered = label and node.find(".//{*}NodeLabel") is not None
            concept_id = ids[node.get("id")] = into.add_concept(
                label if is_numbered else node.get("id"), label, *map(values.get, ("description", "code", "uri"))
            )
            try:
                for link in json.loads(values.get("links") or "[]"):
                    into.add_link(concept_id, *link)
            except (ValueError, TypeError, RecursionError):
                raise GraphError("links is not a JSON list of [kind, target, uri]") from None
    is_undirected = root.find("{*}graph[@edgedefault='undirected']") is not None
    for number, edge in enumerate(root.iterfind(".//{*}edge"), 1):
        with into.reading(f"{name} edge {number}"):
            values = _values(edge, keys, "edge")
            named = next(filter(None, map(values.get, ("relation", "relationship", "label", "edgelabel", "type"))), "")
            unnamed = Relation.RELATED if is_undirected and not into.relation else ""
            source, target = (ids.get(edge.get(end), edge.get(end)) for end in ("source", "target"))
            into.add_edge(source, named or unnamed, target)


def _values(element: ElementTree.Element, keys: Mapping[str, ElementTree.Element], kind: str) -> dict[str, str]:
    names = {key_id: squeezed(key.get("attr.name") or key_id) for key_id, key in keys.items()}
    values = {names[at]: key.findtext("{*}default", "") for at, key in keys.items() if key.get("for") in (kind, "all")}
    for data in element.iterfind("{*}data"):
        values[names.get(data.get("key", ""), "")] = data.text or ""
        drawn = data.findtext(f".//{{*}}{kind.title()}Label")  # yEd keeps a label inside the shape.
        values["label"] = values.get("label") or drawn or ""
    return values
