"""The plans of the two ways in which a core can end: with a decision, or with a vector."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.readout import ReadoutShape

from ..frames import Frame
from .folding import Folding
from .guard import GuardPlan
from .parts import ACCUMULATOR_LATENCY, RAM_LATENCY, DotShape, Logic, Parts, RamShape, levels
from .ports import OutletPlan
from .store import StorePlan
from .switch import TAP_LEAD

MAX_TABLE_SQUARE_BITS = 8

ADDER_LATENCY = 1
"""Of each registered step of the centring that is not a product."""

DUEL_LATENCY = 2
"""Two entries are compared in one clock, and the winner is chosen in the next."""

_PULSES = 20
"""Registers that carry the decision's timing."""
_ROOT_REGISTERS = 1.3
"""Hold a square root's radicand and its bits so far: this many, times the root's bits squared."""


def decision_latency(lanes: int) -> int:
    """Clocks from a sample's last scores, on ``lanes``, to its result."""
    return knock_out_latency(lanes) + runner_up_latency(lanes) + 2 * ADDER_LATENCY


def knock_out_latency(lanes: int) -> int:
    """Clocks from a beat of scores to the best of them: a register, then a tree of duels."""
    return 1 + DUEL_LATENCY * levels(lanes)


def runner_up_latency(lanes: int) -> int:
    """Clocks from there to the best loser: a duel with the best so far, then a tree of maxima."""
    return DUEL_LATENCY + levels(lanes)


@dataclass(frozen=True)
class Squares:
    """The sum of the squares of ``lanes`` values: from ``tables`` if they are narrow."""

    value: Format
    lanes: int
    tables: bool = True

    @property
    def table(self) -> RamShape | None:
        if not self.tables or self.value.bits > MAX_TABLE_SQUARE_BITS:
            return None
        return RamShape(1 << self.value.bits, (self.value.magnitude**2).bit_length(), False)

    @property
    def dot(self) -> DotShape:
        return DotShape(self.value, self.value, self.lanes)

    @property
    def latency(self) -> int:
        return RAM_LATENCY + levels(self.lanes) if self.table else self.dot.latency

    @property
    def parts(self) -> Parts:
        if not self.table:
            return Parts(dots=Counter([self.dot]))
        return Parts(
            Logic.tree(self.lanes, self.table.width), rams=Counter({self.table: self.lanes})
        )


@dataclass(frozen=True)
class LengthPlan:
    """The side path that measures a sample's length for centring, from ``lanes`` of input."""

    shape: ReadoutShape
    lanes: int

    @property
    def squares(self) -> Squares:
        return Squares(self.shape.feature, self.lanes)

    @property
    def latency(self) -> int:
        """Clocks from a sample's last beat to its length."""
        return self.squares.latency + ACCUMULATOR_LATENCY + self.shape.length.bits

    @property
    def parts(self) -> Parts:
        bits, energy = self.shape.length.bits, self.shape.energy.bits
        remainders = bits * (bits + 4) / 2
        root = Logic(remainders, remainders, _ROOT_REGISTERS * bits**2, adders=bits)
        return self.squares.parts + Parts(root + Logic(cells=energy, luts=energy, adders=1))


@dataclass(frozen=True)
class ReadoutPlan:
    """A folded readout: its loops are the subspaces (as channels) and their functions (radix)."""

    shape: ReadoutShape
    folding: Folding
    grows: bool = False
    guarded: bool = False
    square_tables: bool = True

    @property
    def capacity(self) -> int:
        return self.folding.wiring.channels

    @property
    def owner_bits(self) -> int:
        return levels(self.capacity)

    @property
    def owners(self) -> StorePlan:
        """Each subspace's class, member and, for centring, offset."""
        offset = (self.shape.offset.bits,) if self.shape.kind == "centred" else ()
        lanes = self.folding.output_lanes
        fields = (self.owner_bits, self.owner_bits, *offset)
        return StorePlan(self.folding.beats, lanes, fields, lanes if self.grows else 1)

    @property
    def squares(self) -> Squares:
        return Squares(self.shape.projection, self.folding.lanes.radix, self.square_tables)

    @property
    def pull(self) -> DotShape:
        """The length times an offset."""
        return DotShape(self.shape.length, self.shape.offset, 1)

    @property
    def centring(self) -> DotShape:
        """The length times what the pull leaves of twice the last function."""
        return DotShape(self.shape.length, Format(self.shape.projection.bits + 2, True), 1)

    @property
    def energy_latency(self) -> int:
        """Clocks from a subspace's last taps to their sum of squares."""
        masking = ADDER_LATENCY * (self.shape.kind == "centred")
        return masking + self.squares.latency + ACCUMULATOR_LATENCY

    @property
    def centring_latency(self) -> int:
        """Clocks from a subspace's last taps to the term that centres its score."""
        return self.pull.latency + ADDER_LATENCY + self.centring.latency

    @property
    def score_latency(self) -> int:
        """Clocks from a subspace's last taps to its score."""
        if self.shape.kind == "maximum":
            return 0
        if self.shape.kind == "energy":
            return self.energy_latency
        return max(self.energy_latency, self.centring_latency) + ADDER_LATENCY

    @property
    def guard(self) -> GuardPlan | None:
        lanes = self.folding.output_lanes
        deciding, pace = decision_latency(lanes), self.folding.steps
        plan = GuardPlan(self.shape.score, lanes, self.capacity, deciding, pace)
        return plan if self.guarded else None

    @property
    def result_latency(self) -> int:
        """Clocks from a sample's last taps to its result."""
        guarding = self.guard.latency if self.guard else 0
        return self.score_latency + decision_latency(self.folding.output_lanes) + guarding

    @property
    def latency(self) -> int:
        """Clocks from the first step to the result."""
        return self.folding.steps - 1 + TAP_LEAD + self.result_latency

    @property
    def lanes(self) -> tuple[Format, ...]:
        """Of a result: its class, member, score and margin. A guard's -1 widens to ``REJECTED``."""
        owner, score = Format(self.owner_bits, signed=False), self.shape.score
        class_ = Format(owner.bits + 1, signed=True) if self.guarded else owner
        return class_, owner, score, Format(score.bits, signed=False)

    def outlet(self, beat_bytes: int) -> OutletPlan:
        return OutletPlan(Frame.of_result(self.shape.score, None, beat_bytes), self.lanes)

    @cached_property
    def parts(self) -> Parts:
        return self.scoring_parts + Parts(self.folding.sequencer) + self.owners.parts

    @property
    def scoring_parts(self) -> Parts:
        """All that lies behind the taps and the owners."""
        score = self.shape.score.bits
        key = score + 2 * self.owner_bits
        duel = Logic(cells=key + 2 * score, luts=key + score + 6, registers=3 * key, adders=2)
        lane = Parts(duel + Logic(registers=self.score_latency + TAP_LEAD))
        if self.shape.kind != "maximum":
            lane += self.squares.parts + Parts(Logic(cells=score, luts=score / 2, adders=1))
        if self.shape.kind == "centred":
            waiting = Logic(cells=2 * score, registers=4 * score + 6 * self.owner_bits, adders=2)
            lane += Parts(waiting, Counter([self.pull, self.centring]))
        waits = key * levels(self.folding.output_lanes) + 2 * self.score_latency + _PULSES
        timing = Logic(cells=score + 8, registers=key + waits, adders=2)
        shared = Parts(timing)
        if guard := self.guard:
            held = Logic(registers=guard.result_copies * (key + score))
            shared += guard.parts + guard.store.parts + Parts(held)
        return sum([lane] * self.folding.output_lanes, shared)


@dataclass(frozen=True)
class VectorPlan:
    """Sends the last layer's vector: its one loop is the values (as the radix)."""

    value: Format
    folding: Folding

    capacity = 1
    latency = TAP_LEAD

    @property
    def lanes(self) -> tuple[Format, ...]:
        return (self.value,) * self.folding.lanes.radix

    def outlet(self, beat_bytes: int) -> OutletPlan:
        frame = Frame.of_result(self.value, self.folding.wiring.radix, beat_bytes)
        return OutletPlan(frame, self.lanes)

    @property
    def parts(self) -> Parts:
        return Parts(self.folding.sequencer)
