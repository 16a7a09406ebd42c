"""`slatewise student ...`, `purge`, `backup` and `restore`"""

import json
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from slatewise.cli.options import AsJson, Tenant, opened_store, settings_from
from slatewise.cli.terminal import FAILED

if TYPE_CHECKING:
    from slatewise.workflows.privacy.erasure import Receipt

app = typer.Typer()
student = typer.Typer(
    help="Export or erase all that is held on a student.",
    epilog="Example: slatewise student export 007",
    no_args_is_help=True,
)

StudentId = Annotated[str, typer.Argument(metavar="ID", help="The student's identifier.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


@student.command(epilog="Example: slatewise student export 007 --out record.zip")
def export(
    student_id: StudentId,
    out: Annotated[str | None, typer.Option(help="A zip to write, which also has the pictures of their work.")] = None,
    tenant: Tenant = None,
) -> None:
    """Print all that the store holds on a student, as JSON."""
    from slatewise.workflows.privacy.copies import export_student, student_record

    if out and not out.lower().endswith(".zip"):
        raise typer.BadParameter("its name must end in .zip. Without --out, JSON is printed", param_hint="--out")
    with opened_store(tenant) as store:
        if out:
            export_student(student_id, out, store, settings_from(tenant=tenant))
            typer.echo(f"Wrote {out}")
        else:
            typer.echo(
                json.dumps(student_record(student_id, store, settings_from(tenant=tenant)), indent=1, default=str)
            )


@student.command(epilog="Example: slatewise student erase 007 --json > receipt.json")
def erase(
    student_ids: Annotated[list[str], typer.Argument(metavar="ID...", help="One student's identifier, or several.")],
    unknown: Annotated[
        bool, typer.Option("--unknown", help="Even one whom the store lacks, as after a restore.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    tenant: Tenant = None,
) -> None:
    """Erase students from the store, the caches and every output, for good, and print a receipt."""
    from slatewise.workflows.privacy.erasure import erase_students

    with opened_store(tenant) as store:
        if not yes:
            names = ", ".join(f"{e.student_id} ({e.name or 'no name'})" for e in store.students(student_ids))
            typer.confirm(
                f"Erase {names or ', '.join(student_ids)}? It cannot be undone, even from a backup.",
                abort=True,
                err=True,
            )
        _print(erase_students(student_ids, store, settings_from(tenant=tenant), unknown), "Erased", as_json)


@student.command(epilog="Example: slatewise student readmit 007")
def readmit(student_id: StudentId, tenant: Tenant = None) -> None:
    """Let an erased identifier be used again. Old drops and backups can then bring its old work back too."""
    from slatewise.records import InputError
    from slatewise.storage.ledger import Ledger

    with opened_store(tenant):
        if not Ledger(settings_from(tenant=tenant)).remove(student_id):
            raise InputError("that student was not erased")


@app.command(epilog="Example: slatewise purge --older-than 730 --dry-run")
def purge(
    before: Annotated[
        date | None, typer.Option(parser=date.fromisoformat, metavar="YYYY-MM-DD", help="The first day to keep.")
    ] = None,
    older_than: Annotated[
        int | None, typer.Option(min=1, max=36_500, metavar="DAYS", help="The same, counted back from today.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and change nothing.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    tenant: Tenant = None,
) -> None:
    """Delete old answers, scans and outputs, and the students who are then left with no class and no work."""
    from slatewise.workflows.privacy import retention

    if bool(before) == bool(older_than):
        raise typer.BadParameter("give either --before or --older-than")
    day = before or datetime.now(UTC).date() - timedelta(older_than or 0)
    with opened_store(tenant) as store:
        settings = settings_from(tenant=tenant)
        if dry_run or not yes:
            _print(
                retention.purge(day, store, settings, dry_run=True),
                "Would delete",
                as_json,
                brief=True,
                err=not dry_run,
            )
        if not dry_run and (yes or typer.confirm("Go ahead?", abort=True, err=True)):
            _print(retention.purge(day, store, settings), "Deleted", as_json)


@app.command(epilog="Example: slatewise backup backups/monday.zip")
def backup(
    out: Annotated[str, typer.Argument(help="The zip to write, local or s3://.")], tenant: Tenant = None
) -> None:
    """Copy a tenant's store, bundles, pictures and scans to one file. It is not encrypted, and holds no keys."""
    from slatewise.workflows.privacy.copies import back_up

    with opened_store(tenant) as store:
        typer.echo(f"Wrote {back_up(out, store, settings_from(tenant=tenant)):,} rows to {out}")


@app.command(epilog="Example: slatewise restore backups/monday.zip")
def restore(
    source: Annotated[str, typer.Argument(help="A zip from `slatewise backup`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Put it in the place of the tenant's present data.")
    ] = False,
    tenant: Tenant = None,
) -> None:
    """Restore a backup, into SQLite or PostgreSQL. Erased students stay erased."""
    from slatewise.workflows.privacy import copies

    with opened_store(tenant) as store:
        copies.restore(source, store, settings_from(tenant=tenant), replace)
        typer.echo(f"Restored {len(store.student_ids()):,} students. Restart any server.")


def _print(receipt: "Receipt", verb: str, as_json: bool, brief: bool = False, err: bool = False) -> None:
    outputs = receipt.outputs
    lines = [f"{verb} {receipt.students:,} students, {receipt.answers:,} answers and {receipt.pages:,} pages."]
    lines += [f"{'Would delete' if brief else 'Deleted'}: {each}" for each in outputs.deleted]
    if not brief:
        lines += [
            f"Deleted {receipt.kept_pictures:,} pictures of work and {receipt.cached_features:,} cached features."
        ]
        lines += [f"Rewritten: {each}" for each in outputs.rewritten]
        lines += [f"Not reached, as of {receipt.at}:"]
        lines += [f"  {each}: your own input" for each in receipt.inputs_not_reached]
        lines += [f"  {uri}: {why}" for uri, why in (outputs.not_reached | receipt.bundles_not_reached).items()]
        lines += [f"  {each}" for each in receipt.others_not_reached]
        lines += [f"Failed, so run this again: {uri}: {why}" for uri, why in outputs.failed.items()]
    typer.echo(json.dumps(asdict(receipt), indent=1) if as_json else "\n".join(lines), err=err)
    if outputs.failed:
        raise typer.Exit(FAILED)
