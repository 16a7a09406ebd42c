"""Judging bundles: beside their baselines, and against the model in use."""

from collections.abc import Sequence

from slatewise.config import PRETRAINED, Settings
from slatewise.records import InputError, Split
from slatewise.storage import files
from slatewise.storage.bundles import Bundle, Shelf
from slatewise.workflows.running import Runner, run_here
from slatewise.workflows.summary import Progress, no_progress
from slatewise.workflows.training.recipes import Scores, recipe_for


def evaluate(
    model: str,
    data: files.Location,
    settings: Settings,
    bundles: Sequence[str] = (),
    split: Split | None = None,
    runner: Runner = run_here,
    progress: Progress = no_progress,
) -> tuple[Split, dict[str, Scores]]:
    """The baselines, a fresh install and the bundles: by default the one in use and the newest.

    The split is `test` if the data has one, or else `validation`.
    """
    kind, shelf = recipe_for(model), Shelf(settings, model)
    chosen = list(map(shelf.in_use, bundles)) or [shelf.in_use(), *shelf.all()[-1:]]
    recipe = kind(files.to_uri(data), settings, runner, progress)
    split = split or ("test" if recipe.has("test") else "validation")
    models = {_name(bundle): bundle for bundle in (None, *chosen)}
    return split, recipe.baselines(split) | {name: recipe.scores(bundle, split) for name, bundle in models.items()}


def promote(
    name: str,
    settings: Settings,
    data: files.Location | None = None,
    runner: Runner = run_here,
    progress: Progress = no_progress,
) -> dict[str, float]:
    """Put a bundle in use, unless it is not finite or validates worse than the model in use. Returns both scores.

    Unless their cards hold scores on the same rows, both are scored on `data`: by default, the bundle's own.
    """
    bundle = Shelf.open(settings, name)
    card, shelf = bundle.card, Shelf(settings, bundle.card.model)
    if not bundle.is_finite():
        raise InputError(f"{card.bundle_id} was not promoted: it holds numbers that are not finite")
    promoted = shelf.promoted()
    current = shelf.in_use()
    if current and data is None and current.card.data["validation"] == card.data["validation"]:
        scores = {_name(each): each.card.scores["score"] for each in (current, bundle)}
    else:
        uri = files.to_uri(data or card.data["uri"])
        if not files.list_files(uri):
            raise InputError(f"{uri} is not there to compare {card.bundle_id} with {_name(current)} on: give --data")
        recipe = recipe_for(card.model)(uri, settings, runner, progress)
        scores = {_name(each): recipe.scores(each, "validation")["score"] for each in (current, bundle)}
    if not scores[card.bundle_id] >= scores[_name(current)]:
        raise InputError(
            f"{card.bundle_id} was not promoted: it scores {scores[card.bundle_id]:.4f} on validation, "
            f"and {_name(current)}, which is in use, scores {scores[_name(current)]:.4f}"
        )
    if shelf.promoted() != promoted:
        raise InputError(f"{card.bundle_id} was not promoted: the model in use changed meanwhile, so try again")
    if _name(current) != card.bundle_id:
        shelf.set_promoted([*promoted, shelf.adopt(bundle).card.bundle_id])
    return scores


def rollback(model: str, settings: Settings) -> str:
    """Undo the last promotion. Returns what is then in use."""
    recipe_for(model)
    shelf = Shelf(settings, model)
    if not (promoted := shelf.promoted()):
        raise InputError(f"no {model} bundle is in use, so there is nothing to roll back")
    shelf.set_promoted(promoted[:-1])
    return [PRETRAINED, *promoted][-2]


def _name(bundle: Bundle | None) -> str:
    return bundle.card.bundle_id if bundle else PRETRAINED
