"""`slatewise train`, `evaluate` and `models ...`"""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from slatewise.cli.options import Address, AsJson, Tenant, settings_from
from slatewise.cli.terminal import errors_explained, print_table, progress_shown

if TYPE_CHECKING:
    from slatewise.config import Settings
    from slatewise.workflows.training.train import Trained

app = typer.Typer()
models = typer.Typer(
    help="List trained bundles, and choose which is in use.",
    epilog="Example: slatewise models list",
    no_args_is_help=True,
)

Data = Annotated[
    str | None, typer.Option(help="A folder of training data, local or s3://. Default: a synthetic sample.")
]
BRIEFLY = "loop.epochs=2"


@app.command(epilog="Example: slatewise train embedding --data figures --set loop.epochs=20 --promote")
def train(
    model: Annotated[
        str, typer.Argument(help="embedding, diagnosis, feedback, learner, or all that the data suits.")
    ] = "all",
    data: Data = None,
    preset: Annotated[Literal["tiny", "default", "paper"], typer.Option(help="Which sizes to start from.")] = "default",
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting. May be repeated.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one for each GPU, or else one.")] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Use the result if it validates no worse.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the data, print the settings and stop.")] = False,
    tenant: Tenant = None,
    address: Address = None,
) -> None:
    """Train a model into a bundle. Run it again to resume. With no data, it trains briefly on a synthetic sample."""
    from slatewise.pipelines.cluster import ray_session
    from slatewise.pipelines.data import run_on_ray
    from slatewise.pipelines.train import train_on_ray
    from slatewise.workflows.training import promotion
    from slatewise.workflows.training.recipes import models_for, recipe_for
    from slatewise.workflows.training.train import Training

    if promote and not data:
        raise typer.BadParameter("a model of the synthetic sample is not for use: give --data", param_hint="--promote")
    with errors_explained(), progress_shown() as progress:
        settings = settings_from(tenant=tenant, ray_address=address)
        folder, trainings = data or _sample(settings), {}
        for name in models_for(folder, settings) if model == "all" else [model]:
            changes = [*([BRIEFLY] if recipe_for(name).uses_loop and not data else []), *(overrides or [])]
            trainings[name] = Training(name, folder, settings, preset, changes, run_on_ray, progress)
        if dry_run:
            typer.echo(json.dumps({name: each.plan for name, each in trainings.items()}, indent=2))
            return
        with ray_session(settings) if any(recipe_for(name).uses_loop for name in trainings) else nullcontext():
            for each in trainings.values():
                trained = each.run(partial(train_on_ray, workers=workers))
                _print_training(trained)
                if promote:
                    _print_promotion(promotion.promote(trained.bundle_id, settings, None, run_on_ray, progress))
                elif data:
                    typer.echo(f"To use it: slatewise models promote {trained.bundle_id}")


@app.command(epilog="Example: slatewise evaluate embedding --data figures")
def evaluate(
    model: Annotated[str, typer.Argument(help="embedding, diagnosis, feedback or learner.")],
    data: Data = None,
    bundle: Annotated[
        list[str] | None, typer.Option(help="May be repeated. Default: the one in use, and the newest.")
    ] = None,
    split: Annotated[
        Literal["train", "validation", "test"] | None, typer.Option(help="Default: test if there is one.")
    ] = None,
    as_json: AsJson = False,
    tenant: Tenant = None,
    address: Address = None,
) -> None:
    """Score bundles beside their baselines and a fresh install."""
    from slatewise.pipelines.data import run_on_ray
    from slatewise.workflows.training import promotion

    with errors_explained(), progress_shown() as progress:
        settings = settings_from(tenant=tenant, ray_address=address)
        folder = data or _sample(settings)
        used, scores = promotion.evaluate(model, folder, settings, bundle or [], split, run_on_ray, progress)
    if as_json:
        typer.echo(json.dumps({"split": used, "scores": scores}))
        return
    measures = dict.fromkeys(name for each in reversed(scores.values()) for name in each)
    rows = [[name, *(f"{each[name]:.3f}" if name in each else "" for each in scores.values())] for name in measures]
    print_table([f"{used} split" if data else "synthetic sample", *scores], rows)


@models.command("list", epilog="Example: slatewise models list --json")
def list_(as_json: AsJson = False, tenant: Tenant = None) -> None:
    """List the bundles, oldest first. Scores are on each one's own validation rows."""
    from slatewise.storage.bundles import Shelf

    with errors_explained():
        found: list[dict[str, Any]] = [
            {"bundle": each.card.bundle_id, "in_use": shelf.promoted()[-1:] == [each.card.bundle_id], "uri": each.uri}
            | asdict(each.card)
            for shelf in Shelf.every(settings_from(tenant=tenant))
            for each in shelf.all()
        ]
    if as_json or not found:
        typer.echo(json.dumps(found) if as_json else "There are no bundles: the pre-trained models are in use.")
        return
    rows = [
        [e["bundle"], "yes" * e["in_use"], f"{e['scores']['score']:.3f}", e["created_at"][:16], e["data"]["uri"]]
        for e in found
    ]
    print_table(["bundle", "in use", "score", "made (UTC)", "data"], rows)


@models.command("promote", epilog="Example: slatewise models promote embedding-0123456789abcdef")
def promote_(
    bundle: Annotated[str, typer.Argument(help="A bundle's identifier, or its folder.")],
    data: Annotated[str | None, typer.Option(help="Where to compare. Default: the data it was trained on.")] = None,
    tenant: Tenant = None,
    address: Address = None,
) -> None:
    """Put a bundle in use, unless it is not finite or validates worse than the model in use."""
    from slatewise.pipelines.data import run_on_ray
    from slatewise.workflows.training.promotion import promote

    with errors_explained(), progress_shown() as progress:
        scores = promote(bundle, settings_from(tenant=tenant, ray_address=address), data, run_on_ray, progress)
    _print_promotion(scores)


@models.command(epilog="Example: slatewise models rollback embedding")
def rollback(
    model: Annotated[str, typer.Argument(help="embedding, diagnosis, feedback or learner.")], tenant: Tenant = None
) -> None:
    """Go back to what was in use before the last promotion."""
    from slatewise.workflows.training import promotion

    with errors_explained():
        typer.echo(f"In use: {promotion.rollback(model, settings_from(tenant=tenant))}")


def _sample(settings: "Settings") -> str:
    from slatewise.demo.district import write_marks
    from slatewise.demo.examples import write_examples

    write_marks(settings.tenant_folder("synthetic-sample"))
    return write_examples(settings.tenant_folder("synthetic-sample"))


def _print_training(trained: "Trained") -> None:
    if trained.resumed_after is not None:
        typer.echo(f"Resumed after epoch {trained.resumed_after}.")
    if trained.diverged:
        typer.echo("Warning: training stopped at a value that is not finite. Lower loop.learning_rate.", err=True)
    rows = [[name, f"{trained.scores_before[name]:.3f}", f"{value:.3f}"] for name, value in trained.scores.items()]
    after = f"after epoch {trained.best_epoch} of {len(trained.history) - 1}" if trained.history else "after"
    print_table(["validation", "before", after], rows)
    typer.echo(f"Bundle: {trained.bundle_id}" + (trained.curves and f"\nCurves: tensorboard --logdir {trained.curves}"))


def _print_promotion(scores: Mapping[str, float]) -> None:
    *before, (name, score) = scores.items()
    against = "".join(f", against {value:.3f} for {other}" for other, value in before)
    typer.echo(f"In use: {name}. It scores {score:.3f} on validation{against}.")
