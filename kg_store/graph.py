"""A concept graph that cannot change, its rules, and the questions that it answers."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from types import MappingProxyType

import networkx as nx

PROBLEMS_SHOWN = 100
LABEL_LENGTH = 60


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
    """`code` is what people call it in its framework, such as `7.RP.A.1`, and `uri` is its address there."""

    concept_id: str
    name: str = ""
    description: str = ""
    code: str = ""
    uri: str = ""


@dataclass(frozen=True, slots=True, order=True)
class Edge:
    source: str
    relation: Relation
    target: str
    origin: str = field(default="", compare=False)  # Such as "edges.csv row 4", for error messages.

    def __str__(self) -> str:
        return f"{self.source} {self.relation} {self.target}" + (f" ({self.origin})" if self.origin else "")


INVERSE = "^"  # Before a link's kind: the other end is its origin.
FORMERLY = "formerly"  # The kind of link that names an identifier which a concept had before. It outlives it.
FORMER_NAME = "formerName"  # The same for a name or a code, which items may still use.
# A link of these kinds becomes an edge once the graph has both its ends.
_LINK_RELATIONS = {"precedes": Relation.PREREQUISITE, "isPartOf": Relation.PART_OF, "isRelatedTo": Relation.RELATED}


@dataclass(frozen=True, slots=True, order=True)
class Link:
    """From a concept to something that need not be in the graph, such as its match in another framework."""

    concept_id: str
    kind: str
    target: str
    uri: str = ""
    origin: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.concept_id} {self.kind} {self.target}" + (f" ({self.origin})" if self.origin else "")

    def as_edge(self) -> Edge | None:
        relation = _LINK_RELATIONS.get(self.kind.removeprefix(INVERSE))
        ends = (self.target, self.concept_id) if self.kind.startswith(INVERSE) else (self.concept_id, self.target)
        return Edge(ends[0], relation, ends[1], self.origin) if relation else None


class GraphError(ValueError):
    def __init__(self, *problems: str) -> None:
        self.problems = problems
        hidden = len(problems) - PROBLEMS_SHOWN
        super().__init__("\n".join([*problems[:PROBLEMS_SHOWN], *([f"and {hidden} more"] if hidden > 0 else [])]))


class ConceptGraph:
    """Every edge joins two of its concepts, and neither the hierarchy nor the prerequisites have a cycle.

    `version` is 0 for a graph that has not been published. One that has was checked then.
    """

    def __init__(
        self, concepts: Iterable[Concept] = (), edges: Iterable[Edge] = (), links: Iterable[Link] = (), version: int = 0
    ) -> None:
        self.version = version
        self.concepts: Mapping[str, Concept] = MappingProxyType({each.concept_id: each for each in concepts})
        self.edges = tuple(sorted(set(edges), key=lambda each: (each.source, each.relation, each.target)))
        self.links = tuple(sorted(set(links)))
        self._views: dict[frozenset[Relation], nx.DiGraph] = {}
        if not version and (problems := self._dangling() + self._reused_identifiers() + self._cycles()):
            raise GraphError(*problems)

    @cached_property
    def renamed(self) -> dict[str, str]:
        """From each identifier that a concept had before, to the one that it has now."""
        return {link.target: link.concept_id for link in self.links if link.kind == FORMERLY}

    def is_same_as(self, other: "ConceptGraph") -> bool:
        return (self.concepts, self.edges, self.links) == (other.concepts, other.edges, other.links)

    def merged(
        self, concepts: Iterable[Concept], edges: Iterable[Edge] = (), links: Iterable[Link] = ()
    ) -> "ConceptGraph":
        """A new graph with these added. A detail that is left empty keeps its present value."""
        combined = dict(self.concepts)
        for new in concepts:
            if old := combined.get(new.concept_id):
                new = Concept(*(a or b for a, b in zip(astuple(new), astuple(old), strict=True)))
            combined[new.concept_id] = new
        joined = {link: link.as_edge() if link.target in combined else None for link in (*links, *self.links)}
        outside = [link for link, edge in joined.items() if not edge]
        return ConceptGraph(combined.values(), [*edges, *self.edges, *filter(None, joined.values())], outside)

    def with_identifier(self, old: str, new: str) -> "ConceptGraph":
        """The concept remembers `old`, so that evidence and items which name it still count."""
        self._require(old)
        if new in self.concepts or self.renamed.get(new, old) != old:
            raise GraphError(f"{new!r} is, or was, another concept's identifier")

        def moved(concept_id: str) -> str:
            return new if concept_id == old else concept_id

        links = [replace(each, concept_id=moved(each.concept_id)) for each in self.links]
        return ConceptGraph(
            (replace(each, concept_id=moved(each.concept_id)) for each in self.concepts.values()),
            (Edge(moved(each.source), each.relation, moved(each.target)) for each in self.edges),
            {*links, Link(new, FORMERLY, old)} - {Link(new, FORMERLY, new)},
        )

    def remembering(self, earlier: "ConceptGraph") -> "ConceptGraph":
        """With what its concepts were called in an earlier graph, which a file that changes them will not know."""
        # A file that has a former identifier, and not the one that took its place, renames the concept back.
        back = {now: old for old, now in earlier.renamed.items() if old in self.concepts and now not in self.concepts}
        links = {Link(old, FORMERLY, now) for now, old in back.items()}
        for old, now in earlier.renamed.items():
            links |= {Link(back.get(now, now), FORMERLY, old)} if old not in (*back.values(), *self.renamed) else set()
        links |= {each for each in earlier.links if each.kind == FORMER_NAME and each.concept_id in self.concepts}
        for concept_id in self.concepts.keys() & earlier.concepts.keys():
            before, after = earlier.concepts[concept_id], self.concepts[concept_id]
            lost = {before.name, before.code} - {after.name, after.code, ""}
            links |= {Link(concept_id, FORMER_NAME, each) for each in lost}
        return self.merged((), (), links) if links else self

    def without(self, concept_ids: Iterable[str]) -> "ConceptGraph":
        self._require(*(gone := set(concept_ids)))
        return self.only(self.concepts.keys() - gone).remembering(self)

    def only(self, concept_ids: Iterable[str]) -> "ConceptGraph":
        kept = self.concepts.keys() & concept_ids
        return ConceptGraph(
            (self.concepts[each] for each in sorted(kept)),
            (each for each in self.edges if each.source in kept and each.target in kept),
            (each for each in self.links if each.concept_id in kept),
        )

    def name_of(self, concept_id: str) -> str:
        """The name to show, which is the identifier if the concept has no other or has left the graph."""
        concept = self.concepts.get(concept_id)
        return (concept and (concept.name or concept.code)) or concept_id

    def label_of(self, concept_id: str) -> str:
        """A name that fits a table. A standard's is often a whole sentence, so it is cut, behind its code."""
        name, concept = self.name_of(concept_id), self.concepts.get(concept_id)
        if concept is None or len(name) <= LABEL_LENGTH:
            return name
        return f"{concept.code} {name}".strip()[: LABEL_LENGTH - 1].rstrip() + "…"

    def search(self, text: str) -> list[Concept]:
        """Concepts that have every word. Exact matches come first, then matches in a name, then short names."""
        words, found = _folded(text).split(), []
        for concept in self.concepts.values() if words else ():
            names = [_folded(each) for each in (concept.concept_id, concept.code, concept.name)]
            named, whole = " ".join(names), " ".join([*names, _folded(concept.description)])
            if all(word in whole for word in words):
                rank = " ".join(words) not in names, -sum(word in named for word in words), len(concept.name)
                found.append((rank, concept.concept_id))
        return [self.concepts[concept_id] for _, concept_id in sorted(found)]

    def neighbours(self, concept_id: str) -> list[Edge]:
        """Every edge that it is an end of."""
        self._require(concept_id)
        return [each for each in self.edges if concept_id in (each.source, each.target)]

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

    def dependents(self, concept_id: str, depth: int | None = None) -> list[str]:
        """The concepts that it is a prerequisite of."""
        return self._reach(PREREQUISITES, concept_id, depth)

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

    def _dangling(self) -> list[str]:
        return [
            f"the edge {edge} names {end!r}, which is not a concept"
            for edge in self.edges
            for end in (edge.source, edge.target)
            if end not in self.concepts
        ] + [
            f"the link {link} names {link.concept_id!r}, which is not a concept"
            for link in self.links
            if link.concept_id not in self.concepts and link.kind != FORMERLY
        ]

    def _reused_identifiers(self) -> list[str]:
        return [
            f"{old!r} was renamed to {now!r}: use that" for old, now in self.renamed.items() if old in self.concepts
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


def _folded(text: str) -> str:
    """Without case or accents."""
    plain = text.casefold()
    return (
        plain
        if plain.isascii()
        else "".join(c for c in unicodedata.normalize("NFKD", plain) if not "\u0300" <= c <= "\u036f")
    )
