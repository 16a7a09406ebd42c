"""The image tower: SigLIP, or a timm backbone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slatewise.hardware import Hardware
from slatewise.intake.images import View
from slatewise.models.towers.runtime import Floats, load_network
from slatewise.models.towers.weights import tower_config

# Larger calls are no faster on a CPU, and hold more memory.
IMAGES_PER_CALL = {"cpu": 4, "cuda": 128}
GRID = 7


class PageFeatures(NamedTuple):
    """Regions run row by row over a square grid. Both kinds of vector have unit length."""

    pooled: Floats  # [pages, width]
    regions: NDArray[np.float16]  # [pages, regions, width]
    shares: Floats  # [pages, regions]: the share of the pooling head's attention that each region gets

    def of_page(self, index: int) -> dict[str, NDArray[Any]]:
        return {name: array[index] for name, array in self._asdict().items()}


def network_name(source: str) -> str:
    return "image" if "vision_config" in tower_config(source) else "timm"


def tower_view(source: str) -> View:
    """How a page must be decoded for the tower."""
    config = tower_config(source)
    if network_name(source) == "timm":
        return View(config["pretrained_cfg"]["input_size"][-1], squash=True)
    return View(config["vision_config"].get("image_size", 224), squash=True)


class ImageTower:
    def __init__(self, source: str, hardware: Hardware, cache: Path, grid: int = GRID) -> None:
        self._network = load_network(network_name(source), source, hardware, cache, grid=grid)
        self._size = IMAGES_PER_CALL[hardware.device]

    def __call__(self, images: Sequence[NDArray[np.uint8]]) -> PageFeatures:
        """One or more [side, side, 3] images."""
        calls = [self._network(np.stack(images[at : at + self._size])) for at in range(0, len(images), self._size)]
        pooled, regions, shares = map(np.concatenate, zip(*calls, strict=True))
        return PageFeatures(pooled, regions.astype(np.float16), shares)
