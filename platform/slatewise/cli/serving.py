"""`slatewise serve`, `keys ...` and `corpora ...`"""

import json
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from slatewise.cli.options import Address, AsJson, Tenant, opened_store, settings_from
from slatewise.cli.terminal import errors_explained, print_table

app = typer.Typer()
keys = typer.Typer(
    help="Make, list and revoke API keys.", epilog="Example: slatewise keys create", no_args_is_help=True
)
corpora = typer.Typer(
    help="Choose which outputs of `embed` can be searched over HTTP.",
    epilog="Example: slatewise corpora add corpus",
    no_args_is_help=True,
)

READY = """Serving on {url}. The page is there, and the API's docs are at {url}/docs. Try:

  KEY=$(slatewise keys create)
  curl {url}/v1/feedback -H "Authorization: Bearer $KEY" -d '{{
    "question": "Why do puddles dry?",
    "reference_answer": "The sun heats the water and it evaporates.",
    "answer": "The water freezes."}}'

Ctrl-C stops it."""


@app.command(epilog="Example: slatewise serve --port 8000")
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    host: Annotated[str, typer.Option(help="Beyond loopback, put a proxy with TLS in front.")] = "127.0.0.1",
    metrics_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Where Prometheus scrapes.")] = None,
    address: Address = None,
) -> None:
    """Serve embeddings, feedback, diagnosis and recommendations over HTTP, for every tenant."""
    from slatewise.models.embedding.predictor import EmbeddingModel
    from slatewise.models.towers.weights import weights_folder
    from slatewise.pipelines.serving import serve_until_stopped
    from slatewise.workflows.assess import Markers

    with errors_explained(), opened_store(None):
        settings = settings_from(ray_address=address)
        typer.echo("Starting the models. The first time, they are downloaded and converted.", err=True)
        markers = Markers(settings)
        for source in {
            settings.handwriting_model,
            *markers.sources("open"),
            *markers.sources("picture"),
            *EmbeddingModel.in_use(settings).towers.sources,
        }:
            weights_folder(source)
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        serve_until_stopped(settings, host, port, metrics_port, lambda: typer.echo(READY.format(url=url)))


@keys.command(epilog="Example: slatewise keys create --role teacher --class 4A --label 'Room 12'")
def create(
    role: Annotated[Literal["app", "teacher", "admin"], typer.Option()] = "app",
    class_ids: Annotated[list[str] | None, typer.Option("--class", help="A teacher's. May be repeated.")] = None,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    rate: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Requests a minute. Default: the server's.")
    ] = None,
    tenant: Tenant = None,
) -> None:
    """Print a new key, alone, on stdout. It cannot be shown again."""
    from kg_store.keys import Keys
    from slatewise.workflows.keys import create_key

    with opened_store(tenant) as store:
        key, secret = create_key(Keys(store.database), store.tenant, role, class_ids or [], label, rate)
        for each in key.class_ids:
            if not store.class_members(each):
                typer.echo(f"Warning: no roster has named a class {each!r} yet.", err=True)
    typer.echo(secret)


@keys.command("list", epilog="Example: slatewise keys list --json")
def list_keys(as_json: AsJson = False, tenant: Tenant = None) -> None:
    """List the tenant's keys, oldest first."""
    from kg_store.keys import Keys

    with opened_store(tenant) as store:
        found = Keys(store.database).of(store.tenant)
    if as_json:
        typer.echo(json.dumps(list(map(asdict, found)), default=str))
        return
    rows = [
        [e.key_id, e.role, ";".join(e.class_ids), e.label, str(e.created_at.date()), "yes" * bool(e.revoked_at)]
        for e in found
    ]
    print_table(["key_id", "role", "classes", "label", "made", "revoked"], rows)


@keys.command(epilog="Example: slatewise keys revoke 0123456789ab")
def revoke(key: Annotated[str, typer.Argument(help="Its key_id, or the key itself.")], tenant: Tenant = None) -> None:
    """Stop a key from working, at once and on every replica."""
    from kg_store.keys import Keys
    from slatewise.workflows.keys import revoke_key

    with opened_store(tenant) as store:
        revoke_key(Keys(store.database), store.tenant, key)
    typer.echo("Revoked.")


@corpora.command(epilog="Example: slatewise corpora add corpus --name textbooks")
def add(
    corpus: Annotated[str, typer.Argument(help="The --out folder of `slatewise embed`.")],
    name: Annotated[str, typer.Option(help="What requests call it.")] = "default",
    tenant: Tenant = None,
) -> None:
    """Let every key of the tenant search a corpus, teachers' too: so add teaching material, not students' work."""
    from slatewise.intake.cells import identifier
    from slatewise.storage import files
    from slatewise.workflows.corpus import model_of

    with opened_store(tenant) as store:
        model = model_of(uri := files.to_uri(corpus), settings_from(tenant=tenant))
        store.set_corpus(identifier(name.strip(), "the name"), uri)
    typer.echo(f"{name} is {uri}, embedded by {model.version}.")


@corpora.command("list", epilog="Example: slatewise corpora list")
def list_corpora(tenant: Tenant = None) -> None:
    """List the corpora that keys can search."""
    with opened_store(tenant) as store:
        print_table(["name", "folder"], list(store.corpora().items()))


@corpora.command(epilog="Example: slatewise corpora remove textbooks")
def remove(name: str, tenant: Tenant = None) -> None:
    """Stop serving a corpus. Its files stay."""
    from slatewise.records import InputError

    with opened_store(tenant) as store:
        if name not in store.corpora():
            raise InputError(f"there is no corpus {name!r}")
        store.set_corpus(name, None)
