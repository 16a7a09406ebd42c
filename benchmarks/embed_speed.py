"""Time `slatewise embed` beside the usual recipe, and compare their vectors.

Each command runs on a small and a large corpus. The difference gives its speed after start-up, and what is left of
the small run is its start-up.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.commands import SLATEWISE, measure
from benchmarks.pages import FORMATS, write_pages

SMALL = 16
COMMANDS = {
    "slatewise": lambda source, out: [SLATEWISE, "embed", source, "--out", out],
    "usual_recipe": lambda source, out: [sys.executable, "-m", "benchmarks.usual_recipe", source, out],
}


def compare(pages: list[Path], scratch: Path) -> dict[str, object]:
    sources = {count: scratch / f"pages-{count}" for count in (SMALL, len(pages))}
    for count, source in sources.items():
        source.mkdir()
        for page in pages[:count]:
            os.link(page, source / page.name)
    measure(*COMMANDS["slatewise"](sources[SMALL], scratch / "warm-up"))  # The first run ever converts the model.
    figures, vectors = {}, []
    for name, command in COMMANDS.items():
        small, large = (measure(*command(source, scratch / f"{name}-{count}")) for count, source in sources.items())
        rate = (len(pages) - SMALL) / (large.seconds - small.seconds)
        figures[name] = {"pages_a_second": round(rate, 2), "start_up_seconds": round(small.seconds - SMALL / rate, 1)}
        vectors.append(unit_vectors(scratch / f"{name}-{len(pages)}" / "embeddings"))
    cosines = (vectors[0] * vectors[1]).sum(axis=1)
    return {
        **figures,
        "ratio": round(figures["slatewise"]["pages_a_second"] / figures["usual_recipe"]["pages_a_second"], 2),
        "lowest_cosine": round(float(cosines.min()), 4),
        "mean_cosine": round(float(cosines.mean()), 4),
        "device": json.loads((scratch / "warm-up" / "summary.json").read_text())["device"],
    }


def unit_vectors(folder: Path) -> np.ndarray:
    table = pq.read_table(folder)
    vectors = np.array(table["embedding"].to_pylist())[np.argsort(table["path"].to_pylist())]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dpi", type=int, nargs="+", default=[300, 600])
    parser.add_argument("--format", choices=FORMATS, default="jpg")
    parser.add_argument("--pages", type=int, default=176)
    parser.add_argument("--keep", type=Path, default=Path("build/pages"), help="where generated pages are kept")
    arguments = parser.parse_args()
    for dpi in arguments.dpi:
        pages = write_pages(arguments.keep / f"{dpi}{arguments.format}", arguments.pages, dpi, arguments.format)
        with tempfile.TemporaryDirectory(dir=arguments.keep) as scratch:
            figures = compare(pages, Path(scratch).absolute())
        print(json.dumps({"dpi": dpi, "format": arguments.format, "pages": len(pages), **figures}), flush=True)


if __name__ == "__main__":
    main()
