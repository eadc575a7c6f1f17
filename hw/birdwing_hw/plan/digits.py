"""How a serial core holds its numbers: as signed digits, which all have one width.

With digits of 4 bits, from -8 to 7, a weight of 27 is (2, -5), since 2 * 16 - 5 = 27. The stage
works out an output by Horner's rule. For each digit's place, the highest first, it multiplies its
sum by 16, adds the bias's digit, and adds each tap times its weight's digit. The *words* of an
output lie in the RAM in just that order. With two taps, a bias of three digits, and weights of two:

    b2   b1 w1[0] w1[1]   b0 w0[0] w0[1]

So layers of any widths, and their biases, fill one narrow RAM with hardly a bit to spare.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.network.fixed_layer import FixedLayer, LayerShape


def digit_count(low: int, high: int, bits: int) -> int:
    """How many digits of ``bits`` any number from ``low`` to ``high`` needs."""
    count, ones, half = 1, 1, 1 << bits - 1
    while low < -half * ones or high > (half - 1) * ones:
        count, ones = count + 1, ones << bits | 1
    return count


def layer_digits(shape: LayerShape, bits: int) -> tuple[int, int]:
    """Of a bias with its rounding half, and of a weight."""
    bias = digit_count(shape.bias.low, shape.bias.high + (1 << shape.max_shift >> 1), bits)
    return bias, digit_count(shape.weight.low, shape.weight.high, bits)


def to_digits(values: Ints, count: int, bits: int) -> Ints:
    """``values`` with a new last axis of ``count`` digits, the highest first."""
    digits, rest, half = np.empty((*values.shape, count), np.int64), values, 1 << bits - 1
    for place in reversed(range(count)):
        rest, digit = np.divmod(rest.astype(np.int64) + half, 2 * half)
        digits[..., place] = digit - half
    return digits


def interleave(bias: Ints, weights: Ints) -> Ints:
    """From ``bias[..., digit]`` and ``weights[..., tap, digit]``, each output's words."""
    alone = bias.shape[-1] - weights.shape[-1]
    places = np.concatenate([bias[..., alone:, None], weights.swapaxes(-1, -2)], axis=-1)
    return np.concatenate([bias[..., :alone], places.reshape(*bias.shape[:-1], -1)], axis=-1)


def rounded_bias(layer: FixedLayer) -> Ints:
    """The bias, plus the half that makes the shift round."""
    return np.asarray(layer.bias + (1 << layer.shift >> 1))


@dataclass(frozen=True)
class Tie:
    """The room for a layer whose repeated words are stored once: the shape of ``Tied.table``."""

    positions: int
    columns: int


class Tied(NamedTuple):
    """A layer whose channels are all alike, and whose kernels repeat a few numbers.

    Word ``n`` of output ``v`` of the kernel at position ``p`` is ``table[p, columns[v, n]]``,
    negated where ``negated[v, n]``. The 64 weights of an FFT's kernel of radix 4, for one, are only
    0, 1 and the sines and cosines of three twiddle factors, in the same places in every kernel.
    Where the positions are all alike too, the table has one row.
    """

    table: Ints
    columns: Ints
    negated: Ints

    @classmethod
    def of(cls, layer: FixedLayer, bias_digits: int, digits: int, bits: int) -> "Tied | None":
        """``None`` if the channels differ."""
        channels, fanout, positions, radix = layer.shape.wiring.loops
        weights = layer.weights.reshape(channels, fanout, positions, radix)
        bias = rounded_bias(layer).reshape(channels, fanout, positions)
        if (weights != weights[0]).any() or (bias != bias[0]).any():
            return None
        # A run is one weight of the kernel, at every position. Runs that differ only in sign
        # become equal once each begins with a positive number. The lowest weight has no negative.
        runs = weights[0].swapaxes(1, 2).reshape(-1, positions).astype(np.int64)
        negative = runs[np.arange(len(runs)), (runs != 0).argmax(axis=1)] < 0
        negative &= runs.min(axis=1) > layer.shape.weight.low
        runs, negated = np.where(negative[:, None], -runs, runs), negative.reshape(fanout, radix, 1)
        kept, which = _distinct(runs)

        parts = to_digits(bias[0], bias_digits, bits), to_digits(runs[kept], digits, bits)
        rows = np.concatenate([part.swapaxes(1, 2).reshape(-1, positions) for part in parts])
        kept, column = _distinct(rows)
        of_bias = column[: fanout * bias_digits].reshape(fanout, bias_digits)
        of_weights = column[of_bias.size :].reshape(-1, digits)[which].reshape(fanout, radix, -1)
        table = rows[kept].T
        return cls(
            table[:1] if (table == table[0]).all() else table,
            interleave(of_bias, of_weights),
            interleave(np.zeros_like(of_bias), np.broadcast_to(negated, of_weights.shape)),
        )


def _distinct(rows: Ints) -> tuple[Ints, Ints]:
    """The index of the first row of each kind, and each row's kind."""
    kinds: dict[bytes, int] = {}
    which = np.array([kinds.setdefault(row.tobytes(), len(kinds)) for row in rows])
    return np.unique(which, return_index=True)[1], which
