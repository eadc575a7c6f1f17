"""From a frame of samples to the levels of its bands: taper, FFT, power, sums and logarithm."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import InputError
from .chain import FixedNetwork, InputQuantiser, Network
from .fixed_layer import Scale
from .fixed_point import Format, narrow
from .fourier import fft_layers

SAMPLE = Format(16, signed=True)
"""A sample, and every value inside the FFT."""

LEVEL = Format(8, signed=False)

COSINE_BITS = 14
"""The fraction bits of the taper and of the twiddle factors."""

MANTISSA_BITS = 2
LEVELS_AN_OCTAVE = 1 << MANTISSA_BITS
"""An octave of power is 3 dB, so one level is 0.75 dB."""

MIN_POINTS, MAX_POINTS = 8, 4096

_TRUNCATION = 0.73
"""How far the integer logarithm lies below the true one, on average, in levels."""


@dataclass(frozen=True)
class Spectrum:
    """Band ``b`` sums the power of bins ``edges[b]`` up to ``edges[b + 1]`` of an FFT.

    The integer version is in block floating point. A frame is shifted up until it fills a
    sample's bits, every layer of the FFT halves its values, and the logarithm takes the shift
    out again. So quiet frames are as exact as loud ones, and no input can saturate.
    """

    points: int
    edges: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.points.bit_count() != 1 or not MIN_POINTS <= self.points <= MAX_POINTS:
            raise InputError(
                f"a spectrum's points are a power of two from {MIN_POINTS} to {MAX_POINTS:,}, "
                f"not {self.points:,}"
            )
        bounded = (-1, *self.edges, self.points // 2 + 1)
        if len(self.edges) < 2 or any(low >= high for low, high in pairwise(bounded)):
            raise InputError(f"the bands' edges must rise from 0 to at most {self.points // 2}")

    @property
    def bands(self) -> int:
        return len(self.edges) - 1

    @property
    def layers(self) -> int:
        return self.points.bit_length() - 1

    def levels(self, frames: Ints) -> Ints:
        """The integer levels ``[frame, band]`` of ``frames[frame, point]``."""
        levels = np.zeros((len(frames), self.bands), np.int64)
        sounding = frames.any(axis=1)  # Clips are padded with silence, whose level is 0.
        if not sounding.any():
            return levels
        frames = frames[sounding].astype(np.int32)
        exponents = np.frexp(np.maximum(frames, ~frames).max(axis=1, keepdims=True))[1]
        taper = (1 << COSINE_BITS) - cosines(self.points) >> 1
        full = frames << SAMPLE.bits - 1 - exponents
        tapered = narrow(full * taper.astype(np.int32), COSINE_BITS + 1, SAMPLE)
        parts = _fft(self.layers).vectors(tapered)[:, : 2 * self.edges[-1]]
        power = np.add.reduceat(parts * parts, 2 * np.array(self.edges[:-1]), axis=1)
        shifts = np.maximum(np.frexp(power)[1] - MANTISSA_BITS - 1, 0)
        levels[sounding] = LEVELS_AN_OCTAVE * (shifts + 2 * exponents) + (power >> shifts)
        return levels

    def float_levels(self, frames: Array) -> Floats:
        """What ``levels`` approximates."""
        from scipy.fft import rfft

        taper = np.sin(np.pi * np.arange(self.points, dtype=np.float32) / self.points) ** 2
        bins = rfft(frames.astype(np.float32, copy=False) * taper)[:, : self.edges[-1]]
        power = np.add.reduceat(bins.real**2 + bins.imag**2, self.edges[:-1], axis=1)
        # The integer power of an unshifted frame is smaller by the halvings, the taper's included.
        octaves = 2 * (SAMPLE.bits - 1 - (self.layers + 1)) - 1
        levels = LEVELS_AN_OCTAVE * (np.log2(np.maximum(power, 1e-20)) + octaves) - _TRUNCATION
        return np.asarray(np.maximum(levels, 0))


def cosines(points: int) -> Ints:
    """One turn of the cosine, from which both the Hann taper and the twiddle factors come."""
    turn = np.cos(2 * np.pi * np.arange(points) / points)
    return SAMPLE.round(turn * (1 << COSINE_BITS)).astype(np.int64)


@cache
def _fft(count: int) -> FixedNetwork:
    layers, reversal = fft_layers((2,) * count, real_input=True)
    halving = Scale(SAMPLE.bits, SAMPLE.bits, 2.0**-COSINE_BITS, COSINE_BITS + 1)
    network = Network(tuple(layers), None, reversal)
    return FixedNetwork.of(network, InputQuantiser(SAMPLE, SAMPLE.bits), [halving] * count)
