"""The `slatewise` command. Each command imports what it needs when it runs, so that --help is quick."""

from importlib.metadata import version
from typing import Annotated

import typer

from slatewise.cli import exports, graph, jobs, learner, material, privacy, serving, training

app = typer.Typer(
    name="slatewise",
    help="Turn students' work, scanned or typed, into skill diagnoses and feedback.",
    epilog="Example: slatewise demo\n\n"
    "Exit status: 0 done, 1 failed, 2 bad usage or unusable input, 3 done with some inputs rejected.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(jobs.app)
app.add_typer(learner.app)
app.add_typer(material.app)
app.add_typer(training.app)
app.add_typer(serving.app)
app.add_typer(exports.app)
app.add_typer(privacy.app)
app.add_typer(exports.export, name="export")
app.add_typer(privacy.student, name="student")
app.add_typer(serving.keys, name="keys")
app.add_typer(serving.corpora, name="corpora")
app.add_typer(training.models, name="models")
app.add_typer(graph.app, name="graph")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("slatewise"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass
