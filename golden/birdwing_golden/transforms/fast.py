"""The FFT and the Walsh-Hadamard transform, as plain butterfly networks.

Layer ``m`` turns the most significant digit that is left of the input's index into one digit of
the output's. With radices ``p``, a real transform of ``N`` points takes ``N * sum(p)``
multiply-accumulates, and a complex one four times that. Inputs and outputs are in natural order.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from ..errors import InputError
from ..network.chain import MAX_WEIGHTS
from ..network.digit_map import DigitMap
from ..network.fourier import fft_layers
from ..network.layer import Layer, Wiring
from ..network.model import Model
from .transform import Precision, Transform

MAX_POINTS = 1 << 18


def fft(
    size: int,
    *,
    radices: Sequence[int] | None = None,
    inverse: bool = False,
    real_input: bool = False,
    precision: Precision = Precision(),  # noqa: B008
) -> Model:
    """``scipy.fft.fft(x)`` or, with ``inverse``, ``scipy.fft.ifft(x, norm="forward")``."""
    radices = _checked_radices(size, radices, parts=2)
    layers, reversal = fft_layers(radices, inverse=inverse, real_input=real_input)
    transform = Transform("ifft" if inverse else "fft", not real_input, True, precision)
    return transform.model(layers, reversal)


def walsh_hadamard(
    size: int,
    *,
    radices: Sequence[int] | None = None,
    precision: Precision = Precision(),  # noqa: B008
) -> Model:
    """``scipy.linalg.hadamard(size) @ x``. By default it is exact, up to outputs of 32 bits."""
    if size & size - 1:
        raise InputError(f"a Walsh-Hadamard transform's size is a power of two, not {size}")
    layers, channels = [], 1
    for radix in _checked_radices(size, radices, parts=1):
        positions = size // channels // radix
        digit_map = DigitMap.transpose((channels, radix, positions), (0, 2, 1))
        wiring = Wiring(digit_map, channels, radix, positions, radix)
        output, _, tap = np.ogrid[:radix, :1, :radix]
        kernel = (-1.0) ** np.bitwise_count(output & tap)
        layers.append(Layer(wiring, np.tile(kernel, (channels, positions, 1))))
        channels *= radix
    return Transform("hadamard", False, False, precision).model(layers)


def _checked_radices(size: int, radices: Sequence[int] | None, parts: int) -> tuple[int, ...]:
    if not 2 <= size <= MAX_POINTS:
        raise InputError(f"a fast transform has 2 to {MAX_POINTS:,} points, not {size:,}")
    chosen = _factors(size) if radices is None else tuple(map(int, radices))
    if prod(chosen) != size or min(chosen) < 2:
        raise InputError(f"radices must be at least 2 and multiply to {size}, unlike {chosen}")
    if (weights := parts**2 * size * sum(chosen)) > MAX_WEIGHTS:
        raise InputError(
            f"radices {chosen} take {weights:,} weights, over the limit of {MAX_WEIGHTS:,}: "
            "choose a size with smaller factors"
        )
    return chosen


def _factors(size: int) -> tuple[int, ...]:
    """Primes, with twos joined into fours, which cost the same in half the layers.

    The fours come last, where there are no twiddle factors and so their weights are 0 and 1.
    """
    factors = []
    for factor in (4, *range(2, size + 1)):
        while size % factor == 0:
            factors.append(factor)
            size //= factor
    return tuple(reversed(factors))
