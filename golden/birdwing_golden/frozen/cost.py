"""What a network with power-of-two weights costs as a frozen core, in an ECP5's LUT4.

Each output is a heap of bits that adders reduce, and a weight puts its input's bits on that heap.
So the cost depends on which weights are left, and not on their values.
"""

from collections.abc import Sequence
from math import log2
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints
from ..network.chain import FixedNetwork
from ..network.fixed_layer import LayerShape
from ..network.layer import Wiring

# Fitted to the circuits that the frozen generator builds: the LUT4 for each of these.
_HEAP_BIT = 1.3
_TERM = 0.2
_OUTPUT_BIT = 0.9
_COMPARED_BIT = 5.2
_NARROWED_WORD_BIT = 0.6
_SCALED_WORD_BIT = 0.9
_STREAMS = 170.0
_CLASS_BIT = 70.0


class Terms(NamedTuple):
    """Some of a layer's weights: each one's flat index, the output it feeds and its input."""

    places: Ints
    outputs: Ints
    inputs: Ints

    @classmethod
    def of(cls, wiring: Wiring, present: Array) -> "Terms":
        places = np.flatnonzero(present & wiring.connected)
        return cls(places, places // wiring.radix, wiring.sources[wiring.switch].take(places))

    def only(self, chosen: Array) -> "Terms":
        return Terms(*(field[chosen] for field in self))


def live(layers: Sequence[Terms]) -> list[Array]:
    """Marks the terms that lie on a path from the network's inputs to its outputs."""
    marks = [np.ones(len(terms.places), bool) for terms in layers]
    for n in range(1, len(layers)):
        marks[n] &= np.isin(layers[n].inputs, layers[n - 1].outputs[marks[n - 1]])
    for n in reversed(range(len(layers) - 1)):
        marks[n] &= np.isin(layers[n].outputs, layers[n + 1].inputs[marks[n + 1]])
    return marks


class CostModel:
    """The cost of any choice of terms, in a network with the shapes of ``network``."""

    def __init__(self, network: FixedNetwork) -> None:
        shapes = [layer.shape for layer in network.layers]
        self._term = [_TERM + _HEAP_BIT * shape.input.bits for shape in shapes]
        self._output = [_OUTPUT_BIT * shape.output.bits for shape in shapes]
        intake = network.intake
        if shapes[0].wiring.loops == (1, 1, network.inputs, 1):
            # A layer that only scales the features has no heap: it adds a constant and saturates.
            self._term[0], self._output[0] = _SCALED_WORD_BIT * intake.bits, 0
        self._input = _NARROWED_WORD_BIT * intake.word.bits * (1 < intake.bits < intake.word.bits)
        self.least = _STREAMS
        """The cost with no weight left: the streams and the maximum."""
        if readout := network.readout:
            subspaces = readout.readout.subspaces
            self.least += _COMPARED_BIT * readout.shape.score.bits * (subspaces - 1)
            self.least += _CLASS_BIT * log2(subspaces)
            self._output[-1] += _square(shapes[-1]) * (readout.shape.kind != "maximum")

    def lut4(self, layers: Sequence[Terms]) -> float:
        """The cost of ``layers``, whose terms are all live."""
        cost = self.least + self._input * np.count_nonzero(np.bincount(layers[0].inputs))
        for terms, term, output in zip(layers, self._term, self._output, strict=True):
            cost += term * len(terms.places) + output * np.count_nonzero(np.bincount(terms.outputs))
        return float(cost)

    def prices(self, number: int, terms: Terms) -> Floats:
        """What each term of a layer costs, with its share of the output that it keeps alive."""
        sharers = np.bincount(terms.outputs)[terms.outputs]
        return np.asarray(self._term[number] + self._output[number] / sharers)


def lut4(network: FixedNetwork) -> int:
    """The likely size of the frozen core of a network whose weights are powers of two."""
    layers = [Terms.of(layer.shape.wiring, layer.weights != 0) for layer in network.layers]
    alive = [terms.only(marks) for terms, marks in zip(layers, live(layers), strict=True)]
    return round(CostModel(network).lut4(alive))


def _square(shape: LayerShape) -> float:
    """A table for each bit of the square, and those bits on the score's heap."""
    bits = 2 * shape.output.bits - 2
    return bits * (2.0 ** (shape.output.bits - 5) + _HEAP_BIT)
