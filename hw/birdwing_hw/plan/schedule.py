"""The plan of a whole core: what every kind of core has, and the timing that follows from it.

Clocks count from the one in which a frame's last beat enters the core.
"""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from ..devices import Device
from .front_end import FrontPlan
from .parts import DotShape, Logic, Parts, RamShape, ceil_div, levels
from .ports import InletPlan, OutletPlan

WAKE_CLOCKS = 512
"""How long a core for no particular chip waits after configuration: as long as any needs."""

_COUNTING_DELAY = 2
"""Clocks from a frame's admission until the inlet knows whether there is room for another."""

_SPARE_CLOCKS = 2 * _COUNTING_DELAY
_LUTS_PER_MULTIPLEXER_INPUT = 0.7


@dataclass(frozen=True)
class Plan(ABC):
    """Everything that is built into a core: an inlet, a chain of stages, and an outlet.

    ``device`` is the chip whose DSP blocks and RAMs it shares out. The timing is the same on all.
    """

    interval: int
    inlet: InletPlan
    device: Device | None = field(default=None, kw_only=True)

    @cached_property
    def front(self) -> FrontPlan | None:
        """What stands before the inlet of a core for signals."""
        return FrontPlan(self.inlet.front, self.interval) if self.inlet.front else None

    @property
    def port(self) -> InletPlan:
        """The core's own input."""
        return self.front.port if self.front else self.inlet

    @property
    def clocks_per_sample(self) -> int:
        return self.front.beat_clocks if self.front else self.interval

    @property
    @abstractmethod
    def outlet(self) -> OutletPlan: ...

    @property
    @abstractmethod
    def result_clock(self) -> int:
        """When the last stage gives a result's first entry to the outlet."""

    @property
    @abstractmethod
    def datapath_parts(self) -> Parts:
        """All that lies between the inlet and the outlet."""

    @property
    def address_bits(self) -> int:
        """Of the AXI4-Lite port. A core with none has 0."""
        return 0

    def busy_shares(self, dot: DotShape) -> list[float]:
        """For dot products of this shape, the share of each one's taps that synthesis keeps."""
        return []

    @property
    def wake_clocks(self) -> int:
        """Clocks after configuration before the block RAMs can be read."""
        return self.device.family.ram_wake_clocks if self.device else WAKE_CLOCKS

    @property
    def latency(self) -> int:
        """Clocks from the first beat of a frame with no gaps to its first result beat.

        For signals they count from the sample that makes a result due.
        """
        lead = self.front.delay if self.front else self.inlet.beats - 1
        return lead + self.result_clock + self.outlet.latency

    @property
    def in_flight(self) -> int:
        """The inlet admits a frame while it counts fewer than this inside: the full rate."""
        clocks = self.result_clock + self.outlet.latency + self.outlet.frame.beats
        if self.outlet.in_registers and self.interval == 1:
            return clocks + 1 - self.inlet.token_clock
        return ceil_div(clocks + _SPARE_CLOCKS, self.interval) + 1

    @property
    def queue_entries(self) -> int:
        """Room for every sample in flight, and for those that the count has not yet seen."""
        unseen = (_COUNTING_DELAY - 1 + self.inlet.token_clock) // self.interval
        return (self.in_flight + unseen) * self.outlet.entries

    @property
    def queue(self) -> RamShape:
        """The outlet's queue, where it is a RAM."""
        return RamShape(1 << levels(self.queue_entries), self.outlet.entry_bits, free=True)

    @cached_property
    def parts(self) -> Parts:
        outlet = self.outlet
        counters = Logic(cells=3 * levels(self.queue_entries) + levels(self.wake_clocks + 1))
        logic = counters + outlet.serialiser + Logic(registers=outlet.entry_bits)
        if outlet.in_registers:
            bits = self.queue_entries * outlet.entry_bits
            own = Parts(logic + Logic(luts=_LUTS_PER_MULTIPLEXER_INPUT * bits, registers=bits))
        else:
            own = Parts(logic, rams=Counter([self.queue]))
        own += self.front.parts if self.front else Parts()
        return own + self.inlet.parts + self.datapath_parts
