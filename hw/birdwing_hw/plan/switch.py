"""Planning a switch: the routing that takes one stage's beats to the next stage's taps.

All timing is static. Clocks count from the one in which a frame's last beat enters the core.

Take a stage that gives six values in three beats of two lanes, and a next one with two taps, which
needs them in another order. The values that its taps take in one step are a *tap set*:

    beat   lane 0  lane 1        tap set   tap 0             tap 1
      0      x0      x1             0      x0 = beat 0, 0    x3 = beat 1, 1
      1      x2      x3             1      x1 = beat 0, 1    x4 = beat 2, 0
      2      x4      x5             2      x2 = beat 1, 0    x5 = beat 2, 1

Tap 0 needs beats 0, 0, 1, and tap 1 beats 1, 2, 2. Each such sequence is a *port*, and taps with
the same sequence share one. Here both ports are RAMs, which are written with every beat and read at
those offsets. Tap 0 then needs lanes 0, 1, 0 of its port, and tap 1 lanes 1, 0, 1, so each has a
multiplexer. The offsets and the selects are the columns of the *table*, a row for each tap set.

Three cases are cheaper:

- If each tap set lies in one beat, and is used once as that beat comes, the port is a wire.
- If a port needs one beat only, it is a register.
- Beats may be *gathered* first. With all three side by side, one port serves both taps.
  A *gearbox* gathers a width that is not whole beats, such as four rows of an image.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.network.digit_map import PADDING

from ..devices import ECP5, Family
from .folding import Folding, fold
from .parts import LUTS_PER_MULTIPLEXER_INPUT, RAM_LATENCY, Logic, Parts, RamShape, ceil_div, levels

ADDRESS_LEAD = RAM_LATENCY + 1
"""Clocks from a step to its buffer address: a table, then an adder."""

TAP_LEAD = ADDRESS_LEAD + RAM_LATENCY + 1
"""Clocks from a step to its taps: the address, the buffer, then a multiplexer."""

SELECT_DELAY = TAP_LEAD - 1 - RAM_LATENCY
"""Clocks from the table to the multiplexers, which wait for the buffer."""

HANDOVER = TAP_LEAD - 2
"""The last step at which a register can load a value for the first taps."""

_MANY_PORTS = 8

FIRST_START = 2
"""The first clock at which a stage can take a step."""


@dataclass(frozen=True)
class Gathering:
    """How to decide whether a switch gathers. The prices are those of one ``family`` whatever the
    chip, so that the timing is the same on all."""

    family: Family = ECP5
    scarcity: float = 2
    gearbox: bool = True


LEANEST = Gathering()


@dataclass(frozen=True, eq=False)
class Feed:
    """What enters a switch: ``values[beat, lane]``, each beat between two clocks.

    A stage's beats come at fixed clocks. The input port's may come early.
    """

    values: Ints
    bits: int
    earliest: Ints
    latest: Ints

    @cached_property
    def places(self) -> tuple[Ints, Ints]:
        """The beat and the lane of each value. Index ``PADDING`` gives ``PADDING``."""
        beats, lanes = np.nonzero(self.values != PADDING)
        places = np.full((2, len(beats) + 1), PADDING)
        places[:, self.values[beats, lanes]] = beats, lanes
        return places[0], places[1]

    @property
    def lanes(self) -> int:
        return int(self.values.shape[1])

    def last_beats(self, width: int) -> Ints:
        """If the lanes of beat after beat are cut into runs of ``width``, where each run ends."""
        count, beats = np.flatnonzero(self.values != PADDING)[-1] + 1, len(self.values)
        runs = ceil_div(beats * self.lanes if width % self.lanes == 0 else int(count), width)
        return np.minimum((width * np.arange(1, runs + 1) - 1) // self.lanes, beats - 1)

    def gathered(self, width: int) -> "Feed":
        """The same values, caught in registers to make beats of ``width`` lanes."""
        lasts = self.last_beats(width)
        values = fold(self.values.ravel(), (width,), PADDING)[: len(lasts)]
        return Feed(values, self.bits, self.earliest[lasts] + 1, self.latest[lasts] + 1)

    def reaches(self, width: int) -> Ints:
        """For each run of ``width``, how many lanes before the end of its last beat it begins."""
        lasts = self.last_beats(width)
        return np.asarray((lasts + 1) * self.lanes - width * np.arange(len(lasts)))


@dataclass(frozen=True, eq=False)
class Port:
    """Brings ``lanes`` of one beat, ``beats[tap_set]``, to the multiplexers of some ``taps``.

    A ``buffered`` port keeps every beat in a RAM. One with ``handovers`` catches the only beat
    that it needs in a register, and hands it on to another at each. Any other is a wire.
    """

    beats: Ints
    lanes: Ints
    taps: list[int]
    handovers: tuple[int, ...]
    buffered: bool


class Table:
    """Columns of one entry for each tap set. Repeats share a field of the table's row, and a column
    that is constant, or merely counts the tap sets, has none."""

    def __init__(self, columns: list[Ints]) -> None:
        self.keys = [column.astype(np.int64).tobytes() for column in columns]
        self.columns = dict(zip(self.keys, columns, strict=True))
        self.fields: dict[bytes, slice] = {}
        self.shape: RamShape | None = None
        width = 0
        for key, column in self.columns.items():
            bits = int(column.max()).bit_length()
            counts = np.arange(len(column)) % (1 << bits)
            if (column != column[0]).any() and (column != counts).any():
                self.fields[key], width = slice(width, width + bits), width + bits
                self.shape = RamShape(len(column), width, writable=False)

    @property
    def rows(self) -> list[int]:
        fields = [self.columns[key].astype(object) << at.start for key, at in self.fields.items()]
        return list(np.sum(fields, axis=0))


@dataclass(frozen=True, eq=False)
class SwitchPlan:
    """The switch between ``source`` and a stage, and the clock at which that stage starts.

    Padded taps get zero where ``zero_padding`` is set, and otherwise any value. The source's
    beats are first gathered into beats of ``width`` lanes, if that is given.
    """

    source: Feed
    folding: Folding
    interval: int
    zero_padding: bool = False
    not_before: int = FIRST_START
    width: int | None = None

    def leanest(self, rule: Gathering = LEANEST) -> "SwitchPlan":
        """This switch or, where that is cheaper than a RAM for each port, one that gathers."""
        ports, lanes = sum(port.buffered for port in self.ports), self.source.lanes
        if ports < 2:
            return self
        # Worth trying: a beat for each port, enough for a kernel's taps, or just a tap set's run.
        counts = {ports, ceil_div(self.folding.lanes.radix, lanes)} - {1}
        widths = [count * lanes for count in sorted(counts)] + self._runs() * rule.gearbox
        options = [self, *(replace(self, width=width) for width in widths)]
        return min(options, key=lambda option: option.parts.price(rule.family, rule.scarcity))

    def _runs(self) -> list[int]:
        """The longest stretch of the source that a tap set spans, if a gearbox can cut it out:
        that gives at most one run a beat."""
        beats, lanes = (place[self.folding.taps] for place in self.source.places)
        places = np.ma.masked_where(beats == PADDING, beats * self.source.lanes + lanes)
        width = int(np.ma.ptp(places, axis=1).max()) + 1
        uneven = width > self.source.lanes and width % self.source.lanes
        return [width] if uneven and np.diff(self.source.last_beats(width)).all() else []

    @cached_property
    def feed(self) -> Feed:
        return self.source.gathered(self.width) if self.width else self.source

    @cached_property
    def _beats(self) -> Ints:
        """The beat for each ``[tap_set, tap]``. Padding follows the others of its set."""
        beats = self.feed.places[0][self.folding.taps]
        return np.where(beats == PADDING, np.maximum(beats.max(axis=1, keepdims=True), 0), beats)

    @cached_property
    def sources(self) -> Ints:
        """The feed's lane for each ``[tap_set, tap]``, or ``PADDING`` for zero."""
        lanes = self.feed.places[1][self.folding.taps]
        return lanes if self.zero_padding else np.where(lanes == PADDING, lanes.max(axis=0), lanes)

    @cached_property
    def _timing(self) -> tuple[int, int | None]:
        """The stage's start, and the wires' delay if wires will do."""
        first, last = self.folding.tap_set_uses
        # For each tap set, the earliest start at which its last beat has come by its first use,
        # and the latest start at which its first beat is still there for its last use.
        needed = self.feed.latest[self._beats.max(axis=1)] - first
        steady = self.feed.earliest[self._beats.min(axis=1)] - last
        if steady.min() == needed.max():
            # One start suits every tap set, so nothing has to be kept. If the stage must start
            # later, the wires get registers, until a RAM is cheaper than those.
            direct = int(needed.max()) + 1 - TAP_LEAD
            start = max(direct, self.not_before)
            if start - direct <= TAP_LEAD or self.interval == 1:
                return start, start - direct
        return max(int(needed.max()) + 1 - ADDRESS_LEAD, self.not_before), None

    @property
    def start(self) -> int:
        """The clock of the stage's first step."""
        return self._timing[0]

    @property
    def wire_delay(self) -> int | None:
        """If every beat is used once, a fixed time after it comes: that time."""
        return self._timing[1]

    @cached_property
    def _tap_groups(self) -> list[list[int]]:
        """The taps that need each sequence of beats."""
        groups: dict[bytes, list[int]] = {}
        columns = np.ascontiguousarray(self._beats.T)
        for tap in np.flatnonzero(self.sources.max(axis=0) != PADDING).tolist():
            groups.setdefault(columns[tap].tobytes(), []).append(tap)
        return list(groups.values())

    @property
    def catch_delay(self) -> int:
        """Clocks before a register catches its beat. Many ports lie far apart, so the beat and
        each port's enable get a clock to travel. No start is later for it."""
        return int(len(self._tap_groups) >= _MANY_PORTS)

    @cached_property
    def ports(self) -> list[Port]:
        ports = []
        for taps in self._tap_groups:
            beats = self._beats[:, taps[0]]
            # The lanes that any of these taps reads. Adding one puts PADDING in the bin left out.
            lanes = np.flatnonzero(np.bincount(self.sources[:, taps].ravel() + 1)[1:])
            handovers = self._handovers(beats)
            buffered = self.wire_delay is None and not handovers
            ports.append(Port(beats, lanes, taps, handovers, buffered))
        return ports

    def _handovers(self, beats: Ints) -> tuple[int, ...]:
        """The steps at which a port's only beat moves on, so that the next sample's may come.

        The first register catches the beat. The last is loaded at step ``HANDOVER``, and holds it
        for all of the stage's steps. If the next sample's beat comes before that, a third register
        relays it in between. Empty if even that will not do, and the port needs a RAM.
        """
        if self.wire_delay is not None or (beats != beats[0]).any():
            return ()
        start = self.start - self.catch_delay
        arrives = int(self.feed.latest[beats[0]]) - start
        overwritten = int(self.feed.earliest[beats[0]]) + self.interval - start
        if overwritten >= HANDOVER:
            return (HANDOVER,)
        relay = max(arrives + 1, 0)
        return (relay, HANDOVER) if HANDOVER - self.interval <= relay <= overwritten else ()

    @cached_property
    def depth(self) -> int:
        """Beats that the RAMs hold, so that none is overwritten at or before its last read.

        A RAM is a ring, into which sample after sample is written. At each tap set's last read,
        count the beats that may have been written since the oldest one that it needs.
        """
        early = self.feed.earliest
        reads = self.start + ADDRESS_LEAD + self.folding.tap_set_uses[1]
        # The whole samples that have begun since this one did, then the beats of the latest.
        later = (reads - early[0]) // self.interval
        written = later * len(early) + np.searchsorted(
            early, reads - later * self.interval, "right"
        )
        return max(1 << levels(int((written - self._beats.min(axis=1)).max())), 2)

    @cached_property
    def multiplexers(self) -> dict[int, tuple[Ints, Ints]]:
        """For each tap that reads several lanes: those lanes, and the one for each tap set."""
        varying = np.flatnonzero((self.sources != self.sources[0]).any(axis=0)).tolist()
        return {tap: np.unique(self.sources[:, tap], return_inverse=True) for tap in varying}

    @cached_property
    def table(self) -> Table:
        """Each RAM's address offset, then each multiplexer's select."""
        offsets = [port.beats % self.depth for port in self.ports if port.buffered]
        return Table(offsets + [selects for _, selects in self.multiplexers.values()])

    @cached_property
    def parts(self) -> Parts:
        bits, muxes = self.feed.bits, len(self.multiplexers)
        inputs = sum(len(lanes) for lanes, _ in self.multiplexers.values())
        plain = self.folding.tap_lanes - muxes
        logic = (
            Logic(cells=muxes, luts=LUTS_PER_MULTIPLEXER_INPUT * inputs - muxes, registers=plain)
            * bits
        )
        rams: Counter[RamShape] = Counter()
        for port in self.ports:
            width = bits * len(port.lanes)
            if port.buffered:
                rams[RamShape(self.depth, width)] += 1
                logic += Logic(cells=levels(self.depth), adders=1)
            else:
                stages = 1 + len(port.handovers) if self.wire_delay is None else self.wire_delay
                logic += Logic(registers=width * stages)
        if catching := sum(bool(port.handovers) for port in self.ports):
            logic += Logic(registers=self.catch_delay * (bits * self.feed.lanes + catching))
        if rams:
            logic += Logic(cells=2 * levels(self.depth), registers=4, adders=1)
        logic += self._gathering
        if table := self.table.shape:
            rams[table] += 1
            logic += Logic(registers=SELECT_DELAY * table.width * bool(muxes))
        return Parts(logic, rams=rams)

    @property
    def _gathering(self) -> Logic:
        if not self.width:
            return Logic()
        source, bits = self.source, self.source.bits * self.width
        counting = levels(len(source.values)) + ceil_div(self.width, source.lanes)
        if self.width % source.lanes == 0:
            return Logic(counting, counting, registers=bits)
        reaches = np.unique(source.reaches(self.width))
        window = source.bits * (int(reaches[-1]) - source.lanes)
        choosing = bits * max(LUTS_PER_MULTIPLEXER_INPUT * len(reaches) - 1, 0)
        return Logic(counting + bits, counting + choosing, registers=window)
