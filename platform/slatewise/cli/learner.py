"""What students know, and what they should do next: mastery, recommend, skills and evidence."""

import json
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from slatewise.cli.options import AsJson, AsOf, Figures, Tenant, opened
from slatewise.cli.terminal import print_table

app = typer.Typer()

StudentId = Annotated[str, typer.Argument(metavar="STUDENT", help="The student's identifier.")]


@app.command(epilog="Example: slatewise mastery 007 --as-of 2027-06-01")
def mastery(
    student_id: StudentId,
    abilities: Annotated[bool, typer.Option("--abilities", help="The four reading abilities instead.")] = False,
    as_of: AsOf = None,
    as_json: AsJson = False,
    tenant: Tenant = None,
) -> None:
    """Show a student's mastery of each concept that has evidence."""
    with opened(tenant=tenant) as slatewise:
        found = (slatewise.abilities if abilities else slatewise.mastery)(student_id, as_of=as_of)
        graph = slatewise.store.graph.around(each.concept_id for each in found)
    if as_json:
        typer.echo(json.dumps([asdict(each) | {"evidence_count": each.evidence_count} for each in found], default=str))
        return
    rows = [
        [
            graph.label_of(each.concept_id),
            f"{each.p_mastery:.2f}",
            f"{each.low:.2f} to {each.high:.2f}",
            f"{each.evidence_count}{'' if each.enough_evidence else ', too little to be sure'}",
        ]
        for each in sorted(found, key=lambda each: each.p_mastery)
    ]
    print_table(["ability" if abilities else "concept", "mastery", "90% interval", "answers"], rows)


@app.command(epilog="Example: slatewise recommend 007 --figures corpus")
def recommend(
    student_id: StudentId,
    top: Annotated[int, typer.Option(min=1, help="How many concepts.")] = 3,
    figures: Figures = None,
    as_of: AsOf = None,
    as_json: AsJson = False,
    tenant: Tenant = None,
) -> None:
    """Name the concepts that a student should work on next, with items and figures for each, and why."""
    with opened(tenant=tenant) as slatewise:
        found = slatewise.recommend(student_id, top=top, figures=figures, as_of=as_of)
    if as_json or not found:
        typer.echo(json.dumps(list(map(asdict, found))) if as_json else "The evidence shows no gap and no next step.")
        return
    for each in found:
        typer.echo(f"{each.action.capitalize()}: {each.name}\n  {each.reason}")
        for item in each.items:
            typer.echo(f"  Item {item.name}: {item.reason}")
        for figure in each.figures:
            typer.echo(f"  Figure {figure.name}{f' page {figure.page}' * (figure.page > 1)}: {figure.reason}")


@app.command(epilog="Example: slatewise skills responses.csv --q-matrix q_matrix.csv --out diagnosis")
def skills(
    scores: Annotated[str, typer.Argument(help="A table with a row for each student, or for each answer.")],
    q_matrix: Annotated[str, typer.Option(help="A table of each item's skills.")],
    out: Annotated[str, typer.Option(help="The folder to write to, local or s3://.")],
    model: Annotated[Literal["gdina", "lcdm", "dina"], typer.Option(help="The first two are the same.")] = "gdina",
) -> None:
    """Diagnose which of one assessment's skills each student has. It stores nothing."""
    with opened() as slatewise:
        diagnosed = slatewise.skills(scores, q_matrix, model=model)
        diagnosed.write(out)
    line = "{students:,} students, {items:,} items, {skills} skills. Log-likelihood: {log_likelihood}"
    typer.echo(line.format(**diagnosed.summary()))
    if not diagnosed.model.converged:
        typer.echo("Warning: the fit had not settled when it was stopped.", err=True)


@app.command(epilog="Example: slatewise evidence --out history/answers.csv")
def evidence(out: Annotated[str, typer.Option(help="The CSV file to write.")], tenant: Tenant = None) -> None:
    """Write every score that counts as evidence, as the table that `train learner` reads."""
    from slatewise.reports.spreadsheets import to_csv
    from slatewise.workflows.mastery import EVIDENCE_HEADER, evidence_rows
    from slatewise.workflows.reporting import write_table

    with opened(tenant=tenant) as slatewise:
        write_table(out, to_csv(EVIDENCE_HEADER, evidence_rows(slatewise.store)), slatewise.store)
    typer.echo(f"Wrote {out}")
