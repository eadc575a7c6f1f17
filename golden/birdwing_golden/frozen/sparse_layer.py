"""A layer under tuning that holds only the weights that pruning has left."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Floats
from ..network.fixed_layer import Scale
from ..network.fixed_point import Format
from ..network.layer import Layer
from ..training.backprop import Gradient
from ..training.optimiser import AdamW
from .cost import Terms

_MEAN_MEMORY = 0.95

_GRADIENT_FLOOR = 1e-15
"""Keeps the moments of an input that is always zero out of slow subnormal numbers."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RoundingLayer(Layer):
    """A float layer whose outputs round and saturate as its integer form's will."""

    output: Format

    @property
    def step(self) -> float:
        assert self.limit
        return self.limit / self.output.high

    def activate(self, sums: Floats) -> Floats:
        return self.output.round(sums / self.step) * self.step


class SparseLayer:
    """Tunes the weights that are left, and writes them into ``layer`` in place.

    Whenever a weight moves, is rounded or is pruned, the bias takes up the change in the output's
    mean. So a weight is judged by what its input's variation adds, as if inputs were centred.
    """

    def __init__(self, layer: Layer, decay: float) -> None:
        self._bias = np.zeros(layer.weights.shape[:2], np.float32)
        if layer.bias is not None:
            self._bias += layer.bias
        self.layer = replace(layer, weights=layer.weights.copy(), bias=self._bias)
        self.terms = Terms.of(layer.wiring, layer.weights != 0)
        self._weights = AdamW(layer.weights.take(self.terms.places), decay)
        self._biases = AdamW(self._bias.reshape(-1))
        self._means = np.zeros(layer.wiring.inputs, np.float32)
        self._fixed = np.zeros(0, np.intp)
        self._scale: Scale | None = None

    @property
    def values(self) -> Floats:
        return self._weights.values

    @property
    def saliency(self) -> Floats:
        """For each weight, a measure of how much the loss would miss it."""
        return np.asarray(self.values**2 * np.sqrt(self._weights.mean_square + _GRADIENT_FLOOR**2))

    def step(self, inputs: Floats, gradient: Gradient, rate: float) -> None:
        assert gradient.bias is not None
        terms, at_bias = self.terms, gradient.bias.reshape(-1)
        self._means += (1 - _MEAN_MEMORY) * (inputs.mean(axis=1) - self._means)
        centring = at_bias[terms.outputs] * self._means[terms.inputs]
        fixed = self.values[self._fixed]
        self._weights.step(gradient.weights.take(terms.places) - centring + _GRADIENT_FLOOR, rate)
        self.values[self._fixed] = fixed
        self._biases.step(at_bias + _GRADIENT_FLOOR, rate)
        self._write(terms, _powers(self.values, self._scale) if self._scale else self.values)

    def keep(self, chosen: Array) -> None:
        """Prune all but the ``chosen`` terms."""
        gone = self.terms.only(~chosen)
        self._write(gone, np.zeros(len(gone.places), np.float32))
        self.terms = self.terms.only(chosen)
        self._weights.keep(chosen)

    def round_all(self, scale: Scale) -> None:
        """From the next step on, the layer has the nearest powers of two to the tuned weights."""
        self._scale = scale

    def fix(self, share: float, scale: Scale) -> None:
        """Fix weights at powers of two until that ``share`` of them is, after all pruning.

        The most salient go first, while most others are still free to make up for the error.
        """
        priority = self.saliency
        priority[self._fixed] = np.inf
        self._fixed = chosen = np.argsort(-priority)[: round(share * len(priority))]
        self.values[chosen] = _powers(self.values[chosen], scale)
        self._write(self.terms, self.values)

    def round_biases(self, sum_step: float) -> None:
        """Round down, which changes no output once each sum of products is whole steps."""
        self._bias[...] = np.floor(self._bias / sum_step) * sum_step

    def _write(self, terms: Terms, values: Floats) -> None:
        weights = self.layer.weights.reshape(-1)
        moved = (values - weights[terms.places]) * self._means[terms.inputs]
        self._biases.values -= np.bincount(terms.outputs, moved, self._bias.size)
        weights[terms.places] = values


def _powers(values: Floats, scale: Scale) -> Floats:
    """Round ``values``. They are clipped in place, as one far out of range is slow to return."""
    largest = largest_power(scale.weight_bits) * scale.weight_step
    np.clip(values, -largest, largest, out=values)
    return nearest_power(values / scale.weight_step) * scale.weight_step


def largest_power(weight_bits: int) -> int:
    """The largest power of two that signed weights of this width hold with either sign."""
    return 1 << weight_bits - 2


def nearest_power(values: Floats) -> Floats:
    """The nearest of 0, 1, 2, 4 and so on, with the value's sign."""
    # Four thirds of a value passes a power of two just as the value comes nearest to it.
    powers = np.ldexp(np.float32(1), np.maximum(np.frexp(values * (4 / 3))[1] - 1, 0))
    return np.asarray(np.copysign(powers, values) * (np.abs(values) >= 0.5))
