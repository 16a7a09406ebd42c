"""Frozen pre-trained networks, each behind a small class that takes and returns NumPy arrays."""

from functools import cached_property

from slatewise.config import Settings
from slatewise.hardware import Hardware
from slatewise.models.towers.image import ImageTower
from slatewise.models.towers.text import CaptionTower, EntailmentTower, SentenceTower


class Towers:
    """One copy of each tower for the predictors to share, loaded when it is first used."""

    def __init__(self, settings: Settings, hardware: Hardware) -> None:
        self.settings = settings
        self._where = hardware, settings.compiled_folder

    @cached_property
    def image(self) -> ImageTower:
        return ImageTower(self.settings.image_model, *self._where)

    @cached_property
    def caption(self) -> CaptionTower:
        return CaptionTower(self.settings.image_model, *self._where)

    @cached_property
    def sentence(self) -> SentenceTower:
        return SentenceTower(self.settings.sentence_model, *self._where)

    @cached_property
    def entailment(self) -> EntailmentTower:
        return EntailmentTower(self.settings.entailment_model, *self._where)
