"""Turning named signals into a probability, and fitting the weights that do it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from slatewise.models.towers.runtime import Floats

Signals = Mapping[str, float]


@dataclass(frozen=True)
class Scale:
    """sigmoid(bias + the sum of weight * signal + state_weights . state). A state is the entailment tower's."""

    bias: float
    weights: Mapping[str, float]
    state_weights: Sequence[float] = field(default=(), repr=False)

    def __call__(self, signals: Signals, state: Floats | None = None) -> float:
        logit = self.bias + sum(weight * signals[name] for name, weight in self.weights.items())
        if self.state_weights and state is not None:
            logit += float(np.dot(self.state_weights, state))
        return float(expit(logit))

    def fitted(
        self,
        signals: Sequence[Signals],
        labels: Sequence[float] | Floats,
        penalty: float,
        states: Floats | None = None,
        state_penalty: float = 0,
    ) -> "Scale":
        """Logistic regression that starts from these weights, and is held to them. Labels are from 0 to 1.

        The penalties are on weights for standardised inputs, and against the summed loss: more data outweighs them.
        """
        table = np.array([[each[name] for name in self.weights] for each in signals], dtype=np.float64)
        named, targets = table.shape[1], np.asarray(labels)
        table = table if states is None else np.hstack([table, states])
        mean, spread = table.mean(axis=0), table.std(axis=0).clip(min=0.05)
        inputs = np.column_stack([(table - mean) / spread, np.ones(len(table))])
        given = np.array([*self.weights.values(), *(self.state_weights or [0] * (len(mean) - named))][: len(mean)])
        start = np.append(given * spread, self.bias + given @ mean)
        held = np.array([*[penalty] * named, *[state_penalty] * (len(mean) - named), min(1.0, penalty)])

        def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            logits, moved = inputs @ weights, weights - start
            value = (np.logaddexp(0, logits) - targets * logits).sum() + held @ moved**2 / 2
            return value, inputs.T @ (expit(logits) - targets) + held * moved

        *scaled, bias = minimize(loss, start, jac=True, method="L-BFGS-B").x
        weights = (np.array(scaled) / spread).tolist()
        return Scale(float(bias - mean @ weights), dict(zip(self.weights, weights, strict=False)), weights[named:])
