"""The plans of the two stream ports, which every kind of core shares."""

from dataclasses import dataclass
from math import gcd

import numpy as np

from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.digit_map import PADDING
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.front_end import FrontEnd

from ..frames import Frame
from .folding import fold
from .parts import Logic, Parts, ceil_div, levels
from .switch import Feed

INLET_LATENCY = 2
"""A register before the input quantiser, and one after it."""

RAM_QUEUE_LATENCY = 3
"""A register before the queue, its RAM, and the register on its output."""

REGISTER_QUEUE_LATENCY = 1

_INLET_CONTROL = Logic(cells=8, luts=12, adders=1)


@dataclass(frozen=True)
class InletPlan:
    """The input port. A ``packed`` one takes features that the sender has quantised already.

    Where a beat does not hold a whole number of features, a few beats are gathered into a group
    that does: three beats of 4 bytes, say, give four features of 3 bytes. A group's features go
    to the first stage together, on ``lanes``, ``latency`` clocks after its last beat. That may be
    cut to 1 or 0 if a frame is one beat. With a ``front`` end, that is what sends the frames.
    """

    intake: InputQuantiser
    features: int
    beat_bytes: int
    packed: bool = False
    latency: int = INLET_LATENCY
    front: FrontEnd | None = None

    @property
    def feature(self) -> Format:
        """What each feature is on the stream."""
        return self.intake.output if self.packed else self.intake.word

    @property
    def frame(self) -> Frame:
        return Frame.of_features(self.features, self.feature, self.beat_bytes)

    @property
    def beats(self) -> int:
        return self.frame.beats

    @property
    def group_beats(self) -> int:
        return min(self.feature.bits // gcd(self.feature.bits, 8 * self.beat_bytes), self.beats)

    @property
    def groups(self) -> int:
        return ceil_div(self.beats, self.group_beats)

    @property
    def lanes(self) -> int:
        return min(8 * self.beat_bytes * self.group_beats // self.feature.bits, self.features)

    @property
    def token_clock(self) -> int:
        """When the inlet announces a frame, counted from the frame's last beat."""
        return min(self.latency, 1)

    def feed(self, interval: int) -> Feed:
        """A frame's beats may come as soon as the frame before it has ended."""
        beats_so_far = self.group_beats * np.arange(1, self.groups)
        earliest = np.append(beats_so_far - interval, 0) + self.latency
        values = fold(np.arange(self.features), (self.lanes,), PADDING)
        return Feed(values, self.intake.bits, earliest, np.full(self.groups, self.latency))

    @property
    def parts(self) -> Parts:
        shift, bits = 0 if self.packed else self.intake.shift, self.intake.bits
        saturates = 1 < bits < self.feature.bits
        before = (self.feature.bits - shift + bool(shift)) * (self.latency > 1)
        after = bits * (self.latency > 0 and not saturates)
        lane = Logic(cells=bits * saturates, luts=saturates * bits // 3, registers=before + after)
        counters = Logic(cells=levels(self.beats) + 2 * (self.group_beats - 1))
        return Parts(lane * self.lanes + counters + _INLET_CONTROL)


@dataclass(frozen=True)
class OutletPlan:
    """The output port. The last stage gives it a result's values in order, ``lanes`` at a time.

    Each such *entry* waits in a queue, then leaves in one beat or several. A queue
    ``in_registers`` needs no RAM, and lets an entry pass in one clock.
    """

    frame: Frame
    lanes: tuple[Format, ...]
    in_registers: bool = False

    @property
    def field_bits(self) -> list[int]:
        """The width of each lane's value on the stream."""
        widths = [field.bits for field in self.frame.fields]
        return widths * (len(self.lanes) // len(widths))

    @property
    def entries(self) -> int:
        """In each result."""
        return ceil_div(self.frame.values, len(self.lanes))

    @property
    def entry_beats(self) -> int:
        """An entry is a whole number of beats, unless it is the only one."""
        return ceil_div(sum(self.field_bits), 8 * self.frame.beat_bytes)

    @property
    def entry_bits(self) -> int:
        """Its values, and the flags for a result's last entry and a frame of the wrong length."""
        return sum(lane.bits for lane in self.lanes) + 2

    @property
    def latency(self) -> int:
        return REGISTER_QUEUE_LATENCY if self.in_registers else RAM_QUEUE_LATENCY

    @property
    def serialiser(self) -> Logic:
        if self.entry_beats == 1:
            return Logic()
        return Logic(cells=levels(self.entry_beats), luts=self.entry_bits / 2 + 4)
