"""Fit the few numbers with which a fresh install turns signals into probabilities, on data that is never scored."""

import argparse
from pathlib import Path

from benchmarks import datasets
from benchmarks.diagnosis_quality import from_nothing
from slatewise.config import Settings
from slatewise.models.diagnosis.model import DiagnosisModel
from slatewise.models.diagnosis.observing import Observer
from slatewise.models.diagnosis.predictor import fitted_scales
from slatewise.models.scales import Scale
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.observing import Observations


def show(name: str, scale: Scale) -> None:
    print(f"{name} = Scale({scale.bias:.2f}, { {key: round(value, 2) for key, value in scale.weights.items()} })")


def picture(data: Path, settings: Settings) -> None:
    """On the native speakers' answers in SAILS."""
    fresh, graded = DiagnosisModel.of(None, settings), datasets.as_graded(datasets.sails(data / "sails", False))
    observe = Observations(lambda towers: Observer(fresh, towers), settings, run_here, no_progress)
    start = from_nothing(DiagnosisModel(fresh.config.model_copy(update={"state_penalty": 1e9})))
    fitted = fitted_scales(start, observe([each.response for each in graded]), graded)
    show("CORRECT", fitted.correct)
    show("SUPPORTED", fitted.supported)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["picture"])
    parser.add_argument("data", type=Path, help="The folder that holds the sets.")
    arguments = parser.parse_args()
    {"picture": picture}[arguments.kind](arguments.data, Settings())


if __name__ == "__main__":
    main()
