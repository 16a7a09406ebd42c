"""Progress, tables, error messages and exit codes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import typer

FAILED, UNUSABLE_INPUT, SOME_REJECTED = 1, 2, 3
LOG_EVERY_SECONDS = 10


@contextmanager
def errors_explained() -> Iterator[None]:
    """What a user can put right becomes a message and an exit code. Anything else keeps its traceback."""
    from pydantic import ValidationError

    from kg_store import GraphError, StoreError
    from slatewise.records import InputError, SetupError

    try:
        yield
    except ValidationError as error:
        problems = (f"SLATEWISE_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
        _fail("\n".join(problems), UNUSABLE_INPUT)
    except (InputError, GraphError) as error:
        _fail(str(error), UNUSABLE_INPUT)
    except (SetupError, StoreError, OSError) as error:
        _fail(str(error), FAILED)


@contextmanager
def progress_shown() -> Iterator[Callable[[str, int, int | None], None]]:
    """On stderr: a bar in a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)
        current, logged_at = "", 0.0

        def show(stage: str, done: int, total: int | None) -> None:
            nonlocal task, current, logged_at
            if stage != current:
                bar.remove_task(task)
                task, current, logged_at = bar.add_task(stage, total=total), stage, 0.0
            is_news = done != bar.tasks[0].completed or not logged_at
            bar.update(task, completed=done)
            if bar.disable and is_news and (time.time() - logged_at > LOG_EVERY_SECONDS or done == total):
                typer.echo(f"{stage}: {done:,} of {total:,}" if total else stage, err=True)
                logged_at = time.time()

        yield show


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Nothing is cut or wrapped, so that an identifier or a path can be copied."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        line = "  ".join(map(str.ljust, row, widths)).rstrip()
        typer.echo("".join(each if each.isprintable() else " " for each in line))


def _fail(message: str, code: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(code)
