"""What a model must provide to be trained, evaluated and promoted, and the models that do."""

from typing import TYPE_CHECKING, Any, Protocol

from slatewise.config import Settings
from slatewise.models.training.config import Config, Preset
from slatewise.records import InputError, Split
from slatewise.storage.bundles import Bundle
from slatewise.workflows.running import Runner
from slatewise.workflows.summary import Progress
from slatewise.workflows.training.embedding import EmbeddingRecipe

if TYPE_CHECKING:
    from slatewise.models.training.loop import Task

Scores = dict[str, float]


class Recipe(Protocol):
    def __init__(self, data: str, settings: Settings, runner: Runner, progress: Progress) -> None:
        """Reads the data, and raises InputError for all that is wrong with it."""

    @staticmethod
    def preset(name: Preset, settings: Settings) -> Config: ...

    def has(self, split: Split) -> bool: ...

    def fingerprint(self, split: Split) -> str: ...

    def describe(self, config: Any) -> dict[str, dict[str, Any]]:
        """The `data`, `graph` and `preprocessing` of a bundle's card."""

    def task(self, config: Any) -> "Task": ...

    def scores(self, bundle: Bundle | None, split: Split) -> Scores:
        """With no bundle, those of a fresh install. Promotion goes by `score`."""

    def baselines(self, split: Split) -> dict[str, Scores]: ...


RECIPES: dict[str, type[Recipe]] = {"embedding": EmbeddingRecipe}


def recipe_for(model: str) -> type[Recipe]:
    if model not in RECIPES:
        raise InputError(f"there is no trainable model {model!r}: choose from {', '.join(RECIPES)}")
    return RECIPES[model]
