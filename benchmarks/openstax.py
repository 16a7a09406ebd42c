"""Write the OpenStax figures as training data for the embedding model: examples.csv, concepts.csv and edges.csv."""

import argparse
import shutil
from pathlib import Path

from benchmarks.datasets import read_rows, write_table

DESCRIPTION_CHARACTERS = 600


def write_training_data(folder: Path, out: Path, test_book: str | None = None, in_graph: bool = True) -> Path:
    """With `test_book`, all of that book is the test split. Unless `in_graph`, it is left out altogether."""
    if not (out / "images").exists():
        shutil.copytree(folder / "images", out / "images")
    examples = []
    for row in read_rows(folder / "figures.jsonl"):
        split = "test" if row["subject"] == test_book else row["split"]
        is_wanted = split == "train" or (in_graph and test_book in (None, row["subject"]))
        if is_wanted and row["split"] in ("train", "test"):
            texts = [row["caption"] or row["alt_text"], row["alt_text"] if split == "train" else ""]
            concepts = f"{row['chapter_id']};{row['section_id']}"
            examples.append([row["image"], *texts, concepts, "test" if split == "test" else ""])
    write_table(out / "examples.csv", ["image", "text", "text_2", "concepts", "split"], examples)
    concepts = [row for row in concept_rows(folder) if in_graph or row[0].partition("/")[0] != test_book]
    write_table(out / "concepts.csv", ["concept_id", "name", "description", "parent"], concepts)
    known = {row[0] for row in concepts}
    links = [[row["source"], "related", row["target"]] for row in read_rows(folder / "crossrefs.jsonl")]
    write_table(out / "edges.csv", ["source", "relation", "target"], [e for e in links if {e[0], e[2]} <= known])
    return out


def concept_rows(folder: Path) -> list[list[str]]:
    """The books' contents, and under each section its glossary terms. No figure's text is among them."""
    summaries = {
        row["section_id"]: (row["summary"] or " ".join(row["learning_objectives"]))[:DESCRIPTION_CHARACTERS]
        for row in read_rows(folder / "sections.jsonl")
    }
    rows = [
        [r["id"], r["title"], summaries.get(r["id"], ""), r["parent"] or ""] for r in read_rows(folder / "toc.jsonl")
    ]
    terms = enumerate(read_rows(folder / "glossary.jsonl"))
    return rows + [[f"{r['section_id']}/{n}", r["term"], r["definition"], r["section_id"]] for n, r in terms]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    write_training_data(arguments.folder, arguments.out)


if __name__ == "__main__":
    main()
