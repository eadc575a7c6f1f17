"""The one kind of layer that every network is a chain of, and its float forward pass.

    y[c, i] = activation(bias[c, i] + sum over u of w[c, i, u] * x[switch[c], i * radix + u])

Inside a network, vectors are columns: arrays are ``[value, sample]``.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import InputError
from .digit_map import MAX_VALUES, PADDING, DigitMap

Activation: TypeAlias = Literal["linear", "relu", "sigmoid"]


@dataclass(frozen=True)
class Wiring:
    """Which inputs each kernel reads.

    The digit map arranges the inputs as ``[channels, positions, radix]``. One kernel of
    ``radix`` by ``fanout`` stands at each channel and position. The outputs are
    ``[channels * fanout, positions]``, so the switch is ``c // fanout``.
    """

    digit_map: DigitMap
    channels: int
    fanout: int
    positions: int
    radix: int

    def __post_init__(self) -> None:
        taps = self.channels * self.positions * self.radix
        if min(self.loops) < 1 or taps != self.digit_map.outputs:
            raise InputError(f"kernels {self.loops} do not cover {self.digit_map.outputs} inputs")
        if self.outputs > MAX_VALUES:
            raise InputError(f"{self.outputs:,} outputs are over the limit of {MAX_VALUES:,}")

    @classmethod
    def dense(cls, inputs: int, outputs: int) -> "Wiring":
        """One kernel that joins every input to every output."""
        return cls(DigitMap.resize(inputs, inputs), 1, outputs, 1, inputs)

    @property
    def loops(self) -> tuple[int, int, int, int]:
        return self.channels, self.fanout, self.positions, self.radix

    @property
    def weight_shape(self) -> tuple[int, int, int]:
        return self.channels * self.fanout, self.positions, self.radix

    @property
    def inputs(self) -> int:
        return self.digit_map.inputs

    @property
    def outputs(self) -> int:
        return self.channels * self.fanout * self.positions

    @property
    def macs(self) -> int:
        return self.outputs * self.radix

    @property
    def switch(self) -> Ints:
        """The input channel that each output channel reads."""
        return np.arange(self.channels * self.fanout) // self.fanout

    @property
    def sources(self) -> Ints:
        """The input behind each tap ``[channel, position, u]``, or ``PADDING``."""
        return self.digit_map.sources.reshape(self.channels, self.positions, self.radix)

    @property
    def connected(self) -> Array:
        """For each weight, whether it meets an input rather than padding."""
        return np.asarray(self.sources[self.switch] != PADDING)

    def taps(self, x: Array) -> Array:
        """Arrange ``x[input, sample]`` as ``[channel, position, u, sample]``."""
        return self.digit_map.apply(x).reshape(self.channels, self.positions, self.radix, -1)

    def kernels(self, per_output: Array) -> Array:
        """View ``[c, i, ...]``, weights or outputs, as ``[channel, position, v, ...]``."""
        return per_output.reshape(self.channels, self.fanout, self.positions, -1).swapaxes(1, 2)

    def sums(self, weights: Array, taps: Array) -> Array:
        """Apply every kernel to its taps, giving ``[output, sample]``."""
        sums = np.empty((self.outputs, taps.shape[-1]), np.result_type(weights, taps))
        np.matmul(self.kernels(weights), taps, out=self.kernels(sums))
        return sums


@dataclass(frozen=True, eq=False)
class Layer:
    """A float layer: ``weights[c, i, u]`` and ``bias[c, i]``.

    With a ``limit``, outputs saturate at plus and minus that value, as the layer was tuned to.
    """

    wiring: Wiring
    weights: Floats
    bias: Floats | None = None
    activation: Activation = "linear"
    limit: float | None = None

    def __post_init__(self) -> None:
        shape = self.wiring.weight_shape
        for name, array, wanted in ("weights", self.weights, shape), ("bias", self.bias, shape[:2]):
            if array is not None and array.shape != wanted:
                raise InputError(f"a layer's {name} must have shape {wanted}, not {array.shape}")
            if array is not None and not (array.dtype.kind == "f" and np.isfinite(array).all()):
                raise InputError(f"a layer's {name} must be finite floats")
        if self.limit is not None and not self.limit > 0:
            raise InputError(f"a layer's limit must be positive, not {self.limit}")

    def part(self, wiring: Wiring, channels: slice) -> "Layer":
        """Some of the output channels, as a layer with their ``wiring``."""
        bias = None if self.bias is None else self.bias[channels]
        return replace(self, wiring=wiring, weights=self.weights[channels], bias=bias)

    def sums(self, x: Floats) -> Floats:
        """The outputs before the activation."""
        sums = self.wiring.sums(self.weights, self.wiring.taps(x))
        if self.bias is not None:
            sums += self.bias.reshape(-1, 1)
        return sums

    def activate(self, sums: Floats) -> Floats:
        """Apply the activation and the limit, in place."""
        if self.activation == "relu":
            np.maximum(sums, 0, out=sums)
        elif self.activation == "sigmoid":
            sums[...] = sigmoid(sums)
        if self.limit is not None:
            np.clip(sums, -self.limit, self.limit, out=sums)
        return sums

    def __call__(self, x: Floats) -> Floats:
        return self.activate(self.sums(x))


def sigmoid(x: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))
