"""The detector: an OWL-ViT, which finds a picture's regions and puts single words in the same space."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, pre_tokenizers

from slatewise.hardware import Hardware
from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View
from slatewise.intake.pages import DECODING_REVISION
from slatewise.models.towers import Towers
from slatewise.models.towers.runtime import Floats, load_network
from slatewise.models.towers.text import TextTower
from slatewise.models.towers.weights import tower_config, weights_folder, weights_version
from slatewise.records import fingerprint
from slatewise.storage.features import Arrays

REGIONS = 36
MOST_OVERLAP = 0.7
# The detector has no confidence of its own, so a region's is that of the likeliest of these.
THINGS = (  # noqa: SIM905
    "object person child face hand animal bird insect fish plant tree flower food fruit drink vehicle boat building "
    "window door furniture chair table clothing hat shoe tool toy ball book bag container machine sign text arrow "
    "chart shape sun cloud water road mountain"
).split()


class WordTower(TextTower[str]):
    """Words, or short phrases, to unit vectors in the space of the regions."""

    def __init__(self, source: str, hardware: Hardware, cache: Path) -> None:
        super().__init__("word", source, hardware, cache)

    def _new_tokenizer(self, source: str) -> Any:
        files = (str(weights_folder(source) / name) for name in ("vocab.json", "merges.txt"))
        tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Whitespace(), pre_tokenizers.ByteLevel(add_prefix_space=False)]
        )
        tokenizer.enable_truncation(self.config["text_config"].get("max_position_embeddings", 16) - 2)
        return tokenizer

    def _encode(self, text: str) -> tuple[list[int], ...]:
        start, end = map(self.tokenizer.token_to_id, ("<|startoftext|>", "<|endoftext|>"))
        return ([start, *self.tokenizer.encode(text.lower()).ids, end],)


class RegionTower:
    def __init__(self, source: str, hardware: Hardware, cache: Path) -> None:
        self._network = load_network("detector", source, hardware, cache)

    def __call__(self, pixels: Pixels, things: Floats) -> Arrays:
        """The `REGIONS` likeliest, most confident first.

        `regions` are unit vectors. `boxes` are left, top, right and bottom, from 0 to 1. With `scales` as (shift,
        scale), a word is in a region with the logit (cosine + shift) * scale.
        """
        regions, scales, centred = (each[0] for each in self._network(pixels[None]))
        boxes = np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2]).clip(0, 1)
        kept = _distinct(boxes, presence(regions, scales, things).max(axis=1))
        return {"regions": regions[kept].astype(np.float16), "scales": scales[kept], "boxes": boxes[kept]}


@dataclass(frozen=True)
class RegionReader:
    """What the feature cache needs to know of the detector."""

    source: str

    @property
    def sources(self) -> list[str]:
        return [self.source]

    @property
    def page_version(self) -> str:
        return "regions-" + fingerprint(weights_version(self.source), REGIONS, THINGS, DECODING_REVISION)

    @property
    def view(self) -> View:
        return View(tower_config(self.source)["vision_config"].get("image_size", 768), squash=True)

    def page_arrays(self, towers: Towers, pages: Sequence[Pixels]) -> list[Arrays]:
        things = towers.load(WordTower, self.source)(THINGS)
        return [towers.load(RegionTower, self.source)(each, things) for each in pages]


def presence(regions: NDArray[Any], scales: Floats, words: Floats) -> Floats:
    """Logits [regions, words] that the region shows the word."""
    logits: Floats = (regions.astype(np.float32) @ words.T + scales[:, :1]) * scales[:, 1:]
    return logits


def overlaps(boxes: Floats, others: Floats) -> Floats:
    """Intersection over union, [boxes, others]."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    shared = sides.clip(min=0).prod(axis=-1)
    areas, other_areas = ((each[:, 2:] - each[:, :2]).prod(axis=1) for each in (boxes, others))
    ratios: Floats = shared / (areas[:, None] + other_areas - shared + 1e-9)
    return ratios


def _distinct(boxes: Floats, confidence: Floats) -> list[int]:
    """Non-maximum suppression. If too few boxes are left, suppressed ones fill up."""
    order, too_close = np.argsort(-confidence, kind="stable").tolist(), overlaps(boxes, boxes) > MOST_OVERLAP
    kept: list[int] = []
    for index in order:
        if len(kept) < REGIONS and not too_close[index, kept].any():
            kept.append(index)
    return list(dict.fromkeys([*kept, *order]))[:REGIONS]
