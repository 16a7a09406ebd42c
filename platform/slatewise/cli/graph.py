"""`slatewise graph ...`"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from slatewise.cli.options import AsJson, Tenant, settings_from
from slatewise.cli.terminal import errors_explained

if TYPE_CHECKING:
    from kg_store import ConceptGraph, Store

app = typer.Typer(
    help="Import and query the concept graph.",
    epilog="Example: slatewise graph import concepts.csv edges.csv",
    no_args_is_help=True,
)


@app.command("import", epilog="Example: slatewise graph import concepts.csv edges.csv")
def import_(
    files: Annotated[list[str], typer.Argument(help="Tables of concepts or edges, local or s3://.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Publish these files alone, not added to the graph.")
    ] = False,
    tenant: Tenant = None,
) -> None:
    """Publish a new version of the graph. If anything is wrong, nothing changes."""
    from slatewise.workflows.graph import import_graph

    with _store(tenant) as store:
        typer.echo(_describe(import_graph(store, files, settings_from(), replace_all=replace)))


@app.command(epilog="Example: slatewise graph stats --json")
def stats(
    as_json: AsJson = False,
    version: Annotated[int | None, typer.Option(help="Default: the newest.")] = None,
    tenant: Tenant = None,
) -> None:
    """Count the concepts and edges."""
    with _store(tenant) as store:
        graph = store.graph.load(version)
    counts = {"version": graph.version, "concepts": len(graph.concepts), "edges": len(graph.edges)}
    relations = Counter(edge.relation for edge in graph.edges)
    typer.echo(json.dumps({**counts, "relations": relations}) if as_json else _describe(graph))


@app.command(epilog="Example: slatewise graph show fractions")
def show(concept: Annotated[str, typer.Argument(help="A concept's identifier.")], tenant: Tenant = None) -> None:
    """Show where a concept stands in the hierarchy, and what must be learnt before it."""
    with _store(tenant) as store:
        graph = store.graph.load()
        found = {
            "Ancestors": graph.ancestors(concept),
            "Children": graph.children(concept),
            "Prerequisites": graph.prerequisites(concept),
        }
    typer.echo(graph.name_of(concept))
    for label, concept_ids in found.items():
        typer.echo(f"{label}: {', '.join(concept_ids) or 'none'}")


@app.command(epilog="Example: slatewise graph path counting fractions")
def path(source: str, target: str, tenant: Tenant = None) -> None:
    """Show a shortest chain of edges between two concepts."""
    with _store(tenant) as store:
        edges = store.graph.load().path(source, target)
    typer.echo("No edges join them." if edges is None else "\n".join(map(str, edges)))


@contextmanager
def _store(tenant: str | None) -> Iterator["Store"]:
    from kg_store import Store

    with errors_explained():
        settings = settings_from(tenant=tenant)
        with Store(settings.store_url, settings.tenant) as store:
            yield store


def _describe(graph: "ConceptGraph") -> str:
    return f"Version {graph.version}: {len(graph.concepts):,} concepts, {len(graph.edges):,} edges."
