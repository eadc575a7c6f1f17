"""From the user's features to values of about unit size: on the host, and then in the core."""

from dataclasses import dataclass
from math import ceil, log, log2
from typing import Any

import numpy as np
from scipy.special import xlogy

from ..arrays import Array, Floats, Ints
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
_FLAG_SPREAD = 0.7
_TAIL_SAMPLES = 2048
_CHANCE = 6.0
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


def fit_scaling(
    x: Array, settings: Input, names: tuple[str, ...] | None = None, classes: Ints | None = None
) -> Scaling:
    """Choose the input words for ``x[sample, ...]``, and how they are scaled.

    Given the samples' ``classes``, standard scaling saturates no values that tell those apart.
    """
    plain = Features(x.shape[1:], names)
    x = plain.scale(x)
    low, high = min(float(x.min()), 0), max(float(x.max()), 0)
    fits = low >= -(1 << 31) and high < 1 << 31 + (low == 0)
    whole = fits and (x.dtype.kind != "f" or np.array_equal(x, np.floor(x)))
    if settings.scaling == "standard":
        offset, weights = _centres_and_weights(x, classes, len(plain.shape) == 1)
        word = _roomy_word(int(low), int(high), x.dtype) if whole else None
        if word and (scaling := _standardise_in_core(offset, weights, plain, word, settings.bits)):
            return scaling
    elif whole:
        return _shift_in_core(x, plain, _word(int(low), int(high)), settings.bits)

    signed = low < 0 or settings.scaling == "standard"
    word = Format(8 * Format(settings.bits, signed).bytes, signed)
    if settings.scaling == "standard":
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


def _roomy_word(low: int, high: int, dtype: np.dtype[Any]) -> Format:
    """A word for twice the range seen, of either sign. Only data of one byte gets another for it,
    since wider words come from a converter of that width."""
    tight = _word(low, high)
    roomy = _word(-2 * max(-low, high), 2 * max(-low, high))
    if roomy.bytes <= max(tight.bytes, 2) and high <= roomy.high:
        return roomy
    return Format(16, signed=True) if dtype == np.int16 else tight


def _shift_in_core(x: Array, features: Features, word: Format, bits: int) -> Scaling:
    """Integers with a common unit: the core keeps the ``bits`` of each that tell most."""
    values, kept = thin(x), Format(min(bits, word.bits), word.signed)
    errors = [rounding_error(values, kept, 2.0**shift) for shift in range(word.bits + 1)]
    intake = InputQuantiser(word, kept.bits, int(np.argmin(errors)))
    return Scaling(features, intake, 2.0 ** -ceil(log2(max(np.abs(values).max(), 1))))


def _standardise_in_core(
    centres: Floats, weights: Floats, features: Features, word: Format, bits: int
) -> Scaling | None:
    """Integers with units of their own: a layer of radix one centres and scales each.

    ``None`` if the units lie so far apart that no one step serves the weights of all.
    """
    output = Format(max(bits, 2), signed=True)
    output_step = REACH / output.high
    least = weights[weights > 0].min(initial=1 / output_step)
    widest = Format(min(32, MAX_BITS - word.bits - 1), signed=True)
    wanted = ceil(log2(output_step * _LEAST_WEIGHT / least))
    possible = int(log2(output_step * widest.high / max(weights.max(), least)))
    if wanted > possible:
        return None
    shift = max(wanted, 0)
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


def _centres_and_weights(x: Array, classes: Ints | None, table: bool) -> tuple[Floats, Floats]:
    """Each column's centre, and one over its spread, or zero for a constant column.

    The tails are pulled in first, so that an outlier cannot flatten a column. The spread is
    wide enough that only the tails saturate, and only where that merges no ``classes``.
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
    # A rare flag, such as one category of many, would otherwise outweigh every measurement.
    spreads[table & ((drawn == low) | (drawn == high)).all(axis=0)] = _FLAG_SPREAD
    centres, reaches = low + centres * (high - low), REACH * spreads * span
    if classes is not None:
        for sign, ends in (1, x.max(axis=0)), (-1, x.min(axis=0)):
            for column in np.flatnonzero(sign * (ends - centres) > reaches):
                distances = sign * (x[:, column] - centres[column])
                reaches[column] = _telling_reach(distances, classes, reaches[column])
    return centres, REACH / reaches


def _telling_reach(distances: Floats, classes: Ints, reach: float) -> float:
    """Widen ``reach`` until the samples beyond it show no order among their classes."""
    sizes = np.bincount(classes)
    while len(far := np.flatnonzero(distances > reach)) > 1:
        far = far[np.argsort(distances[far], kind="stable")]
        far = far[:: len(far) // _TAIL_SAMPLES + 1]
        present, own = np.unique(classes[far], return_inverse=True)
        below = np.cumsum(own[:, None] == np.arange(len(present)), axis=0)
        total, below = below[-1], below[:-1]
        # The G-test of each cut between two different values.
        evidence = 2 * (_entropy(total) - _entropy(below) - _entropy(total - below))
        evidence[np.diff(distances[far]) == 0] = 0
        cut = int(evidence.argmax())
        by_chance = _CHANCE + 2 * (len(present) + log(len(far)))
        # However few its samples, a class that lies out here as a whole is no set of outliers.
        sides = np.maximum(below[cut], total - below[cut])
        whole = (sides == sizes[present]) & (sides > 1)
        if evidence[cut] < (_CHANCE / 2 if whole.any() else by_chance):
            break
        near, beyond = distances[far[cut]], distances[far[cut + 1 :]]
        reach = min(2 * float(near), float(np.median(beyond)))
    return reach


def _entropy(counts: Ints) -> Floats:
    """The information in the classes of so many samples of each, in nats."""
    totals = counts.sum(axis=-1)
    return np.asarray(xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1))
