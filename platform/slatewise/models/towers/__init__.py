"""Frozen pre-trained networks, each behind a small class that takes and returns NumPy arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

from slatewise.config import Settings
from slatewise.hardware import Hardware
from slatewise.models.towers.image import GRID, ImageTower
from slatewise.models.towers.text import CaptionTower, EntailmentTower, SentenceTower

Tower = TypeVar("Tower")


class Towers:
    """One copy of each tower for the predictors to share, loaded when it is first used."""

    def __init__(self, settings: Settings, hardware: Hardware) -> None:
        self.settings, self.hardware = settings, hardware
        self._loaded: dict[tuple[object, ...], Any] = {}

    def load(self, kind: Callable[..., Tower], source: str, *options: int) -> Tower:
        """A bundle names its own towers, which need not be those of the settings."""
        key = kind, source, *options
        if key not in self._loaded:
            self._loaded[key] = kind(source, self.hardware, self.settings.compiled_folder, *options)
        tower: Tower = self._loaded[key]
        return tower

    @property
    def image(self) -> ImageTower:
        return self.load(ImageTower, self.settings.image_model, GRID)

    @property
    def caption(self) -> CaptionTower:
        return self.load(CaptionTower, self.settings.image_model)

    @property
    def sentence(self) -> SentenceTower:
        return self.load(SentenceTower, self.settings.sentence_model)

    @property
    def entailment(self) -> EntailmentTower:
        return self.load(EntailmentTower, self.settings.entailment_model)
