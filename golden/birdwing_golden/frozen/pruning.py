"""Tuning within a budget of logic: gradual pruning in float, then powers of two."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor, log2

import numpy as np

from ..arrays import Array, Floats
from ..errors import InputError
from ..network.fixed_layer import FixedLayer, LayerShape, Scale
from ..network.layer import Layer
from ..network.model import Model
from ..recipe import Pruning, Tuning
from ..training.backprop import Gradient
from ..training.tuning import forward
from .cost import CostModel, Terms, live
from .sparse_layer import SparseLayer, largest_power

DEFAULT_MAX_LUT = 20_000
"""The budget where none is given. It fits the smallest ECP5 that ``build`` knows."""

_ROUNDS = 200
"""Pruning takes so many rounds, between which the weights that are left recover."""

_SLACK = 0.02
"""How far over its budget the first round may end. Getting closer takes another sort."""

_LEAST_MARGIN = 2
"""A budget must be this many times the cost of the streams and the maximum alone."""

_UNCLIPPED = 0.99
"""The share of a layer's weights that its largest power of two must reach."""


class PruningTuner:
    """Tunes all layers after the first ``kept``, and prunes them to cost ``max_lut`` at most.

    Each of those layers needs a ``limit``, which with its output bits fixes its output step.
    """

    def __init__(
        self, model: Model, kept: int, max_lut: int | None, tuning: Tuning, pruning: Pruning
    ) -> None:
        layers = model.network.layers
        self._settled = model.fixed.layers[:kept]
        self._front = [Terms.of(one.shape.wiring, one.weights != 0) for one in self._settled]
        self._layers = [SparseLayer(layer, tuning.decay) for layer in layers[kept:]]
        moving = (part.layer for part in self._layers)
        self.model = replace(
            model, network=replace(model.network, layers=(*layers[:kept], *moving))
        )
        self._costs, self._max_lut = CostModel(model.fixed), max_lut or DEFAULT_MAX_LUT
        if self._max_lut < (least := ceil(self._costs.least * _LEAST_MARGIN)):
            raise InputError(
                f"{self._max_lut:,} LUT4 is too small: a frozen committee of "
                f"{len(model.classes):,} classes needs at least {least:,}"
            )
        self._dense = self._drop_dead()
        self._span = np.multiply((pruning.start, pruning.stop), 1 - tuning.rounded)
        self._locality = pruning.locality
        self._rounds, self._rounding = 0, kept

    def forward(self, words: Array) -> tuple[list[Layer], list[Floats]]:
        return forward(self.model, words, self._rounding, self._settled)

    def step(
        self, trace: Sequence[Floats], gradients: Sequence[Gradient], rate: float, progress: float
    ) -> None:
        for layer, inputs, gradient in zip(self._layers, trace, gradients, strict=False):
            layer.step(inputs, gradient, rate)
        rounds = int(np.interp(progress, self._span, (0, _ROUNDS)))
        if rounds > self._rounds:
            self._rounds = rounds
            # The cost falls geometrically, and more gently as each weight comes to matter more.
            left = (1 - rounds / _ROUNDS) ** 2
            self._prune(self._max_lut * (self._dense / self._max_lut) ** left, _SLACK * left)

    def start_rounding(self, words: Array) -> None:
        self._rounds = _ROUNDS
        self._prune(self._max_lut)
        model = self.model
        format, step = model.intake.output, model.intake.step(model.network.word_step)
        scales = list(model.scales)
        for number, layer in enumerate(model.network.layers):
            if number >= len(self._settled):
                part, old = self._layers[number - len(self._settled)], scales[number]
                shape = LayerShape.of(layer, format, old.weight_bits, old.output_bits)
                scales[number] = _scale(part, shape, step)
                part.round_to(scales[number])
            fixed = FixedLayer.of(layer, scales[number], format, step)
            format, step = fixed.shape.output, fixed.step
        self.model, self._rounding = replace(model, scales=tuple(scales)), len(scales)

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
            raise InputError(f"no weight of this model fits in {self._max_lut:,} LUT4")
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


def _scale(part: SparseLayer, shape: LayerShape, input_step: float) -> Scale:
    """The finest weight step, of those that the output step allows, that clips few weights."""
    assert part.layer.limit
    whole = part.layer.limit / shape.output.high / input_step
    reach = float(np.quantile(np.abs(part.values), _UNCLIPPED)) or whole
    finest = log2(1.5 * whole * largest_power(shape.weight.bits) / reach)
    shift = min(max(floor(finest), 0), shape.max_shift)
    return Scale(shape.weight.bits, shape.output.bits, whole / (1 << shift), shift)
