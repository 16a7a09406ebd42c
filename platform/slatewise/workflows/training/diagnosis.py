"""The diagnosis model's recipe. Captions train the matcher, and scored answers then fit the marking weights."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.intake.folder import Folder
from slatewise.intake.graded import has_graded, read_captions, read_graded, require_rows
from slatewise.models.diagnosis.abilities import AbilityMatrix
from slatewise.models.diagnosis.config import DiagnosisConfig, preset_config
from slatewise.models.diagnosis.inputs import CaptionBatches
from slatewise.models.diagnosis.model import MATCHER, DiagnosisModel
from slatewise.models.diagnosis.observing import Observed, Observer
from slatewise.models.diagnosis.predictor import diagnose, fitted_scales, summed_up
from slatewise.models.learner.metrics import auc
from slatewise.models.measures import marking_figures
from slatewise.models.towers import Towers
from slatewise.models.towers.detector import WordTower
from slatewise.models.towers.weights import weights_folder, weights_version
from slatewise.models.training.config import Preset
from slatewise.records import Graded, InputError, Split, fingerprint
from slatewise.storage.bundles import Bundle
from slatewise.workflows.features import fill_cache
from slatewise.workflows.running import Runner
from slatewise.workflows.summary import Progress
from slatewise.workflows.training.looping import Fitted, Loop
from slatewise.workflows.training.observing import Observations

if TYPE_CHECKING:
    from slatewise.models.diagnosis.task import MatcherTask


class DiagnosisRecipe:
    needs = "captions.csv, or scored answers to picture items"
    uses_loop = True

    def __init__(self, data: str, settings: Settings, runner: Runner, progress: Progress) -> None:
        self._uri, self._settings, self._runner, self._progress = data, settings, runner, progress
        progress("Checking the data", 0, None)
        folder = Folder(data, settings)
        self._captions = read_captions(folder)
        self._graded = read_graded(folder, "picture") if not self._captions or has_graded(folder, "picture") else []
        if not (self._captions or self._graded):
            raise InputError(f"{data} has no {self.needs}")
        self._matrix, self._towers = (
            AbilityMatrix.in_use(settings),
            Towers(settings, settings.hardware("cpu", usable_cores())),
        )
        self._splits = Counter(each.split for each in self._captions) + Counter(each.split for each in self._graded)
        self._observations: dict[object, Observations[Observed]] = {}

    @staticmethod
    def suits(folder: Folder) -> bool:
        return bool(folder.table_file("captions")) or has_graded(folder, "picture")

    @staticmethod
    def preset(name: Preset, settings: Settings) -> DiagnosisConfig:
        return preset_config(name, settings)

    def has(self, split: Split) -> bool:
        return split in self._splits

    def describe(self, config: DiagnosisConfig) -> dict[str, dict[str, Any]]:
        def of(split: Split) -> str:
            if self._captions:
                require_rows([each for each in self._captions if each.split == split], "captions", split, self._uri)
            if self._graded:
                require_rows(self._answers(split), "scored answers", split, self._uri)
            captions = [(each.image.sha256, each.text) for each in self._captions if each.split == split]
            return fingerprint(captions, [each.fingerprint for each in self._answers(split)])

        counts = dict(sorted(self._splits.items()))
        return {
            "data": {"uri": self._uri, "examples": counts, "train": of("train"), "validation": of("validation")},
            "graph": {},
            "preprocessing": {"towers": {source: weights_version(source) for source in config.towers.sources}},
        }

    def fit(self, config: DiagnosisConfig, loop: Loop) -> Fitted:
        model, fitted = DiagnosisModel(config), Fitted({}, {}, {})
        before = self._figures(model, "validation")
        if self._captions:
            fitted = loop(lambda: self._task(config))
            model = replace(model, matcher_file=fitted.contents[MATCHER])
        if training := self._answers("train"):
            model = fitted_scales(model, self._observe(model, training), training)
        return replace(
            fitted, contents=model.contents(), scores_before=before, scores=self._figures(model, "validation")
        )

    def scores(self, bundle: Bundle | None, split: Split) -> dict[str, float]:
        return self._figures(DiagnosisModel.of(bundle, self._settings), split)

    def baselines(self, split: Split) -> dict[str, dict[str, float]]:
        """The towers as they are usually used: one cosine between two whole things."""
        model, figures = DiagnosisModel.of(None, self._settings), {}
        if answers := self._answers(split):
            cosines = [
                max(summed_up(e)[0]["similarity"] for e in each.references) for each in self._observe(model, answers)
            ]
            figures["auc"] = auc(np.array([each.verdict == "correct" for each in answers], float), np.array(cosines))
            figures |= _supported_auc(answers, cosines)
        return {
            "tower": figures
            | {name: value for name, value in self._retrieval(model, split).items() if "global" in name}
        }

    def _task(self, config: DiagnosisConfig) -> "MatcherTask":
        from slatewise.models.diagnosis.task import MatcherTask

        return MatcherTask(config, self._batches(config, "train"), self._batches(config, "validation"))

    def _figures(self, model: DiagnosisModel, split: Split) -> dict[str, float]:
        """With both kinds of data, `score` is that of the marks."""
        figures = self._retrieval(model, split)
        if answers := self._answers(split):
            judgements = [diagnose(each, model, self._matrix) for each in self._observe(model, answers)]
            figures |= _supported_auc(answers, [each.supported or 0 for each in judgements])
            figures |= marking_figures(answers, judgements)
        if not figures:
            raise InputError(f"no row of {self._uri} is in the {split} split")
        return figures

    def _retrieval(self, model: DiagnosisModel, split: Split) -> dict[str, float]:
        if not any(each.split == split for each in self._captions):
            return {}
        from slatewise.models.diagnosis.task import retrieval

        return retrieval(model.matcher(usable_cores()), self._batches(model.config, split))

    def _batches(self, config: DiagnosisConfig, split: Split) -> CaptionBatches:
        captions, towers = [each for each in self._captions if each.split == split], config.towers
        images, texts = (each.image for each in captions), (each.text for each in captions)
        fill_cache(towers.whole, images, texts, self._settings, self._runner, self._progress, [towers.regions])
        return CaptionBatches(captions, config, self._settings, self._towers.load(WordTower, towers.detector))

    def _answers(self, split: Split) -> list[Graded]:
        return [each for each in self._graded if each.split == split]

    def _observe(self, model: DiagnosisModel, answers: Sequence[Graded]) -> list[Observed]:
        key = model.config.towers, model.config.matcher, model.matcher_file
        if key not in self._observations:
            for source in model.config.towers.sources:
                weights_folder(source)  # Once, before any worker wants them.
            self._observations[key] = Observations(
                partial(Observer, model), self._settings, self._runner, self._progress
            )
        return self._observations[key]([each.response for each in answers])


def _supported_auc(answers: Sequence[Graded], chances: Sequence[float]) -> dict[str, float]:
    pairs = [
        (each.supported, chance) for each, chance in zip(answers, chances, strict=True) if each.supported is not None
    ]
    return {"supported_auc": auc(*np.array(pairs, dtype=np.float64).T)} if pairs else {}
