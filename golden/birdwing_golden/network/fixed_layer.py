"""The integer layer: the specification that a hardware stage is built from."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isclose, isfinite

import numpy as np

from ..arrays import Array, Ints
from ..errors import InputError
from .fixed_point import Format, exact_dtype, narrow
from .layer import Activation, Layer, Wiring, sigmoid

SIGMOID_REACH = 8.0
"""The sigmoid's table covers sums from minus this to plus this."""

MAX_SIGMOID_BITS = 14


@dataclass(frozen=True)
class Scale:
    """How one float layer rounds to integers.

    One unit of a weight is worth ``weight_step``. The sums lose ``shift`` bits, so one unit of a
    narrowed sum is worth ``input_step * weight_step * 2**shift``.
    """

    weight_bits: int
    output_bits: int
    weight_step: float
    shift: int

    def __post_init__(self) -> None:
        if not (2 <= self.weight_bits <= 32 and 1 <= self.output_bits <= 32):
            raise InputError(
                "weights take 2 to 32 bits and outputs 1 to 32, "
                f"not {self.weight_bits} and {self.output_bits}"
            )
        if not (isfinite(self.weight_step) and self.weight_step > 0 and 0 <= self.shift < 62):
            raise InputError(f"a layer cannot have step {self.weight_step} and shift {self.shift}")


@dataclass(frozen=True)
class LayerShape:
    """All of an integer layer that is built into a core. The rest can be reloaded."""

    wiring: Wiring
    activation: Activation
    input: Format
    weight: Format
    output: Format

    def __post_init__(self) -> None:
        if self.activation == "sigmoid" and self.output.bits > MAX_SIGMOID_BITS:
            raise InputError(
                f"a sigmoid has at most {MAX_SIGMOID_BITS} output bits, not {self.output.bits}"
            )

    @classmethod
    def of(cls, layer: Layer, input: Format, weight_bits: int, output_bits: int) -> "LayerShape":
        output = Format(output_bits, signed=layer.activation == "linear")
        return cls(layer.wiring, layer.activation, input, Format(weight_bits, True), output)

    @property
    def narrowed(self) -> Format:
        """What the sums saturate to. Unsigned saturation is the rectifier."""
        return Format(self.output.bits + 2, True) if self.activation == "sigmoid" else self.output

    @property
    def bias(self) -> Format:
        """As wide as any sum of products, and as any narrowed sum."""
        products = self.input.sum_of_products(self.weight, self.wiring.radix)
        return Format(max(products.bits, self.narrowed.bits + 1), signed=True)

    @property
    def max_shift(self) -> int:
        return self.bias.bits - 1

    @property
    def sigmoid_step(self) -> float:
        """The distance between two entries of the sigmoid's table."""
        return SIGMOID_REACH / self.narrowed.magnitude

    @cached_property
    def sigmoid_table(self) -> Ints:
        """The output for each narrowed sum, from the lowest up."""
        sums = np.arange(self.narrowed.low, self.narrowed.high + 1) * self.sigmoid_step
        return self.output.round(sigmoid(sums) * (1 << self.output.bits)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class FixedLayer:
    """``y = narrow(bias + sum(w * x), shift)``, then the sigmoid's table if there is one.

    ``step`` is the real value of one unit of the output.
    """

    shape: LayerShape
    weights: Ints
    bias: Ints
    shift: int
    step: float = 1.0

    def __post_init__(self) -> None:
        if self.shift > self.shape.max_shift:
            raise InputError(f"a shift of {self.shift} leaves nothing of this layer's sums")

    @classmethod
    def of(cls, layer: Layer, scale: Scale, input: Format, input_step: float) -> "FixedLayer":
        """Round a float layer, whose inputs arrive as ``input`` in units of ``input_step``."""
        shape = LayerShape.of(layer, input, scale.weight_bits, scale.output_bits)
        weights = shape.weight.round(layer.weights.astype(np.float64) / scale.weight_step)
        sum_step = input_step * scale.weight_step
        bias = np.zeros(layer.weights.shape[:2]) if layer.bias is None else layer.bias
        step = sum_step * (1 << scale.shift)
        if layer.activation == "sigmoid":
            if not isclose(step, shape.sigmoid_step):
                raise InputError(f"a sigmoid needs steps of {shape.sigmoid_step}, not {step}")
            step = 0.5**shape.output.bits
        whole_bias = shape.bias.round(bias.astype(np.float64) / sum_step).astype(np.int64)
        return cls(
            shape,
            (weights * layer.wiring.connected).astype(np.int32),
            shape.bias.saturate(whole_bias),
            scale.shift,
            step,
        )

    def part(self, wiring: Wiring, channels: slice) -> "FixedLayer":
        """Some of the output channels, as a layer with their ``wiring``."""
        shape = replace(self.shape, wiring=wiring)
        return replace(self, shape=shape, weights=self.weights[channels], bias=self.bias[channels])

    @cached_property
    def _exact(self) -> tuple[Array, Array | None]:
        """The weights and bias, in a type that no partial sum of any input can overflow."""
        reach = int(np.abs(self.weights, dtype=np.int64).sum(axis=-1).max())
        bound = reach * self.shape.input.magnitude + int(np.abs(self.bias).max())
        dtype = exact_dtype(max(bound + (1 << self.shift), self.shape.narrowed.magnitude))
        bias = self.bias.reshape(-1, 1).astype(dtype) if self.bias.any() else None
        return self.weights.astype(dtype), bias

    def sums(self, x: Array) -> Array:
        """The accumulators for ``x[input, sample]``: integers, perhaps held in floats."""
        weights, bias = self._exact
        wiring = self.shape.wiring
        sums = wiring.sums(weights, wiring.taps(x.astype(weights.dtype, copy=False)))
        if bias is not None:
            sums += bias
        return sums

    def activate(self, sums: Array) -> Array:
        """Narrow the accumulators, in place, and apply the activation."""
        narrowed = narrow(sums, self.shift, self.shape.narrowed)
        if self.shape.activation == "sigmoid":
            return self.shape.sigmoid_table[narrowed.astype(np.intp) - self.shape.narrowed.low]
        return narrowed

    def __call__(self, x: Array) -> Array:
        return self.activate(self.sums(x))
