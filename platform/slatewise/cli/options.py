"""Options that several commands take, and the settings that they make."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from slatewise.config import Settings

Tenant = Annotated[str | None, typer.Option(help="Whose data this is. Default: SLATEWISE_TENANT, or 'default'.")]
Address = Annotated[str | None, typer.Option(help="A Ray cluster to join. Default: RAY_ADDRESS, or a private one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EmbeddingBundle = Annotated[
    str | None, typer.Option(help="A bundle's identifier or folder, or 'pretrained'. Default: the promoted one.")
]


def settings_from(**options: Any) -> "Settings":
    """An option that was given wins over the environment."""
    from slatewise.config import Settings

    return Settings(**{name: value for name, value in options.items() if value is not None})
