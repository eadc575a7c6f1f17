"""Sound files, and folders of them with a subfolder for each class."""

from collections import Counter
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.front_end import FrontEnd
from birdwing_golden.network.spectrum import SAMPLE

from .samples import Split, check_size, chosen

_SUFFIXES = (".wav", ".wave", ".flac")
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "train")
_DEPTH = 4
"""Of folders, in which files are sought: a split, a class and two more."""


class Recordings(NamedTuple):
    """Each of ``signals`` is ``[time, channel]``, and has one label and one group."""

    signals: list[Array]
    labels: Array | None
    groups: Array
    rate: int | None = None


def holds_recordings(path: Path) -> bool:
    return any(_sound_files(path)) if path.is_dir() else path.suffix.lower() in _SUFFIXES


def read_recordings(path: Path, split: Split, front: FrontEnd | None) -> Recordings:
    """16-bit samples, at the rate of ``front`` or else at that of most files.

    Where one channel is wanted, or some files have only one, the others are mixed down.
    """
    files, labels = _listing(path, split) if path.is_dir() else ([path], None)
    signals, rates, size = [], [], 0
    for file in files:
        signal, own = _read(file, size)
        signals.append(signal)
        rates.append(own)
        size += signal.nbytes
    rate = (front and front.rate) or Counter(rates).most_common(1)[0][0]
    channels = front.channels if front else min(signal.shape[1] for signal in signals)
    for file, signal in zip(files, signals, strict=True):
        if channels not in (1, signal.shape[1]):
            others = "the model takes" if front else "other files have"
            raise InputError(f"{file} has {signal.shape[1]} channels, and {others} {channels}")
    check_size(sum(ceil(s.nbytes * rate / own) for s, own in zip(signals, rates, strict=True)))
    signals = [_converted(*pair, rate, channels) for pair in zip(signals, rates, strict=True)]
    return Recordings(signals, labels, np.arange(len(files)), rate)


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__")))


def _sound_files(path: Path, depth: int = _DEPTH) -> Iterator[Path]:
    if not path.is_dir():
        if path.suffix.lower() in _SUFFIXES:
            yield path
    elif depth >= 0:
        for entry in _entries(path):
            yield from _sound_files(entry, depth - 1)


def _listing(root: Path, split: Split) -> tuple[list[Path], Array | None]:
    """The split's files, and the names of their classes' folders, as numbers if all are."""
    tops = [entry for entry in _entries(root) if any(_sound_files(entry))]
    parts = {top: _SPLITS.get(top.name.lower()) for top in tops}
    if all(parts.values()):
        wanted = chosen(split, sorted({part for part in parts.values() if part}))
        tops = [entry for top in tops if parts[top] in wanted for entry in _entries(top)]
    elif {"train", "test"} <= set(parts.values()):
        stray = next(top for top in tops if not parts[top])
        raise InputError(f"{stray} is in neither the train folder nor the test folder")
    found = [(file, top) for top in tops for file in _sound_files(top)]
    files, loose = [file for file, _ in found], [file for file, top in found if file == top]
    if len(loose) == len(files):
        return files, None
    if loose:
        raise InputError(f"{loose[0]} has no class: move it into a subfolder, as the others are")
    names = [top.name for _, top in found]
    if all(name.isdecimal() and len(name) < 19 and str(int(name)) == name for name in set(names)):
        return files, np.array([int(name) for name in names])
    return files, np.array(names)


def _read(file: Path, size: int) -> tuple[Array, int]:
    """The samples and the rate of one more file, after others of ``size`` bytes."""
    import soundfile

    try:
        with file.open("rb") as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as sound:
            check_size(size + sound.frames * sound.channels * SAMPLE.bytes)
            values, rate = sound.read(dtype="float32", always_2d=True), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"{file} is not a sound file, or damaged: {error.error_string}") from error
    if not values.size:
        raise InputError(f"{file} holds no samples")
    if not np.abs(values).max() <= 4:
        raise InputError(f"{file} has floating-point samples far outside -1 to 1")
    return SAMPLE.round(values * SAMPLE.magnitude).astype(np.int16), rate


def _converted(signal: Array, own_rate: int, rate: int, channels: int) -> Array:
    if signal.shape[1] == channels and own_rate == rate:
        return signal
    values = signal.astype(np.float32)
    if signal.shape[1] != channels:
        values = values.mean(axis=1, keepdims=True)
    if own_rate != rate:
        from scipy.signal import resample_poly

        values = resample_poly(values, rate, own_rate, padtype="mean")
    return SAMPLE.round(values).astype(np.int16)
