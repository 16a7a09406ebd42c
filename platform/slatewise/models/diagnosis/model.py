"""A diagnosis model as it is stored: its settings, its marking weights and its matcher."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from slatewise.config import Settings
from slatewise.models.diagnosis.config import DiagnosisConfig, preset_config
from slatewise.models.scales import Scale
from slatewise.models.towers.weights import tower_config
from slatewise.storage.bundles import Bundle

if TYPE_CHECKING:
    from slatewise.models.diagnosis.matcher import Matcher

MATCHER, SCALES = "matcher.safetensors", "scales.json"

# `python -m benchmarks.calibrate picture` fits these.
CORRECT = Scale(
    -1.20,
    {
        "similarity": 2.87,
        "entailment": 0.15,
        "key_words": 2.51,
        "global_gain": 0.92,
        "global_gap": -1.3,
        "objects": -1.26,
        "synonyms": -0.57,
        "unseen_object": -0.27,
        "anchoring_gap": -0.64,
        "no_action": -1.77,
    },
)
CORRECT_FROM = 0.52
SUPPORTED = Scale(
    0.78,
    {
        "similarity": 2.37,
        "converse": 0.16,
        "brevity": 1.08,
        "global_gain": 1.13,
        "global_gap": -0.26,
        "unseen_object": -1.5,
        "no_action": -1.02,
    },
)


@dataclass(frozen=True)
class DiagnosisModel:
    """`correct` gives the chance that a point is made, and `supported` that all that is said is in the picture."""

    config: DiagnosisConfig
    correct: Scale = CORRECT
    supported: Scale = SUPPORTED
    correct_from: float = CORRECT_FROM
    matcher_file: bytes | None = None

    @classmethod
    def of(cls, bundle: Bundle | None, settings: Settings) -> "DiagnosisModel":
        if bundle is None:
            return cls(preset_config("default", settings))
        stored = json.loads(bundle.read(SCALES))
        scales = Scale(**stored["correct"]), Scale(**stored["supported"]), stored["correct_from"]
        matcher = bundle.read(MATCHER) if MATCHER in bundle.card.checksums else None
        return cls(DiagnosisConfig.model_validate(bundle.card.config), *scales, matcher)

    def contents(self) -> dict[str, bytes]:
        stored = {
            "correct": asdict(self.correct),
            "supported": asdict(self.supported),
            "correct_from": self.correct_from,
        }
        scales = json.dumps(stored).encode()
        return {SCALES: scales} | ({MATCHER: self.matcher_file} if self.matcher_file else {})

    def matcher(self, threads: int) -> "Matcher":
        import torch
        from safetensors.torch import load

        from slatewise.models.diagnosis.matcher import Matcher

        torch.set_num_threads(threads)
        towers = self.config.towers
        local_width = tower_config(towers.detector)["text_config"].get("hidden_size", 512)
        matcher = Matcher(self.config.matcher, towers.whole.text_blocks[0], local_width)
        if self.matcher_file:
            matcher.load_state_dict(load(self.matcher_file))
        return matcher.eval()
