"""The learner model on a response log's unseen students, beside pyBKT and each item's mean score."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.responses import write_answers
from slatewise import Slatewise
from slatewise.config import Settings
from slatewise.models.learner.config import LearnerConfig
from slatewise.models.learner.fitting import fit_tracer
from slatewise.models.learner.metrics import figures
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.learner import LearnerRecipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pybkt", metavar="PYTHON", help="the Python of an environment that has pyBKT")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Slatewise(home=home) as slatewise:
        data, started = write_answers(arguments.folder, Path(home, "data")), time.perf_counter()
        slatewise.train("learner", data)
        print(f"From the CSV file to a validated bundle: {time.perf_counter() - started:.2f} s")
        scores = slatewise.evaluate("learner", data)

        # As for pyBKT, from the parsed table to the parameters. Putting the answers in order is part of it.
        recipe = LearnerRecipe(str(data), Settings(home=home), run_here, no_progress)
        started = time.perf_counter()
        fit_tracer(recipe.history("train"), LearnerConfig())
        print(f"Fitting: {time.perf_counter() - started:.2f} s")
        if arguments.pybkt:
            script = Path(__file__).with_name("pybkt_peer.py")
            peer = json.loads(subprocess.check_output([arguments.pybkt, script, data / "answers.csv", "test"]))
            print(f"pyBKT's fitting: {peer['seconds']:.2f} s")
            scores["pyBKT"] = figures(np.array(peer["scores"]), np.array(peer["p"]), np.array(peer["p"]))
    for name, found in scores.items():
        print(f"{name}: " + ", ".join(f"{measure} {value:.4f}" for measure, value in found.items()))


if __name__ == "__main__":
    main()
