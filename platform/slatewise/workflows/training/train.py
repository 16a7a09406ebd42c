"""`slatewise train`: check the data, fill the feature cache, run the loop and keep its best epoch as a bundle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.models.training.config import Preset, overridden
from slatewise.models.training.runs import History, Run, best_epoch, is_finite
from slatewise.records import fingerprint
from slatewise.storage import files
from slatewise.storage.bundles import Bundle, Card, Shelf
from slatewise.workflows.running import Runner, run_here
from slatewise.workflows.summary import Progress, no_progress
from slatewise.workflows.training.recipes import recipe_for

if TYPE_CHECKING:
    from slatewise.models.training.loop import Task

Trainer = Callable[["Task", Run, Settings, Callable[[History], None]], None]


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    history: History
    best_epoch: int
    curves: str
    resumed_after: int | None  # The last epoch of the interrupted run that this one carried on from.

    @property
    def bundle_id(self) -> str:
        return self.bundle.card.bundle_id

    @property
    def diverged(self) -> bool:
        return not is_finite(self.history[-1])


def train_here(task: "Task", run: Run, settings: Settings, report: Callable[[History], None]) -> None:
    """In this process, without Ray."""
    from slatewise.models.training.loop import feed_here, fit

    fit(task, run, settings.hardware(settings.local_device(), usable_cores()), feed_here, report)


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
        with files.sole_writer(run.uri):
            task, done = self._recipe.task(self._config), run.start()

            def report(history: History) -> None:
                self._progress("Training, in epochs", max(0, len(history) - 1), task.loop.epochs)

            report(done)
            trainer(task, run, self._settings, report)
            state = run.checkpoint()
            assert state
            history, best = state["history"], best_epoch(state["history"])
            scores = {k.partition("/")[2]: v for k, v in history[best].items() if k.startswith("validation/")}
            card = Card(self._model, **self.plan, scores=scores, created_at=datetime.now(UTC).isoformat())
            bundle = Shelf(self._settings, self._model).add(card, task.contents(state["best"]))
            run.finish()
        return Trained(bundle, history, best, run.curves, len(done) - 1 if done else None)
