"""The plan of a folded, reloadable core: its stages, their switches and their memory map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .parts import DotShape, Logic, Parts, levels
from .ports import OutletPlan
from .readout import LengthPlan, ReadoutPlan, VectorPlan
from .schedule import Plan
from .stage import StagePlan
from .store import STATION_BANKS, StorePlan
from .switch import FIRST_START, SwitchPlan

LONGEST_DELAY_LINE = 16
"""A pulse that must wait longer waits in a counter."""

_CONTROL = Logic(cells=185, luts=130, registers=40, adders=8)
_STORE_DECODER = Logic(luts=8)


@dataclass(frozen=True)
class FoldedPlan(Plan):
    """Any model of this shape can be loaded into it. A result's beats have ``result_bytes``."""

    stages: tuple[StagePlan, ...]
    tail: ReadoutPlan | VectorPlan
    result_bytes: int

    @property
    def outlet(self) -> OutletPlan:
        return self.tail.outlet(self.result_bytes)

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
            start = max(start, self.inlet.latency + self.length.latency)
        return [
            *switches,
            SwitchPlan(feed, self.tail.folding, self.interval, True, start).leanest(),
        ]

    @property
    def result_clock(self) -> int:
        return self.switches[-1].start + self.tail.latency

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
            if self.tail.guard:
                stores["guard"] = self.tail.guard.store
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

    def busy_shares(self, dot: DotShape) -> list[float]:
        return [n for stage in self.stages if stage.dot == dot for n in stage.folding.busy_shares]

    @cached_property
    def datapath_parts(self) -> Parts:
        timer = levels(self.interval) * (self.interval > LONGEST_DELAY_LINE)
        carried = levels(self.tail.capacity) + 2 + self.interval * (not timer)
        tokens = Logic(cells=timer, luts=timer / 2, registers=carried)
        hops = len(self.stages) / 2 + 1 + self.result_clock // self.interval
        total = Parts(_CONTROL + _STORE_DECODER * len(self.stores) + tokens * hops)
        for piece in *self.stages, *self.switches, self.tail, self.length:
            if piece:
                total += piece.parts
        return total
