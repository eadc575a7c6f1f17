"""The rule by which gradients move the weights."""

import numpy as np

from ..arrays import Array, Floats

_MEAN_MEMORY = 0.9
_SQUARE_MEMORY = 0.99


class AdamW:
    """Adam with decoupled weight decay. It updates ``values`` in place."""

    def __init__(self, values: Floats, decay: float = 0.0) -> None:
        self.values, self.decay = values, decay
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)
        self._steps = 0

    def step(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        self._mean += (1 - _MEAN_MEMORY) * (gradient - self._mean)
        self._square += (1 - _SQUARE_MEMORY) * (gradient * gradient - self._square)
        unbias = (1 - _SQUARE_MEMORY**self._steps) ** 0.5 / (1 - _MEAN_MEMORY**self._steps)
        self.values *= 1 - rate * self.decay
        self.values -= rate * unbias * self._mean / (np.sqrt(self._square) + 1e-9)

    @property
    def mean_square(self) -> Floats:
        """Each value's recent squared gradient, which estimates the loss's curvature there."""
        return self._square

    def keep(self, chosen: Array) -> None:
        """Go on with a copy of the ``chosen`` values alone."""
        self.values = self.values[chosen]
        self._mean, self._square = self._mean[chosen], self._square[chosen]
