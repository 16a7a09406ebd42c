"""The ability-indicator matrix: how far each thing that can go wrong in an answer tells against each ability."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import get_args

from slatewise.config import Settings
from slatewise.intake.cells import fold, has_value, number
from slatewise.intake.splits import parse_rows
from slatewise.intake.tables import Columns, Row, read_table
from slatewise.records import ABILITIES, Ability, InputError, Misreading, fingerprint
from slatewise.storage import files

DEFAULT = Path(__file__).with_name("matrix.csv")
INDICATORS = ("not_correct", "global_gap", "detail_gap", "relation_gap", "anchoring_gap", *get_args(Misreading))
COLUMNS = Columns(
    {"indicator": (), **{name: (words,) for name, words in ABILITIES.items()}}, [("indicator", *ABILITIES)]
)


@dataclass(frozen=True)
class AbilityMatrix:
    weights: Mapping[str, Mapping[Ability, float]]

    @classmethod
    def in_use(cls, settings: Settings) -> "AbilityMatrix":
        """An indicator with no row, like an empty cell, counts against nothing."""
        file, weights = files.find_file(settings.ability_matrix or str(DEFAULT)), {}

        def read(row: Row) -> None:
            name = "_".join(fold(row["indicator"]).replace("-", " ").split())
            if name not in INDICATORS or name in weights:
                raise InputError(f"{row['indicator'][:40]!r} is given twice, or is not one of {', '.join(INDICATORS)}")
            weights[name] = {each: number(row[each], each) if has_value(row[each]) else 0.0 for each in ABILITIES}
            if max(weights[name].values()) > 1:
                raise InputError("a weight must be from 0 to 1")

        parse_rows(read_table(file, COLUMNS, settings), read, file.name)
        return cls(dict(sorted(weights.items())))

    @property
    def version(self) -> str:
        return fingerprint(self.weights)

    def __call__(self, indicators: Mapping[str, float]) -> dict[Ability, float]:
        """ability = the product over the indicators, each from 0 to 1, of (1 - weight * indicator)."""
        return {
            ability: round(prod(1 - row[ability] * indicators.get(name, 0) for name, row in self.weights.items()), 3)
            for ability in ABILITIES
        }
