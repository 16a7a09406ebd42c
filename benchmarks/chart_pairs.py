"""Synthetic charts that fall. Each is described truly and as growth, against a reference that names no direction."""

import argparse
import json
import tempfile
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from slatewise import Slatewise

SUBJECTS = ["Sales", "The number of bees", "Rainfall", "The price of wheat", "Unemployment", "The population"]
WORDINGS = [
    ("fell over the period", "grew over the period"),
    ("is going down every year", "is going up every year"),
    ("shows a steady decline", "shows steady growth"),
    ("dropped a lot", "increased a lot"),
    ("did not rise, it decreased", "did not fall, it rose"),
    ("got smaller", "got bigger"),
]


def draw_chart(path: Path, subject: str, random: Random, falls: bool = True) -> None:
    count, shape = random.choice([5, 8, 12, 30]), random.choice([1, 1, 0.5, 2])
    values = 100 - random.uniform(30, 80) * np.linspace(0, 1, count) ** shape
    values = (values + [random.gauss(0, 2.5) for _ in values])[:: 1 if falls else -1]
    with style.context(random.choice(["default", "ggplot", "bmh", "grayscale", "classic", "seaborn-v0_8-whitegrid"])):
        figure = Figure(figsize=random.choice([(6, 4), (8, 4), (5, 5)]), dpi=random.choice([72, 100, 150]))
        axes, years, colour = figure.subplots(), 2000 + np.arange(count), random.choice([None, "black", "red"])
        if random.random() < 0.3:
            axes.bar(years, values, color=colour, label=subject)
        else:
            axes.plot(years, values, random.choice(["-", "-o", "--"]), color=colour, label=subject)
        axes.set(title=subject, xlabel="Year")
        axes.grid(random.random() < 0.5)
        if random.random() < 0.3:
            axes.legend()
        figure.savefig(path)


def run(slatewise: Slatewise, pairs: int, seed: int) -> dict[str, float]:
    random, flags = Random(seed), []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(pairs):
            draw_chart(
                path := Path(folder, f"{number}.{random.choice(['png', 'jpg'])}"),
                subject := random.choice(SUBJECTS),
                random,
            )
            answers = [f"{subject} {each}." for each in random.choice(WORDINGS)]
            asked = {"question": "What does the chart show?", "reference": f"It shows how {subject.lower()} changed."}
            marks = slatewise.mark(answers, **asked, picture=path, kind="open")
            flags.append([any(e.kind == "image_text_contradiction" for e in mark.findings) for mark in marks])
    return {
        "pairs_right": fmean(each == [False, True] for each in flags),
        "true_flagged": fmean(each[0] for each in flags),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="The rules were worked out on seed 0.")
    arguments = parser.parse_args()
    with Slatewise() as slatewise:
        print(json.dumps(run(slatewise, arguments.pairs, arguments.seed)))


if __name__ == "__main__":
    main()
