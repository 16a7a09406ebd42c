"""A feedback model as it is stored: its settings, its marker, and the weights of its network and decoder."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from safetensors import numpy as safetensors

from slatewise.config import Settings
from slatewise.models.feedback.config import FeedbackConfig, preset_config
from slatewise.models.feedback.library import Library
from slatewise.models.feedback.marker import Marker, Thresholds
from slatewise.models.scales import Scale
from slatewise.storage.bundles import Bundle

MARKER, LIBRARIES = "marker.json", "libraries.safetensors"
NETWORK, DECODER = "network.safetensors", "decoder.safetensors"
FRESH = Path(__file__).with_name("fresh.json")  # `python -m benchmarks.calibrate open` writes it.


@dataclass(frozen=True)
class FeedbackModel:
    config: FeedbackConfig
    marker: Marker
    weights: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # NETWORK and DECODER, if they were trained.

    @classmethod
    def fresh(cls, config: FeedbackConfig) -> "FeedbackModel":
        stored = json.loads(FRESH.read_text())
        marker = _marker(stored, {})
        if config.towers.grading != stored["grading_model"]:  # Weights on one tower's state mean nothing to another.
            marker = replace(marker, scales=[Scale(**each) for each in stored["without_state"]])
        return cls(config, marker)

    @classmethod
    def of(cls, bundle: Bundle | None, settings: Settings) -> "FeedbackModel":
        if bundle is None:
            return cls.fresh(preset_config("default", settings))
        marker = _marker(json.loads(bundle.read(MARKER)), safetensors.load(bundle.read(LIBRARIES)))
        weights = {name: bundle.read(name) for name in (NETWORK, DECODER) if name in bundle.card.checksums}
        return cls(FeedbackConfig.model_validate(bundle.card.config), marker, weights)

    def contents(self) -> dict[str, bytes]:
        libraries = self.marker.libraries
        arrays = {f"{key}/{name}": each for key, library in libraries.items() for name, each in library.arrays.items()}
        return {
            MARKER: json.dumps(described(self.marker)).encode(),
            LIBRARIES: safetensors.save(arrays),
            **self.weights,
        }


def described(marker: Marker) -> dict[str, Any]:
    return {
        "scales": list(map(asdict, marker.scales)),
        "steps": marker.steps,
        "new_items": marker.new_items._asdict(),
        "known_items": marker.known_items._asdict(),
        "partial_credit": marker.partial_credit,
        "libraries": {key: {"verdicts": e.verdicts, "comments": e.comments} for key, e in marker.libraries.items()},
    }


def _marker(stored: Mapping[str, Any], arrays: Mapping[str, Any]) -> Marker:
    by_key: dict[str, dict[str, Any]] = {key: {} for key in stored["libraries"]}
    for name, each in arrays.items():
        by_key[name.partition("/")[0]][name.partition("/")[2]] = each
    return Marker(
        [Scale(**each) for each in stored["scales"]],
        stored["steps"],
        Thresholds(**stored["new_items"]),
        Thresholds(**stored["known_items"]),
        stored["partial_credit"],
        {key: Library(by_key[key], **each) for key, each in stored["libraries"].items()},
    )
