"""The learner model's recipe: its data, its task and its scores."""

from functools import cache
from typing import Any

import numpy as np

from kg_store import Relation
from slatewise.config import Settings
from slatewise.intake.curricula import graph_for
from slatewise.intake.folder import Folder
from slatewise.intake.marks import read_marks
from slatewise.models.learner.config import LearnerConfig
from slatewise.models.learner.fitting import fit_tracer
from slatewise.models.learner.history import History
from slatewise.models.learner.metrics import figures
from slatewise.models.learner.predictor import foretell
from slatewise.models.learner.tracing import Tracer
from slatewise.models.training.config import Preset
from slatewise.records import InputError, Split, fingerprint
from slatewise.storage.bundles import Bundle
from slatewise.workflows.running import Runner
from slatewise.workflows.summary import Progress
from slatewise.workflows.training.looping import Fitted, Loop

PRIOR_ANSWERS = 5  # Of the overall mean, in each item's mean.


class LearnerRecipe:
    needs = "answers.csv"
    uses_loop = False

    def __init__(self, data: str, settings: Settings, runner: Runner, progress: Progress) -> None:
        progress("Checking the data", 0, None)
        folder = Folder(data, settings)
        self._uri, self._progress, self._graph = data, progress, graph_for(folder, settings)
        self._marks = read_marks(folder, self._graph, settings)
        self.history = cache(self._history)

    @staticmethod
    def suits(folder: Folder) -> bool:
        return bool(folder.table_file("answers"))

    @staticmethod
    def preset(name: Preset, settings: Settings) -> LearnerConfig:
        return LearnerConfig()

    def has(self, split: Split) -> bool:
        return split in self._marks

    def describe(self, config: LearnerConfig) -> dict[str, dict[str, Any]]:
        edges = [(e.source, e.target) for e in self._graph.edges if e.relation == Relation.PREREQUISITE]
        histories = {split: self.history(split) for split in ("train", "validation")}
        counts = {split: len(each.score) for split, each in histories.items()}
        return {
            "data": {"uri": self._uri, "examples": counts} | {s: each.fingerprint() for s, each in histories.items()},
            "graph": {"version": self._graph.version, "fingerprint": fingerprint(edges)},
            "preprocessing": {},
        }

    def fit(self, config: LearnerConfig, loop: Loop) -> Fitted:
        self._progress("Fitting", 0, None)
        tracer = fit_tracer(self.history("train"), config)
        return Fitted(tracer.contents(), self.scores(None, "validation"), self._figures(tracer, "validation"))

    def scores(self, bundle: Bundle | None, split: Split) -> dict[str, float]:
        return self._figures(Tracer.of(bundle), split)

    def baselines(self, split: Split) -> dict[str, dict[str, float]]:
        """Each item's mean score in training, which knows nothing of the student."""
        if not self.has("train"):
            return {}
        training, history = self.history("train"), self.history(split)
        overall = training.score.mean()
        totals = np.bincount(training.item, training.score) + PRIOR_ANSWERS * overall
        means = dict(zip(training.items, totals / (np.bincount(training.item) + PRIOR_ANSWERS), strict=True))
        chances = np.array([means.get(each, overall) for each in history.items])[history.item]
        return {"item mean": figures(history.score, chances, chances)}

    def _figures(self, tracer: Tracer, split: Split) -> dict[str, float]:
        return figures(self.history(split).score, *foretell(tracer, self.history(split)))

    def _history(self, split: Split) -> History:
        if not self.has(split):
            raise InputError(
                f"no student in {self._uri} is in the {split} split: add students, or write '{split}' in a split column"
            )
        return History(self._marks[split], self._graph)
