"""Data for models that give values: complex samples, a test signal, and signal-to-noise ratio."""

from math import inf, log10, prod

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..network.model import Model
from .transform import Transform

_LEAST_INPUT_SNR_DB = 40


def white_noise(model: Model, count: int = 256, seed: int = 0) -> Array:
    """``count`` samples whose features are uniform over all that the core takes in."""
    features, intake = model.features, model.intake
    levels = np.random.default_rng(seed).integers(
        intake.output.low, intake.output.high + 1, (count, features.count)
    )
    x: Array = levels << intake.shift
    if features.gain is not None:
        x = np.divide(x, features.gain, np.zeros(x.shape), where=features.gain != 0)
        x += features.offset
    return x.reshape(count, *features.shape)


def as_samples(model: Model, x: Array) -> Array:
    """Lay ``x`` out for ``model.predict`` and ``model.words``.

    A transform takes one signal or one a row, real or complex, and refuses any that its input
    words would clip or round away. Other models take ``x`` as it is.
    """
    transform = Transform.of(model)
    if x.dtype.kind == "c" and not (transform and transform.complex_input):
        raise InputError("the data is complex, but the model takes real numbers")
    if not transform:
        return x
    x, points = np.atleast_2d(x), model.features.shape[0]
    given = prod(x.shape[1:])
    if transform.complex_input and given == points:
        x = np.stack([x.real, x.imag], axis=-1)
    elif x.dtype.kind == "c" or given != model.features.count:
        raise InputError(f"the transform takes {points} points a sample, but the data has {given}")
    scaled, word = model.features.scale(x).astype(np.float64), model.intake.output
    words, step = np.floor(scaled + 0.5), model.network.word_step
    # A real signal may touch its full scale, which is one step past the highest word.
    high = word.high + (transform.precision.full_scale is not None)
    if (outside := (words < word.low) | (words > high)).any():
        sample, feature = np.argwhere(outside)[0]
        raise InputError(
            f"sample {sample + 1} holds {scaled[sample, feature] * step:g}, but the transform "
            f"takes {word.low * step:g} to {high * step:g}: scale the data, or make the "
            "transform with more input bits or a larger full scale"
        )
    if transform.precision.full_scale is None and snr_db(scaled, words) < _LEAST_INPUT_SNR_DB:
        raise InputError(
            f"the transform takes integers, and rounding would spoil this data, which peaks at "
            f"{np.abs(scaled).max():g}: scale the data, or make the transform with a full scale"
        )
    return x


def as_values(model: Model, y: Array) -> Array:
    """Join the parts in what ``model.predict`` gave, if the model's outputs are complex."""
    transform = Transform.of(model)
    return y[:, 0::2] + 1j * y[:, 1::2] if transform and transform.complex_output else y


def snr_db(reference: Array, got: Array) -> float:
    """The energy of ``reference`` over that of the error, in decibels. Infinite with no error."""
    reference = np.asarray(reference, np.result_type(reference, np.float64))
    signal, noise = (float(np.linalg.norm(part)) for part in (reference, got - reference))
    if not (signal and noise):
        return -inf if noise else inf
    return 20 * log10(signal / noise)
