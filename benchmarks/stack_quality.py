"""Print worksheets, fill them in handwriting fonts, spoil and shuffle them, and see what intake makes of the stacks.

The writing is synthetic. Its words are children's, from SciEntsBank, with their misspellings.
"""

import argparse
import json
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pypdfium2
from rapidfuzz.distance import Levenshtein

from benchmarks.datasets import read_rows
from benchmarks.handwriting import DPI, copied, hand, photographed, write_in
from kg_store import Store
from slatewise.config import Settings
from slatewise.demo.curriculum import QUESTIONS
from slatewise.hardware import usable_cores
from slatewise.intake.drop import read_drop
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage.ledger import Gone
from slatewise.workflows.assess import ReadScans
from slatewise.workflows.running import run_here
from slatewise.workflows.stacks import Stacks
from slatewise.workflows.summary import no_progress
from slatewise.workflows.worksheets import write_worksheets

STACK, PHOTOGRAPHED, BLANK = 30, 0.2, 0.1


@dataclass(frozen=True)
class Truth:
    student_id: str
    font: str
    texts: dict[str, str]


def childrens_answers(folder: Path) -> list[str]:
    return sorted({row["answer"] for row in read_rows(folder / "scientsbank_train.jsonl.gz")})


def write_stacks(
    drop: Path, count: int, fonts: list[Path], texts: list[str], store: Store, settings: Settings, seed: int
) -> dict[tuple[str, int], Truth]:
    """By file and page."""
    (drop / "scans").mkdir(parents=True)
    items = [[e.item_id, e.question, e.reference] for e in QUESTIONS if not e.picture][:3]
    (drop / "items.csv").write_bytes(to_csv(["item_id", "question", "reference_answer"], items))
    roster = [[f"{n:03}", f"Student {n}", f"4{'ABCDEFGHIJ'[n // STACK % 10]}"] for n in range(count)]
    (drop / "roster.csv").write_bytes(to_csv(["student_id", "name", "class_id"], roster))
    assert write_worksheets(drop, drop.parent / "sheets.pdf", store, settings).pages_each == 1
    printed, sheet_of = (
        pypdfium2.PdfDocument(drop.parent / "sheets.pdf"),
        {e.student_id: e for e in store.sheets.where()},
    )
    random, truth, copies = Random(seed), {}, []
    for n in random.sample(range(count), count):
        page, font = printed[n].render(scale=DPI / 72, grayscale=True).to_pil().copy(), random.choice(fonts)
        style, is_blank = hand(font, random), random.random() < BLANK / 2
        written = {
            item_id: write_in(
                page, box, "" if is_blank or random.random() < BLANK else random.choice(texts), style, random
            )
            for item_id, *box in sheet_of[roster[n][0]].boxes
        }
        if random.random() < PHOTOGRAPHED:
            place = f"scans/IMG_{len(truth):04}.jpg", 1
            photographed(page, random).save(drop / place[0], quality=85)
        else:
            place = f"scans/stack-{len(copies) // STACK}.pdf", len(copies) % STACK + 1
            copies.append(copied(page, random))
        truth[place] = Truth(roster[n][0], font.stem, written)
    for at in range(0, len(copies), STACK):
        first, *rest = copies[at : at + STACK]
        first.save(drop / f"scans/stack-{at // STACK}.pdf", save_all=True, append_images=rest, resolution=DPI)
    return truth


def error_rate(pairs: list[tuple[str, str]]) -> float:
    """Of what was read against what was written, with any run of white space as one space."""
    errors = sum(Levenshtein.distance(" ".join(read.split()), " ".join(written.split())) for read, written in pairs)
    return round(errors / max(1, sum(len(" ".join(written.split())) for _, written in pairs)), 4)


def measure(folder: Path, arguments: argparse.Namespace) -> dict[str, object]:
    settings = Settings(storage=str(folder / "storage")).with_store_at(folder / "store.db")
    with Store(settings.store_url) as store:
        texts = childrens_answers(arguments.scientsbank)
        truth = write_stacks(folder / "drop", arguments.sheets, arguments.fonts, texts, store, settings, arguments.seed)
        drop, stacks, started = read_drop(str(folder / "drop"), settings), Stacks(store, settings), time.perf_counter()
        pages, _ = stacks.split(drop.stacks, Gone("default"), run_here, no_progress)
        seconds, answers = time.perf_counter() - started, stacks.answers(pages)
    written = {each: truth[each.origin.file, each.origin.page].texts[each.item_id] for each in answers}
    blank = [each for each in answers if not written[each]]
    sample = Random(0).sample(filled := [each for each in answers if written[each]], min(len(filled), arguments.read))
    started = time.perf_counter()
    read = ReadScans(settings, usable_cores())([(drop.items[each.item_id], each) for each in (*sample, *blank)])
    readings = dict(zip((*sample, *blank), (each[1].reading for each in read), strict=True))
    by_font = defaultdict(list)
    for each in sample:
        by_font[truth[each.origin.file, each.origin.page].font].append(each)

    def scores(some: list) -> dict[str, float]:
        return {
            "answers": len(some),
            "error_rate": error_rate([(readings[e].text, written[e]) for e in some]),
            "error_rate_of_those_marked": error_rate(
                [(readings[e].text, written[e]) for e in some if not readings[e].doubt]
            ),
            "in_review": round(sum(bool(readings[e].doubt) for e in some) / len(some), 3),
        }

    return {
        "matched": sum(
            each.student_id == truth[each.file, each.page].student_id and each.status != "review" for each in pages
        ),
        "to_the_wrong_student": sum(
            each.student_id not in (None, truth[each.file, each.page].student_id) for each in pages
        ),
        "not_matched": Counter(each.reason for each in pages if each.status == "review"),
        "blank_boxes": len(blank),
        "blank_with_text": sum(bool(readings[each].text) for each in blank),
        "blank_in_review": sum(bool(readings[each].doubt) for each in blank),
        **scores(sample),
        "marked_though_over_a_fifth_is_wrong": sum(
            error_rate([(readings[e].text, written[e])]) > 0.2 for e in sample if not readings[e].doubt
        ),
        "doubts": Counter(readings[each].doubt for each in sample),
        "by_font": {font: scores(some) for font, some in sorted(by_font.items())},
        "seconds_a_page_to_split": round(seconds / len(pages), 2),
        "seconds_an_answer_to_read": round((time.perf_counter() - started) / len(sample), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scientsbank", type=Path)
    parser.add_argument("fonts", type=Path, nargs="+")
    parser.add_argument("--sheets", type=int, default=300)
    parser.add_argument("--read", type=int, default=240, help="how many of the answers to read, besides the blank ones")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(Path(folder), arguments)))


if __name__ == "__main__":
    main()
