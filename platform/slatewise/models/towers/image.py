"""The image tower."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slatewise.hardware import Hardware
from slatewise.intake.images import View
from slatewise.models.towers.runtime import Floats, load_network
from slatewise.models.towers.weights import weights_folder

# Larger calls are no faster on a CPU, and hold more memory.
IMAGES_PER_CALL = {"cpu": 4, "cuda": 128}


def tower_view(source: str) -> View:
    """How a page must be decoded for the tower."""
    config = json.loads((weights_folder(source) / "config.json").read_text())
    return View(config["vision_config"].get("image_size", 224), squash=True)


class ImageTower:
    def __init__(self, source: str, hardware: Hardware, cache: Path) -> None:
        self._network = load_network("image", source, hardware, cache)
        self._size = IMAGES_PER_CALL[hardware.device]

    def __call__(self, images: Sequence[NDArray[np.uint8]]) -> Floats:
        """One or more [side, side, 3] images to unit vectors [images, width]."""
        starts = range(0, len(images), self._size)
        return np.concatenate([self._network(np.stack(images[at : at + self._size])) for at in starts])
