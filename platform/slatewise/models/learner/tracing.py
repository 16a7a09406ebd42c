"""Knowledge tracing as two logistic models over a student's history.

Mastery is the chance of getting a typical item on the concept right. It rests only on answers about the concept, its
prerequisites and its dependents, and its weights are never negative, so a better answer never lowers it. The chance
of one particular answer also uses that item's difficulty and how the student is doing at everything else.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from safetensors import numpy as safetensors

from slatewise.config import PRETRAINED
from slatewise.models.learner.history import Doubles, Ints
from slatewise.storage.bundles import WEIGHTS, Bundle

NAMES = "names.json"
ARRAYS = ("mastery_weights", "answer_weights", "item_bias", "link")

# In the order of `History.of_concept`. Success at a dependent says more about a prerequisite than failure does, and
# the other way round.
_OWN = [0.2, 0.3, 0.45, 0.3]
MASTERY_DEFAULTS = [0, *_OWN, *_OWN, 0.1, 0.25, 0.25, 0.1, 0.6]
ANSWER_DEFAULTS = [*(0.7 * each for each in MASTERY_DEFAULTS), *[0.05, 0.1, 0.1, 0.05] * 2, 0.2, 0.2]


@dataclass(frozen=True)
class Tracer:
    """Weights have a row for each of `concepts`, and biases one for each of `items`. The last is for any other.

    `link` is [2, knots]: logits of mastery, and what to add to each so that it is calibrated.
    """

    version: str = PRETRAINED
    concepts: Sequence[str] = ()
    items: Sequence[str] = ()
    mastery_weights: Doubles = field(default_factory=lambda: np.array([MASTERY_DEFAULTS]))
    answer_weights: Doubles = field(default_factory=lambda: np.array([ANSWER_DEFAULTS]))
    item_bias: Doubles = field(default_factory=lambda: np.zeros(1))
    link: Doubles = field(default_factory=lambda: np.zeros((2, 1)))

    @classmethod
    def of(cls, bundle: Bundle | None) -> "Tracer":
        return cls(bundle.card.bundle_id, **(json.loads(bundle.read(NAMES)) | bundle.weights())) if bundle else cls()

    def contents(self) -> dict[str, bytes]:
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in ARRAYS}
        names = json.dumps({"concepts": self.concepts, "items": self.items})
        return {WEIGHTS: safetensors.save(arrays), NAMES: names.encode()}

    def mastery_logits(self, features: Doubles, concept: Ints) -> Doubles:
        logits = _dot(features, self.mastery_weights[concept])
        calibrated: Doubles = logits + np.interp(logits, *self.link)
        return calibrated

    def answer_logits(self, features: Doubles, concept: Ints, of_student: Doubles, item: Ints) -> Doubles:
        return _dot(np.hstack([features, of_student]), self.answer_weights[concept]) + self.item_bias[item]

    def concept_rows(self, concept_ids: Sequence[str], renamed: Mapping[str, str] = {}) -> Ints:
        """A concept that was renamed since training keeps its row."""
        known = self._rows[0]
        former = {now: known[old] for old, now in renamed.items() if old in known}
        return np.array([known.get(each, former.get(each, len(known))) for each in concept_ids], dtype=np.int64)

    def item_rows(self, item_ids: Sequence[str]) -> Ints:
        return np.array([self._rows[1].get(each, len(self.items)) for each in item_ids], dtype=np.int64)

    @cached_property
    def _rows(self) -> list[dict[str, int]]:
        return [{name: index for index, name in enumerate(each)} for each in (self.concepts, self.items)]


def sigmoid(logits: Doubles) -> Doubles:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _dot(left: Doubles, right: Doubles) -> Doubles:
    """Row by row. Unlike a matrix product, it rounds a row the same way in any batch."""
    sums: Doubles = (np.ascontiguousarray(left) * right).sum(axis=1)
    return sums
