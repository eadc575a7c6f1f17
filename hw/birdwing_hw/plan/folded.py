"""What every folded, reloadable core has: layers, a tail, and a memory map."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .parts import Logic, Parts, levels
from .ports import OutletPlan
from .readout import LengthPlan, ReadoutPlan, VectorPlan
from .schedule import Plan
from .stage import StagePlan
from .store import STATION_BANKS, WORD_BITS, StorePlan

LONGEST_DELAY_LINE = 16
"""A pulse that must wait longer waits in a counter."""

_CONTROL = Logic(cells=185, luts=130, registers=40, adders=8)
_STORE_DECODER = Logic(luts=8)


@dataclass(frozen=True)
class FoldedPlan(Plan):
    """Any model of this shape can be loaded into it. A result's beats have ``result_bytes``.

    In a ``PipelinedPlan`` each layer has a stage of its own; in a ``SerialPlan`` they take turns.
    """

    stages: tuple[StagePlan, ...]
    tail: ReadoutPlan | VectorPlan
    result_bytes: int
    bank_width: int = field(default=WORD_BITS, kw_only=True)
    station_banks: int = field(default=STATION_BANKS, kw_only=True)

    @property
    @abstractmethod
    def mac_lanes(self) -> int: ...

    @property
    @abstractmethod
    def tail_start(self) -> int:
        """The clock of the tail's first step."""

    @property
    @abstractmethod
    def _layer_stores(self) -> dict[str, StorePlan]:
        """The stores of the weights, the biases, the shifts and the subspaces' owners."""

    @property
    def outlet(self) -> OutletPlan:
        return self.tail.outlet(self.result_bytes)

    @property
    def length(self) -> LengthPlan | None:
        if isinstance(self.tail, ReadoutPlan) and self.tail.shape.kind == "centred":
            return LengthPlan(self.tail.shape, self.inlet.lanes)
        return None

    @cached_property
    def stores(self) -> dict[str, tuple[int, StorePlan]]:
        """Each store by name, with the number of its first bank, in the order of the bus."""
        named = dict(self._layer_stores)
        if isinstance(self.tail, ReadoutPlan) and self.tail.guard:
            named["guard"] = self.tail.guard.store
        stores = [
            replace(store, bank_width=self.bank_width, station_banks=self.station_banks)
            for store in named.values()
        ]
        firsts = np.cumsum([0] + [store.stations * self.station_banks for store in stores])
        return {name: (int(firsts[n]), stores[n]) for n, name in enumerate(named)}

    @property
    def stations(self) -> int:
        return sum(store.stations for _, store in self.stores.values())

    @property
    def bank_bits(self) -> int:
        return levels(self.stations * self.station_banks)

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

    def _control_parts(self, hops: float) -> Parts:
        """The bus, and a token that follows each sample in so many ``hops``."""
        timer = levels(self.interval) * (self.interval > LONGEST_DELAY_LINE)
        carried = levels(self.tail.capacity) + 2 + self.interval * (not timer)
        tokens = Logic(cells=timer, luts=timer / 2, registers=carried)
        return Parts(_CONTROL + _STORE_DECODER * len(self.stores) + tokens * hops)
