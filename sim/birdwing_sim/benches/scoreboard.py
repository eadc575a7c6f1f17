"""Compares everything that a core sends with the integer model."""

import sys
from collections import deque
from dataclasses import dataclass

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.network.model import Model
from birdwing_hw.frames import expected_results
from birdwing_hw.info import CoreInfo

from .player import Beats, Fault


@dataclass
class Reign:
    """One model's time in the core, in clocks.

    It gives no result before ``earliest``, and answers every frame that begins after ``latest``.
    """

    model: Model
    earliest: int = 0
    latest: int = sys.maxsize
    answered: int = 0


class Scoreboard:
    """Pairs results with frames, in order. A frame names a row of ``words[sample, feature]``.

    Messages count samples from ``first + 1``. The latest result for each sample is in ``results``.
    """

    def __init__(self, info: CoreInfo, model: Model, words: Ints, first: int = 0) -> None:
        self.info, self.words, self.first = info, words, first
        self.frame = info.result_frame
        self.reigns = deque([Reign(model)])
        self.results = np.zeros((len(words), self.frame.values), np.int64)
        self.wrong = np.zeros(len(words), bool)
        self.mismatch: tuple[int, Fault] | None = None
        """The first sample that differed, counted from 0, and how."""
        self.latency: int | None = None
        """Of the first frame."""
        self.spacings: set[int] = set()
        """The clocks a sample from one result to the next, since the last ``restart``."""
        self.answered = self.flagged = 0
        self.restart()

    def restart(self) -> None:
        """Forget the frames that have had no result, as a reset does."""
        none: Ints = np.zeros(0, np.int64)
        self._samples = self._starts = self._latest = self._periods = none
        self._whole = np.zeros(0, bool)
        self._beats: Beats | None = None
        self.spacings = set()

    @property
    def in_flight(self) -> int:
        """Frames that the core has begun to take and has not answered."""
        return len(self._starts)

    @property
    def awaited(self) -> int | None:
        """The sample whose result is due next, counted from 0."""
        return self.first + int(self._samples[0]) if len(self._samples) else None

    def expect(self, samples: Ints, whole: Array, periods: Ints | None = None) -> None:
        """Note the next frames, and which of them have the right length.

        A signal's results each follow the one before by ``periods`` samples.
        """
        self._periods = np.append(
            self._periods, np.ones_like(samples) if periods is None else periods
        )
        self._samples = np.concatenate([self._samples, samples])
        self._whole = np.concatenate([self._whole, whole])

    def check(self, starts: Ints, beats: Beats) -> None:
        """Take what the player has logged. A result that no frame asked for raises ``Fault``."""
        if self._beats:
            beats = Beats(*map(np.concatenate, zip(self._beats, beats, strict=True)))
        starts, size = np.concatenate([self._starts, starts]), self.info.output_beats
        count = min(len(beats.clocks) // size, len(starts))
        if count:
            frames = (
                field[: count * size].reshape(count, size, *field.shape[1:]) for field in beats
            )
            self._score(self._samples[:count], self._whole[:count], starts[:count], Beats(*frames))
        self._samples, self._whole = self._samples[count:], self._whole[count:]
        self._starts, self._beats = starts[count:], Beats(*(f[count * size :] for f in beats))
        if len(self._beats.clocks) and not self.in_flight:
            clock = int(self._beats.clocks[0])
            message = f"at clock {clock:,} the core sent a result that no frame asked for"
            raise Fault(message, clock - self.info.latency_clocks, clock)

    def _score(self, samples: Ints, whole: Array, starts: Ints, frames: Beats) -> None:
        clocks = frames.clocks[:, 0]
        if self.latency is None:
            self.latency = int(clocks[0] - starts[0])
        gaps = np.diff(np.concatenate([self._latest, clocks]))
        periods, self._periods = np.split(self._periods, [len(clocks)])
        # A gap that is no whole number of clocks a sample must show, so it gives both neighbours.
        periods = periods[len(clocks) - len(gaps) :]
        self.spacings.update(np.union1d(gaps // periods, -(-gaps // periods)).tolist())
        self._latest = clocks[-1:]
        self.answered += len(samples)
        self.flagged += int((~whole).sum())
        got = self.frame.unpack(frames.data)
        self.results[samples] = got

        last = np.arange(self.info.output_beats) == self.info.output_beats - 1
        flaws = {
            "the result has unknown bits": frames.unknown.any(axis=1),
            "tlast is not on the result's last beat alone": (frames.tlast != last).any(axis=1),
            "tuser flags a good frame": frames.tuser.any(axis=1) & whole,
            "tuser does not flag a frame of the wrong length": ~frames.tuser.all(axis=1) & ~whole,
        }
        expected = self._expected(samples, whole, starts, clocks, got)
        differs = (self.frame.pack(expected) != frames.data).any(axis=(1, 2))
        wrong = np.logical_or.reduce([differs, *flaws.values()])
        self.wrong[samples[wrong]] = True
        if wrong.any() and not self.mismatch:
            row = int(wrong.argmax())
            flaw = next((text for text, rows in flaws.items() if rows[row]), None)
            sample = self.first + int(samples[row])
            message = f"sample {sample + 1:,}: {flaw or self._difference(got[row], expected[row])}"
            self.mismatch = sample, Fault(message, int(starts[row]), int(frames.clocks[row, -1]))

    def _expected(self, samples: Ints, whole: Array, starts: Ints, clocks: Ints, got: Ints) -> Ints:
        """What each result should be. A model reigns for as long as its results can be right."""
        parts, done = [], 0
        while done < len(samples):
            reign, rest = self.reigns[0], slice(done, None)
            expected = expected_results(reign.model, self.words[samples[rest]]) * whole[rest, None]
            if len(self.reigns) > 1:
                heir = self.reigns[1]
                over = (expected != got[rest]).any(axis=1) | (starts[rest] > heir.latest)
                over &= clocks[rest] >= heir.earliest
                if over.any():
                    expected = expected[: over.argmax()]
                    self.reigns.popleft()
            parts.append(expected)
            reign.answered += len(expected)
            done += len(expected)
        return np.concatenate(parts)

    def _difference(self, got: Ints, expected: Ints) -> str:
        fields = np.flatnonzero(got != expected)[:4]
        if not len(fields):
            return "the result's padding is not zero"

        def describe(values: Ints) -> str:
            return ", ".join(
                f"{self.frame.fields[i].name.removesuffix('_index')} {values[i]}"
                if self.info.classes
                else f"y[{i}] = {values[i]}"
                for i in fields
            )

        return f"the core gave {describe(got)}; the integer model gives {describe(expected)}"
