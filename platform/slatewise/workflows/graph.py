"""Changing the concept graph: importing files, and adding the concepts that items name."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kg_store import Concept, ConceptGraph, GraphError, Store
from kg_store.importers.table import COLUMNS, LAYOUTS, graph_from_rows
from slatewise.config import Settings
from slatewise.intake.cells import Spellings, fold
from slatewise.intake.tables import Columns, read_table
from slatewise.records import Item
from slatewise.storage import files


def import_graph(
    store: Store, locations: Sequence[files.Location], settings: Settings, *, replace_all: bool = False
) -> ConceptGraph:
    """Publish one version that has the files added to the graph, or with `replace_all`, the files alone."""
    tables = [files.find_file(files.to_uri(location)) for location in locations]
    rows = [row for table in tables for row in read_table(table, Columns(COLUMNS, LAYOUTS), settings)]
    if problems := [f"{row.source} {row.problem}" for row in rows if row.problem]:
        raise GraphError(*problems)
    concepts, edges = graph_from_rows((row.source, row.cells) for row in rows)
    return store.graph.publish(lambda old: (ConceptGraph() if replace_all else old).merged(concepts, edges))


def place_items(store: Store, items: Mapping[str, Item]) -> tuple[dict[str, Item], ConceptGraph, list[str]]:
    """Items whose concepts are all identifiers in the graph, that graph, and the concepts that were added to it."""
    identifiers: dict[str, str] = {}
    added: list[str] = []

    def with_new_concepts(graph: ConceptGraph) -> ConceptGraph:
        known = Spellings(graph.concepts)
        by_name = defaultdict(list)
        for concept in graph.concepts.values():
            by_name[fold(concept.name)].append(concept.concept_id)
        for written in dict.fromkeys(name for item in items.values() for name in item.concepts):
            named = by_name[fold(written)]
            found = known.find(written) or (named[0] if len(named) == 1 else None)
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
