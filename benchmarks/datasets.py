"""Public sets of labelled answers, and writing them as drops with their labels left out."""

import csv
import gzip
import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from slatewise.records import Document, Graded, Item, Response, verdict_of


@dataclass(frozen=True)
class Labelled:
    student_id: str
    item_id: str
    question: str
    reference: str
    picture: Path | None
    answer: str
    correct: bool
    supported: bool | None = None


def sails(folder: Path, learners: bool) -> list[Labelled]:
    """Learners' answers, or native speakers'. `correct` is the core_event label, and `supported` verifiability."""
    items = {row["item_id"]: row for row in read_rows(folder / "items.jsonl")}
    return [
        Labelled(
            f"{row['group']}-{row['participant']}",
            row["item_id"],
            items[row["item_id"]]["question"],
            items[row["item_id"]]["reference_answer"],
            folder / items[row["item_id"]]["image"],
            row["response"],
            bool(row["labels"]["core_event"]),
            bool(row["labels"]["verifiability"]),
        )
        for row in read_rows(folder / "responses.jsonl")
        if (row["group"] == "NNS") == learners
    ]


def scientsbank(folder: Path, split: str) -> list[Labelled]:
    return [
        _open(row, row["reference_answers"][0]["text"], row["label_3way"] == "correct")
        for row in read_rows(folder / f"scientsbank_{split}.jsonl.gz")
    ]


def saf(folder: Path, split: str) -> list[Labelled]:
    return [
        _open(row, row["reference_answer"], row["label"] == "Correct")
        for row in read_rows(folder / f"{split}.jsonl.gz")
    ]


def as_graded(answers: Sequence[Labelled]) -> list[Graded]:
    """Without the blank ones."""

    @cache
    def opened(path: Path | None) -> Document | None:
        return path and Document(str(path.absolute()), hashlib.sha256(path.read_bytes()).hexdigest(), 1)

    def graded(each: Labelled) -> Graded:
        kind = "picture" if each.picture else "open"
        item = Item(each.item_id, each.question, (each.reference,), kind=kind, picture=opened(each.picture))
        return Graded(
            Response(item, each.answer), float(each.correct), verdict_of(each.correct), supported=each.supported
        )

    return [graded(each) for each in answers if any(map(str.isalnum, each.answer))]


def write_drop(answers: Sequence[Labelled], folder: Path) -> Path:
    """An answer's attempt is its position, which finds its label again."""
    folder.mkdir(parents=True)
    items = {each.item_id: each for each in answers}.values()
    for picture in {each.picture for each in items if each.picture}:
        shutil.copyfile(picture, folder / picture.name)
    write_table(
        folder / "items.csv",
        ["item_id", "question", "reference_answer", "image"],
        ([each.item_id, each.question, each.reference, each.picture.name if each.picture else ""] for each in items),
    )
    write_table(
        folder / "answers.csv",
        ["student_id", "item_id", "answer", "attempt"],
        ([each.student_id, each.item_id, each.answer, position] for position, each in enumerate(answers)),
    )
    return folder


def _open(row: dict[str, Any], reference: str, correct: bool) -> Labelled:
    return Labelled(row["id"], row["question_id"], row["question"], reference, None, row["answer"], correct)


def read_rows(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return [json.loads(line) for line in file]


def write_table(path: Path, header: list[str], rows: Iterable[list[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
