"""Stepverify's test solutions, rendered onto pages and marked as scans: does the box cover the marked words?"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import fmean

from PIL import Image

from benchmarks.graded import stepverify
from slatewise import Slatewise
from slatewise.models.feedback.compose import issues_in
from slatewise.models.feedback.pages import render
from slatewise.records import Box


def share_inside(word: Box, box: Box) -> float:
    width = min(word.right, box.right) - max(word.left, box.left)
    height = min(word.bottom, box.bottom) - max(word.top, box.top)
    return max(0, width) * max(0, height) / ((word.right - word.left) * (word.bottom - word.top))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=60)
    arguments = parser.parse_args()
    rows = {
        row["answer"]: row for row in stepverify(arguments.folder, "") if row["split"] == "test" and row.get("mistake")
    }
    in_review, covered, on_step = [], [], []
    with Slatewise() as slatewise, tempfile.TemporaryDirectory() as folder:
        for text, row in list(rows.items())[: arguments.pages]:
            pixels, words = render(text)
            Image.fromarray(pixels).save(path := Path(folder, f"{len(in_review)}.png"))
            (mark,) = slatewise.mark([path], question=row["question"], reference=row["reference"])
            in_review.append(mark.status == "review")
            for issue in issues_in(mark.findings)[:1]:
                inside = [each for each in words if issue.box and share_inside(each.box, issue.box) >= 0.8]
                letters = "".join(filter(str.isalnum, "".join(text[each.start : each.end] for each in inside)))
                covered.append("".join(filter(str.isalnum, issue.quote)) in letters)
                start = text.index(row["mistake"])
                on_step.append(bool(inside) and start <= inside[len(inside) // 2].start < start + len(row["mistake"]))
    shares = {"in_review": in_review, "box_covers_every_marked_word": covered, "box_on_first_wrong_step": on_step}
    print(json.dumps({name: round(fmean(each), 3) for name, each in shares.items()}))


if __name__ == "__main__":
    main()
