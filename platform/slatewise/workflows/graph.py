"""Changing the concept graph and taking it out: importing and exporting files, and adding what items name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath

from kg_store import Concept, ConceptGraph, Edge, GraphError, Link, Relation, Store, exporters
from kg_store.importers.curriculum import clean
from slatewise.config import Settings
from slatewise.intake.cells import identifier
from slatewise.intake.concepts import ConceptNames
from slatewise.intake.curricula import read_curriculum
from slatewise.records import InputError, Item
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage import files

FORMATS = {".json": "case", ".graphml": "graphml", ".csv": "csv"}


@dataclass(frozen=True)
class Imported:
    graph: ConceptGraph
    skipped: list[Edge | Link]


def import_graph(
    store: Store,
    locations: Sequence[files.Location],
    settings: Settings,
    *,
    replace_all: bool = False,
    skip_dangling: bool = False,
    relation: str | None = None,
) -> Imported:
    """Publish one version that has the files added to the graph, or with `replace_all`, the files alone."""
    found = [files.find_file(files.to_uri(each)) for each in locations]
    curriculum = read_curriculum(found, settings, Relation(relation) if relation else None)
    if not (curriculum.concepts or curriculum.edges or curriculum.links or curriculum.problems):
        raise InputError("the files hold no concepts or edges")
    skipped: list[Edge | Link] = []

    def change(old: ConceptGraph) -> ConceptGraph:
        base = ConceptGraph() if replace_all else old
        skipped.extend(curriculum.drop_dangling(base) if skip_dangling else [])
        return curriculum.onto(base).with_former_identifiers(old)

    return Imported(store.graph.publish(change), skipped)


def export_graph(graph: ConceptGraph, title: str, name: str, kind: str | None = None) -> bytes:
    """In the format `kind`, or else the one that the file's name calls for."""
    match kind or FORMATS.get(PurePosixPath(name).suffix.lower()):
        case "case":
            return exporters.to_case(graph, title, datetime.now(UTC))
        case "graphml":
            return exporters.to_graphml(graph)
        case "csv":
            return to_csv(exporters.TABLE_HEADER, exporters.to_rows(graph))
    raise InputError(f"{name} does not end in {', '.join(FORMATS)}: name the format")


def rename_concept(store: Store, written: str, new_id: str | None, name: str | None) -> ConceptGraph:
    if not (new_id or name):
        raise InputError("give a new identifier, a new name, or both")

    def change(graph: ConceptGraph) -> ConceptGraph:
        old = find_concept(graph, written)
        graph = graph.merged([Concept(old, clean(name))])
        return graph.with_identifier(old, identifier(clean(new_id), "the identifier")) if new_id else graph

    return store.graph.publish(change)


def remove_concepts(store: Store, written: Sequence[str]) -> ConceptGraph:
    return store.graph.publish(lambda graph: graph.without([find_concept(graph, each) for each in written]))


def find_concept(graph: ConceptGraph, written: str) -> str:
    names = ConceptNames(graph)
    if found := names.find(written):
        return found
    if several := names.sharing(written):
        raise GraphError(f"{written!r} could be any of {', '.join(several[:10])}")
    raise GraphError(f"the graph has no concept {written!r}: `slatewise graph search` finds one by its words")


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
