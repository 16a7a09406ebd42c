"""Concepts as users' tables give them: tables of a graph, and a cell that names a concept."""

from collections import defaultdict
from collections.abc import Sequence

from kg_store import Concept, ConceptGraph, Edge, GraphError
from kg_store.importers.table import COLUMNS, LAYOUTS, graph_from_rows
from slatewise.intake.cells import Spellings, fold
from slatewise.intake.tables import Columns, Row

GRAPH_COLUMNS = Columns(COLUMNS, LAYOUTS)


def parse_graph(rows: Sequence[Row]) -> tuple[list[Concept], list[Edge]]:
    if problems := [f"{row.source} {row.problem}" for row in rows if row.problem]:
        raise GraphError(*problems)
    return graph_from_rows((row.source, row.cells) for row in rows)


class ConceptNames(Spellings):
    """Finds a concept by its identifier or, if no other concept shares it, by its name."""

    def __init__(self, graph: ConceptGraph) -> None:
        super().__init__(graph.concepts)
        self._by_name = defaultdict(list)
        for concept in graph.concepts.values():
            self._by_name[fold(concept.name)].append(concept.concept_id)

    def find(self, text: str) -> str | None:
        named = self._by_name.get(fold(text), [])
        return super().find(text) or (named[0] if len(named) == 1 else None)
