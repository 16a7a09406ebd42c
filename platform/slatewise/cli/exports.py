"""What is handed to people and to other systems: `slatewise worksheets` and `export ...`"""

from datetime import date
from typing import Annotated, Any, Literal

import typer

from slatewise.cli.options import Tenant, opened_store, settings_from

app = typer.Typer()
export = typer.Typer(
    help="Write marks and mastery for a teacher, or for another system.",
    epilog="Example: slatewise export excel gradebook.xlsx --class 4A",
    no_args_is_help=True,
)

Out = Annotated[str, typer.Argument(help="Where to write, local or s3://.")]
Classes = Annotated[list[str] | None, typer.Option("--class", help="Only this class. May be repeated.")]
Teacher = Annotated[str | None, typer.Option(help="Only this teacher's classes.")]
Since = Annotated[
    date | None, typer.Option(parser=date.fromisoformat, metavar="YYYY-MM-DD", help="Only items answered since then.")
]


@app.command(epilog="Example: slatewise worksheets drops/monday --out sheets.pdf --class 4A")
def worksheets(
    drop: Annotated[str, typer.Argument(help="A folder with items.csv and a roster, local or s3://.")],
    out: Annotated[str, typer.Option(help="The PDF to write.")],
    class_ids: Classes = None,
    item: Annotated[list[str] | None, typer.Option(help="Only this item. May be repeated.")] = None,
    title: Annotated[str, typer.Option(help="Printed under the name.")] = "",
    paper: Annotated[Literal["letter", "a4"], typer.Option()] = "letter",
    duplex: Annotated[bool, typer.Option("--duplex", help="Start each student on a new leaf.")] = False,
    font: Annotated[
        str | None, typer.Option(help="A TrueType file, for scripts other than Latin, Greek and Cyrillic.")
    ] = None,
    tenant: Tenant = None,
) -> None:
    """Print a worksheet for each student. Put the scanned stack in the drop's scans folder, and `run` matches it."""
    from slatewise.workflows.worksheets import write_worksheets

    if not out.lower().endswith(".pdf"):
        raise typer.BadParameter("its name must end in .pdf", param_hint="--out")
    with opened_store(tenant) as store:
        options: dict[str, Any] = {"title": title, "paper": paper, "duplex": duplex, "font": font}
        printed = write_worksheets(
            drop, out, store, settings_from(tenant=tenant), class_ids=class_ids or (), item_ids=item or (), **options
        )
    _warn(printed.warnings)
    typer.echo(f"Wrote {out}: {printed.students:,} students, {printed.pages_each} pages each.")


@export.command(epilog="Example: slatewise export report reports/room-12 --teacher t1")
def report(
    out: Out, class_ids: Classes = None, teacher: Teacher = None, since: Since = None, tenant: Tenant = None
) -> None:
    """A folder like a night's output, that holds these classes alone."""
    from slatewise.reports.pages import INDEX
    from slatewise.workflows.exports import Scope
    from slatewise.workflows.reporting import write_report

    with opened_store(tenant) as store:
        students = write_report(out, Scope(class_ids or (), teacher, since), store, settings_from(tenant=tenant))
    typer.echo(f"Report on {students:,} students: {out.rstrip('/')}/{INDEX}")


@export.command(epilog="Example: slatewise export excel gradebook.xlsx --class 4A")
def excel(
    out: Out, class_ids: Classes = None, teacher: Teacher = None, since: Since = None, tenant: Tenant = None
) -> None:
    """A workbook: the gradebook, mastery and every answer."""
    _export("excel", out, class_ids, teacher, since, tenant)


@export.command(epilog="Example: slatewise export oneroster results.zip --term 2027-spring --school north")
def oneroster(
    out: Out,
    term: Annotated[str | None, typer.Option(help="For classes whose roster named none.")] = None,
    school: Annotated[str | None, typer.Option(help="The same.")] = None,
    class_ids: Classes = None,
    teacher: Teacher = None,
    since: Since = None,
    tenant: Tenant = None,
) -> None:
    """A OneRoster 1.2 CSV zip of results, with a score for each concept."""
    _export("oneroster", out, class_ids, teacher, since, tenant, term_id=term, school_id=school)


@export.command(epilog="Example: slatewise export edfi edfi --namespace uri://district.example/slatewise")
def edfi(
    out: Out,
    namespace: Annotated[str, typer.Option(help="One that your Ed-Fi client may write to.")],
    class_ids: Classes = None,
    teacher: Teacher = None,
    since: Since = None,
    tenant: Tenant = None,
) -> None:
    """A folder of Ed-Fi assessment resources, as JSON Lines."""
    _export("edfi", out, class_ids, teacher, since, tenant, namespace=namespace)


@export.command(epilog="Example: slatewise export training corrected --opt-in --class 4A")
def training(
    out: Out,
    opt_in: Annotated[bool, typer.Option("--opt-in", help="These students' work may be used to train models.")] = False,
    class_ids: Classes = None,
    teacher: Teacher = None,
    since: Since = None,
    tenant: Tenant = None,
) -> None:
    """What teachers corrected in review, as a folder for `slatewise train`."""
    if not opt_in:
        raise typer.BadParameter(
            "a model can keep what it learns from, even after an erasure. If you may, pass --opt-in"
        )
    _export("training", out, class_ids, teacher, since, tenant)


def _export(
    kind: str,
    out: str,
    class_ids: list[str] | None,
    teacher: str | None,
    since: date | None,
    tenant: str | None,
    **options: Any,
) -> None:
    from slatewise.workflows import exports

    with opened_store(tenant) as store:
        scope = exports.Scope(class_ids or (), teacher, since)
        _warn(exports.export(kind, out, scope, store, settings_from(tenant=tenant), **options))
    typer.echo(f"Wrote {out}")


def _warn(warnings: list[str]) -> None:
    for each in warnings:
        typer.echo(f"Warning: {each}", err=True)
