"""Writing the demo district as a drop."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import product
from pathlib import Path
from random import Random

from slatewise.demo.curriculum import CONCEPTS, EDGES, QUESTIONS, Question
from slatewise.demo.pictures import draw_picture
from slatewise.demo.scans import printed_page, scribbled_page
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage import files

# Each class has one concept that it finds hard, so that the report has something to show.
HARD_FOR_CLASS = {"4A": "water-cycle", "4B": "position", "4C": "plants"}
STUDENTS_PER_CLASS = 8
ROSTER = [
    (f"{number:03}", f"Student {number}", class_id)
    for number, (class_id, _) in enumerate(product(HARD_FOR_CLASS, range(STUDENTS_PER_CLASS)), 1)
]
SCANNED_EVERY, BLANK_EVERY, SCRIBBLED = 23, 61, 4


def write_district(folder: Path) -> tuple[Path, list[Path]]:
    """Returns the drop and the graph's tables. They are the same every time, but for the dates."""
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
    today = datetime.now(UTC).date()
    answers = [
        [s, item, "", "", score, "1", attempt, str(day)] for s, item, score, attempt, day in _earlier_marks(today)
    ]
    answers += _answers(drop, today)
    _write(drop / "items.csv", "item_id question reference_answer image concepts rubric", items)
    _write(drop / "roster.csv", "student_id name class_id", ROSTER)
    _write(drop / "answers.csv", "student_id item_id answer image score max_score attempt answered_at", answers)
    return drop, [
        _write(folder / "concepts.csv", "concept_id name parent", CONCEPTS),
        _write(folder / "edges.csv", "source relation target", EDGES),
    ]


def write_marks(uri: str) -> None:
    """As training data: the earlier weeks' marks for the learner, and scored answers for the feedback model."""
    concepts = {each.item_id: ";".join(each.concepts) for each in QUESTIONS}
    rows = [[*each, concepts[each[1]], "", ""] for each in _earlier_marks(date(2026, 10, 5))]
    worded = [each for each in QUESTIONS if not each.picture]
    for each in worded:
        for (student_id, *_), text in zip(ROSTER, (*each.right, *each.wrong), strict=False):
            comment = "The response is " + ("correct." if text in each.right else f"incorrect. {each.reference}")
            rows.append(
                [
                    student_id,
                    each.item_id,
                    int(text in each.right),
                    3,
                    date(2026, 10, 5),
                    concepts[each.item_id],
                    text,
                    comment,
                ]
            )
    header = ["student_id", "item_id", "score", "attempt", "answered_at", "concepts", "answer", "feedback"]
    files.write_bytes(files.join(uri, "answers.csv"), to_csv(header, rows))
    items = ([each.item_id, each.question, each.reference] for each in worded)
    files.write_bytes(files.join(uri, "items.csv"), to_csv(["item_id", "question", "reference_answer"], items))


def _chance(student_id: str, class_id: str, question: Question) -> float:
    return Random(student_id).uniform(0.6, 1.0) * (0.2 if HARD_FOR_CLASS[class_id] in question.concepts else 1)


def _earlier_marks(today: date) -> Iterator[tuple[str, str, str, str, date]]:
    """Two weeks that a teacher has already marked, in which everyone knew a little less."""
    random = Random(1)
    for week, (student_id, _, class_id), each in product((1, 2), ROSTER, QUESTIONS):
        is_right = random.random() < _chance(student_id, class_id, each) * (0.55 + 0.15 * week)
        yield student_id, each.item_id, str(int(is_right)), str(week), today - timedelta(weeks=3 - week)


def _answers(drop: Path, today: date) -> Iterator[list[str]]:
    random = Random(0)
    for number, ((student_id, _, class_id), each) in enumerate(product(ROSTER, QUESTIONS), 1):
        is_right = random.random() < _chance(student_id, class_id, each)
        text, scan = random.choice(each.right if is_right else each.wrong), ""
        if number % BLANK_EVERY == 0:
            text = ""
        elif number % SCANNED_EVERY == 0:
            page = scribbled_page(random) if number == SCANNED_EVERY * SCRIBBLED else printed_page(text, random)
            text, scan = "", f"scans/{number:03}.{'png' if number % 2 else 'jpg'}"
            page.save(drop / scan)
        yield [student_id, each.item_id, text, scan, "", "", "3", str(today)]


def _write(path: Path, header: str, rows: Iterable[Sequence[str]]) -> Path:
    path.write_bytes(to_csv(header.split(), rows))
    return path
