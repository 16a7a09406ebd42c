"""Fit the few numbers that turn the towers' signals into probabilities, on data that is never scored."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks import datasets
from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.models.comparison import compare
from slatewise.models.diagnosis.predictor import DiagnosisPredictor
from slatewise.models.towers import Towers
from slatewise.records import Document, Item, Response

TEXT_SIGNALS = ["similarity", "entailment", "converse", "key_words", "brevity"]


def as_response(each: datasets.Labelled) -> Response:
    picture = Document(str(each.picture.absolute()), each.picture.name, 1) if each.picture else None
    return Response(Item(each.item_id, each.question, (each.reference,), picture=picture), each.answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["picture", "open"])
    parser.add_argument("folder", type=Path, help="SAILS for picture, SciEntsBank for open")
    arguments = parser.parse_args()
    with_picture = arguments.kind == "picture"
    folder = arguments.folder
    labelled = datasets.sails(folder, learners=False) if with_picture else datasets.scientsbank(folder, "train")
    labelled = [each for each in labelled if any(map(str.isalnum, each.answer))]
    responses = [as_response(each) for each in labelled]

    settings = Settings()
    towers = Towers(settings, settings.hardware("cpu", usable_cores()))
    signals = {name: [] for name in TEXT_SIGNALS}
    for (points,) in compare(towers, responses):
        for name in TEXT_SIGNALS:
            signals[name].append(np.mean([getattr(point, name) for point in points]))
    if with_picture:
        signals["picture"] = DiagnosisPredictor(towers).agreement(responses)

    features = np.array(list(signals.values())).T
    scale, labels = features.std(axis=0), [each.correct for each in labelled]
    groups = [str(each.picture or each.item_id) for each in labelled]
    model = LogisticRegression()
    held_out = cross_val_predict(
        model, features / scale, labels, groups=groups, cv=GroupKFold(5), method="predict_proba"
    )
    model.fit(features / scale, labels)
    weights = ", ".join(f"{name}={weight:.2f}" for name, weight in zip(signals, model.coef_[0] / scale, strict=True))
    print(f"Calibration(bias={model.intercept_[0]:.2f}, {weights})")
    print(f"AUC with each picture or question held out: {roc_auc_score(labels, held_out[:, 1]):.3f}")


if __name__ == "__main__":
    main()
