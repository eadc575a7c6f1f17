"""From the user's features to values of about unit size: on the host, and then in the core."""

from dataclasses import dataclass
from math import ceil, log2

import numpy as np

from ..arrays import Array, Floats
from ..network.chain import InputQuantiser
from ..network.digit_map import DigitMap
from ..network.fixed_layer import Scale
from ..network.fixed_point import MAX_BITS, Format
from ..network.layer import Layer, Wiring
from ..network.model import Features
from ..recipe import Input
from .quantise import rounding_error, thin

REACH = 6.0
"""Standardised features saturate this many spreads from their centre."""

_TAIL = 0.01
_LEAST_WEIGHT = 16
_QUANTILE_VALUES = 1 << 24


@dataclass(frozen=True, eq=False)
class Scaling:
    """The front of a model. ``layers`` and ``scales`` hold the core's scaling layer, if any."""

    features: Features
    intake: InputQuantiser
    word_step: float
    layers: tuple[Layer, ...] = ()
    scales: tuple[Scale, ...] = ()

    def words(self, x: Array) -> Array:
        """The words of the data that this was fitted to, where integers are in range already."""
        scaled = self.features.scale(x)
        if self.features.gain is None:
            return scaled
        return self.intake.word.round(scaled).astype(np.float32)


def fit_scaling(x: Array, settings: Input, names: tuple[str, ...] | None = None) -> Scaling:
    """Choose the input words for ``x[sample, ...]``, and how they are scaled."""
    plain = Features(x.shape[1:], names)
    x = plain.scale(x)
    low, high = min(float(x.min()), 0), max(float(x.max()), 0)
    fits = low >= -(1 << 31) and high < 1 << 31 + (low == 0)
    if fits and (x.dtype.kind != "f" or np.array_equal(x, np.floor(x))):
        if settings.scaling == "standard":
            reach = 2 * int(max(-low, high))
            word = _word(-reach if high < 1 << 31 else 0, reach)
            return _standardise_in_core(x, plain, word, settings.bits)
        return _shift_in_core(x, plain, _word(int(low), int(high)), settings.bits)

    signed = low < 0 or settings.scaling == "standard"
    word = Format(8 * Format(settings.bits, signed).bytes, signed)
    if settings.scaling == "standard":
        offset, weights = _centres_and_weights(x)
        word_step = REACH / word.magnitude
    else:
        offset, weights = np.zeros(plain.count), np.full(plain.count, 1 / max(-low, high))
        word_step = 1 / word.high
    features = Features(plain.shape, names, offset, weights / word_step)
    return Scaling(
        features, InputQuantiser(word, settings.bits, word.bits - settings.bits), word_step
    )


def _word(low: int, high: int) -> Format:
    needed = Format.holding(low, high)
    return Format(8 * min(needed.bytes, 4), needed.signed)


def _shift_in_core(x: Array, features: Features, word: Format, bits: int) -> Scaling:
    """Integers with a common unit: the core keeps the ``bits`` of each that tell most."""
    values, kept = thin(x), Format(min(bits, word.bits), word.signed)
    errors = [rounding_error(values, kept, 2.0**shift) for shift in range(word.bits + 1)]
    intake = InputQuantiser(word, kept.bits, int(np.argmin(errors)))
    return Scaling(features, intake, 2.0 ** -ceil(log2(max(np.abs(values).max(), 1))))


def _standardise_in_core(x: Array, features: Features, word: Format, bits: int) -> Scaling:
    """Integers with units of their own: a layer of radix one centres and scales each."""
    centres, weights = _centres_and_weights(x)
    output = Format(max(bits, 2), signed=True)
    output_step = REACH / output.high
    least = weights[weights > 0].min(initial=1 / output_step)
    widest = Format(min(32, MAX_BITS - word.bits - 1), signed=True)
    wanted = ceil(log2(output_step * _LEAST_WEIGHT / least))
    possible = int(log2(output_step * widest.high / max(weights.max(), least)))
    shift = max(min(wanted, possible), 0)
    step = output_step / (1 << shift)
    # The float weights are whole steps already, so that a far centre still cancels in the core.
    whole = widest.round(weights / step)
    count = features.count
    layer = Layer(
        Wiring(DigitMap.resize(count, count), 1, 1, count, 1),
        (whole * step).reshape(1, count, 1),
        (-np.round(whole * centres) * step).reshape(1, count),
        limit=REACH,
    )
    weight_bits = max(Format.holding(-1, int(whole.max())).bits, shift + 2 - word.bits, 2)
    scale = Scale(weight_bits, output.bits, step, shift)
    return Scaling(features, InputQuantiser(word, word.bits), 1.0, (layer,), (scale,))


def _centres_and_weights(x: Array) -> tuple[Floats, Floats]:
    """Each column's centre, and one over its spread, or zero for a constant column.

    The tails are pulled in first, so that an outlier cannot flatten a column. The spread is
    wide enough that only the tails saturate.
    """
    rows = min(len(x), max(_QUANTILE_VALUES // x.shape[1], 256))
    drawn = x[np.random.default_rng(0).choice(len(x), rows, replace=False)].astype(np.float64)
    ordered, tail = np.sort(drawn, axis=0), min(ceil(_TAIL * rows), (rows - 1) // 4)
    low, high = ordered[tail], ordered[-1 - tail]
    mostly_constant = low == high
    low = np.where(mostly_constant, ordered[0], low)
    high = np.where(mostly_constant, ordered[-1], high)
    span = np.where(high > low, high - low, np.inf)
    bulk = (np.clip(drawn, low, high) - low) / span
    centres = bulk.mean(axis=0)
    spreads = np.maximum(bulk.std(axis=0), np.maximum(centres, 1 - centres) / REACH)
    return low + centres * (high - low), 1 / (spreads * span)
