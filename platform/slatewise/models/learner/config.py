"""The learner model's settings. It has one size, so its presets are all the same."""

from pydantic import PositiveFloat, PositiveInt

from slatewise.models.training.config import Config


class LearnerConfig(Config):
    """All but `rounds` are standard deviations of priors. With few answers, a parameter stays near its default."""

    bias: PositiveFloat = 1.0
    weights: PositiveFloat = 0.3
    concept_bias: PositiveFloat = 0.4  # About the shared bias.
    concept_weights: PositiveFloat = 0.15  # About the shared weights.
    item_bias: PositiveFloat = 0.8
    rounds: PositiveInt = 20  # At most.
