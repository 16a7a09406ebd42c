"""Write SAF, SciEntsBank or Stepverify as training data for the feedback model: items.csv and answers.csv."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.datasets import read_rows, write_table
from slatewise.records import fingerprint

COLUMNS = ["item_id", "answer", "score", "verdict", "feedback", "contradicts", "mistake", "split"]
VERDICTS = {"Correct": "correct", "Partially correct": "partial", "Incorrect": "incorrect"}
TESTS = ["unseen_answers", "unseen_questions"]
VALIDATION_EVERY = 10

Row = dict[str, Any]


def _splits(folder: Path, prefix: str, test: str) -> Iterator[tuple[Row, str]]:
    for row in read_rows(folder / f"{prefix}train.jsonl.gz"):
        yield row, "train" if int(fingerprint(row["id"]), 16) % VALIDATION_EVERY else "validation"
    for row in read_rows(folder / f"{prefix}test_{test}.jsonl.gz"):
        yield row, "test"


def saf(folder: Path, test: str) -> Iterator[Row]:
    for row, split in _splits(folder, "", test):
        labels = {"score": round(row["score"] / row["max_score_seen"], 3), "verdict": VERDICTS[row["label"]]}
        yield row | labels | {"item_id": row["question_id"], "reference": row["reference_answer"], "split": split}


def scientsbank(folder: Path, test: str) -> Iterator[Row]:
    for row, split in _splits(folder, "scientsbank_", test):
        labels = {
            "score": int(row["label_3way"] == "correct"),
            "contradicts": int(row["label_3way"] == "contradictory"),
        }
        yield (
            row
            | labels
            | {"item_id": row["question_id"], "reference": row["reference_answers"][0]["text"], "split": split}
        )


def stepverify(folder: Path, test: str) -> Iterator[Row]:
    """By problem: three tenths for testing and one for validation. Each teacher's mark is a row."""
    solved = set()
    for row in read_rows(folder / "all.jsonl.gz"):
        split = ["test"] * 3 + ["validation"] + ["train"] * 6
        item = {
            "item_id": fingerprint(row["problem"], row["reference_solution"]),
            "question": row["problem"],
            "reference": row["reference_solution"],
        }
        item["split"] = split[int(fingerprint(row["problem"]), 16) % len(split)]
        text = row["answer_text"]
        mistake = text[row["error_start"] : row["error_end"]].strip()
        yield item | {"answer": text, "score": 0, "mistake": mistake}
        if row["student_correct_response"] not in solved:
            solved.add(row["student_correct_response"])
            yield item | {"answer": row["student_correct_response"], "score": 1}


SETS = {"saf": saf, "scientsbank": scientsbank, "stepverify": stepverify}


def write_graded(name: str, folder: Path, out: Path, test: str = TESTS[0]) -> Path:
    rows = list(SETS[name](folder, test))
    out.mkdir(parents=True, exist_ok=True)
    items = {row["item_id"]: [row["item_id"], row["question"], row["reference"]] for row in rows}
    write_table(out / "items.csv", ["item_id", "question", "reference_answer"], items.values())
    write_table(out / "answers.csv", COLUMNS, ([row.get(column, "") for column in COLUMNS] for row in rows))
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--test", choices=TESTS, default=TESTS[0], help="Training rows are the same for both.")
    arguments = parser.parse_args()
    write_graded(arguments.name, arguments.folder, arguments.out, arguments.test)


if __name__ == "__main__":
    main()
