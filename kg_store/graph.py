"""A concept graph that cannot change, its rules, and the questions that it answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from types import MappingProxyType

import networkx as nx

PROBLEMS_SHOWN = 25


class Relation(StrEnum):
    """An edge reads `source <relation> target`: a square is-a rectangle, adding is a prerequisite of multiplying."""

    IS_A = "is-a"
    PART_OF = "part-of"
    PREREQUISITE = "prerequisite"
    CAUSES = "causes"
    RELATED = "related"


HIERARCHY = frozenset({Relation.IS_A, Relation.PART_OF})
PREREQUISITES = frozenset({Relation.PREREQUISITE})


@dataclass(frozen=True, slots=True)
class Concept:
    concept_id: str
    name: str = ""
    description: str = ""


@dataclass(frozen=True, slots=True, order=True)
class Edge:
    source: str
    relation: Relation
    target: str
    origin: str = field(default="", compare=False)  # Such as "edges.csv row 4", for error messages.

    def __str__(self) -> str:
        return f"{self.source} {self.relation} {self.target}" + (f" ({self.origin})" if self.origin else "")


class GraphError(ValueError):
    def __init__(self, *problems: str) -> None:
        self.problems = problems
        hidden = len(problems) - PROBLEMS_SHOWN
        super().__init__("\n".join([*problems[:PROBLEMS_SHOWN], *([f"and {hidden} more"] if hidden > 0 else [])]))


class ConceptGraph:
    """Every edge joins two of its concepts, and neither the hierarchy nor the prerequisites have a cycle.

    `version` is 0 for a graph that has not been published.
    """

    def __init__(self, concepts: Iterable[Concept] = (), edges: Iterable[Edge] = (), version: int = 0) -> None:
        self.version = version
        self.concepts: Mapping[str, Concept] = MappingProxyType({each.concept_id: each for each in concepts})
        self.edges = tuple(sorted(set(edges)))
        self._views: dict[frozenset[Relation], nx.DiGraph] = {}
        if problems := self._dangling_edges() + self._cycles():
            raise GraphError(*problems)

    def merged(self, concepts: Iterable[Concept], edges: Iterable[Edge] = ()) -> "ConceptGraph":
        """A new graph with these added. A name or description that is left empty keeps its present value."""
        combined = dict(self.concepts)
        for new in concepts:
            old = combined.get(new.concept_id, new)
            combined[new.concept_id] = Concept(new.concept_id, new.name or old.name, new.description or old.description)
        return ConceptGraph(combined.values(), [*edges, *self.edges])

    def name_of(self, concept_id: str) -> str:
        """The name to show, which is the identifier if the concept has no other or has left the graph."""
        concept = self.concepts.get(concept_id)
        return concept.name if concept and concept.name else concept_id

    def parents(self, concept_id: str) -> list[str]:
        return self._reach(HIERARCHY, concept_id, depth=1)

    def children(self, concept_id: str) -> list[str]:
        return self._reach(HIERARCHY, concept_id, depth=1, backwards=True)

    def ancestors(self, concept_id: str) -> list[str]:
        """Nearest first, as are `descendants` and `prerequisites`."""
        return self._reach(HIERARCHY, concept_id)

    def descendants(self, concept_id: str) -> list[str]:
        return self._reach(HIERARCHY, concept_id, backwards=True)

    def prerequisites(self, concept_id: str, depth: int | None = None) -> list[str]:
        return self._reach(PREREQUISITES, concept_id, depth, backwards=True)

    def path(self, source: str, target: str, relations: Iterable[Relation] = Relation) -> list[Edge] | None:
        """A shortest chain of edges between two concepts, each edge taken either way; None if there is none."""
        self._require(source, target)
        view = self._view(frozenset(relations))
        try:
            steps = nx.shortest_path(view.to_undirected(as_view=True), source, target)
        except nx.NetworkXNoPath:
            return None
        return [(view.get_edge_data(a, b) or view.get_edge_data(b, a))["edge"] for a, b in nx.utils.pairwise(steps)]

    def _reach(
        self, relations: frozenset[Relation], start: str, depth: int | None = None, backwards: bool = False
    ) -> list[str]:
        self._require(start)
        found = nx.bfs_edges(self._view(relations), start, reverse=backwards, depth_limit=depth)
        return [concept_id for _, concept_id in found]

    def _require(self, *concept_ids: str) -> None:
        if missing := [each for each in concept_ids if each not in self.concepts]:
            raise GraphError(*(f"the graph has no concept {each!r}" for each in missing))

    def _view(self, relations: frozenset[Relation]) -> nx.DiGraph:
        if relations not in self._views:
            view = nx.DiGraph()
            view.add_nodes_from(self.concepts)
            view.add_edges_from((e.source, e.target, {"edge": e}) for e in self.edges if e.relation in relations)
            self._views[relations] = view
        return self._views[relations]

    def _dangling_edges(self) -> list[str]:
        return [
            f"the edge {edge} names {end!r}, which is not a concept"
            for edge in self.edges
            for end in (edge.source, edge.target)
            if end not in self.concepts
        ]

    def _cycles(self) -> list[str]:
        problems = []
        for label, relations in (("hierarchy", HIERARCHY), ("prerequisites", PREREQUISITES)):
            view = self._view(relations)
            for knot in nx.strongly_connected_components(view):
                if len(knot) > 1 or view.has_edge(min(knot), min(knot)):
                    cycle = nx.find_cycle(view.subgraph(knot), min(knot))
                    problems.append(f"a cycle in the {label}: " + ", ".join(str(view[a][b]["edge"]) for a, b in cycle))
        return problems
