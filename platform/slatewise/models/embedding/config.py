"""The embedding model's settings and presets."""

from typing import Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from slatewise.config import Settings
from slatewise.models.towers.image import GRID
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.tiny import tiny_towers
from slatewise.models.training.config import Config, LoopConfig, Preset


class TowersConfig(Config):
    image: str  # A SigLIP, or a timm backbone such as timm/vit_small_patch16_224.augreg_in21k.
    caption: str
    sentence: str | None
    grid: int = Field(default=GRID, ge=2, le=32)
    windows: PositiveInt = 4
    tuned: bool = False

    @model_validator(mode="after")
    def _tunable(self) -> Self:
        if self.tuned and (self.sentence or self.windows > 1):
            raise ValueError("tuned towers need towers.sentence=none and towers.windows=1")
        return self

    @property
    def choice(self) -> TowerChoice:
        return TowerChoice(self.image, self.caption, self.sentence, self.grid, self.windows)


class NetworkConfig(Config):
    entity_width: PositiveInt = 64
    entity_steps: NonNegativeInt = 200  # Of TransE. With 0, prototypes get no graph embedding.
    prototype_width: PositiveInt = 128
    parent_share: NonNegativeFloat = 0  # How much of its parents' meaning a concept takes on.
    heads: NonNegativeInt = 4  # With 0, there is no graph attention.
    head_width: PositiveInt = 32
    top_k: PositiveInt = 5
    masked: bool = True  # Whether a region attends only to regions whose concepts are near its own.
    residual: NonNegativeFloat = 0.02  # Scales what attention adds to the tower's vector.
    text_residual: NonNegativeFloat = 0.1
    page_temperature: PositiveFloat = 0.025
    text_temperature: PositiveFloat = 0.035
    topic_temperature: PositiveFloat = 1.7  # Softens topics in tags, and in a text's topic code.
    code_temperature: PositiveFloat = 2.5  # The same in a page's topic code.
    memory: NonNegativeFloat = 8  # Scales the votes of the training pages.
    topic_width: PositiveInt = 254
    sharpness: float = Field(default=24, gt=0, le=50)  # Beta in Eq. 10. Much more underflows in float32.
    topic_pull: NonNegativeFloat = 2  # How far a student's regions move a page's topics.
    dropout: float = Field(default=0.3, ge=0, lt=1)


class LossConfig(Config):
    """The first six are weights."""

    contrastive: NonNegativeFloat = 1
    topic: NonNegativeFloat = 1
    concept: NonNegativeFloat = 0.3
    path: NonNegativeFloat = 0.5
    laplacian: NonNegativeFloat = 0.1
    hyperbolic: NonNegativeFloat = 0.1
    temperature: PositiveFloat = 0.01
    margin: NonNegativeFloat = 0.1
    path_length: int = Field(default=4, ge=2)
    decay: PositiveFloat = 0.5  # Delta in Eq. 14.
    simulated_students: float = Field(default=0.5, ge=0, le=1)  # The share of examples that are personalised.
    other_texts: float = Field(default=0.25, ge=0, le=1)  # How often an example's later texts stand in for its first.

    @model_validator(mode="after")
    def _trains(self) -> Self:
        if not (self.contrastive or self.topic or self.concept or self.path or self.hyperbolic):
            raise ValueError("some loss besides the Laplacian needs a weight")
        return self


class EmbeddingConfig(Config):
    towers: TowersConfig
    network: NetworkConfig = NetworkConfig()
    losses: LossConfig = LossConfig()
    loop: LoopConfig = LoopConfig(epochs=6, patience=3, learning_rate=5e-4, weight_decay=0.05)


def preset_config(preset: Preset, settings: Settings) -> EmbeddingConfig:
    if preset == "tiny":
        return EmbeddingConfig(
            towers=_towers_of(settings.model_copy(update=tiny_towers(settings.tiny_folder))),
            network=NetworkConfig(entity_width=8, entity_steps=10, prototype_width=8, head_width=4, topic_width=14),
            loop=LoopConfig(epochs=3, batch_size=16),
        )
    if preset == "paper":
        source = settings.image_model
        return EmbeddingConfig(
            towers=TowersConfig(image=source, caption=source, sentence=None, grid=14, windows=1, tuned=True),
            network=NetworkConfig(
                entity_width=768, prototype_width=768, heads=12, head_width=64, residual=0.1, memory=0
            ),
            losses=LossConfig(temperature=0.07, margin=0.2, decay=0.3, laplacian=0.2, hyperbolic=0.2),
            loop=LoopConfig(epochs=50, batch_size=64, learning_rate=1e-4),
        )
    return EmbeddingConfig(towers=_towers_of(settings))


def untrained_config(settings: Settings) -> EmbeddingConfig:
    """The towers alone. Their cosines are not centred, so they take SigLIP's own temperature."""
    network = NetworkConfig(entity_steps=0, heads=0, parent_share=0.5, page_temperature=0.01)
    return EmbeddingConfig(towers=_towers_of(settings), network=network)


def _towers_of(settings: Settings) -> TowersConfig:
    return TowersConfig(image=settings.image_model, caption=settings.image_model, sentence=settings.sentence_model)
