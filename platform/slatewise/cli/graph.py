"""`slatewise graph ...`"""

import json
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from slatewise.cli.options import AsJson, AsOf, Tenant, opened, opened_store, settings_from, write_file
from slatewise.cli.terminal import print_table

if TYPE_CHECKING:
    from kg_store import ConceptGraph

app = typer.Typer(
    help="Import, change, query and export the concept graph.",
    epilog="Example: slatewise graph import framework.json",
    no_args_is_help=True,
)

Named = Annotated[str, typer.Argument(help="A concept's identifier, code or name.")]
Version = Annotated[int | None, typer.Option(help="Default: the newest.")]


@app.command("import", epilog="Example: slatewise graph import concepts.csv edges.csv")
def import_(
    files: Annotated[list[str], typer.Argument(help="CASE .json, SKOS .ttl, .graphml or tables, local or s3://.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Publish these files alone, not added to the graph.")
    ] = False,
    skip_dangling: Annotated[
        bool, typer.Option("--skip-dangling", help="Leave out, and list, edges to concepts that are missing.")
    ] = False,
    relation: Annotated[
        Literal["is-a", "part-of", "prerequisite", "causes", "related"] | None,
        typer.Option(help="For edges that name none."),
    ] = None,
    tenant: Tenant = None,
) -> None:
    """Publish a new version of the graph. If anything is wrong, nothing changes."""
    from slatewise.workflows.graph import import_graph

    with opened_store(tenant) as store:
        imported = import_graph(
            store, files, settings_from(), replace_all=replace, skip_dangling=skip_dangling, relation=relation
        )
    for each in imported.skipped:
        typer.echo(f"Skipped: {each}", err=True)
    for before, after in imported.renamed:
        typer.echo(f"Warning: {after.concept_id} was {before.name!r}, and is now {after.name!r}.", err=True)
    typer.echo(_describe(imported.graph) + (f" Skipped {len(imported.skipped):,}." if imported.skipped else ""))


@app.command(epilog="Example: slatewise graph export framework.json")
def export(
    out: Annotated[str, typer.Argument(help="The file to write: .json for CASE, .graphml or .csv.")],
    kind: Annotated[
        Literal["case", "graphml", "csv"] | None, typer.Option("--format", help="Default: by name.")
    ] = None,
    version: Version = None,
    tenant: Tenant = None,
) -> None:
    """Write the graph as a file that imports as the same graph."""
    from slatewise.workflows.graph import export_graph

    with opened_store(tenant) as store:
        write_file(out, export_graph(store.graph.load(version), store.tenant, out, kind))


@app.command(epilog="Example: slatewise graph stats --json")
def stats(as_json: AsJson = False, version: Version = None, tenant: Tenant = None) -> None:
    """Count the concepts, the edges, and the links to other frameworks."""
    with opened_store(tenant) as store:
        graph = store.graph.load(version)
    counts = {"version": graph.version, **{name: len(getattr(graph, name)) for name in ("concepts", "edges", "links")}}
    relations = Counter(edge.relation for edge in graph.edges)
    typer.echo(json.dumps({**counts, "relations": relations}) if as_json else _describe(graph))


@app.command(epilog='Example: slatewise graph search "equivalent fractions"')
def search(
    words: Annotated[str, typer.Argument(help="Each must be in a concept's identifier, code, name or description.")],
    top: Annotated[int, typer.Option(min=1, help="How many results.")] = 20,
    as_json: AsJson = False,
    tenant: Tenant = None,
) -> None:
    """Find concepts by their words."""
    with opened_store(tenant) as store:
        found = store.graph.load().search(words)[:top]
    if as_json:
        typer.echo(json.dumps(list(map(asdict, found))))
    else:
        print_table(["concept_id", "code", "name"], [[e.concept_id, e.code, e.name or e.description] for e in found])


@app.command(epilog="Example: slatewise graph show fractions")
def show(concept: Named, as_json: AsJson = False, tenant: Tenant = None) -> None:
    """Show a concept's place in the hierarchy, all that must be learnt before it, its neighbours and its links."""
    from slatewise.workflows.graph import find_concept

    with opened_store(tenant) as store:
        concept_id = find_concept(graph := store.graph.load(), concept)
    ends = (end for edge in graph.neighbours(concept_id) for end in (edge.source, edge.target) if end != concept_id)
    found = {
        "ancestors": graph.ancestors(concept_id),
        "children": graph.children(concept_id),
        "prerequisites": graph.prerequisites(concept_id),
        "dependents": graph.dependents(concept_id, 1),
        "neighbours": list(dict.fromkeys(ends)),
        "links": [f"{link.kind} {link.uri or link.target}" for link in graph.links if link.concept_id == concept_id],
    }
    if as_json:
        typer.echo(json.dumps(asdict(graph.concepts[concept_id]) | found))
        return
    typer.echo("\n".join(dict.fromkeys(filter(None, asdict(graph.concepts[concept_id]).values()))))
    for label, others in found.items():
        shown = (graph.label_of(each) for each in others)
        typer.echo(f"{label.capitalize()}: {'; '.join(shown) or 'none'}")


@app.command(epilog="Example: slatewise graph path counting fractions")
def path(source: Named, target: Named, tenant: Tenant = None) -> None:
    """Show a shortest chain of edges between two concepts."""
    from slatewise.workflows.graph import find_concept

    with opened_store(tenant) as store:
        graph = store.graph.load()
        edges = graph.path(find_concept(graph, source), find_concept(graph, target))
    typer.echo("No edges join them." if edges is None else "\n".join(map(str, edges)))


@app.command(epilog="Example: slatewise graph draw fractions --student 007 --out fractions.svg")
def draw(
    concept: Named,
    out: Annotated[str, typer.Option(help="The SVG file to write.")],
    student: Annotated[str | None, typer.Option(help="Colour by this student's mastery.")] = None,
    class_id: Annotated[str | None, typer.Option("--class", help="Colour by this class's mean.")] = None,
    as_of: AsOf = None,
    tenant: Tenant = None,
) -> None:
    """Draw a concept and its neighbours, coloured by mastery."""
    if not out.lower().endswith(".svg"):
        raise typer.BadParameter("the picture is SVG, so its name must end in .svg", param_hint="--out")
    with opened(tenant=tenant) as slatewise:
        students = [student] if student else slatewise.class_members(class_id) if class_id else []
        write_file(out, slatewise.draw(concept, students, as_of=as_of).encode())


@app.command(epilog='Example: slatewise graph rename fracs --id fractions --name "Fractions"')
def rename(
    concept: Named,
    new_id: Annotated[str | None, typer.Option("--id", help="Its new identifier.")] = None,
    name: Annotated[str | None, typer.Option(help="Its new name.")] = None,
    tenant: Tenant = None,
) -> None:
    """Give a concept another identifier or name. Students' evidence, and items that use the old one, follow it."""
    from slatewise.workflows.graph import rename_concept

    with opened_store(tenant) as store:
        typer.echo(_describe(rename_concept(store, concept, new_id, name)))


@app.command(epilog="Example: slatewise graph remove old-unit")
def remove(
    concepts: Annotated[list[str], typer.Argument(help="Identifiers, codes or names.")], tenant: Tenant = None
) -> None:
    """Take concepts and their edges out of the graph. Students keep their evidence and mastery."""
    from slatewise.workflows.graph import remove_concepts

    with opened_store(tenant) as store:
        typer.echo(_describe(remove_concepts(store, concepts)))


def _describe(graph: "ConceptGraph") -> str:
    links = f", {len(graph.links):,} links" if graph.links else ""
    return f"Version {graph.version}: {len(graph.concepts):,} concepts, {len(graph.edges):,} edges{links}."
