"""The FFT as a plain butterfly network.

Layer ``m`` turns the most significant digit that is left of the input's index into one digit of
the output's. A complex value is two neighbours: real part, imaginary part.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from ..arrays import Array, Floats
from .digit_map import DigitMap
from .layer import Layer, Wiring


def fft_layers(
    radices: Sequence[int], *, inverse: bool = False, real_input: bool = False
) -> tuple[list[Layer], DigitMap]:
    """The layers, and the map that puts their outputs in natural order.

    This is Cooley and Tukey's decimation in frequency. Each kernel holds a small DFT and the
    twiddle factors after it, for the real and the imaginary parts together.
    """
    layers, channels = [], 1
    for number, radix in enumerate(radices):
        paired = number > 0 or not real_input
        length = prod(radices) // channels
        positions = length // radix
        if number:
            digits, order = (channels, 2, radix, positions), (0, 3, 2, 1)
        else:
            digits, order = (1, radix, positions, 1 + paired), (0, 2, 1, 3)
        digit_map = DigitMap.transpose(digits, order)
        wiring = Wiring(digit_map, channels, 2 * radix, positions, (1 + paired) * radix)
        frequency, position, tap = np.ogrid[:radix, :positions, :radix]
        turns = frequency * (tap * positions + position) % length / length
        kernels = np.exp((2j if inverse else -2j) * np.pi * turns)
        weights = real_form(kernels, complex_input=paired)
        layers.append(Layer(wiring, np.tile(weights, (channels, 1, 1))))
        channels *= radix
    count = len(radices)
    return layers, DigitMap.transpose((*radices, 2), (*reversed(range(count)), count))


def real_form(weights: Array, *, complex_input: bool) -> Floats:
    """Spell out complex ``weights[output, ..., input]`` for interleaved parts."""
    rows = np.stack([weights, -1j * weights], axis=1).reshape(-1, *weights.shape[1:])
    if not complex_input:
        return np.ascontiguousarray(rows.real)
    return np.stack([rows.real, -rows.imag], axis=-1).reshape(*rows.shape[:-1], -1)
