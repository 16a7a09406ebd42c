"""Taking a task through the shared loop, in its run's folder, to its best epoch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.models.training.runs import History, Run, best_epoch, is_finite
from slatewise.storage import files
from slatewise.workflows.summary import Progress

if TYPE_CHECKING:
    from slatewise.models.training.loop import Task

Trainer = Callable[["Task", Run, Settings, Callable[[History], None]], None]


@dataclass(frozen=True)
class Fitted:
    """A bundle's files, and validation scores. The rest is for a model that went through the loop."""

    contents: dict[str, bytes] = field(repr=False)
    scores_before: dict[str, float]
    scores: dict[str, float]
    history: History = field(default_factory=list)
    curves: str = ""
    resumed_after: int | None = None  # The last epoch of the interrupted run that this one carried on from.

    @property
    def best_epoch(self) -> int:
        return best_epoch(self.history)

    @property
    def diverged(self) -> bool:
        return not all(map(is_finite, self.history))


def train_here(task: "Task", run: Run, settings: Settings, report: Callable[[History], None]) -> None:
    """In this process, without Ray."""
    from slatewise.models.training.loop import feed_here, fit

    fit(task, run, settings.hardware(settings.local_device(), usable_cores()), feed_here, report)


@dataclass(frozen=True)
class Loop:
    run: Run
    settings: Settings
    trainer: Trainer
    progress: Progress

    def __call__(self, make_task: Callable[[], "Task"]) -> Fitted:
        with files.sole_writer(self.run.uri):
            task, done = make_task(), self.run.start()

            def report(history: History) -> None:
                self.progress("Training, in epochs", max(0, len(history) - 1), task.loop.epochs)

            report(done)
            self.trainer(task, self.run, self.settings, report)
            state = self.run.checkpoint()
        assert state
        history = state["history"]
        before, best = (
            {name.partition("/")[2]: value for name, value in history[at].items() if name.startswith("validation/")}
            for at in (0, best_epoch(history))
        )
        return Fitted(
            task.contents(state["best"]), before, best, history, self.run.curves, len(done) - 1 if done else None
        )
