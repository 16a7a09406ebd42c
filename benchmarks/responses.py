"""Public response logs as training data for the learner model."""

import csv
from itertools import groupby
from pathlib import Path

from benchmarks.datasets import read_rows, write_table

SPLITS = {1: "test", 2: "validation"}  # The first of the five runs in Ghosh, Heffernan and Lan 2020.


def write_answers(folder: Path, out: Path) -> Path:
    """ASSISTments writes an answer once for each of its skills, which leaks its score. Such rows become one."""
    with (folder / "problems.csv").open(encoding="utf-8") as file:
        skill_of = {int(row["problem_id"]): row.get("skill_id") for row in csv.DictReader(file)}
    rows = []
    for each in read_rows(folder / "sequences.jsonl.gz"):
        skills = each.get("skill_ids") or [skill_of[problem] for problem in each["problem_ids"]]
        for problem, repeats in groupby(zip(each["problem_ids"], skills, each["correct"], strict=True), lambda r: r[0]):
            _, named, scores = zip(*repeats, strict=True)
            concepts = ";".join(map(str, dict.fromkeys(named)))
            rows.append([each["student"], problem, scores[0], concepts, SPLITS.get(each["fold"], "train")])
    out.mkdir(parents=True, exist_ok=True)
    write_table(out / "answers.csv", ["student_id", "item_id", "score", "concepts", "split"], rows)
    return out
