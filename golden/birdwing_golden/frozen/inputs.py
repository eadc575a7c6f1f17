"""Standardising a table for a frozen core, where each bit of a feature costs logic at every use.

Each feature gets the centre and the step that lose least in its few bits. Where the core scales
integers itself, the step is a power of two, so that it needs no multiplier.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Floats
from ..network.chain import InputQuantiser
from ..network.fixed_layer import Scale
from ..network.fixed_point import Format
from ..training.scaling import REACH, Scaling

_LIMIT = 2.5
"""The real value of a feature's full range, which gives it about unit variance."""

_VALUES = 1 << 20
_OCTAVES = 6
_HOST_STEPS_AN_OCTAVE = 4
_MAX_POWERS = 27
"""The most that the features' powers of two may differ, for products to fit the integer model."""


def narrowed(scaling: Scaling, x: Array) -> Scaling:
    """Fit a standard ``scaling`` again, to ``x[sample, ...]``."""
    drawn = scaling.features.scale(x[:: -(-x.size // _VALUES)]).astype(np.float64)
    if not scaling.layers:
        return _on_host(scaling, drawn)
    # Features saturate close to the training range, so a wider word would only cost logic.
    needed = Format.holding(int(x.min()), int(x.max()))
    word = Format(8 * needed.bytes, needed.signed)
    return _in_core(replace(scaling, intake=InputQuantiser(word, word.bits)), drawn)


def _on_host(scaling: Scaling, words: Floats) -> Scaling:
    features, intake = scaling.features, scaling.intake
    assert features.offset is not None and features.gain is not None
    coarsest = 2.0**intake.shift
    octaves = np.arange(-_OCTAVES * _HOST_STEPS_AN_OCTAVE, 1) / _HOST_STEPS_AN_OCTAVE
    tries = np.outer(coarsest * 2**octaves, np.ones(features.count))
    centres, steps = _best(intake.word.saturate(words), tries, intake.output, whole=False)
    offset = features.offset + centres / np.where(features.gain, features.gain, np.inf)
    return Scaling(
        replace(features, offset=offset, gain=features.gain / steps),
        InputQuantiser(intake.word, intake.bits),
        _LIMIT / intake.output.magnitude,
    )


def _in_core(scaling: Scaling, words: Floats) -> Scaling:
    (layer,), (scale,) = scaling.layers, scaling.scales
    assert layer.bias is not None
    output, varies = Format(scale.output_bits, signed=True), layer.weights.ravel() > 0
    spreads = 1 / np.where(varies, layer.weights.ravel(), 1)
    words = np.clip(words, *((end - layer.bias[0]) * spreads for end in (-REACH, REACH)))
    coarsest = np.ceil(np.log2(REACH * spreads / output.magnitude))
    powers = coarsest + np.arange(-_OCTAVES, 1)[:, None]
    powers = np.maximum(powers, max(coarsest.max() - _MAX_POWERS, 1 - output.bits))
    centres, steps = _best(words, np.exp2(powers), output, whole=True)

    shift = max(int(np.log2(steps.max())), 0)
    whole, step = varies * (1 << shift) / steps, _LIMIT / output.magnitude / (1 << shift)
    weights, bias = whole * step, -whole * centres * step
    layer = replace(layer, weights=weights.reshape(1, -1, 1), bias=bias[None], limit=_LIMIT)
    word = scaling.intake.word
    weight_bits = max(Format.holding(-1, int(whole.max())).bits, shift + 2 - word.bits, 2)
    return replace(scaling, layers=(layer,), scales=(Scale(weight_bits, output.bits, step, shift),))


def _best(values: Floats, tries: Floats, format: Format, *, whole: bool) -> tuple[Floats, Floats]:
    """Each feature's centre and step, from ``tries[try, feature]``. The finest wins a tie.

    A centre is the mean, moved as far as it takes to waste none of the range beyond the values.
    """
    low, mean, high = values.min(axis=0), values.mean(axis=0), values.max(axis=0)
    ends = low - format.low * tries, high - format.high * tries
    centres = np.clip(mean, np.minimum(*ends), np.maximum(*ends))
    if whole:
        # With the half step that rounding adds, the bits below a step then need no adder.
        half = np.floor(tries / 2)
        centres = np.floor((centres - half) / tries + 0.5) * tries + half
    errors = [
        np.square(format.round((values - centre) / step) * step + centre - values).sum(axis=0)
        for centre, step in zip(centres, tries, strict=True)
    ]
    best = np.argmin(errors, axis=0), np.arange(values.shape[1])
    return centres[best], tries[best]
