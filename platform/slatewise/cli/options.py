"""Options that several commands take, and what they open."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slatewise.cli.terminal import errors_explained, progress_shown

if TYPE_CHECKING:
    from kg_store import Store
    from slatewise import Slatewise
    from slatewise.config import Settings

Tenant = Annotated[str | None, typer.Option(help="Whose data this is. Default: SLATEWISE_TENANT, or 'default'.")]
Address = Annotated[str | None, typer.Option(help="A Ray cluster to join. Default: RAY_ADDRESS, or a private one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsOf = Annotated[
    date | None,
    typer.Option(parser=date.fromisoformat, metavar="YYYY-MM-DD", help="The day that mastery is for. Default: today."),
]
Figures = Annotated[str | None, typer.Option(help="An output of `slatewise embed` to recommend figures from.")]
EmbeddingBundle = Annotated[
    str | None, typer.Option(help="A bundle's identifier or folder, or 'pretrained'. Default: the promoted one.")
]


def settings_from(**options: Any) -> "Settings":
    """An option that was given wins over the environment."""
    from slatewise.config import Settings

    return Settings(**{name: value for name, value in options.items() if value is not None})


@contextmanager
def opened(**options: Any) -> Iterator["Slatewise"]:
    from slatewise import Slatewise

    with (
        errors_explained(),
        progress_shown() as progress,
        Slatewise(progress=progress, **settings_from(**options).model_dump()) as slatewise,
    ):
        yield slatewise


@contextmanager
def opened_store(tenant: str | None) -> Iterator["Store"]:
    from kg_store import Store

    with errors_explained():
        settings = settings_from(tenant=tenant)
        with Store(settings.store_url, settings.tenant) as store:
            yield store


def write_file(location: str, data: bytes) -> None:
    from slatewise.storage import files

    files.write_bytes(files.to_uri(location), data)
    typer.echo(f"Wrote {files.to_uri(location)}")
