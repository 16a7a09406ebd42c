"""What the importers collect from one or more files, before it is checked as a graph."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field

from kg_store.graph import Concept, ConceptGraph, Edge, GraphError, Link, Relation
from kg_store.rows import MAX_ID_BYTES

_UNSTORABLE = re.compile("[\x00-\x08\x0e-\x1b\ud800-\udfff\ufffe\uffff]")
_FORWARD = {relation.replace("-", ""): relation for relation in Relation} | {
    **dict.fromkeys(("prerequisiteof", "prerequisitefor", "precedes", "dependency"), Relation.PREREQUISITE),
    **dict.fromkeys(("relatedto", "isrelatedto", "conceptualconnection"), Relation.RELATED),
    **dict.fromkeys(("ispartof", "childof", "ischildof"), Relation.PART_OF),
}
_BACKWARD = {
    **dict.fromkeys(("requires", "dependson", "hasprerequisite"), Relation.PREREQUISITE),
    **dict.fromkeys(("haspart", "parentof"), Relation.PART_OF),
}


def clean(text: object) -> str:
    """On one line, and without what a database or XML cannot hold."""
    return " ".join(_UNSTORABLE.sub("", "" if text is None else str(text)).split())


def squeezed(text: str) -> str:
    """`Is Child Of`, `isChildOf` and `is-child-of` are the same word."""
    return re.sub(r"[\W_]", "", text.casefold())


@dataclass
class Curriculum:
    """`relation` is for edges that name none. Problems are collected, so that all are reported together."""

    relation: Relation | None = None
    concepts: dict[str, Concept] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    implied: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    _origin: str = ""

    @contextmanager
    def reading(self, origin: str) -> Iterator[None]:
        """What is added inside comes from `origin`, such as `edges.csv row 4`."""
        self._origin = origin
        try:
            yield
        except GraphError as error:
            self.problems.append(f"{origin}: {error}")

    def add_concept(self, concept_id: object, *details: object) -> str:
        """The details are those of a `Concept`. Returns the identifier."""
        new = Concept(_identifier(concept_id, "concept_id"), *map(clean, details))
        old = self.concepts.get(new.concept_id, new)
        if new.name and old.name and new.name != old.name:
            raise GraphError(f"{new.concept_id!r} is named both {old.name!r} and {new.name!r}")
        self.concepts[new.concept_id] = Concept(*(a or b for a, b in zip(astuple(new), astuple(old), strict=True)))
        return new.concept_id

    def imply_concept(self, concept_id: object) -> str:
        """A table of prerequisites defines its concepts only if nothing beside it does. Otherwise a typo would."""
        self.implied.add(found := _identifier(concept_id, "concept_id"))
        return found

    def add_edge(self, source: object, relation: str, target: object) -> None:
        ends, word = (_identifier(source, "source"), _identifier(target, "target")), squeezed(relation)
        if word in ("directed", "undirected"):  # Gephi's `Type` column.
            word = "related" if word == "undirected" and not self.relation else ""
        found = _FORWARD.get(word) or _BACKWARD.get(word) if word else self.relation
        if found is None:
            cause = f"the relation {relation[:100]!r} is not" if word else "the edge has no relation: give --relation,"
            raise GraphError(f"{cause} one of {', '.join(Relation)}")
        first, second = ends[::-1] if word in _BACKWARD else ends
        self.edges.append(Edge(first, found, second, self._origin))

    def add_link(self, concept_id: object, kind: object, target: object, uri: object = "") -> None:
        if not (clean(kind) and clean(target)):
            raise GraphError("a link needs a kind and a target")
        self.links.append(Link(_identifier(concept_id, "concept_id"), *map(clean, (kind, target, uri)), self._origin))  # type: ignore[call-arg]

    def onto(self, graph: ConceptGraph) -> ConceptGraph:
        if self.problems:
            raise GraphError(*self.problems)
        return graph.merged(self.concepts.values() or map(Concept, sorted(self.implied)), self.edges, self.links)

    def drop_dangling(self, graph: ConceptGraph) -> list[Edge | Link]:
        """Leaves out, and returns, what names a concept that neither the files nor the graph have."""
        known = {*(self.concepts or self.implied)} | graph.concepts.keys()
        edges = [each for each in self.edges if not {each.source, each.target} <= known]
        links = [each for each in self.links if each.concept_id not in known]
        self.edges = [each for each in self.edges if {each.source, each.target} <= known]
        self.links = [each for each in self.links if each.concept_id in known]
        return [*edges, *links]


def _identifier(value: object, name: str) -> str:
    text = clean(value)
    if not 0 < len(text.encode()) <= MAX_ID_BYTES:
        raise GraphError(f"{name} is empty or longer than {MAX_ID_BYTES} bytes")
    return text
