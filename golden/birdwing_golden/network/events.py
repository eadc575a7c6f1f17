"""Events in a stream: when one has ended, and which frames belong to it.

Both follow a frame's loudness, which is the level of its loudest band.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Ints
from ..errors import InputError
from .spectrum import LEVEL


@dataclass(frozen=True)
class Events:
    """An event begins ``rise`` levels above the background, and ends after ``hold`` quiet frames.

    A frame more than ``depth`` levels below the event's peak is quiet too. An event with fewer
    than ``least`` loud frames is a click or a gust, and is not reported. The classifier sees the
    frames from the first to the last that are within ``depth`` of the peak and ``margin`` above
    the quietest. They are sought from ``lead`` frames before the event began.
    """

    hold: int
    lead: int
    least: int = 1
    rise: int = 12
    depth: int = 32
    margin: int = 8

    def __post_init__(self) -> None:
        if min(self.hold, self.least, self.lead + 1) < 1:
            raise InputError(f"an event's hold and least are at least 1 frame, unlike in {self}")
        if not all(0 < levels <= LEVEL.high for levels in (self.rise, self.depth, self.margin)):
            raise InputError(f"an event's rise, depth and margin are 1 to {LEVEL.high} levels")

    def ends(self, loudness: Array, history: int) -> Iterator[tuple[int, int]]:
        """For each event: the frame at which it is reported, and how many frames it reaches back.

        Nothing is reported until there are ``history`` frames. A sound that outlasts them is
        reported then, and what is left of it counts as background. Between events the background
        follows the median by one level a frame, and falls at once towards a far lower level.
        """
        background = peak = reach = quiet = count = 0
        for frame, level in enumerate(np.rint(loudness).astype(np.int64).tolist()):
            if frame == 0:
                background = level
            loud = level >= background + self.rise and level + self.depth >= peak
            if reach:
                reach, peak = min(reach + 1, history), max(peak, level)
                quiet = 0 if loud else min(quiet + 1, self.hold)
                count += loud
            elif loud:
                reach, peak, quiet, count = self.lead + 1, level, 0, 1
            elif level + self.rise < background:
                background = background + level >> 1
            else:
                background += (level > background) - (level < background)
            if reach and frame + 1 >= history and (quiet == self.hold or reach == history):
                if count >= self.least:
                    yield frame, reach
                background, peak, reach = max(background, level), 0, 0

    def spans(self, loudness: Array, reaches: Ints) -> tuple[Ints, Ints]:
        """The first frame of each event in ``loudness[event, frame]``, and its length."""
        history = loudness.shape[1]
        within = np.arange(history) >= history - reaches[:, None]
        peak = loudness.max(axis=1, where=within, initial=0, keepdims=True)
        quietest = loudness.min(axis=1, where=within, initial=LEVEL.high, keepdims=True)
        least = np.minimum(np.maximum(peak - self.depth, quietest + self.margin), peak)
        loud = within & (loudness >= least)
        first = loud.argmax(axis=1)
        return first, history - loud[:, ::-1].argmax(axis=1) - first
