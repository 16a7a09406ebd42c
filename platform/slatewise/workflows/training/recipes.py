"""What a model must provide to be trained, evaluated and promoted, and the models that do."""

from typing import Any, Protocol

from slatewise.config import Settings
from slatewise.intake.folder import Folder
from slatewise.models.training.config import Config, Preset
from slatewise.records import InputError, Split
from slatewise.storage import files
from slatewise.storage.bundles import Bundle
from slatewise.workflows.running import Runner
from slatewise.workflows.summary import Progress
from slatewise.workflows.training.diagnosis import DiagnosisRecipe
from slatewise.workflows.training.embedding import EmbeddingRecipe
from slatewise.workflows.training.feedback import FeedbackRecipe
from slatewise.workflows.training.learner import LearnerRecipe
from slatewise.workflows.training.looping import Fitted, Loop

Scores = dict[str, float]


class Recipe(Protocol):
    needs: str  # What a folder of its data has, in words.
    uses_loop: bool  # If not, it needs no Ray.

    def __init__(self, data: str, settings: Settings, runner: Runner, progress: Progress) -> None:
        """Reads the data, and raises InputError for all that is wrong with it."""

    @staticmethod
    def suits(folder: Folder) -> bool: ...

    @staticmethod
    def preset(name: Preset, settings: Settings) -> Config: ...

    def has(self, split: Split) -> bool: ...

    def describe(self, config: Any) -> dict[str, dict[str, Any]]:
        """The `data`, `graph` and `preprocessing` of a bundle's card."""

    def fit(self, config: Any, loop: Loop) -> Fitted: ...

    def scores(self, bundle: Bundle | None, split: Split) -> Scores:
        """With no bundle, those of a fresh install. Promotion goes by `score`."""

    def baselines(self, split: Split) -> dict[str, Scores]: ...


RECIPES: dict[str, type[Recipe]] = {
    "embedding": EmbeddingRecipe,
    "feedback": FeedbackRecipe,
    "diagnosis": DiagnosisRecipe,
    "learner": LearnerRecipe,
}


def recipe_for(model: str) -> type[Recipe]:
    if model not in RECIPES:
        raise InputError(f"there is no trainable model {model!r}: choose from {', '.join(RECIPES)}")
    return RECIPES[model]


def models_for(data: files.Location, settings: Settings) -> list[str]:
    """Those that the folder has data for."""
    folder = Folder(files.to_uri(data), settings)
    if not (found := [model for model, recipe in RECIPES.items() if recipe.suits(folder)]):
        raise InputError(f"{folder.uri} has no {', no '.join(each.needs for each in RECIPES.values())}")
    return found
