"""The batch commands: run, embed and demo."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slatewise.cli.options import Address, AsOf, EmbeddingBundle, Figures, Tenant, settings_from
from slatewise.cli.terminal import SOME_REJECTED, errors_explained, progress_shown

if TYPE_CHECKING:
    from slatewise.config import Settings
    from slatewise.workflows.summary import Summary

app = typer.Typer()

Out = Annotated[str, typer.Option(help="The folder to write to, local or s3://.")]


@app.command(epilog="Example: slatewise run drops/monday --out reports/monday")
def run(
    drop: Annotated[str, typer.Argument(help="A folder with items.csv and answers.csv, local or s3://.")],
    out: Out,
    as_of: AsOf = None,
    figures: Figures = None,
    tenant: Tenant = None,
    address: Address = None,
) -> None:
    """Mark a drop of answers, update mastery and write the report."""
    with errors_explained():
        _night(drop, out, settings_from(tenant=tenant, ray_address=address), as_of, figures)


@app.command(epilog="Example: slatewise embed scans --out corpus")
def embed(
    source: Annotated[str, typer.Argument(help="A folder of images and PDFs, or one file, local or s3://.")],
    out: Out,
    keep_missing: Annotated[
        bool, typer.Option("--keep-missing", help="Keep the vectors of files that have left the source.")
    ] = False,
    bundle: EmbeddingBundle = None,
    tenant: Tenant = None,
    address: Address = None,
) -> None:
    """Embed every page to OUT/embeddings/*.parquet, skipping those already there."""
    from slatewise.pipelines.data import run_on_ray
    from slatewise.workflows.embed import embed_corpus

    with errors_explained(), progress_shown() as progress:
        settings = settings_from(tenant=tenant, ray_address=address, embedding_bundle=bundle)
        summary = embed_corpus(source, out, settings, keep_missing=keep_missing, runner=run_on_ray, progress=progress)
    if summary.removed:
        typer.echo(f"Removed {summary.removed:,} pages that are no longer in the source.")
    _finish(summary, "pages", out, "Embeddings", "embeddings")


@app.command(epilog="Example: slatewise demo --out slatewise-demo")
def demo(out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("slatewise-demo")) -> None:
    """Write a small synthetic district and run its night. It uses a store of its own."""
    from kg_store import Store
    from slatewise.demo.district import write_district
    from slatewise.workflows.graph import import_graph

    with errors_explained():
        settings = settings_from(tenant="demo").with_store_at(out / "store.db")
        drop, graph = write_district(out)
        with Store(settings.store_url, settings.tenant) as store:
            import_graph(store, graph, settings)
        typer.echo(f"Wrote a synthetic district to {drop}")
        _night(str(drop), str(out / "out"), settings)


def _night(drop: str, out: str, settings: "Settings", as_of: date | None = None, figures: str | None = None) -> None:
    from slatewise.pipelines.data import on_one_ray
    from slatewise.reports.pages import INDEX
    from slatewise.workflows.night import run_night

    with progress_shown() as progress, on_one_ray() as runner:
        summary = run_night(drop, out, settings, as_of=as_of, figures=figures, runner=runner, progress=progress)
    if summary.pages:
        typer.echo(
            f"Scanned pages: {', '.join(f'{n:,} {status}' for status, n in summary.pages.items())}. See pages.csv."
        )
    typer.echo("{ok:,} answers marked, {review:,} for a teacher to check, {blank:,} blank.".format(**summary.statuses))
    if summary.earlier_answers_remarked:
        typer.echo(f"Marked {summary.earlier_answers_remarked:,} earlier answers again, since their items changed.")
    if summary.concepts_added:
        typer.echo(f"Added {len(summary.concepts_added):,} concepts to the graph: summary.json names them.")
    _finish(summary, "inputs", out, "Report", INDEX)


def _finish(summary: "Summary", unit: str, out: str, label: str, name: str) -> None:
    from slatewise.storage import files

    for warning in summary.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(
        f"{summary.inputs:,} {unit}: {summary.processed:,} processed, "
        f"{summary.skipped:,} done before, {summary.rejected:,} rejected."
    )
    typer.echo(f"{label}: {files.join(files.to_uri(out), name)}")
    if summary.rejected:
        typer.echo(f"Rejected, with reasons: {files.join(files.to_uri(out), 'rejected.csv')}")
        raise typer.Exit(SOME_REJECTED)
