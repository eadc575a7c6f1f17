"""The front end of a model for signals: from a stream of samples to its classifier's features.

    samples -> frames -> band levels and means -> history -> rows of features

A recording is ``[time, channel]``. One of exactly ``window`` samples is a clip, and gives exactly
one row of results. A longer one is a stream, and gives one at each hop, or for each event.
"""

from dataclasses import dataclass, replace
from math import isfinite
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, Ints
from ..errors import InputError
from .events import Events
from .fixed_point import Format
from .spectrum import LEVEL, SAMPLE, Spectrum

MAX_CHANNELS = 64
MAX_WINDOW = 1 << 20
MAX_HISTORY = 1024

FEATURE = Format(8, signed=True)
MID_LEVEL = -FEATURE.low

RELATIVE_REACH = 32
"""Relative features run from minus this, 48 dB below the peak, to this at the peak."""

_VALUES_AT_ONCE = 1 << 20
_MOST_SATURATED = 0.25


@dataclass(frozen=True)
class Analysis:
    """How a window becomes ``[rows, channels * columns]`` features.

    A frame ends every ``stride`` samples, and the last ``history`` are kept. Each channel's
    columns are its bands and, with a ``mean_shift``, its mean less that many bits. From the
    history, or from an event's part of it, ``rows * pool`` evenly spaced frames are taken, and each
    ``pool`` of them is averaged. Levels are measured from ``centre`` or, with none, from the peak.
    """

    spectrum: Spectrum
    stride: int
    history: int
    rows: int
    pool: int
    centre: int | None = None
    mean_shift: int | None = None
    events: Events | None = None

    def __post_init__(self) -> None:
        if self.stride < 1 or not 1 <= self.history <= MAX_HISTORY:
            raise InputError(f"cannot keep {self.history} frames with a stride of {self.stride}")
        if min(self.rows, self.pool) < 1 or self.picks.bit_count() != 1 or self.picks > MAX_HISTORY:
            raise InputError(f"cannot make {self.rows} rows of {self.pool} frames each")
        if not (0 <= (self.centre or 0) <= LEVEL.high and 0 <= (self.mean_shift or 0) <= 8):
            raise InputError(f"cannot centre on {self.centre} or shift means by {self.mean_shift}")
        if self.events and self.events.lead + self.events.hold >= self.history:
            raise InputError(f"a history of {self.history} frames is too short for events")

    @property
    def columns(self) -> int:
        return self.spectrum.bands + (self.mean_shift is not None)

    @property
    def picks(self) -> int:
        return self.rows * self.pool

    @property
    def span(self) -> int:
        """The samples that the history covers."""
        return (self.history - 1) * self.stride + self.spectrum.points

    def levels(self, samples: Array, *, fixed: bool = True) -> Array:
        """``[recording, frame, channel, column]`` of ``samples[recording, time, channel]``."""
        spectrum = self.spectrum
        frames = sliding_window_view(samples, spectrum.points, axis=1)[:, :: self.stride]
        levels = np.empty((*frames.shape[:3], self.columns), np.int16 if fixed else np.float32)
        count = max(_VALUES_AT_ONCE // frames[0, 0].size, 1)
        recordings = max(count // frames.shape[1], 1)
        for first in range(0, len(frames), recordings):
            for start in range(0, frames.shape[1], count):
                part = np.s_[first : first + recordings, start : start + count]
                flat = frames[part].reshape(-1, spectrum.points)
                columns: Array = spectrum.levels(flat) if fixed else spectrum.float_levels(flat)
                if self.mean_shift is not None:
                    means = flat.mean(axis=1, dtype=np.float64) / (1 << self.mean_shift)
                    means = FEATURE.saturate(np.floor(means) if fixed else means - 0.5)
                    columns = np.column_stack([columns, means + MID_LEVEL])
                levels[part] = columns.reshape(levels[part].shape)
        return levels

    def loudness(self, levels: Array) -> Array:
        """The highest level of any band of any channel, for each frame."""
        return np.asarray(levels[..., : self.spectrum.bands].max(axis=(-2, -1)))

    def features(self, levels: Array, ends: Ints, reaches: Ints, recordings: Ints) -> Array:
        """A row for each history that ends with frame ``ends`` of one of the ``recordings``."""
        starts = ends + 1 - self.history
        kept = starts[:, None] + np.arange(self.history)
        loudness = self.loudness(levels)[recordings[:, None], kept]
        first, length = np.zeros_like(ends), reaches
        if self.events:
            first, length = self.events.spans(loudness, reaches)
        middles = (2 * np.arange(self.picks) + 1) * length[:, None] // (2 * self.picks)
        picked = ((starts + first)[:, None] + middles).reshape(-1, self.rows, self.pool)
        exact = levels.dtype.kind == "i"
        rows = np.zeros((len(ends), self.rows, *levels.shape[2:]), np.int32 if exact else "f4")
        for frames in picked.transpose(2, 0, 1):
            rows += levels[recordings[:, None], frames]
        rows = rows // self.pool if exact else (rows - (self.pool - 1) / 2) / self.pool
        bands = rows[..., : self.spectrum.bands]
        if self.centre is None:
            within = np.arange(self.history) >= first[:, None]
            peak = loudness.max(axis=1, where=within, initial=0)[:, None, None, None]
            np.maximum(bands - peak + RELATIVE_REACH, -RELATIVE_REACH, out=bands)
        else:
            bands -= self.centre
        rows[..., self.spectrum.bands :] -= MID_LEVEL
        return FEATURE.saturate(rows).astype(np.int8 if exact else np.float32)


@dataclass(frozen=True)
class Sampling:
    """What is known of training signals besides their values. ``FrontEnd`` explains the fields."""

    hop: int | None = None
    rate: int | None = None
    clips: bool = True


class Windows(NamedTuple):
    """One entry for each result: its recording, how many of that recording's samples had come,
    and the classifier's ``features[result, feature]``."""

    recordings: Ints
    times: Ints
    features: Array


@dataclass(frozen=True)
class FrontEnd:
    """Answers for the last ``window`` samples, every ``hop`` samples or once for each event.

    With no ``analysis``, the features are the window's samples, as ``[channel, time]``.
    ``rate`` is the samples a second that the model was trained on, if known. With ``clips`` each
    labelled recording is one example, and without, it is cut into windows. The host makes a sample
    from a channel's value as ``(value - offset) * gain``; with neither, values are 16-bit samples.
    """

    channels: int
    window: int
    hop: int
    analysis: Analysis | None = None
    rate: int | None = None
    clips: bool = False
    offset: tuple[float, ...] | None = None
    gain: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise InputError(f"a signal has 1 to {MAX_CHANNELS} channels, not {self.channels:,}")
        if not (2 <= self.window <= MAX_WINDOW and 1 <= self.hop <= MAX_WINDOW):
            raise InputError(
                f"a window has 2 to {MAX_WINDOW:,} samples and a hop 1 to as many, "
                f"not {self.window:,} and {self.hop:,}"
            )
        if self.rate is not None and self.rate < 1:
            raise InputError(f"a signal cannot have {self.rate} samples a second")
        if self.analysis and (self.analysis.span > self.window or self.hop % self.analysis.stride):
            raise InputError("the frames do not fit the window and its hop")
        if (self.offset or self.gain) and not all(
            terms and len(terms) == self.channels and all(map(isfinite, terms))
            for terms in (self.offset, self.gain)
        ):
            raise InputError("each channel needs one finite offset and one finite gain")

    @property
    def shape(self) -> tuple[int, int]:
        """Of the classifier's features."""
        if self.analysis:
            return self.analysis.rows, self.channels * self.analysis.columns
        return self.channels, self.window

    @property
    def events(self) -> Events | None:
        return self.analysis.events if self.analysis else None

    @property
    def in_core(self) -> "FrontEnd":
        """What a core has built in. It takes samples, and knows nothing of their source."""
        return replace(self, rate=None, clips=False, offset=None, gain=None)

    def scale(self, x: Array) -> Array:
        """``x`` as ``[recording, time, channel]`` in the units of samples, unrounded."""
        if x.ndim == 2 and self.channels == 1:
            x = x[..., None]
        if x.ndim != 3 or x.shape[2] != self.channels or x.shape[1] < self.window or not len(x):
            raise InputError(
                f"the model takes signals as [sample, time, channel], with {self.window:,} or more "
                f"times and {self.channels} channels, but the data has shape {x.shape}"
            )
        if x.dtype.kind == "f" and not np.isfinite(x).all():
            raise InputError("the signal has a value that is not a number")
        if self.gain and self.offset:
            x = (x - np.array(self.offset)) * np.array(self.gain)
        elif x.dtype.kind == "f" and np.abs(x).max() <= 1 and (x != np.rint(x)).any():
            raise InputError(
                "the model takes 16-bit samples, but the data runs from -1 to 1: "
                "multiply it by 32,768"
            )
        if x.dtype != np.int16 and np.mean((x < SAMPLE.low) | (x > SAMPLE.high)) > _MOST_SATURATED:
            raise InputError("the signal is far larger than any in training: check its unit")
        return x

    def samples(self, x: Array) -> Ints:
        """The integers ``[recording, time, channel]`` that go into the core."""
        x = self.scale(x)
        return x if x.dtype == np.int16 else SAMPLE.round(x.astype(np.float64)).astype(np.int16)

    def features(self, x: Array, *, fixed: bool = True) -> Array:
        """The classifier's features for every result of every recording in ``x``, in order."""
        return self.windows(self.samples(x) if fixed else self.scale(x), fixed=fixed).features

    def windows(self, samples: Array, *, fixed: bool = True, marked: bool = True) -> Windows:
        """What a core makes of ``samples[recording, time, channel]``, each from a fresh start.

        A recording that is not ``marked`` with ``tlast`` is a stream, whatever its length.
        """
        count, length = samples.shape[:2]
        times: Ints = np.arange(self.window, length + 1, self.hop)
        recordings, times = np.repeat(np.arange(count), len(times)), np.tile(times, count)
        features: Array = np.zeros((0, *self.shape), np.int16)
        if length >= self.window and not self.analysis:
            features = sliding_window_view(samples, self.window, axis=1)[:, :: self.hop]
        elif length >= self.window and (analysis := self.analysis):
            levels = analysis.levels(samples[:, self.window - analysis.span :], fixed=fixed)
            ends = (times - self.window) // analysis.stride + analysis.history - 1
            reaches = np.full(len(ends), analysis.history)
            if analysis.events and not (marked and length == self.window):
                found = [
                    (number, *end)
                    for number, loudness in enumerate(analysis.loudness(levels))
                    for end in analysis.events.ends(loudness, analysis.history)
                ]
                recordings, ends, reaches = np.array(found, np.int64).reshape(-1, 3).T
                times = self.window + (ends + 1 - analysis.history) * analysis.stride
            features = analysis.features(levels, ends, reaches, recordings)
        return Windows(recordings, times, features.reshape(-1, self.shape[0] * self.shape[1]))
