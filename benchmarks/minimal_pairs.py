"""Whether each kind of misreading is named, marked in the right word and region, and lowers its own ability most."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np

from benchmarks.scenes import WORDS, Variant, make_scene
from slatewise import Assessment, Slatewise
from slatewise.models.towers.detector import overlaps

OWN_ABILITY = {
    "wrong_object": "reference",
    "wrong_attribute": "detail",
    "wrong_number": "detail",
    "wrong_action": "relations",
    "wrong_position": "relations",
    "omission": "detail",
    "off_topic": "main_idea",
}


def outcome(variant: Variant, mark: Assessment, true: Assessment) -> dict[str, bool]:
    """The word counts only if it is all that is marked."""
    drops = {name: true.abilities[name] - value for name, value in mark.abilities.items()}
    own = drops.pop(OWN_ABILITY[variant.kind])
    issues = [each for each in mark.findings if each.kind != "covered"]
    found = {
        "ability": own > max(0, *drops.values()),
        "word": [each.quote or each.point for each in issues] == [variant.changed],
        "kind": [each.kind for each in issues] == [variant.kind],
    }
    if variant.where:
        boxes = [[box.left, box.top, box.right, box.bottom] for each in issues[:1] if (box := each.region)]
        found["region"] = bool(boxes) and bool(overlaps(np.array(boxes), np.array([variant.where]))[0, 0] >= 0.5)
    return found


def run(slatewise: Slatewise, split: str, font: Path, scenes: int) -> dict[str, dict[str, float]]:
    random, tallies = Random(split), defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(scenes):
            scene = make_scene(WORDS[split], font, random)
            scene.image.save(path := Path(folder, f"{number}.png"))
            texts = [scene.reference, scene.reworded, *(each.text for each in scene.variants)]
            true, reworded, *marks = slatewise.mark(
                texts, question="What do you see?", reference=scene.reference, picture=path
            )
            tallies["true, reworded"]["flagged"].append(any(each.quote for each in reworded.findings))
            for variant, mark in zip(scene.variants, marks, strict=True):
                for name, value in outcome(variant, mark, true).items():
                    tallies[variant.kind][name].append(value)
    return {kind: {name: round(fmean(each), 3) for name, each in found.items()} for kind, found in tallies.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("font", type=Path, help="NotoColorEmoji.ttf")
    parser.add_argument("--split", choices=WORDS, default="test")
    parser.add_argument("--scenes", type=int, default=100)
    arguments = parser.parse_args()
    with Slatewise() as slatewise:
        for kind, figures in run(slatewise, arguments.split, arguments.font, arguments.scenes).items():
            print(f"{kind:16}", figures)


if __name__ == "__main__":
    main()
