"""Signals as ``x[sample, time, channel]``: clips of one length, or windows cut from logs."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.front_end import FrontEnd, Sampling
from birdwing_golden.network.model import Model

from .recordings import Recordings, holds_recordings, read_recordings
from .samples import MAX_BYTES, Data, Split

_LONGEST_CLIP_SECONDS = 4
"""Where most recordings are longer, they are cut into windows of about a second."""

_WHOLE_CLIPS = 0.99
"""The share of clips that the default window holds whole."""


def is_signal(source: object, window: int | None, hop: int | None, model: Model | None) -> bool:
    """Whether ``source`` is for ``read_signals``."""
    return (
        window is not None
        or hop is not None
        or bool(model and model.front)
        or (isinstance(source, Data) and source.sampling is not None)
        or _is_sound(source)
    )


def read_signals(
    source: object,
    split: Split,
    plain: Callable[[], Data],
    *,
    window: int | None = None,
    hop: int | None = None,
    front: FrontEnd | None = None,
) -> Data:
    """Read sound files, or else cut up the log or the arrays that ``plain`` reads.

    For a model's ``front`` end, one recording with no label stays whole, as a stream.
    """
    if front:
        window, hop = front.window, front.hop
    elif (window is not None and window < 2) or (hop is not None and hop < 1):
        raise InputError("a window has at least 2 samples, and a hop at least 1")
    if isinstance(source, Data) and source.sampling:
        if window not in (None, source.x.shape[1]) and (source.y is not None or len(source) > 1):
            raise InputError(f"its windows have {source.x.shape[1]:,} samples, not {window:,}")
        if front and front.rate and (rate := source.sampling.rate) not in (None, front.rate):
            raise InputError(f"it was read at {rate:,} Hz, but the model takes {front.rate:,}")
        return source
    rows, is_log = None, False
    if isinstance(source, str | Path) and _is_sound(source):
        found = read_recordings(Path(source), split, front)
    else:
        rows = plain()
        is_log = rows.x.ndim == 2 and (rows.x.shape[1] == front.channels if front else bool(window))
        if rows.x.ndim > 3 or (rows.names and not is_log):
            raise InputError(
                "a signal is x[sample, time, channel], or a table with --window, "
                f"but the data has shape {rows.x.shape}"
            )
        found = _runs(rows) if is_log else _arrays(rows)

    lengths = np.array([len(signal) for signal in found.signals])
    window = window or (_default_window(lengths, found.rate) if found.rate else int(lengths[0]))
    clips = not is_log and (front.clips if front else bool(np.median(lengths) <= window))
    if front and found.labels is None and len(lengths) == 1 and lengths[0] > window:
        x, y, groups = _stream(found.signals[0], front), None, None
    else:
        hop = hop or (None if clips else window // 2)
        x, owners = _windows(found, window, None if clips else hop, pad=not is_log)
        y, groups = None if found.labels is None else found.labels[owners], found.groups[owners]
        if not front and y is not None and found.labels is not None:
            _check_none_lost(found.labels, y, window)
        if rows and not is_log and rows.groups is None and clips:
            groups = None  # Nothing says whether windows in arrays overlap.
    if front:
        front.scale(x)
    sampling = Sampling(hop, found.rate, clips)
    if rows:
        return replace(rows, x=x, y=y, groups=groups, sampling=sampling)
    return Data(x, y, groups=groups, sampling=sampling)


def _is_sound(source: object) -> bool:
    named = isinstance(source, str) and source in ("digits", "noise")
    return isinstance(source, str | Path) and not named and holds_recordings(Path(source))


def _runs(rows: Data) -> Recordings:
    """A log, cut wherever its label or its group changes."""
    changes = np.zeros(len(rows) - 1, bool)
    for column in rows.y, rows.groups:
        if column is not None:
            changes |= column[1:] != column[:-1]
    starts = np.append(0, np.flatnonzero(changes) + 1)
    labels = None if rows.y is None else rows.y[starts]
    groups = np.arange(len(starts)) if rows.groups is None else rows.groups[starts]
    return Recordings(np.split(rows.x, starts[1:]), labels, groups)


def _arrays(rows: Data) -> Recordings:
    groups = np.arange(len(rows)) if rows.groups is None else rows.groups
    return Recordings(list(rows.x.reshape(*rows.x.shape[:2], -1)), rows.y, groups)


def _default_window(lengths: Array, rate: int) -> int:
    if np.median(lengths) > _LONGEST_CLIP_SECONDS * rate:
        return max(1 << rate.bit_length() - 1, 2)
    return max(
        int(min(np.quantile(lengths, _WHOLE_CLIPS, method="higher"), 4 * np.median(lengths))), 2
    )


def _windows(found: Recordings, window: int, hop: int | None, *, pad: bool) -> tuple[Array, Array]:
    """The windows, and the recording that each is from. With no ``hop``, each gives one."""
    lengths = np.array([len(signal) for signal in found.signals])
    counts = np.maximum((lengths - window) // hop + 1, pad) if hop else np.ones_like(lengths)
    if not counts.any():
        raise InputError(
            f"a window has {window:,} samples, but the longest run of rows with one label and "
            f"group has {lengths.max():,}"
        )
    first = found.signals[0]
    if int(counts.sum()) * window * first[0].nbytes > MAX_BYTES:
        raise InputError(
            f"its {counts.sum():,} windows are over the limit of {MAX_BYTES >> 30} GiB: "
            "use a longer hop or a shorter window"
        )
    parts = [
        sliding_window_view(signal, window, axis=0)[::hop].swapaxes(1, 2)
        if hop and len(signal) >= window
        else _clip(signal, window)[None]
        for signal, count in zip(found.signals, counts, strict=True)
        if count
    ]
    return np.concatenate(parts), np.repeat(np.arange(len(counts)), counts)


def _clip(signal: Array, window: int) -> Array:
    """A long clip's loudest part, or a short one padded with its mean."""
    if len(signal) <= window:
        return _padded(signal, window - len(signal))
    energies = np.square(signal - signal.mean(axis=0)).sum(axis=1).cumsum()
    start = int(np.argmax(energies[window - 1 :] - np.append(0, energies[:-window])))
    return signal[start : start + window]


def _stream(signal: Array, front: FrontEnd) -> Array:
    """A whole recording, and after it enough silence to end an event."""
    if not (front.analysis and front.events):
        return signal[None]
    analysis = front.analysis
    silence = analysis.spectrum.points + (front.events.hold + 1) * analysis.stride
    return _padded(signal, silence)[None]


def _padded(signal: Array, count: int) -> Array:
    mean = signal.mean(axis=0)
    filling = (mean if signal.dtype.kind == "f" else np.rint(mean)).astype(signal.dtype)
    return np.concatenate([signal, np.broadcast_to(filling, (count, len(filling)))])


def _check_none_lost(labels: Array, kept: Array, window: int) -> None:
    if lost := set(labels.tolist()) - set(kept.tolist()):
        raise InputError(
            f"the label {min(lost, key=str)!r} never lasts for a window of {window:,} rows: "
            "use a shorter window, or leave those rows out"
        )
