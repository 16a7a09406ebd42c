"""Fit the few numbers with which a fresh install turns signals into probabilities, on data that is never scored."""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import datasets
from benchmarks.diagnosis_quality import from_nothing
from benchmarks.graded import write_graded
from slatewise.config import Settings
from slatewise.models.diagnosis.model import DiagnosisModel
from slatewise.models.diagnosis.observing import Observer
from slatewise.models.diagnosis.predictor import fitted_scales
from slatewise.models.feedback import marker
from slatewise.models.feedback.config import preset_config
from slatewise.models.feedback.model import FRESH, described
from slatewise.models.scales import Scale
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.feedback import FeedbackRecipe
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
    print("CORRECT_FROM =", fitted.correct_from)
    show("SUPPORTED", fitted.supported)


def open_(data: Path, settings: Settings) -> None:
    """On the training rows of SciEntsBank and SAF, and for the first wrong step on those of Stepverify."""
    config, graded, observed = preset_config("default", settings), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in {"saf": "saf_en", "scientsbank": "scientsbank", "stepverify": "stepverify"}.items():
            recipe = FeedbackRecipe(
                str(write_graded(name, data / folder, Path(scratch, name))), settings, run_here, no_progress
            )
            observed += recipe.observe(config, rows := recipe.answers("train"))
            # What SciEntsBank calls incorrect is anything else that is not correct, partly right answers included.
            graded += [replace(e, verdict="partial") if e.contradicts is False and not e.score else e for e in rows]
    against = next(each.references[0] for each in observed if each.references[0].signals)
    start = marker.Marker([Scale(0, dict.fromkeys(against.signals, 0.0))] * 3, dict.fromkeys(against.steps[0], 0.0))
    fitted, plain = (
        marker.fitted(start, observed, graded, config.model_copy(update=e)) for e in ({}, {"state_penalty": 1e9})
    )
    stored = described(replace(fitted, libraries={}, partial_credit=0, known_items=fitted.new_items))
    stored["without_state"] = [{"bias": each.bias, "weights": each.weights} for each in plain.scales]
    stored["grading_model"] = config.towers.grading
    FRESH.write_text(json.dumps(json.loads(json.dumps(stored), parse_float=lambda text: round(float(text), 5))) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["picture", "open"])
    parser.add_argument("data", type=Path, help="The folder that holds the sets.")
    arguments = parser.parse_args()
    {"picture": picture, "open": open_}[arguments.kind](arguments.data, Settings())


if __name__ == "__main__":
    main()
