"""Recordings for a core that takes signals, and the results that each must give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.network.front_end import FrontEnd
from birdwing_golden.network.model import Model
from birdwing_golden.network.spectrum import SAMPLE

_POOL = 48
_LONGEST_WINDOWS = 4
_BURSTS_A_WINDOW = 3


class Run(NamedTuple):
    """Recordings in a row: their ``samples[beat, channel]``, and which beats are the ``last`` of
    one, or make a result ``due``. Each result has one of ``rows`` of the classifier's words."""

    samples: Ints
    last: Array
    due: Array
    rows: Ints


@dataclass(frozen=True, eq=False)
class Recordings:
    """Recording ``n`` is ``signals[n]``. Its results are those from ``firsts[n]`` up to
    ``firsts[n + 1]``, each for a row of ``words`` and due after ``times`` samples."""

    signals: Sequence[Ints]
    firsts: Ints
    times: Ints
    words: Ints

    @classmethod
    def of(cls, model: Model, signals: Sequence[Ints]) -> "Recordings":
        assert model.front
        found = [model.front.windows(signal[None]) for signal in signals]
        firsts = np.cumsum([0, *(len(one.times) for one in found)])
        features = np.concatenate([one.features for one in found])
        times = np.concatenate([one.times for one in found])
        return cls(signals, firsts, times, model.front_words(features))

    def run(self, numbers: Ints) -> Run:
        """The recordings with these ``numbers``, one after another."""
        lengths = np.array([len(self.signals[number]) for number in numbers])
        rows = [np.arange(self.firsts[number], self.firsts[number + 1]) for number in numbers]
        last, due = np.zeros((2, lengths.sum()), bool)
        last[lengths.cumsum() - 1] = True
        for start, own in zip(lengths.cumsum() - lengths, rows, strict=True):
            due[start + self.times[own] - 1] = True
        samples = np.concatenate([self.signals[number] for number in numbers])
        return Run(samples, last, due, np.concatenate(rows))


def mixed_signals(front: FrontEnd, given: Ints | None, rng: np.random.Generator) -> list[Ints]:
    """Clips, streams, and recordings too short for a result; the first is a clip.

    They are cut from the ``given`` samples, or from bursts of noise of every loudness.
    """
    window = front.window
    lengths = rng.integers(1, _LONGEST_WINDOWS * max(window, front.hop), _POOL)
    lengths[::3] = window
    if given is None:
        edges = rng.random(lengths.sum()) < _BURSTS_A_WINDOW / window
        sizes = 2 ** rng.uniform(-2, SAMPLE.bits + 1, edges.sum() + 1)[edges.cumsum()]
        noise = rng.normal(size=(len(sizes), front.channels)) * sizes[:, None]
        return np.split(SAMPLE.round(noise).astype(np.int16), lengths.cumsum()[:-1])
    samples = given.reshape(-1, front.channels)
    starts = rng.integers(len(samples), size=_POOL) // window * window
    return [
        samples.take(np.arange(start, start + length), axis=0, mode="wrap")
        for start, length in zip(starts, lengths, strict=True)
    ]
