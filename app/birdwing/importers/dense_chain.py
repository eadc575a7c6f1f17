"""A network from another library, rewritten as the dense layers that a core has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from birdwing_golden.arrays import Array, Floats, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.training.shaping import within_limit

ImportedActivation: TypeAlias = Literal["relu", "sigmoid", "tanh"]


@dataclass(frozen=True, eq=False)
class DenseChain:
    """``layers``, and then ``mix @ y + offset``, which waits to be folded into a layer.

    ``mix`` is a sparse matrix. If the chain ends in a strictly rising activation, ``before_rise``
    is the chain without that, whose highest output is the same one.
    """

    layers: tuple[Layer, ...]
    mix: Any
    offset: Floats
    before_rise: "DenseChain | None" = None

    @classmethod
    def of(cls, width: int, layers: Sequence[Layer] = ()) -> "DenseChain":
        return cls(tuple(layers), sparse.eye_array(width, format="csr"), np.zeros(width))

    @property
    def width(self) -> int:
        return len(self.offset)

    def scaled(self, gain: Array | float, offset: Array | float) -> "DenseChain":
        gains = np.broadcast_to(gain, self.width).astype(np.float64)
        keeps_order = self.width > 1 and gains[0] > 0 and not (np.ptp(gains) or np.ptp(offset))
        mix, before = (
            sparse.diags_array(gains) @ self.mix,
            self.before_rise if keeps_order else None,
        )
        return DenseChain(self.layers, mix, self.offset * gain + offset, before)

    def picked(self, places: Ints) -> "DenseChain":
        """The values at ``places``, in that order."""
        return DenseChain(self.layers, sparse.csr_array(self.mix)[places], self.offset[places])

    def dense(self, weights: Array, bias: Array) -> "DenseChain":
        """Append ``weights[output, input] @ y + bias``.

        It merges with a linear layer before it, unless the two are smaller apart.
        """
        if weights.shape[1] != self.width:
            raise InputError(f"a layer takes {weights.shape[1]} values, but gets {self.width}")
        layers, outputs, inputs = list(self.layers), len(weights), self.mix.shape[1]
        within_limit([*(layer.wiring for layer in layers), Wiring.dense(inputs, outputs)])
        weights, bias = weights @ self.mix, bias + weights @ self.offset
        last = layers[-1] if layers and layers[-1].activation == "linear" else None
        if last and outputs * last.wiring.inputs <= last.wiring.macs + weights.size:
            layers.pop()
            weights, bias = (
                weights @ last.weights[:, 0],
                bias + weights @ np.asarray(last.bias)[:, 0],
            )
        wiring = Wiring.dense(weights.shape[1], outputs)
        return self.of(outputs, (*layers, Layer(wiring, weights[:, None], bias[:, None])))

    def activated(self, activation: ImportedActivation) -> "DenseChain":
        """Append an activation. ``tanh(z)`` is ``2 sigmoid(2 z) - 1``."""
        if activation == "relu":
            return self.clipped(0, inf)
        if activation == "tanh":
            return replace(self.scaled(2, 0).activated("sigmoid").scaled(2, -1), before_rise=self)
        *earlier, last = self._folded()
        chain = self.of(self.width, (*earlier, replace(last, activation="sigmoid")))
        return replace(chain, before_rise=self)

    def clipped(self, low: float, high: float) -> "DenseChain":
        """Append a clamp, as a rectifier whose outputs saturate."""
        if not low < high:
            raise InputError(f"it clips to the empty range from {low} to {high}")
        if low == -inf:
            return self if high == inf else self.scaled(-1, 0).clipped(-high, inf).scaled(-1, 0)
        *earlier, last = self.scaled(1, -low)._folded()
        last = replace(last, activation="relu", limit=high - low if high < inf else None)
        return self.of(self.width, (*earlier, last)).scaled(1, low)

    def leaky(self, slopes: Floats) -> "DenseChain":
        """Append ``relu(z) - slopes * relu(-z)``, which takes twice the neurons."""
        both = self.picked(np.tile(np.arange(self.width), 2))
        layers = both.scaled(np.repeat([1, -1], self.width), 0).activated("relu").layers
        mix = sparse.hstack([sparse.eye_array(self.width), sparse.diags_array(-slopes)], "csr")
        rises = slopes[0] > 0 and not np.ptp(slopes)
        return DenseChain(layers, mix, np.zeros(self.width), self if rises else None)

    def beside(self, other: "DenseChain") -> "DenseChain":
        """These values and then the ``other``'s, which must come from the same layers."""
        if self.layers is not other.layers:
            raise InputError("it joins two branches")
        mix = sparse.vstack([self.mix, other.mix], "csr")
        return DenseChain(self.layers, mix, np.append(self.offset, other.offset))

    def complements(self, other: "DenseChain") -> bool:
        """Whether ``other`` gives one probability, and this chain one minus that."""
        return (
            self.layers is other.layers
            and other._is_folded
            and [layer.activation for layer in other.layers[-1:]] == ["sigmoid"]
            and (self.mix.toarray().tolist(), self.offset.tolist()) == ([[-1]], [1])
        )

    def scores(self) -> "DenseChain":
        """One value for each class, the highest for the winner.

        A rising last activation changes no ranking, and would round clear winners into ties, so
        it goes. A lone logit ``z`` becomes ``-z`` and ``z``.
        """
        if self.width > 1:
            return self.before_rise.scores() if self.before_rise else self
        return (self.before_rise or self).picked(np.zeros(2, np.intp)).scaled(np.array([-1, 1]), 0)

    def finished(self) -> tuple[Layer, ...]:
        """The whole chain as layers. The last keeps no limit, so a clamp there is not the last."""
        whole = self.layers and self._is_folded and self.layers[-1].limit is None
        return self.layers if whole else self._folded()

    @property
    def _is_folded(self) -> bool:
        square = self.mix.shape == (self.width, self.width)
        return square and not ((self.mix != sparse.eye_array(self.width)).nnz or self.offset.any())

    def _folded(self) -> tuple[Layer, ...]:
        """The same function, as layers of which the last is linear."""
        if not self.layers or self.layers[-1].activation != "linear":
            within_limit([Wiring.dense(self.mix.shape[1], self.width)])
            return self.dense(np.eye(self.width), np.zeros(self.width)).layers
        *earlier, last = self.layers
        wiring = Wiring.dense(last.wiring.inputs, self.width)
        weights, bias = (
            self.mix @ last.weights[:, 0],
            self.mix @ np.asarray(last.bias)[:, 0] + self.offset,
        )
        return (*earlier, Layer(wiring, weights[:, None], bias[:, None]))
