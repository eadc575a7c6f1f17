"""Random variations of training signals: shifts, changes of speed and gain, and noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, Floats
from ..network.front_end import FrontEnd

_VALUES_AT_ONCE = 1 << 18
_MOST_AT_ONCE = 32
_SPEED = 0.06
_SHIFT = 1 / 16
"""Of the window."""

_GAIN_DB, _EVENT_GAIN_DB = 2.0, 12.0
"""A machine's sensor is fixed to it, but a speaker may stand anywhere."""

_SIGNAL_TO_NOISE_DB = (12.0, 60.0)
_POLES = (0.0, 0.0, 0.5, 0.9)
"""Of the low-pass filters that colour the noise. Zero leaves it white."""


def varied_features(front: FrontEnd, samples: Array, rng: np.random.Generator) -> Array:
    """The features of one random variation of each window ``samples[window, time, channel]``."""
    from scipy.signal import lfilter

    count, window, channels = samples.shape
    size = min(max(_VALUES_AT_ONCE // (window * channels), 1), _MOST_AT_ONCE)
    white = rng.standard_normal((4 * window, channels))
    coloured = np.concatenate(
        [lfilter([1], [1, -pole], white, 0) * (1 - pole**2) ** 0.5 for pole in _POLES]
    )
    noises = sliding_window_view(coloured.astype(np.float32), window, axis=0).swapaxes(1, 2)
    gain_db = _EVENT_GAIN_DB if front.events else _GAIN_DB
    features = np.empty((count, front.shape[0] * front.shape[1]), np.int16)
    for rows in np.array_split(rng.permutation(count), -(-count // size)):
        varied = (_stretched if front.events else _shifted)(samples[rows].astype(np.float32), rng)
        # A constant part, such as gravity, neither grows with the gain nor counts as signal.
        steady = varied.mean(axis=1, keepdims=True)
        varied -= steady
        strength = np.sqrt(np.einsum("ntc,ntc->nc", varied, varied) / window)[:, None]
        strength *= _amplitudes(-_SIGNAL_TO_NOISE_DB[1], -_SIGNAL_TO_NOISE_DB[0], len(rows), rng)
        varied += noises[rng.integers(len(noises), size=len(rows))] * strength
        varied *= _amplitudes(-gain_db, gain_db, len(rows), rng)
        found = front.windows(varied + steady, fixed=False).features
        features[rows] = np.rint(found).clip(-(1 << 15), (1 << 15) - 1)
    return features


def _shifted(samples: Floats, rng: np.random.Generator) -> Floats:
    """Beyond its ends a window is mirrored."""
    last = samples.shape[1] - 1
    times = np.arange(last + 1) - round(rng.uniform(-_SHIFT, _SHIFT) * last)
    return np.asarray(samples.take(last - np.abs(last - np.abs(times)), axis=1))


def _stretched(samples: Floats, rng: np.random.Generator) -> Floats:
    """Delay an event, and change its speed. Beyond its ends it holds its value."""
    last = samples.shape[1] - 1
    times = np.arange(last + 1) * (1 + rng.uniform(-_SPEED, _SPEED))
    times = (times - rng.uniform(0, _SHIFT) * last).clip(0, last)
    before = np.minimum(times.astype(np.intp), last - 1)
    earlier, later = samples.take(before, axis=1), samples.take(before + 1, axis=1)
    return np.asarray(earlier + (later - earlier) * (times - before).astype(np.float32)[:, None])


def _amplitudes(low_db: float, high_db: float, count: int, rng: np.random.Generator) -> Floats:
    return (10 ** (rng.uniform(low_db, high_db, (count, 1, 1)) / 20)).astype(np.float32)
