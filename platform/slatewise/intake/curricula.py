"""Files of a concept graph, each sent to the importer that its name calls for."""

import json
from collections.abc import Iterable
from pathlib import PurePosixPath

from kg_store import ConceptGraph, Relation, Store
from kg_store.importers import case, graphml, table
from kg_store.importers.curriculum import Curriculum
from slatewise.config import Settings
from slatewise.intake.folder import Folder
from slatewise.intake.tables import SUFFIXES, Columns, read_file, read_table
from slatewise.records import InputError
from slatewise.storage import files

COLUMNS = Columns(table.COLUMNS, table.LAYOUTS, every_sheet=True)


def read_curriculum(found: Iterable[files.File], settings: Settings, relation: Relation | None = None) -> Curriculum:
    curriculum = Curriculum(relation)
    for file in found:
        suffix = PurePosixPath(file.name).suffix.lower()
        if suffix in (".ttl", ".nt"):
            from kg_store.importers import skos

            skos.read_turtle(read_file(file, settings), file.name, curriculum)
        elif suffix in (".graphml", ".xml"):
            graphml.read_graphml(read_file(file, settings), file.name, curriculum)
        elif suffix == ".json" and (package := _package(file, settings)):
            case.read_package(package, file.name, curriculum)
        elif suffix in (*SUFFIXES, ".json", ".txt"):
            rows = read_table(file, COLUMNS, settings)
            curriculum.problems += [f"{row.source} {row.problem}" for row in rows if row.problem]
            table.read_rows([(row.source, row.cells) for row in rows if not row.problem], curriculum)
        else:
            raise InputError(f"{file.name} is not .json, .ttl, .graphml or a table ({', '.join(SUFFIXES)})")
    return curriculum


def graph_for(folder: Folder, settings: Settings) -> ConceptGraph:
    """The graph that training data goes with: the folder's own if it has one, or else the tenant's newest."""
    if tables := [file for name in ("concepts", "edges") if (file := folder.table_file(name))]:
        return read_curriculum(tables, settings).onto(ConceptGraph())
    with Store(settings.store_url, settings.tenant) as store:
        return store.graph.load()


def _package(file: files.File, settings: Settings) -> dict[str, object] | None:
    """None for any other JSON, which may be a table."""
    data = read_file(file, settings)
    try:
        found = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name} is not valid JSON: {error}") from None
    return found if isinstance(found, dict) and {"CFDocument", "CFItems", "CFAssociations"} & found.keys() else None
