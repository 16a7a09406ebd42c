"""What the embedding model is for: search, tags, clusters, personalise and heatmap."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from slatewise.cli.options import AsJson, EmbeddingBundle, Tenant, opened, write_file
from slatewise.cli.terminal import print_table

app = typer.Typer()

Corpus = Annotated[str, typer.Argument(help="The --out folder of `slatewise embed`.")]
File = Annotated[str, typer.Argument(help="An image or a PDF, local or s3://.")]
Page = Annotated[int, typer.Option(min=1, help="Which page of the file.")]


@app.command(epilog='Example: slatewise search corpus "a lever and its fulcrum" --student 007')
def search(
    corpus: Corpus,
    text: Annotated[str | None, typer.Argument(help="What to look for.")] = None,
    image: Annotated[str | None, typer.Option(help="Look for pages like this image or PDF, instead.")] = None,
    page: Page = 1,
    student: Annotated[str | None, typer.Option(help="Stress what this student is weak in.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many results.")] = 10,
    as_json: AsJson = False,
    bundle: EmbeddingBundle = None,
    tenant: Tenant = None,
) -> None:
    """Find the pages of an embedded corpus that are nearest to a text or an image."""
    with opened(tenant=tenant, embedding_bundle=bundle) as slatewise:
        hits = slatewise.search(corpus, text, image=image, page=page, student=student, top=top)
    if as_json:
        typer.echo(json.dumps(list(map(asdict, hits))))
    else:
        print_table(["score", "page", "path"], [[f"{hit.score:.3f}", str(hit.page), hit.path] for hit in hits])


@app.command(epilog="Example: slatewise tags worksheet.pdf")
def tags(
    file: File,
    top: Annotated[int, typer.Option(min=1, help="How many tags for each page.")] = 5,
    as_json: AsJson = False,
    bundle: EmbeddingBundle = None,
    tenant: Tenant = None,
) -> None:
    """Name the concepts of the graph that each page is most likely to be about."""
    with opened(tenant=tenant, embedding_bundle=bundle) as slatewise:
        found = [(page, tag) for page, each in enumerate(slatewise.tags(file, top=top), 1) for tag in each]
    if as_json:
        typer.echo(json.dumps([{"page": page, **asdict(tag)} for page, tag in found]))
    else:
        rows = [[str(page), f"{tag.probability:.2f}", tag.name, tag.concept_id] for page, tag in found]
        print_table(["page", "probability", "concept", "concept_id"], rows)


@app.command(epilog="Example: slatewise clusters corpus --count 12 --out clusters.csv")
def clusters(
    corpus: Corpus,
    count: Annotated[int | None, typer.Option(min=1, help="Default: from the size of the corpus.")] = None,
    out: Annotated[str | None, typer.Option(help="A CSV file to write, with a row for each page.")] = None,
    bundle: EmbeddingBundle = None,
    tenant: Tenant = None,
) -> None:
    """Group the pages of an embedded corpus, and name each group's concepts."""
    from slatewise.reports.spreadsheets import to_csv

    with opened(tenant=tenant, embedding_bundle=bundle) as slatewise:
        found = slatewise.clusters(corpus, count=count)
        named = [(str(n), "; ".join(tag.name for tag in each.tags), each.pages) for n, each in enumerate(found, 1)]
        if out:
            rows = [(hit.path, hit.page, number, names) for number, names, hits in named for hit in hits]
            write_file(out, to_csv(["path", "page", "cluster", "concepts"], rows))
    shown = [[number, str(len(hits)), names, hits[0].path] for number, names, hits in named]
    print_table(["cluster", "pages", "concepts", "most typical"], shown)


@app.command(epilog="Example: slatewise personalise worksheet.pdf --class 4A --out vectors.parquet")
def personalise(
    file: File,
    out: Annotated[str, typer.Option(help="The Parquet file to write: student_id, page, embedding, model.")],
    student: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    class_id: Annotated[str | None, typer.Option("--class", help="Everyone in this class.")] = None,
    bundle: EmbeddingBundle = None,
    tenant: Tenant = None,
) -> None:
    """Embed each page once for each student, stressing what that student is weak in."""
    from slatewise.storage.embeddings import to_parquet
    from slatewise.workflows.reporting import write_table

    with opened(tenant=tenant, embedding_bundle=bundle) as slatewise:
        students = list(dict.fromkeys([*(student or []), *(slatewise.class_members(class_id) if class_id else [])]))
        vectors = slatewise.personalise(file, students)
        columns: dict[str, Sequence[object]] = {
            "student_id": students * len(vectors),
            "page": [page for page in range(1, len(vectors) + 1) for _ in students],
            "model": [slatewise.embedding_version] * len(students) * len(vectors),
        }
        write_table(out, to_parquet(columns, list(vectors.reshape(-1, vectors.shape[-1]))), slatewise.store)
    typer.echo(f"Wrote {out}")


@app.command(epilog="Example: slatewise heatmap worksheet.pdf --student 007 --out heat.png")
def heatmap(
    file: File,
    student: Annotated[str, typer.Option(help="The student's identifier.")],
    out: Annotated[str, typer.Option(help="The PNG file to write.")],
    page: Page = 1,
    bundle: EmbeddingBundle = None,
    tenant: Tenant = None,
) -> None:
    """Tint the regions of a page that are about what a student is weak in."""
    with opened(tenant=tenant, embedding_bundle=bundle) as slatewise:
        heat, buffer = slatewise.heatmap(file, student, page=page), io.BytesIO()
        heat.image.save(buffer, "PNG")
        write_file(out, buffer.getvalue())
        names = "; ".join(map(slatewise.graph().name_of, heat.gaps))
    typer.echo(f"Gaps on this page: {names}" if names else "The page shows no concept that this student is weak in.")
