"""The plan of a whole core: its stages, the switches between them, and their timing."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.digit_map import PADDING

from ..devices import Device
from .folding import fold
from .parts import Logic, Parts, RamShape, ceil_div, levels
from .readout import LengthPlan, ReadoutPlan, VectorPlan
from .stage import StagePlan
from .store import STATION_BANKS, StorePlan
from .switch import FIRST_START, Feed, SwitchPlan

INLET_LATENCY = 2
QUEUE_LATENCY = 3


@dataclass(frozen=True)
class InletPlan:
    """The input port, which takes ``lanes`` features in each beat."""

    intake: InputQuantiser
    features: int
    lanes: int

    @property
    def beats(self) -> int:
        return ceil_div(self.features, self.lanes)

    @property
    def beat_bytes(self) -> int:
        return self.lanes * self.intake.word.bytes

    def feed(self, interval: int) -> Feed:
        """A frame's beats may come as soon as the frame before it has ended."""
        latest = np.full(self.beats, INLET_LATENCY)
        earliest = np.append(np.arange(1, self.beats) - interval, 0) + INLET_LATENCY
        values = fold(np.arange(self.features), (self.lanes,), PADDING)
        return Feed(values, self.intake.bits, earliest, latest)

    @property
    def parts(self) -> Parts:
        word, bits, rounds = self.intake.word.bits, self.intake.bits, bool(self.intake.shift)
        narrows = 1 < bits < word
        kept = word - self.intake.shift + rounds
        lane = Logic(
            cells=bits * narrows, luts=narrows * bits // 3, registers=kept + bits * (not narrows)
        )
        return Parts(lane * self.lanes + Logic(cells=levels(self.beats) + 8, luts=12, adders=1))


@dataclass(frozen=True)
class Plan:
    """Everything that is built into a core. Any model of this shape can be loaded into it.

    ``device`` is the chip whose multipliers and RAMs it shares out. The timing is the same on all.
    """

    interval: int
    inlet: InletPlan
    stages: tuple[StagePlan, ...]
    tail: ReadoutPlan | VectorPlan
    device: Device | None = None

    @property
    def length(self) -> LengthPlan | None:
        if isinstance(self.tail, ReadoutPlan) and self.tail.shape.kind == "centred":
            return LengthPlan(self.tail.shape, self.inlet.lanes)
        return None

    @cached_property
    def switches(self) -> list[SwitchPlan]:
        """The switch in front of each stage, then the one in front of the tail."""
        switches, feed, start = [], self.inlet.feed(self.interval), FIRST_START
        for stage in self.stages:
            switches.append(
                SwitchPlan(feed, stage.folding, self.interval, not_before=start).leanest()
            )
            start = switches[-1].start
            feed = stage.feed(start)
        if self.length:
            start = max(start, INLET_LATENCY + self.length.latency)
        return [
            *switches,
            SwitchPlan(feed, self.tail.folding, self.interval, True, start).leanest(),
        ]

    @property
    def result_clock(self) -> int:
        """Clocks from a frame's last beat to its first result beat reaching the output queue."""
        return self.switches[-1].start + self.tail.latency

    @property
    def latency(self) -> int:
        """Clocks from the first beat of a frame with no gaps to its first result beat."""
        return self.inlet.beats - 1 + self.result_clock + QUEUE_LATENCY

    @property
    def in_flight(self) -> int:
        """The samples that may be inside the core at once: enough for the full rate."""
        return ceil_div(self.result_clock + QUEUE_LATENCY + self.tail.beats + 4, self.interval) + 1

    @property
    def queue(self) -> RamShape:
        """Room for every sample in flight, and for those that the count sees two clocks late."""
        beats = (self.in_flight + 2 // self.interval) * self.tail.beats
        return RamShape(1 << levels(beats), self.tail.result_bits + 2, free=True)

    @property
    def mac_lanes(self) -> int:
        return sum(stage.weights.lanes for stage in self.stages)

    @cached_property
    def stores(self) -> dict[str, tuple[int, StorePlan]]:
        """Each store by name, with the number of its first bank, in the order of the bus."""
        stores = {}
        for number, stage in enumerate(self.stages):
            stores[f"layer{number}_weights"] = stage.weights
            stores[f"layer{number}_scales"] = stage.scales
        if isinstance(self.tail, ReadoutPlan):
            stores["owners"] = self.tail.owners
        firsts = np.cumsum([0] + [store.stations * STATION_BANKS for store in stores.values()])
        return {name: (int(firsts[n]), store) for n, (name, store) in enumerate(stores.items())}

    @property
    def stations(self) -> int:
        return sum(store.stations for _, store in self.stores.values())

    @property
    def bank_bits(self) -> int:
        return levels(self.stations * STATION_BANKS)

    @property
    def row_bits(self) -> int:
        return max(levels(store.depth) for _, store in self.stores.values())

    @property
    def memory_start(self) -> int:
        """The byte address of row 0 of bank 0. The registers lie below it."""
        return 4 << self.bank_bits + self.row_bits

    @property
    def address_bits(self) -> int:
        return self.memory_start.bit_length()

    @cached_property
    def parts(self) -> Parts:
        control = Logic(200, 130 + 8 * len(self.stores), 40 + self.queue.width, adders=8)
        timer = levels(self.interval) * (self.interval > 16)
        carried = levels(self.tail.capacity) + 2 + self.interval * (not timer)
        tokens = Logic(cells=timer, luts=timer / 2, registers=carried)
        hops = len(self.stages) / 2 + 1 + self.result_clock // self.interval
        total = Parts(control + tokens * hops, rams=Counter([self.queue]))
        for piece in self.inlet, *self.stages, *self.switches, self.tail, self.length:
            if piece:
                total += piece.parts
        return total
