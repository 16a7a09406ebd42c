"""Diagnosed answers a second through `slatewise run`, beside a plain fp32 loop over the same models.

Each item has a picture of its own and 30 answers, and no answer occurs twice.
"""

import argparse
import json
import os
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import pyarrow.parquet as pq
from PIL import Image, ImageOps

from benchmarks import datasets
from benchmarks.commands import SLATEWISE, measure
from slatewise import Slatewise

ANSWERS, FEW, MANY, IN_THE_LOOP = 30, 10, 90, 8


def classes(folder: Path, scratch: Path) -> list[list[datasets.Labelled]]:
    labelled = [*datasets.sails(folder, learners=True), *datasets.sails(folder, learners=False)]
    by_item = defaultdict(list)
    for each in {each.answer.lower().strip(" ."): each for each in labelled}.values():
        by_item[each.item_id].append(each)
    split = (
        [some[at : at + ANSWERS] for at in range(0, len(some) - ANSWERS + 1, ANSWERS)] for some in by_item.values()
    )
    found = []
    for number, some in enumerate([some for turn in zip_longest(*split) for some in turn if some][:MANY]):
        ImageOps.expand(Image.open(some[0].picture), number + 1, "white").save(path := scratch / f"{number}.png")
        found.append([replace(each, item_id=f"Q{number:03}", picture=path) for each in some])
    return found


def night(items: list[list[datasets.Labelled]], folder: Path) -> tuple[float, float]:
    """The seconds of the whole command and of its marking stage, with an empty store and feature cache."""
    drop = datasets.write_drop([each for some in items for each in some], folder / "drop")
    os.environ.update(SLATEWISE_DATABASE_URL=f"sqlite:///{folder}/store.db", SLATEWISE_STORAGE=str(folder / "storage"))
    whole = measure(SLATEWISE, "run", drop, "--out", folder / "out").seconds
    return whole, json.loads((folder / "out/summary.json").read_text())["seconds"]["mark"]


def plain_loop(items: list[list[datasets.Labelled]], folder: Path) -> tuple[float, list[float]]:
    """It keeps a question's features. The first item warms it up, and is not timed."""
    scores, started = [], 0.0
    with Slatewise(runtime="torch", precision="fp32", storage=str(folder)) as slatewise:
        for number, some in enumerate(items):
            started = time.perf_counter() if number == 1 else started
            for each in some:
                asked = {"question": each.question, "reference": each.reference, "picture": each.picture}
                scores.append(slatewise.mark([each.answer], **asked)[0].score or 0)
    return (len(items) - 1) * ANSWERS / (time.perf_counter() - started), scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="SAILS")
    with tempfile.TemporaryDirectory() as name:
        items = classes(parser.parse_args().folder, scratch := Path(name))
        few, many = night(items[:FEW], scratch / "few"), night(items, scratch / "many")
        plain, scores = plain_loop(items[:IN_THE_LOOP], scratch / "loop")
        ours = pq.read_table(scratch / "many/out/results.parquet")["score"].to_pylist()
    gaps = sorted(abs((one or 0) - other) for one, other in zip(ours, scores, strict=False))
    rate = (len(items) - FEW) * ANSWERS / (many[1] - few[1])
    figures = {
        "answers_a_second": rate,
        "plain_loop": plain,
        "ratio": rate / plain,
        "whole_command": len(items) * ANSWERS / many[0],
        "median_score_gap": gaps[len(gaps) // 2],
        "largest_score_gap": gaps[-1],
    }
    print(json.dumps({key: round(value, 4) for key, value in figures.items()}))


if __name__ == "__main__":
    main()
