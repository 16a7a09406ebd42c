"""On pages made of two OpenStax figures from different books, does the vector move toward the student's weak book?

Each page is personalised for two students, each weak in one of its books (mastery 0.1) and strong in the rest (0.9).
"""

import argparse
import csv
import random
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.datasets import read_rows, write_table
from slatewise import Slatewise

SIDE = 448


def write_pages(folder: Path, split: str, count: int, out: Path) -> list[tuple[Path, list[dict]]]:
    figures = [row for row in read_rows(folder / "figures.jsonl") if row["split"] == split]
    chance, pages = random.Random(0), []
    while len(pages) < count:
        pair = chance.sample(figures, 2)
        if pair[0]["subject"] != pair[1]["subject"]:
            stacked = len(pages) % 2
            page = Image.new("RGB", (SIDE * (2 - stacked), SIDE * (1 + stacked)))
            for at, row in zip((0, SIDE), pair, strict=True):
                figure = ImageOps.pad(Image.open(folder / row["image"]).convert("RGB"), (SIDE, SIDE), color="white")
                page.paste(figure, (0, at) if stacked else (at, 0))
            pages.append((out / f"{len(pages)}.png", pair))
            page.save(pages[-1][0], compress_level=1)
    return pages


def measure(slatewise: Slatewise, folder: Path, pages: list[tuple[Path, list[dict]]]) -> str:
    books = {row["subject"] for _, pair in pages for row in pair}
    leads = []  # How much nearer the first figure is than the second: for no student, then for each of the two.
    for page, pair in pages:
        students = [{}, *({book: 0.1 if book == row["subject"] else 0.9 for book in books} for row in pair)]
        first, second = (slatewise.personalise(folder / row["image"], [{}])[0, 0] for row in pair)
        leads.append(slatewise.personalise(page, students)[0] @ (first - second))
    plain, weak_in_first, weak_in_second = np.array(leads).T
    moved = np.array([weak_in_first > plain, weak_in_second < plain])
    above = np.mean([weak_in_first > 0, weak_in_second < 0])
    both = moved.all(axis=0).mean()
    return f"moves toward it {moved.mean():.1%} (for both students {both:.1%}), ranks above the other {above:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", type=Path, help="what benchmarks.openstax wrote")
    parser.add_argument("bundles", nargs="+", help="identifiers or folders, or 'pretrained'")
    parser.add_argument("--split", default="test")
    parser.add_argument("--pages", type=int, default=300)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pages = write_pages(arguments.folder, arguments.split, arguments.pages, Path(scratch))
        header, *concepts = csv.reader((arguments.data / "concepts.csv").open(encoding="utf-8"))
        broad = {
            r["id"] for r in read_rows(arguments.folder / "toc.jsonl") if r["level"] in ("subject", "unit", "chapter")
        }
        write_table(Path(scratch, "chapters.csv"), header, [row for row in concepts if row[0] in broad])
        for bundle in arguments.bundles:
            with Slatewise(database_url=f"sqlite:///{scratch}/store.db", embedding_bundle=bundle) as slatewise:
                for table in (Path(scratch, "chapters.csv"), arguments.data / "concepts.csv"):
                    size = len(slatewise.import_graph(table, replace=True).concepts)
                    print(f"{bundle}, {size:,} concepts: {measure(slatewise, arguments.folder, pages)}", flush=True)


if __name__ == "__main__":
    main()
