"""A diagnosis model as it is stored: its settings, its marking weights and its matcher."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from slatewise.config import Settings
from slatewise.models.diagnosis.config import DiagnosisConfig, preset_config
from slatewise.models.scales import Scale
from slatewise.models.towers.weights import tower_config
from slatewise.storage.bundles import Bundle, Shelf

if TYPE_CHECKING:
    from slatewise.models.diagnosis.matcher import Matcher

MATCHER, SCALES = "matcher.safetensors", "scales.json"

# `python -m benchmarks.calibrate picture` fits these.
CORRECT = Scale(
    -1.77,
    {
        "similarity": 2.5,
        "entailment": 0.13,
        "key_words": 2.42,
        "global_gain": 0.87,
        "global_gap": -1.1,
        "anchoring_gap": -0.56,
        "no_action": -1.88,
    },
)
SUPPORTED = Scale(
    0.77,
    {
        "similarity": 2.38,
        "converse": 0.16,
        "brevity": 1.09,
        "global_gain": 1.13,
        "global_gap": -0.24,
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
    matcher_file: bytes | None = None

    @classmethod
    def of(cls, bundle: Bundle | None, settings: Settings) -> "DiagnosisModel":
        if bundle is None:
            return cls(preset_config("default", settings))
        scales = {name: Scale(**each) for name, each in json.loads(bundle.read(SCALES)).items()}
        matcher = bundle.read(MATCHER) if MATCHER in bundle.card.checksums else None
        return cls(DiagnosisConfig.model_validate(bundle.card.config), **scales, matcher_file=matcher)

    @classmethod
    def in_use(cls, settings: Settings) -> "DiagnosisModel":
        return cls.of(Shelf(settings, "diagnosis").in_use(settings.diagnosis_bundle), settings)

    def contents(self) -> dict[str, bytes]:
        scales = json.dumps({"correct": asdict(self.correct), "supported": asdict(self.supported)}).encode()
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
