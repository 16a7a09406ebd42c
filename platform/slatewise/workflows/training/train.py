"""`slatewise train`: check the settings and the data, fit a model, and keep it as a bundle."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from slatewise.config import Settings
from slatewise.models.training.config import Preset, overridden
from slatewise.models.training.runs import Run
from slatewise.records import fingerprint
from slatewise.storage import files
from slatewise.storage.bundles import Bundle, Card, Shelf
from slatewise.workflows.running import Runner, run_here
from slatewise.workflows.summary import Progress, no_progress
from slatewise.workflows.training.looping import Fitted, Loop, Trainer, train_here
from slatewise.workflows.training.recipes import recipe_for


@dataclass(frozen=True, kw_only=True)
class Trained(Fitted):
    bundle: Bundle

    @property
    def bundle_id(self) -> str:
        return self.bundle.card.bundle_id


class Training:
    """Making one checks the settings and the data. The same settings and data resume the same run."""

    def __init__(
        self,
        model: str,
        data: files.Location,
        settings: Settings,
        preset: Preset = "default",
        overrides: Sequence[str] = (),
        runner: Runner = run_here,
        progress: Progress = no_progress,
    ) -> None:
        self._model, self._settings, self._progress = model, settings, progress
        self._config = overridden(recipe_for(model).preset(preset, settings), overrides)
        self._recipe = recipe_for(model)(files.to_uri(data), settings, runner, progress)
        self.plan: dict[str, Any] = {"config": self._config.model_dump(), **self._recipe.describe(self._config)}

    def run(self, trainer: Trainer = train_here) -> Trained:
        plan = {**self.plan, "data": [self.plan["data"]["train"], self.plan["data"]["validation"]]}
        run = Run(self._settings.tenant_folder("runs", f"{self._model}-{fingerprint(plan)}"))
        fitted = self._recipe.fit(self._config, Loop(run, self._settings, trainer, self._progress))
        card = Card(self._model, **self.plan, scores=fitted.scores, created_at=datetime.now(UTC).isoformat())
        bundle = Shelf(self._settings, self._model).add(card, fitted.contents)
        run.finish()
        return Trained(**vars(fitted), bundle=bundle)
