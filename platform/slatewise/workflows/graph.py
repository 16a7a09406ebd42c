"""Changing the concept graph and taking it out: importing and exporting files, and adding what items name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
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
    renamed: list[tuple[Concept, Concept]]  # Those that were there under another name: before, and after.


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
    if relation and relation not in list(Relation):
        raise InputError(f"the relation {relation!r} is not one of {', '.join(Relation)}")
    curriculum = read_curriculum(found, settings, Relation(relation) if relation else None)
    if not (curriculum.concepts or curriculum.edges or curriculum.links or curriculum.problems or curriculum.implied):
        raise InputError("the files hold no concepts or edges")
    skipped: list[Edge | Link] = []
    renamed: list[tuple[Concept, Concept]] = []

    def change(old: ConceptGraph) -> ConceptGraph:
        base = ConceptGraph() if replace_all else old
        skipped.extend(curriculum.drop_dangling(base) if skip_dangling else [])
        both = ((old.concepts[key], new) for key, new in curriculum.concepts.items() if key in old.concepts)
        renamed.extend((before, new) for before, new in both if before.name and new.name not in ("", before.name))
        return curriculum.onto(base).remembering(old)

    return Imported(store.graph.publish(change), skipped, renamed)


def export_graph(graph: ConceptGraph, title: str, name: str, kind: str | None = None) -> bytes:
    """In the format `kind`, or else the one that the file's name calls for."""
    links = (each for each in graph.links if each.concept_id in graph.concepts)  # Not those of removed concepts.
    graph = ConceptGraph(graph.concepts.values(), graph.edges, links, graph.version)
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
        graph = graph.merged([Concept(old, clean(name))]).remembering(graph)
        return graph.with_identifier(old, identifier(clean(new_id), "the identifier")) if new_id else graph

    return store.graph.publish(change)


def remove_concepts(store: Store, written: Sequence[str]) -> ConceptGraph:
    return store.graph.publish(lambda graph: graph.without(map(partial(_find, ConceptNames(graph)), written)))


def find_concept(graph: ConceptGraph, written: str) -> str:
    return _find(ConceptNames(graph), written)


def _find(names: ConceptNames, written: str) -> str:
    if found := names.find(written):
        return found
    if several := names.sharing(written):
        raise GraphError(f"{written!r} could be any of {', '.join(several[:10])}")
    raise GraphError(f"the graph has no concept {written!r}: `slatewise graph search` finds one by its words")


@dataclass(frozen=True)
class Placed:
    """Items whose concepts are all identifiers in the graph, and the concepts that were added to it for them."""

    items: dict[str, Item]
    graph: ConceptGraph
    added: list[str]
    warnings: list[str]


def place_items(store: Store, items: Mapping[str, Item]) -> Placed:
    placed: dict[str, Item] = {}
    added: list[str] = []
    warnings: list[str] = []

    def with_new_concepts(graph: ConceptGraph) -> ConceptGraph:
        names = ConceptNames(graph)

        def place(item_id: str, written: str) -> str:
            if found := names.find(written):
                return found
            if several := names.sharing(written):  # The item keeps the one that it meant before the others came.
                before = store.newest_item(item_id)
                had = {graph.renamed.get(each, each) for each in (before.concept_ids if before else ())}
                if len(meant := had.intersection(several)) == 1:
                    return meant.pop()
                warnings.append(
                    f"{written!r} could be any of {', '.join(several[:10])}, so it was added as a new concept"
                )
            names.add(new := graph.renamed.get(written, written))
            added.append(new)
            return new

        for item_id, item in items.items():
            placed[item_id] = replace(item, concepts=tuple(sorted({place(item_id, each) for each in item.concepts})))
        return graph.merged(map(Concept, added)) if added else graph

    graph = store.graph.publish(with_new_concepts)
    named = {key: replace(e, concept_names=tuple(map(graph.name_of, e.concepts))) for key, e in placed.items()}
    return Placed(named, graph, list(dict.fromkeys(added)), warnings)
