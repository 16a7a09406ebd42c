"""Training the matcher on captioned pictures, and scoring its retrieval."""

from collections.abc import Mapping

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from slatewise.models.diagnosis.config import DiagnosisConfig
from slatewise.models.diagnosis.inputs import CaptionBatches
from slatewise.models.diagnosis.matcher import Matcher, Pictures
from slatewise.models.diagnosis.model import MATCHER
from slatewise.models.diagnosis.objective import Objective
from slatewise.models.training.loop import as_tensors

PICTURES_AT_ONCE = 8


class MatcherTask:
    def __init__(self, config: DiagnosisConfig, training: CaptionBatches, validation: CaptionBatches) -> None:
        self.config, self.loop, self.size = config, config.loop, len(training.captions)
        self.load, self._validation = training, validation

    def build(self, device: str) -> Objective:
        first = self.load([0])
        matcher = Matcher(self.config.matcher, first["pooled"].shape[-1], first["regions"].shape[-1])
        return Objective(matcher, self.config.losses).to(device)

    def validate(self, model: Objective) -> dict[str, float]:
        return retrieval(model.matcher, self._validation)

    def contents(self, weights: Mapping[str, Tensor]) -> dict[str, bytes]:
        kept = {name.removeprefix("matcher."): each for name, each in weights.items() if name.startswith("matcher.")}
        return {MATCHER: save(kept)}


@torch.no_grad()
def retrieval(matcher: Matcher, load: CaptionBatches) -> dict[str, float]:
    """R@1 each way for the global, local and fused scores. `score` is the fused score's mean reciprocal rank."""
    batch = as_tensors(load(range(len(load.captions))), matcher.local_share.device)
    pictures = matcher.pictures(batch["pooled"], batch["regions"], batch["boxes"])
    texts = matcher.texts(batch["texts"], batch["words"])
    some = (Pictures._make(each) for each in zip(*(part.split(PICTURES_AT_ONCE) for part in pictures), strict=True))
    scores = torch.cat([torch.stack(matcher.match(each, texts)[:3]) for each in some], dim=1).cpu().numpy()
    figures = {}
    for name, table in zip(("global", "local", "fused"), scores, strict=True):
        ranks = ranks_of(table, load.sources)
        figures[f"{name}_r1_picture_to_text"], figures[f"{name}_r1_text_to_picture"] = (ranks == 1).mean(1).tolist()
    return {**figures, "score": float((1 / ranks).mean()) if np.isfinite(scores).all() else float("nan")}


def ranks_of(scores: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """[2, captions]: where a picture's own text ranks, and a text's own picture. A tie counts against it."""
    is_own = (sources[:, None] == sources).any(axis=-1)
    best = [np.where(is_own, each, -np.inf).max(axis=1, keepdims=True) for each in (scores, scores.T)]
    ahead = np.stack(
        [((each >= top) & ~is_own).sum(axis=1) for each, top in zip((scores, scores.T), best, strict=True)]
    )
    return np.asarray(ahead + 1)
