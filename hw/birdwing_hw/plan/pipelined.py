"""The plan of a core with a stage for each layer, so that all layers work at once."""

from dataclasses import dataclass, replace
from functools import cached_property

from .folded import FoldedPlan
from .parts import DotShape, Parts
from .readout import ReadoutPlan
from .store import StorePlan
from .switch import FIRST_START, LEANEST, Gathering, SwitchPlan


@dataclass(frozen=True)
class PipelinedPlan(FoldedPlan):
    """Each stage has its own lanes and stores, and a switch in front of it.

    ``gathering`` has each switch's width, or the rule that chooses them.
    """

    gathering: tuple[int | None, ...] | Gathering = LEANEST

    @cached_property
    def switches(self) -> list[SwitchPlan]:
        """The switch in front of each stage, then the one in front of the tail."""
        switches: list[SwitchPlan] = []

        def add(switch: SwitchPlan) -> int:
            if isinstance(self.gathering, Gathering):
                switches.append(switch.leanest(self.gathering))
            else:
                switches.append(replace(switch, width=self.gathering[len(switches)]))
            return switches[-1].start

        feed, start = self.inlet.feed(self.interval), FIRST_START
        for stage in self.stages:
            start = add(SwitchPlan(feed, stage.folding, self.interval, not_before=start))
            feed = stage.feed(start)
        if self.length:
            start = max(start, self.inlet.latency + self.length.latency)
        add(SwitchPlan(feed, self.tail.folding, self.interval, True, start))
        return switches

    @property
    def tail_start(self) -> int:
        return self.switches[-1].start

    @property
    def result_clock(self) -> int:
        return self.tail_start + self.tail.latency

    @property
    def mac_lanes(self) -> int:
        return sum(stage.weights.lanes for stage in self.stages)

    @property
    def _layer_stores(self) -> dict[str, StorePlan]:
        stores = {}
        for number, stage in enumerate(self.stages):
            stores[f"layer{number}_weights"] = stage.weights
            stores[f"layer{number}_scales"] = stage.scales
        if isinstance(self.tail, ReadoutPlan):
            stores["owners"] = self.tail.owners
        return stores

    def busy_shares(self, dot: DotShape) -> list[float]:
        return [n for stage in self.stages if stage.dot == dot for n in stage.folding.busy_shares]

    @cached_property
    def datapath_parts(self) -> Parts:
        total = self._control_parts(len(self.stages) / 2 + 1 + self.result_clock // self.interval)
        for piece in *self.stages, *self.switches, self.tail, self.length:
            if piece:
                total += piece.parts
        return total
