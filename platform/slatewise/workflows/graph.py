"""Changing the concept graph: importing files, and adding the concepts that items name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kg_store import Concept, ConceptGraph, Store
from slatewise.config import Settings
from slatewise.intake.concepts import GRAPH_COLUMNS, ConceptNames, parse_graph
from slatewise.intake.tables import read_table
from slatewise.records import Item
from slatewise.storage import files


def import_graph(
    store: Store, locations: Sequence[files.Location], settings: Settings, *, replace_all: bool = False
) -> ConceptGraph:
    """Publish one version that has the files added to the graph, or with `replace_all`, the files alone."""
    tables = [files.find_file(files.to_uri(location)) for location in locations]
    concepts, edges = parse_graph([row for table in tables for row in read_table(table, GRAPH_COLUMNS, settings)])
    return store.graph.publish(lambda old: (ConceptGraph() if replace_all else old).merged(concepts, edges))


def place_items(store: Store, items: Mapping[str, Item]) -> tuple[dict[str, Item], ConceptGraph, list[str]]:
    """Items whose concepts are all identifiers in the graph, that graph, and the concepts that were added to it."""
    identifiers: dict[str, str] = {}
    added: list[str] = []

    def with_new_concepts(graph: ConceptGraph) -> ConceptGraph:
        known = ConceptNames(graph)
        for written in dict.fromkeys(name for item in items.values() for name in item.concepts):
            found = known.find(written)
            if found is None:
                known.add(written)
                added.append(written)
            identifiers[written] = found or written
        return graph.merged(map(Concept, added)) if added else graph

    graph = store.graph.publish(with_new_concepts)
    placed = {
        item_id: replace(item, concepts=tuple(sorted({identifiers[name] for name in item.concepts})))
        for item_id, item in items.items()
    }
    return placed, graph, added
