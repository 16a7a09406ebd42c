"""SAILS, cross-validated by picture: marks, what the picture adds, false alarms, and changes that keep the meaning."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

from sklearn.metrics import roc_auc_score

from benchmarks import datasets
from benchmarks.slips import CHANGES
from slatewise.config import Settings
from slatewise.models.diagnosis.abilities import AbilityMatrix
from slatewise.models.diagnosis.model import DiagnosisModel
from slatewise.models.diagnosis.observing import PICTURE_SIGNALS, Observer
from slatewise.models.diagnosis.predictor import diagnose, fitted_scales
from slatewise.models.measures import marking_figures
from slatewise.models.scales import Scale
from slatewise.records import Graded, Judgement
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.observing import Observations

FOLDS, CHANGED = 5, 600


def from_nothing(model: DiagnosisModel, left_out: Sequence[str] = ()) -> DiagnosisModel:
    """A fresh install's weights have seen every picture, so a fold does not start from them."""
    scales = (
        Scale(0, {name: 0 for name in e.weights if name not in left_out}) for e in (model.correct, model.supported)
    )
    return DiagnosisModel(model.config, *scales)


def figures(graded: Sequence[Graded], judged: Sequence[Judgement]) -> dict[str, float]:
    supported = roc_auc_score([each.supported for each in graded], [each.supported for each in judged])
    return {**marking_figures(graded, judged), "supported_auc": supported}


def false_alarms(graded: Sequence[Graded], judged: Sequence[Judgement]) -> dict[str, float]:
    """Among answers that people found both right and verifiable."""
    right = [mark for each, mark in zip(graded, judged, strict=True) if each.score and each.supported]
    return {
        "marked_not_correct": fmean(each.verdict != "correct" and not each.doubt for each in right),
        "a_word_flagged": fmean(any(found.quote for found in each.findings) for each in right),
        "in_review": fmean(bool(each.doubt) for each in right),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, settings = parser.parse_args().folder, Settings()
    fresh, matrix = DiagnosisModel.of(None, settings), AbilityMatrix.in_use(settings)
    learners, natives = (datasets.as_graded(datasets.sails(folder, learners=each)) for each in (True, False))
    observe = Observations(lambda towers: Observer(fresh, towers), settings, run_here, no_progress)
    pictures = sorted({each.response.item.picture.uri for each in learners})

    def fold(each: Graded) -> int:
        return pictures.index(each.response.item.picture.uri) % FOLDS

    def trained(start: DiagnosisModel) -> list[DiagnosisModel]:
        rests = ([each for each in (*learners, *natives) if fold(each) != held] for held in range(FOLDS))
        return [fitted_scales(start, observe([each.response for each in rest]), rest) for rest in rests]

    def judge(models: Sequence[DiagnosisModel], graded: Sequence[Graded]) -> list[Judgement]:
        observed = observe([each.response for each in graded])
        return [diagnose(seen, models[fold(each)], matrix) for seen, each in zip(observed, graded, strict=True)]

    def show(name: str, values: dict[str, float]) -> None:
        print(name, json.dumps({key: round(value, 3) for key, value in values.items()}), flush=True)

    show("without the picture", figures(learners, judge(trained(from_nothing(fresh, PICTURE_SIGNALS)), learners)))
    for name, models in {"fresh": [fresh] * FOLDS, "trained": trained(from_nothing(fresh))}.items():
        show(name, figures(learners, judge(models, learners)))
        for group, graded in {"learners": learners, "natives": natives}.items():
            show(f"{name}, false alarms for {group}", false_alarms(graded, judge(models, graded)))
        for kind, change in CHANGES.items():
            random = Random(kind)
            pairs = [(each, text) for each in learners if (text := change(each.response.text, random))]
            before, texts = zip(*random.sample(pairs, CHANGED), strict=True)
            after = [replace(e, response=replace(e.response, text=text)) for e, text in zip(before, texts, strict=True)]
            marks = list(zip(judge(models, before), judge(models, after), strict=True))
            changed = {
                "verdict_changed": fmean(one.verdict != other.verdict for one, other in marks),
                "and_neither_in_review": fmean(a.verdict != b.verdict and not (a.doubt or b.doubt) for a, b in marks),
            }
            show(f"{name}, {kind}", changed)


if __name__ == "__main__":
    main()
