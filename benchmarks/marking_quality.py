"""Run a labelled set through `slatewise run` with a new store, and score the result beside plain similarity."""

import argparse
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks import datasets
from benchmarks.commands import SLATEWISE, measure
from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.models.towers import Towers

SETS = {
    "sails": lambda folder: datasets.sails(folder, learners=True),
    "scientsbank": lambda folder: datasets.scientsbank(folder, "test_unseen_questions"),
    "saf": lambda folder: datasets.saf(folder, "test_unseen_questions"),
}


def score(labelled: Sequence[datasets.Labelled], out: Path) -> dict[str, float]:
    """Over every answer: one with no score counts as 0, and one in review has the verdict that was suggested."""
    results = pq.read_table(out / "results.parquet").to_pylist()
    truth = np.array([labelled[int(row["attempt"])].correct for row in results])
    called = np.array([row["verdict"] == "correct" for row in results])
    decided = np.array([row["status"] != "review" for row in results])
    return {
        "answers": len(results),
        "auc": round(roc_auc_score(truth, [row["score"] or 0 for row in results]), 3),
        "macro_f1": round(f1_score(truth, called, average="macro"), 3),
        "macro_f1_outside_review": round(f1_score(truth[decided], called[decided], average="macro"), 3),
        "review_share": round(float(1 - decided.mean()), 3),
    }


def similarity_auc(labelled: Sequence[datasets.Labelled]) -> float:
    settings = Settings()
    tower = Towers(settings, settings.hardware("cpu", usable_cores())).sentence
    cosines = (tower([each.answer for each in labelled]) * tower([each.reference for each in labelled])).sum(axis=1)
    return round(roc_auc_score([each.correct for each in labelled], cosines), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SETS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    labelled = SETS[arguments.name](arguments.folder)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SLATEWISE_DATABASE_URL"] = f"sqlite:///{scratch}/store.db"
        out = Path(scratch, "out")
        command = [SLATEWISE, "run", datasets.write_drop(labelled, Path(scratch, "drop")), "--out", out]
        first, again = measure(*command), measure(*command)
        seconds = {"seconds": round(first.seconds, 1), "rerun_seconds": round(again.seconds, 1)}
        print(json.dumps({**score(labelled, out), "similarity_auc": similarity_auc(labelled), **seconds}))


if __name__ == "__main__":
    main()
