"""The plans of the two ways in which a core can end: a readout, or an outlet for a vector."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.readout import ReadoutShape

from .folding import Folding
from .parts import RAM_LATENCY, DotShape, Logic, Parts, RamShape, levels
from .store import StorePlan
from .switch import TAP_LEAD

OWNER_FIELD_BITS = 16

MAX_TABLE_SQUARE_BITS = 8


@dataclass(frozen=True)
class Squares:
    """The sum of the squares of ``lanes`` values: from tables if they are narrow."""

    value: Format
    lanes: int

    @property
    def table(self) -> RamShape | None:
        if self.value.bits > MAX_TABLE_SQUARE_BITS:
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
        return self.squares.latency + 1 + self.shape.length.bits

    @property
    def parts(self) -> Parts:
        bits, energy = self.shape.length.bits, self.shape.energy.bits
        root = Logic(bits * (bits + 4) / 2, bits * (bits + 4) / 2, 1.3 * bits * bits, adders=bits)
        return self.squares.parts + Parts(root + Logic(cells=energy, luts=energy, adders=1))


@dataclass(frozen=True)
class ReadoutPlan:
    """A folded readout: its loops are the subspaces (as channels) and their functions (radix)."""

    shape: ReadoutShape
    folding: Folding
    grows: bool = False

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
        return Squares(self.shape.projection, self.folding.lanes.radix)

    @property
    def pull(self) -> DotShape:
        """The length times an offset."""
        return DotShape(self.shape.length, self.shape.offset, 1)

    @property
    def centring(self) -> DotShape:
        """The length times what the pull leaves of twice the last function."""
        return DotShape(self.shape.length, Format(self.shape.projection.bits + 2, True), 1)

    @property
    def score_latency(self) -> int:
        """Clocks from a subspace's last taps to its score."""
        if self.shape.kind == "maximum":
            return 0
        energy = self.squares.latency + 1
        if self.shape.kind == "energy":
            return energy
        return max(energy + 1, self.pull.latency + 1 + self.centring.latency) + 1

    @property
    def decision_latency(self) -> int:
        """Clocks from the last scores to the result."""
        return 3 * levels(self.folding.output_lanes) + 5

    @property
    def latency(self) -> int:
        """Clocks from the first step to the result."""
        return self.folding.steps - 1 + TAP_LEAD + self.score_latency + self.decision_latency

    @property
    def beats(self) -> int:
        return 1

    @property
    def value_bytes(self) -> int:
        """The bytes of the score, which is signed, and of the margin."""
        return (self.shape.score.bits + 1 + 7) // 8

    @property
    def beat_bytes(self) -> int:
        return 2 * OWNER_FIELD_BITS // 8 + 2 * self.value_bytes

    @property
    def result_bits(self) -> int:
        return 2 * self.owner_bits + 2 * self.shape.score.bits

    @cached_property
    def parts(self) -> Parts:
        score = self.shape.score.bits
        key = score + 2 * self.owner_bits
        duel = Logic(cells=key + 2 * score, luts=key + score + 6, registers=3 * key, adders=2)
        lane = Parts(duel + Logic(registers=self.score_latency + TAP_LEAD))
        if self.shape.kind != "maximum":
            lane += self.squares.parts + Parts(Logic(cells=score, luts=score / 2, adders=1))
        if self.shape.kind == "centred":
            waiting = Logic(cells=2 * score, registers=4 * score + 6 * self.owner_bits, adders=2)
            lane += Parts(waiting, Counter([self.pull, self.centring]))
        waits = key * levels(self.folding.output_lanes) + 2 * self.score_latency + 20
        timing = Logic(cells=score + 8, registers=key + waits, adders=2)
        shared = Parts(timing + self.folding.sequencer) + self.owners.parts
        return sum([lane] * self.folding.output_lanes, shared)


@dataclass(frozen=True)
class VectorPlan:
    """Sends the last layer's vector: its one loop is the values (as the radix)."""

    value: Format
    folding: Folding

    capacity = 1
    latency = TAP_LEAD

    @property
    def beats(self) -> int:
        return self.folding.steps

    @property
    def value_bytes(self) -> int:
        return (self.value.bits + (not self.value.signed) + 7) // 8

    @property
    def beat_bytes(self) -> int:
        return self.value_bytes * self.folding.lanes.radix

    @property
    def result_bits(self) -> int:
        return self.value.bits * self.folding.lanes.radix

    @property
    def parts(self) -> Parts:
        return Parts(Logic(registers=self.result_bits) + self.folding.sequencer)
