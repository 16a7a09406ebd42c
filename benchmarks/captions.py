"""Write the OpenStax figures and their alt texts as training data for the diagnosis matcher: captions.csv."""

import argparse
import shutil
from pathlib import Path

from benchmarks.datasets import read_rows, write_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--every", type=int, default=2, help="Take one training figure in so many.")
    arguments = parser.parse_args()
    rows = [row for row in read_rows(arguments.folder / "figures.jsonl") if row["alt_text"]]
    chosen = [row for row in rows if row["split"] == "train"][:: arguments.every]
    chosen += [row for row in rows if row["split"] == "test"]
    shutil.copytree(arguments.folder / "images", arguments.out / "images", dirs_exist_ok=True)
    table = ([row["image"], row["alt_text"], "test" if row["split"] == "test" else ""] for row in chosen)
    write_table(arguments.out / "captions.csv", ["image", "text", "split"], table)


if __name__ == "__main__":
    main()
