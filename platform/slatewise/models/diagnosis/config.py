"""The diagnosis model's settings and presets."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from slatewise.config import Settings
from slatewise.models.towers.detector import RegionReader
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.tiny import tiny_towers
from slatewise.models.training.config import Config, LoopConfig, Preset


class TowersConfig(Config):
    image: str
    detector: str
    sentence: str
    entailment: str

    @property
    def whole(self) -> TowerChoice:
        """Reads a picture, and a text, as one vector each."""
        return TowerChoice(self.image, self.image)

    @property
    def regions(self) -> RegionReader:
        return RegionReader(self.detector)

    @property
    def sources(self) -> list[str]:
        return [self.image, self.detector, self.sentence, self.entailment]


class MatcherConfig(Config):
    width: PositiveInt = 128  # Of the graph convolutions and the GRUs.
    layers: PositiveInt = 3
    words: PositiveInt = 32  # The most content words of a text that are matched with regions.
    focus: PositiveFloat = 9  # Eta in Eq. 18.
    local_share: PositiveFloat = 0.1  # Omega in Eq. 22, before it is learnt.
    residual: PositiveFloat = 0.05  # Scales what is added to the vectors of a whole picture and text.
    local_residual: PositiveFloat = 0.3  # And to those of regions and words.


class LossConfig(Config):
    margin: PositiveFloat = 0.05
    warm_up_steps: NonNegativeInt = 50  # On all negatives, before the hardest alone.
    local: NonNegativeFloat = 1  # The weight of Eq. 23 on the local score alone.
    caption: NonNegativeFloat = 0.01  # The weight of Eq. 24.
    vocabulary: PositiveInt = 2000


class DiagnosisConfig(Config):
    towers: TowersConfig
    matcher: MatcherConfig = MatcherConfig()
    losses: LossConfig = LossConfig()
    loop: LoopConfig = LoopConfig(epochs=8, patience=3, batch_size=64)
    signal_penalty: PositiveFloat = 3  # Holds the marking weights to those of a fresh install.
    state_penalty: PositiveFloat = 3000  # The same for the weights on the entailment tower's state, from zero.


def preset_config(preset: Preset, settings: Settings) -> DiagnosisConfig:
    if preset == "tiny":
        return DiagnosisConfig(
            towers=_towers_of(settings.model_copy(update=tiny_towers(settings.tiny_folder))),
            matcher=MatcherConfig(width=8, words=8),
            losses=LossConfig(warm_up_steps=2),
            loop=LoopConfig(epochs=3, batch_size=16),
        )
    if preset == "paper":
        return DiagnosisConfig(
            towers=_towers_of(settings),
            matcher=MatcherConfig(width=1024, words=64, residual=1, local_residual=1),
            losses=LossConfig(margin=0.2, warm_up_steps=1000, local=0, caption=1, vocabulary=10_000),
            loop=LoopConfig(epochs=30, batch_size=128, learning_rate=2e-4),
        )
    return DiagnosisConfig(towers=_towers_of(settings))


def _towers_of(settings: Settings) -> TowersConfig:
    return TowersConfig(
        image=settings.image_model,
        detector=settings.detector_model,
        sentence=settings.sentence_model,
        entailment=settings.entailment_model,
    )
