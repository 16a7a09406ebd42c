"""Peak memory of `slatewise embed`, Ray included, on a corpus and on one ten times its size."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.commands import SLATEWISE, measure
from benchmarks.pages import write_pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200, help="the size of the smaller corpus")
    parser.add_argument("--keep", type=Path, default=Path("build/pages"), help="where generated pages are kept")
    arguments = parser.parse_args()
    drawn = write_pages(arguments.keep / "300jpg", 50, 300)
    for count in (arguments.pages, 10 * arguments.pages):
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "pages")
            source.mkdir()
            for index in range(count):
                # Bytes after a JPEG's end change its hash, so that every copy is decoded and embedded.
                (source / f"{index}.jpg").write_bytes(drawn[index % len(drawn)].read_bytes() + b"%d" % index)
            cost = measure(SLATEWISE, "embed", source, "--out", Path(scratch, "out"), watch_memory=True)
        print(json.dumps({"pages": count, "peak_gigabytes": round(cost.peak_gigabytes, 2)}), flush=True)


if __name__ == "__main__":
    main()
