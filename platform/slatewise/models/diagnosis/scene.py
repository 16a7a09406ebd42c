"""One picture as the matcher sees it, and how an answer's alignment with it differs from a reference's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from slatewise.intake.pages import Decoder
from slatewise.models.diagnosis.inputs import matched_words
from slatewise.models.diagnosis.matcher import Matcher
from slatewise.models.diagnosis.model import DiagnosisModel
from slatewise.models.language.grammar import forms, parse
from slatewise.models.language.wording import as_sentence
from slatewise.models.towers import Towers
from slatewise.models.towers.caching import page_features
from slatewise.models.towers.detector import WordTower, presence
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.text import CaptionTower
from slatewise.models.training.padding import padded
from slatewise.records import Box, Document

SEEN_FROM = -7.5  # The detector's logit. Drawings score far lower than photographs.
ALSO_WITHIN, ALSO_ALIKE = 2.0, 0.6  # The others of a plural are near the best region in logit, and look like it.
SHARPNESS = 20
MARGIN = 0.01


@dataclass(frozen=True)
class Aligned:
    """A text against the picture."""

    whole: float
    regions: Floats  # A distribution: where the text points.
    anchoring: float  # The mean over its words of how well the regions hold them.


class Scene:
    def __init__(
        self, picture: Document, model: DiagnosisModel, matcher: Matcher, towers: Towers, decoder: Decoder
    ) -> None:
        chosen, self._matcher = model.config.towers, matcher
        self._caption, self._words = towers.load(CaptionTower, chosen.image), towers.load(WordTower, chosen.detector)
        self._found = found = page_features(chosen.regions, picture, 1, towers, decoder)
        pooled = page_features(chosen.whole, picture, 1, towers, decoder)["pooled"]
        self._size = decoder.size(picture, 1)
        with torch.no_grad():
            self._seen = matcher.pictures(*(torch.tensor(e)[None] for e in (pooled, found["regions"], found["boxes"])))

    @torch.no_grad()
    def align(self, texts: Sequence[str]) -> list[Aligned]:
        words = [matched_words(parse(text), self._matcher.config.words) for text in texts]
        vectors = np.split(self._words([w for each in words for w in each]), np.cumsum(list(map(len, words)))[:-1])
        inputs = self._caption(list(map(as_sentence, texts))), padded(vectors, max(map(len, words)))
        match = self._matcher.match(self._seen, self._matcher.texts(*map(torch.from_numpy, inputs)))
        pointed = (SHARPNESS * match.of_regions[0]).softmax(-1).numpy()
        columns = zip(match.whole[0].tolist(), pointed, match.of_words[0], words, strict=True)
        return [Aligned(whole, at, float(held.sum()) / len(w)) for whole, at, held, w in columns]

    def gaps(self, answer: Aligned, reference: Aligned) -> dict[str, float]:
        """The four differences of section 2.2, each from 0, where the answer does as well as the reference, to 1."""
        affinity = self._seen.affinity[0].numpy() * (1 - np.eye(len(answer.regions)))
        linked, wanted = (each.regions[:, None] * affinity * each.regions for each in (answer, reference))
        gaps = {
            "global_gap": 10 * (reference.whole - answer.whole),
            "detail_gap": 1 - _cosine(answer.regions, reference.regions),
            "relation_gap": 1 - _cosine(linked.ravel(), wanted.ravel()),
            "anchoring_gap": 5 * (reference.anchoring - answer.anchoring),
        }
        return {name: min(1.0, max(0.0, value)) for name, value in gaps.items()}

    def logits(self, words: Sequence[str]) -> Floats:
        """[regions, words], that the region shows the word."""
        return presence(self._found["regions"], self._found["scales"], self._words(words))

    def box(self, objects: Sequence[str]) -> Box:
        """Round these objects, or the whole picture if the detector sees none of them."""
        boxes, regions, chosen = self._found["boxes"], self._found["regions"].astype(np.float32), list[int]()
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        for word in objects:
            singular = min(forms(word), key=len) if word.endswith("s") else word
            logits = self.logits([singular])[:, 0]
            if logits[best := int(logits.argmax())] > SEEN_FROM:
                others = (
                    (logits > logits[best] - ALSO_WITHIN)
                    & (regions @ regions[best] > ALSO_ALIKE)
                    & (areas < 2 * areas[best])
                )
                chosen += [best, *(np.flatnonzero(others).tolist() if singular != word else [])]
        corners = [*boxes[chosen, :2].min(axis=0), *boxes[chosen, 2:].max(axis=0)] if chosen else [0, 0, 1, 1]
        return Box.of((np.array(corners) + MARGIN * np.array([-1, -1, 1, 1])).clip(0, 1).tolist(), self._size)


def _cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))
