"""The feedback model's settings and presets."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from slatewise.config import Settings
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.tiny import tiny_towers
from slatewise.models.training.config import Config, LoopConfig, Preset


class TowersConfig(Config):
    sentence: str
    grading: str  # An entailment model.
    image: str
    decoder: str  # A T5.
    grid: int = Field(default=14, ge=4, le=32, multiple_of=2)

    @property
    def pages(self) -> TowerChoice:
        return TowerChoice(self.image, self.image, grid=self.grid)


class NetworkConfig(Config):
    width: PositiveInt = 64
    layers: PositiveInt = 2
    heads: PositiveInt = 4
    pyramid: tuple[PositiveInt, PositiveInt, PositiveInt] = (16, 24, 32)
    guidance: PositiveInt = 16
    attention_stacks: PositiveInt = 2
    prototypes: PositiveInt = 32
    rank: PositiveInt = 4  # Of each prototype's precision, beyond its diagonal.
    side: int = Field(default=14, ge=4, multiple_of=2)  # Of the weakness map.
    dropout: float = Field(default=0.1, ge=0, lt=1)


class DecoderConfig(Config):
    prompt_tokens: PositiveInt = 104
    summary_tokens: PositiveInt = 60
    tuned_encoder: bool = False
    no_repeat: PositiveInt = 8  # No run of so many tokens is written twice.
    coverage: NonNegativeFloat = 0.1  # How far attention is pushed off what it has already covered.
    without_findings: float = Field(default=0.1, ge=0, le=1)  # The share of examples that are shown none.


class LossConfig(Config):
    """The first seven are weights."""

    generation: NonNegativeFloat = 1
    alignment: NonNegativeFloat = 0.1
    step: NonNegativeFloat = 1
    weakness: NonNegativeFloat = 1
    js: NonNegativeFloat = 0.1
    tv: NonNegativeFloat = 0.05
    contrastive: NonNegativeFloat = 0.1
    temperature: PositiveFloat = 0.1
    margin: PositiveFloat = 0.5  # Gamma in Eq. 8.
    pages: NonNegativeInt = 200  # So many answers with a marked mistake are also rendered onto pages.


class FeedbackConfig(Config):
    towers: TowersConfig
    network: NetworkConfig = NetworkConfig()
    decoder: DecoderConfig = DecoderConfig()
    losses: LossConfig = LossConfig()
    loop: LoopConfig = LoopConfig(epochs=3, patience=2, batch_size=16, learning_rate=1e-3, tower_learning_rate=5e-4)
    signal_penalty: PositiveFloat = 10  # Holds the marking weights to those of a fresh install.
    state_penalty: PositiveFloat = 5000  # The same for the weights on the entailment tower's state.
    false_alarms: float = Field(default=0.12, gt=0, lt=1)  # The most correct answers that may get an issue.


def preset_config(preset: Preset, settings: Settings) -> FeedbackConfig:
    if preset == "tiny":
        return FeedbackConfig(
            towers=_towers_of(settings.model_copy(update=tiny_towers(settings.tiny_folder)), grid=4),
            network=NetworkConfig(width=8, layers=1, heads=2, pyramid=(4, 4, 4), guidance=4, prototypes=3, side=4),
            decoder=DecoderConfig(prompt_tokens=48, summary_tokens=24),
            losses=LossConfig(pages=8),
            loop=LoopConfig(epochs=3, batch_size=8, tower_learning_rate=1e-3),
        )
    if preset == "paper":
        return FeedbackConfig(
            towers=_towers_of(settings),
            network=NetworkConfig(
                width=768,
                layers=12,
                heads=8,
                pyramid=(256, 384, 512),
                guidance=128,
                attention_stacks=4,
                rank=16,
                side=28,
            ),
            decoder=DecoderConfig(prompt_tokens=384, summary_tokens=128, tuned_encoder=True),
            losses=LossConfig(alignment=1, pages=1_000_000),
            loop=LoopConfig(epochs=30, batch_size=32, learning_rate=1e-4, tower_learning_rate=1e-4),
        )
    return FeedbackConfig(towers=_towers_of(settings))


def _towers_of(settings: Settings, grid: int = 14) -> TowersConfig:
    return TowersConfig(
        sentence=settings.sentence_model,
        grading=settings.grading_model,
        image=settings.image_model,
        decoder=settings.decoder_model,
        grid=grid,
    )
