"""Writing the demo district as a drop."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from random import Random

from slatewise.demo.curriculum import CONCEPTS, EDGES, QUESTIONS
from slatewise.demo.pictures import draw_picture
from slatewise.demo.scans import printed_page, scribbled_page
from slatewise.reports.spreadsheets import to_csv

# Each class has one concept that it finds hard, so that the report has something to show.
HARD_FOR_CLASS = {"4A": "water-cycle", "4B": "position", "4C": "plants"}
STUDENTS_PER_CLASS = 8
SCANNED_EVERY, BLANK_EVERY, SCRIBBLED = 23, 61, 4


def write_district(folder: Path) -> tuple[Path, list[Path]]:
    """Returns the drop and the graph's tables. They are the same every time."""
    drop = folder / "drop"
    for name in ("pictures", "scans"):
        (drop / name).mkdir(parents=True, exist_ok=True)
    items = []
    for each in QUESTIONS:
        image = f"pictures/{each.picture}.png" if each.picture else ""
        if image:
            draw_picture(each.picture).save(drop / image)
        items.append(
            [each.item_id, each.question, each.reference, image, ";".join(each.concepts), "\n".join(each.rubric)]
        )
    seats = enumerate(product(HARD_FOR_CLASS, range(STUDENTS_PER_CLASS)), 1)
    roster = [(f"{number:03}", f"Student {number}", class_id) for number, (class_id, _) in seats]
    _write(drop / "items.csv", "item_id question reference_answer image concepts rubric", items)
    _write(drop / "roster.csv", "student_id name class_id", roster)
    _write(drop / "answers.csv", "student_id item_id answer image attempt answered_at", _answers(roster, drop))
    return drop, [
        _write(folder / "concepts.csv", "concept_id name parent", CONCEPTS),
        _write(folder / "edges.csv", "source relation target", EDGES),
    ]


def _answers(roster: Sequence[tuple[str, str, str]], drop: Path) -> Iterator[list[str]]:
    random = Random(0)
    ability = {student_id: random.uniform(0.6, 1.0) for student_id, _, _ in roster}
    for number, ((student_id, _, class_id), each) in enumerate(product(roster, QUESTIONS), 1):
        chance = ability[student_id] * (0.2 if HARD_FOR_CLASS[class_id] in each.concepts else 1)
        text, scan = random.choice(each.right if random.random() < chance else each.wrong), ""
        if number % BLANK_EVERY == 0:
            text = ""
        elif number % SCANNED_EVERY == 0:
            page = scribbled_page(random) if number == SCANNED_EVERY * SCRIBBLED else printed_page(text, random)
            text, scan = "", f"scans/{number:03}.{'png' if number % 2 else 'jpg'}"
            page.save(drop / scan)
        yield [student_id, each.item_id, text, scan, "1", "2026-10-05"]


def _write(path: Path, header: str, rows: Iterable[Sequence[str]]) -> Path:
    path.write_bytes(to_csv(header.split(), rows))
    return path
