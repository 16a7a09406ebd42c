"""Cognitive diagnosis of the ECPE grammar test, beside published fits and Mplus's posteriors."""

import argparse
import csv
import gzip
from pathlib import Path

import numpy as np

from slatewise import Slatewise

PUBLISHED = {"dina": -42841.6, "lcdm": -42738.6}


def mplus_chances(folder: Path) -> dict[str, list[float]]:
    """Each student's chance of each skill. A column such as p_101 is a profile."""
    with gzip.open(folder / "reference_lcdm_posteriors.csv.gz", "rt") as file:
        rows = {row.pop("student"): row for row in csv.DictReader(file)}
    return {s: [sum(float(p) for c, p in row.items() if c[2 + k] == "1") for k in range(3)] for s, row in rows.items()}


def measure(folder: Path, model: str) -> tuple[float, float]:
    """The log-likelihood, and the share of mastery calls that agree with Mplus's LCDM."""
    diagnosed = Slatewise().skills(folder / "responses.csv", folder / "q_matrix.csv", model=model)
    theirs = np.array(list(map(mplus_chances(folder).get, diagnosed.responses.students)))
    return diagnosed.log_likelihood, float(np.mean((diagnosed.p_skills > 0.5) == (theirs > 0.5)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, published in PUBLISHED.items():
        found, agreement = measure(parser.parse_args().folder, name)
        print(f"{name}: log-likelihood {found:.2f} (published {published}), {agreement:.2%} of calls as Mplus's LCDM")
