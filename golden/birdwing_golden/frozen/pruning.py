"""Tuning within a budget of logic: gradual pruning in float, then powers of two."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil, floor, log2

import numpy as np

from ..arrays import Array, Floats
from ..errors import InputError
from ..network.fixed_layer import LayerShape, Scale
from ..network.layer import Layer
from ..network.model import Model
from ..recipe import Pruning, Tuning
from ..training.backprop import Gradient
from ..training.tuning import forward
from .cost import CostModel, Terms, live
from .sparse_layer import RoundingLayer, SparseLayer, largest_power

DEFAULT_MAX_LUT = 16_500
"""The budget where none is given: about the most that routes, and it fits the smallest ECP5."""

_ROUNDS = 200
"""Pruning and rounding each take so many rounds, between which the free weights recover."""

_SLACK = 0.02
"""How far over its budget the first round may end. Getting closer takes another sort."""

_LEAST_MARGIN = 1.5
"""A budget must be this many times the cost of the streams and the maximum alone."""

_BIASES_ALONE = 0.1
"""The last share of the rounded steps, in which every weight is fixed."""


class PruningTuner:
    """Tunes all layers after the first ``kept``, and prunes them to cost ``max_lut`` at most.

    Each of those layers needs a ``limit``, which with its output bits fixes its output step.
    """

    def __init__(
        self, model: Model, kept: int, max_lut: int | None, tuning: Tuning, pruning: Pruning
    ) -> None:
        self._costs, self._max_lut = CostModel(model.fixed), max_lut or DEFAULT_MAX_LUT
        if self._max_lut < (least := ceil(self._costs.least * _LEAST_MARGIN)):
            raise InputError(
                f"{self._max_lut:,} LUT4 is too small: a frozen committee of "
                f"{len(model.classes):,} classes needs at least {least:,}"
            )
        self._settled = model.fixed.layers[:kept]
        self._front = [Terms.of(one.shape.wiring, one.weights != 0) for one in self._settled]
        self._layers = [SparseLayer(layer, tuning.decay) for layer in model.network.layers[kept:]]
        self._shapes = [layer.shape for layer in model.fixed.layers[kept:]]
        self._untuned = model
        rounding = [
            RoundingLayer(**vars(sparse.layer), output=shape.output)
            for sparse, shape in zip(self._layers, self._shapes, strict=True)
        ]
        self._gradual, self._rounded = pruning.rounding == "gradual", self._with_layers(rounding)
        self._float = self._with_layers(sparse.layer for sparse in self._layers)
        # An output of few weights would come to rely on bits that it will not have.
        self.model = self._rounded if self._gradual else self._float
        first = self._settled[-1].step if kept else model.intake.step(model.network.word_step)
        self._steps = [first, *(layer.step for layer in rounding)]
        self._dense, self._locality = self._drop_dead(), pruning.locality
        self._pruning_span = (1 - tuning.rounded) * np.array([pruning.start, pruning.stop])
        self._rounding_span = 1 - tuning.rounded * np.array([1, _BIASES_ALONE])
        self._rounds, self._scales = 0, list[Scale]()

    def forward(self, words: Array) -> tuple[list[Layer], list[Floats]]:
        return forward(self.model, words, len(self._settled), self._settled)

    def step(
        self, trace: Sequence[Floats], gradients: Sequence[Gradient], rate: float, progress: float
    ) -> None:
        for layer, inputs, gradient in zip(self._layers, trace, gradients, strict=False):
            layer.step(inputs, gradient, rate)
        span = self._rounding_span if self._scales else self._pruning_span
        if (rounds := int(np.interp(progress, span, (0, _ROUNDS)))) == self._rounds:
            return
        # Both go more gently towards their end, when fewer weights can make up for each loss.
        self._rounds, left = rounds, (1 - rounds / _ROUNDS) ** 2
        if not self._scales:
            self._prune(self._max_lut * (self._dense / self._max_lut) ** left, _SLACK * left)
        elif self._gradual:
            self._fix(1 - left)

    def start_rounding(self, words: Array) -> None:
        self._prune(self._max_lut)
        self._rounds, self.model = 0, self._rounded
        self._scales = [
            _scale(layer.values, shape, after / before)
            for layer, shape, (before, after) in zip(
                self._layers, self._shapes, pairwise(self._steps), strict=True
            )
        ]
        if not self._gradual:
            for layer, scale in zip(self._layers, self._scales, strict=True):
                layer.round_all(scale)

    def finish(self) -> Model:
        self._fix(1)
        for layer, scale, step in zip(self._layers, self._scales, self._steps, strict=False):
            layer.round_biases(step * scale.weight_step)
        kept = self._float.scales[: len(self._settled)]
        return replace(self._float, scales=(*kept, *self._scales))

    def _with_layers(self, tuned: Iterable[Layer]) -> Model:
        network = self._untuned.network
        layers = (*network.layers[: len(self._settled)], *tuned)
        return replace(self._untuned, network=replace(network, layers=layers))

    def _fix(self, share: float) -> None:
        for layer, scale in zip(self._layers, self._scales, strict=True):
            layer.fix(share, scale)

    def _prune(self, budget: float, slack: float = 0) -> None:
        """Drop the weights that give least for their price, in whichever layer they are."""
        while (excess := self._drop_dead() - budget) > slack * budget:
            prices = [
                self._costs.prices(number, layer.terms)
                for number, layer in enumerate(self._layers, len(self._settled))
            ]
            worth = [one.saliency / price for one, price in zip(self._layers, prices, strict=True)]
            worth[0] /= 1 + self._locality * self._wire_lengths()
            # No layer loses more than half at once, so that a steep cut cannot sever the network.
            weaker = np.flatnonzero(np.concatenate([each <= np.median(each) for each in worth]))
            order = weaker[np.argsort(np.concatenate(worth)[weaker])]
            saved = np.concatenate(prices)[order].cumsum()
            count = np.searchsorted(saved, excess) + 1
            chosen = np.ones(sum(map(len, prices)), bool)
            chosen[order[:count]] = False
            ends = np.cumsum([len(price) for price in prices])
            for layer, marks in zip(self._layers, np.split(chosen, ends), strict=False):
                layer.keep(marks)

    def _drop_dead(self) -> float:
        """Prune what no longer reaches the result, and give the cost of what is left."""
        marks = live([*self._front, *(layer.terms for layer in self._layers)])
        if not marks[-1].any():
            raise InputError(
                f"no weight is left within {self._max_lut:,} LUT4: "
                "the size is too small, or no feature varies"
            )
        front = [terms.only(alive) for terms, alive in zip(self._front, marks, strict=False)]
        for layer, alive in zip(self._layers, marks[len(front) :], strict=True):
            layer.keep(alive)
        return self._costs.lut4([*front, *(layer.terms for layer in self._layers)])

    def _wire_lengths(self) -> Floats:
        """How far each first-layer weight's pixel is from the centre of its output's pixels."""
        shape, first = self.model.features.shape, self._layers[0]
        if len(shape) < 2:
            return np.zeros(len(first.values))
        outputs, pull = first.terms.outputs, first.saliency + 1e-30
        total = np.bincount(outputs, pull)[outputs]
        offsets = [
            along - np.bincount(outputs, pull * along)[outputs] / total
            for along in np.unravel_index(first.terms.inputs, shape)[:2]
        ]
        return np.asarray(np.hypot(*offsets) / (max(shape[:2]) / 2))


def _scale(weights: Floats, shape: LayerShape, gain: float) -> Scale:
    """The finest scale that clips no weight. A weight of ``gain`` turns one unit into one."""
    # A weight rounds down to the largest power from up to one and a half times that.
    reach = 1.5 * gain * largest_power(shape.weight.bits)
    finest = floor(log2(reach / (float(np.abs(weights).max()) or gain)))
    shift = min(max(finest, 0), shape.max_shift)
    return Scale(shape.weight.bits, shape.output.bits, gain / (1 << shift), shift)
