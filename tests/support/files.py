"""Small inputs, and readers for the outputs."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

ITEMS = [
    ["item_id", "question", "reference_answer", "concepts"],
    ["Q1", "What happens to ice when it warms?", "It melts into water.", "states"],
    ["Q2", "What do roots do?", "Roots take in water.", "plants;water"],
]
ANSWERS = [
    ["student_id", "item_id", "answer"],
    ["007", "Q1", "It melts into water."],
    ["007", "Q2", "What do roots do?"],
    ["008", "Q1", ""],
    ["008", "Q2", "Roots take in water."],
]


def write_csv(path, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_drop(folder, items=ITEMS, answers=ANSWERS, **tables):
    for name, rows in {"items": items, "answers": answers, **tables}.items():
        write_csv(folder / f"{name}.csv", rows)
    return folder


def picture(seed, size=(120, 160)):
    """Blocks of colour, different for each seed."""
    blocks = np.random.default_rng(seed).integers(0, 255, (4, 4, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize(size, Image.Resampling.NEAREST)


def write_pictures(folder, seeds, suffix="png", size=(120, 160)):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        picture(seed, size).save(folder / f"{seed}.{suffix}")
    return folder


def write_encrypted_pdf(path):
    from pypdf import PdfWriter

    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    writer.encrypt("secret")
    writer.write(path)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_summary(out):
    summary = json.loads((out / "summary.json").read_text())
    assert summary["inputs"] == summary["processed"] + summary["skipped"] + summary["rejected"]
    assert summary["rejected"] == len(read_csv(out / "rejected.csv"))
    return summary


def read_vectors(out):
    """By path and page. Fails on a duplicate."""
    rows = [row for part in (out / "embeddings").glob("*.parquet") for row in pq.read_table(part).to_pylist()]
    vectors = {(row["path"], row["page"]): row["embedding"] for row in rows}
    assert len(vectors) == len(rows)
    return vectors


def read_output(out):
    """Every file but those that hold timings."""
    paths = (path for path in out.rglob("*") if path.is_file() and path.name not in ("summary.json", "manifest.json"))
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in paths}


CONCEPTS = [
    ["concept_id", "name", "parent", "prerequisites"],
    ["colour", "Colours", "", ""],
    ["red", "Red things", "colour", ""],
    ["green", "Green things", "colour", "red"],
    ["blue", "Blue things", "colour", "green"],
    ["navy", "Navy", "blue", ""],
    ["far", "Unrelated", "", ""],
]


def example_rows(count=48):
    topics = ["red", "green", "blue;navy"]
    splits = ["train"] * 2 + ["validation", "test"]
    rows = [
        [f"{n}.png", f"{topics[n % 3]} number {n}", f"also {n}" * (n % 2), topics[n % 3], splits[n % 4]]
        for n in range(count)
    ]
    return [["image", "text", "text_2", "concepts", "split"], *rows]


def write_examples(folder, rows=None):
    """Pictures whose colour gives their topic away."""
    write_csv(folder / "examples.csv", rows or example_rows())
    write_csv(folder / "concepts.csv", CONCEPTS)
    for n in range(48):
        Image.blend(picture(n), Image.new("RGB", (120, 160), ["red", "lime", "blue"][n % 3]), 0.7).save(
            folder / f"{n}.png"
        )
    return folder
