"""Typed training settings, and changing them with `section.name=value`."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from slatewise.records import InputError

Preset = Literal["tiny", "default", "paper"]


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


C = TypeVar("C", bound=Config)


class LoopConfig(Config):
    epochs: PositiveInt = 20
    patience: PositiveInt = 5  # Epochs without a better validation score before training stops.
    batch_size: PositiveInt = 128  # Over all workers.
    learning_rate: PositiveFloat = 1e-3
    tower_learning_rate: PositiveFloat = 1e-5
    weight_decay: NonNegativeFloat = 0.01
    max_gradient_norm: PositiveFloat = 1.0
    seed: NonNegativeInt = 0


def overridden(config: C, overrides: Iterable[str]) -> C:
    values = config.model_dump()
    for override in overrides:
        path, equals, value = override.partition("=")
        *sections, name = path.strip().split(".")
        section: Any = values
        for each in sections:
            section = section.get(each) if isinstance(section, dict) else None
        if not equals or not isinstance(section, dict) or name not in section:
            raise InputError(f"{override!r} is not NAME=VALUE for a known setting: --dry-run lists them")
        section[name] = None if value.lower() in ("none", "null") else value
    try:
        return config.model_validate(values)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise InputError("\n".join(problems)) from None
