"""Concepts and edges from the rows of tables. Each row is a concept, an edge, or a concept and its prerequisite."""

import re
from collections.abc import Iterable, Mapping

from kg_store.graph import Concept, Edge, GraphError, Relation
from kg_store.rows import MAX_ID_BYTES

# Each column, and the other headers that it goes by.
COLUMNS = {
    "concept_id": ("concept", "id"),
    "name": ("title", "label", "concept_name"),
    "description": ("summary",),
    "parent": ("parent_id",),
    "prerequisites": ("prerequisite",),
    "source": ("source_id", "from"),
    "relation": ("relationship", "type"),
    "target": ("target_id", "to"),
}
# A table needs every column of one of these.
LAYOUTS = (("source", "relation", "target"), ("concept_id",))

_RELATIONS = {relation.replace("-", ""): relation for relation in Relation} | {
    "prerequisiteof": Relation.PREREQUISITE,
    "relatedto": Relation.RELATED,
}


def graph_from_rows(rows: Iterable[tuple[str, Mapping[str, str]]]) -> tuple[list[Concept], list[Edge]]:
    """Each row comes with its origin, such as `edges.csv row 4`. All problems are reported together."""
    concepts: dict[str, Concept] = {}
    edges: list[Edge] = []
    problems = []
    for origin, row in rows:
        try:
            if all(column in row for column in LAYOUTS[0]):
                edges.append(_edge(row, origin))
            else:
                concept = _concept(row, concepts)
                concepts[concept.concept_id] = concept
                edges += _edges_of(concept.concept_id, row, origin)
        except GraphError as error:
            problems.append(f"{origin}: {error}")
    if problems:
        raise GraphError(*problems)
    return list(concepts.values()), edges


def _identifier(row: Mapping[str, str], column: str) -> str:
    if not 0 < len(row[column].encode()) <= MAX_ID_BYTES:
        raise GraphError(f"{column} is empty or longer than {MAX_ID_BYTES} bytes")
    return row[column]


def _edge(row: Mapping[str, str], origin: str) -> Edge:
    relation = _RELATIONS.get(re.sub(r"[\W_]", "", row["relation"].casefold()))
    if relation is None:
        raise GraphError(f"the relation {row['relation']!r} is not one of {', '.join(Relation)}")
    return Edge(_identifier(row, "source"), relation, _identifier(row, "target"), origin)


def _concept(row: Mapping[str, str], known: Mapping[str, Concept]) -> Concept:
    new = Concept(_identifier(row, "concept_id"), row.get("name", ""), row.get("description", ""))
    old = known.get(new.concept_id, new)
    if new.name and old.name and new.name != old.name:
        raise GraphError(f"{new.concept_id!r} is named both {old.name!r} and {new.name!r}")
    return Concept(new.concept_id, new.name or old.name, new.description or old.description)


def _edges_of(concept_id: str, row: Mapping[str, str], origin: str) -> list[Edge]:
    def listed(column: str) -> list[str]:
        return [name.strip() for name in row.get(column, "").split(";") if name.strip()]

    return [
        *(Edge(concept_id, Relation.PART_OF, parent, origin) for parent in listed("parent")),
        *(Edge(earlier, Relation.PREREQUISITE, concept_id, origin) for earlier in listed("prerequisites")),
    ]
