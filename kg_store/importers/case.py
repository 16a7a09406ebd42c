"""1EdTech CASE packages, 1.0 and 1.1. Items become concepts; the document that holds them does not."""

from collections.abc import Mapping
from typing import Any

from kg_store.graph import INVERSE, GraphError, Relation
from kg_store.importers.curriculum import Curriculum, clean, squeezed

ASSOCIATIONS = (
    *("isChildOf", "isPeerOf", "isPartOf", "exactMatchOf", "precedes", "isRelatedTo", "replacedBy", "exemplar"),
    *("hasSkillLevel", "isTranslationOf"),
)
ENDS = ("origin", "destination")
OURS = "slatewise"  # The extension in which an export keeps what CASE has no field for.

Node = tuple[str, str]  # An identifier, and perhaps a URI.

_KINDS = {squeezed(kind): kind for kind in ASSOCIATIONS}


def read_package(package: Mapping[str, Any], name: str, into: Curriculum) -> None:
    try:
        document = _node(package.get("CFDocument") or {})
        ids = {}
        for number, item in enumerate(package.get("CFItems") or [], 1):
            with into.reading(f"{name} item {number}"):
                ids[item.get("uri")] = ids[item.get("identifier")] = add_item(item, into)
        for number, association in enumerate(package.get("CFAssociations") or [], 1):
            with into.reading(f"{name} association {number}"):
                ends = [_node(association.get(f"{end}NodeURI") or {}) for end in ENDS]
                if not any(identifier and identifier in document for identifier, _ in ends):
                    origin, destination = ((ids.get(identifier, identifier), uri) for identifier, uri in ends)
                    _add(association, origin, destination, into)
    except (AttributeError, TypeError):
        raise GraphError(f"{name} is not a CASE package: its items and associations must be lists of objects") from None


def add_item(item: Mapping[str, Any], into: Curriculum) -> str:
    full, short = item.get("fullStatement"), item.get("abbreviatedStatement")
    found = {"concept_id": item.get("identifier"), "name": short or full, "description": full if short else ""}
    found |= {"code": item.get("humanCodingScheme"), "uri": item.get("uri")}
    return into.add_concept(*(_ours(item).get(field, value) for field, value in found.items()))


def add_association(into: Curriculum, origin: Node, kind: str, destination: Node) -> None:
    """A parent must exist. Any other end may be in another framework, so the association starts as a link."""
    kind = _KINDS.get(squeezed(kind), kind)
    if kind == "isChildOf":
        into.add_edge(origin[0], Relation.PART_OF, destination[0])
    elif origin[0] not in into.concepts and destination[0] in into.concepts:
        into.add_link(destination[0], INVERSE + kind, *origin)
    else:
        into.add_link(origin[0], kind, *destination)


def _add(association: Mapping[str, Any], origin: Node, destination: Node, into: Curriculum) -> None:
    ours = _ours(association)
    if "relation" in ours:
        into.add_edge(origin[0], clean(ours["relation"]), destination[0])
    elif "link" in ours:
        into.add_link(*map(ours["link"].get, ("concept_id", "kind", "target", "uri")))
    else:
        add_association(into, origin, clean(association.get("associationType")), destination)


def _node(node: Mapping[str, Any] | str) -> Node:
    """Early packages give a URI alone."""
    if isinstance(node, str):
        return clean(node), clean(node)
    return clean(node.get("identifier") or node.get("uri")), clean(node.get("uri"))


def _ours(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    found: Mapping[str, Any] = (entry.get("extensions") or {}).get(OURS) or {}
    return found
