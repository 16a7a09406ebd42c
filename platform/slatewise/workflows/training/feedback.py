"""The feedback model's recipe. Scores fit the marker. Marked mistakes and tutors' comments then train the network."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.intake.folder import Folder
from slatewise.intake.graded import has_graded, read_graded, require_rows
from slatewise.models.feedback import marker, measures
from slatewise.models.feedback.config import FeedbackConfig, TowersConfig, preset_config
from slatewise.models.feedback.model import FeedbackModel
from slatewise.models.feedback.observing import Observed, Observer
from slatewise.models.feedback.predictor import FeedbackPredictor
from slatewise.models.learner.metrics import auc
from slatewise.models.measures import macro_f1
from slatewise.models.towers import Towers
from slatewise.models.towers.text import SentenceTower
from slatewise.models.towers.weights import weights_folder, weights_version
from slatewise.models.training.config import Preset
from slatewise.records import Graded, InputError, Split, fingerprint
from slatewise.storage.bundles import Bundle
from slatewise.workflows.running import Runner
from slatewise.workflows.summary import Progress
from slatewise.workflows.training.looping import Fitted, Loop
from slatewise.workflows.training.observing import Observations

if TYPE_CHECKING:
    from slatewise.models.feedback.task import FeedbackTask


class FeedbackRecipe:
    needs = "scored answers to open items"
    uses_loop = True

    def __init__(self, data: str, settings: Settings, runner: Runner, progress: Progress) -> None:
        self._uri, self._settings, self._runner, self._progress = data, settings, runner, progress
        progress("Checking the data", 0, None)
        self._graded = read_graded(Folder(data, settings), "open")
        if not self._graded:
            raise InputError(f"{data} has no {self.needs}")
        self.towers = Towers(settings, settings.hardware(settings.local_device(), usable_cores()))
        self._observations: dict[TowersConfig, Observations[Observed]] = {}

    @staticmethod
    def suits(folder: Folder) -> bool:
        return has_graded(folder, "open")

    @staticmethod
    def preset(name: Preset, settings: Settings) -> FeedbackConfig:
        return preset_config(name, settings)

    def has(self, split: Split) -> bool:
        return any(each.split == split for each in self._graded)

    def describe(self, config: FeedbackConfig) -> dict[str, dict[str, Any]]:
        hashes = {split: fingerprint([e.fingerprint for e in self.answers(split)]) for split in ("train", "validation")}
        counts = dict(sorted(Counter(each.split for each in self._graded).items()))
        towers = config.towers.sentence, config.towers.grading, config.towers.image, config.towers.decoder
        return {
            "data": {"uri": self._uri, "examples": counts, **hashes},
            "graph": {},
            "preprocessing": {"towers": {source: weights_version(source) for source in towers}},
        }

    def fit(self, config: FeedbackConfig, loop: Loop) -> Fitted:
        model, training, fitted = FeedbackModel.fresh(config), self.answers("train"), Fitted({}, {}, {})
        self.observe(config, [*training, *self.answers("validation")])  # In one job.
        before = self._figures(model, "validation")
        self._progress("Fitting the marker", 0, None)
        model = replace(model, marker=marker.fitted(model.marker, self.observe(config, training), training, config))
        if any(each.feedback or each.mistake for each in training):
            fitted = loop(lambda: self._task(model))
            model = replace(model, weights=fitted.contents)
        return replace(
            fitted, contents=model.contents(), scores_before=before, scores=self._figures(model, "validation")
        )

    def scores(self, bundle: Bundle | None, split: Split) -> dict[str, float]:
        return self._figures(FeedbackModel.of(bundle, self._settings), split)

    def baselines(self, split: Split) -> dict[str, dict[str, float]]:
        """Similarity to the reference, and ways of answering from the training rows with no model."""
        config, answers = preset_config("default", self._settings), self.answers(split)
        observed, is_correct = self.observe(config, answers), np.array([e.verdict == "correct" for e in answers], float)
        cosines = [max(fmean(p.similarity for p in against.points) for against in each.references) for each in observed]
        found = {"similarity": {"auc": auc(is_correct, np.array(cosines))}}
        if split == "train" or not self.has("train"):
            return found
        training = self.answers("train")
        for name, chosen in (("nearest", self._nearest(config, answers)), ("commonest", _commonest(training, answers))):
            found[name] = {"macro_f1": macro_f1([each.verdict for each in answers], [each.verdict for each in chosen])}
            if pairs := [each for each in zip(answers, chosen, strict=True) if each[0].feedback]:
                found[name] |= measures.summary_figures(
                    [each for each, _ in pairs], [each.feedback for _, each in pairs]
                )
        return found

    def answers(self, split: Split) -> list[Graded]:
        return require_rows([each for each in self._graded if each.split == split], "scored answers", split, self._uri)

    def observe(self, config: FeedbackConfig, answers: Sequence[Graded]) -> list[Observed]:
        towers = config.towers
        if towers not in self._observations:
            for source in (towers.sentence, towers.grading):
                weights_folder(source)  # Once, before any worker wants them.
            self._observations[towers] = Observations(
                partial(Observer, towers), self._settings, self._runner, self._progress
            )
        return self._observations[towers]([each.response for each in answers])

    def _task(self, model: FeedbackModel) -> "FeedbackTask":
        from slatewise.models.feedback.task import FeedbackTask

        self._progress("Preparing the examples", 0, None)
        splits = self.answers("train"), self.answers("validation")
        training, validation = (list(zip(self.observe(model.config, each), each, strict=True)) for each in splits)
        return FeedbackTask(model, training, validation, self.towers)

    def _figures(self, model: FeedbackModel, split: Split) -> dict[str, float]:
        answers = self.answers(split)
        responses, observed = [each.response for each in answers], self.observe(model.config, answers)
        return measures.figures(answers, FeedbackPredictor(model, self.towers).judge(responses, observed))

    def _nearest(self, config: FeedbackConfig, answers: Sequence[Graded]) -> list[Graded]:
        """The training answer that is most like each: to the same question, if there is one."""
        training, read = self.answers("train"), self.towers.load(SentenceTower, config.towers.sentence)
        theirs, questions = (
            read([e.response.text for e in training]),
            np.array([e.response.item.question for e in training], object),
        )
        ours = zip(answers, read([each.response.text for each in answers]), strict=True)
        return [training[int((theirs @ v + 2 * (questions == e.response.item.question)).argmax())] for e, v in ours]


def _commonest(training: Sequence[Graded], answers: Sequence[Graded]) -> list[Graded]:
    """A training answer with the commonest comment for the question, or else for all. It never reads the answer."""
    groups = defaultdict(list)
    for each in training:
        groups[each.response.item.question].append(each)

    def commonest(group: Sequence[Graded]) -> Graded:
        counts = Counter((each.feedback, each.verdict) for each in group)
        return max(group, key=lambda each: counts[each.feedback, each.verdict])

    chosen, overall = {question: commonest(group) for question, group in groups.items()}, commonest(training)
    return [chosen.get(each.response.item.question, overall) for each in answers]
