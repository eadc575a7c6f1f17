"""The one stage of a frozen core."""

from amaranth import Cat, Module, Value

from ...frozen.plan import FrozenPlan
from ..chain import Stage, beats, common_shape, drive
from ..pipeline import delay_pulse, hold, shape_of, split
from ..sequencer import counter
from .datapath import datapath


class FrozenStage(Stage):
    """Matches ``FixedNetwork.decide``, or ``vectors``, on quantised features.

        i -> gather a frame's groups, if it has several -> datapath -> o

    Latency: ``plan.schedule.registers`` from a frame's last group. It needs no RAM or multiplier.
    """

    def __init__(self, plan: FrozenPlan) -> None:
        self._plan, inlet, lanes = plan, plan.inlet, plan.outlet.lanes
        super().__init__(
            beats(shape_of(inlet.intake.output), inlet.lanes),
            beats(common_shape(lanes), len(lanes)),
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, inlet = Module(), self._plan, self._plan.inlet
        features: list[Value] = list(self.i.lanes)
        for group in reversed(range(inlet.groups - 1)):
            earlier = hold(m, Cat(features[: inlet.lanes]), self.i.valid, f"group{group}")
            features = split(earlier, inlet.intake.bits) + features
        whole = self.i.valid & counter(m, inlet.groups, self.i.valid, "group").at_end
        results = datapath(m, plan, features[: inlet.features])
        drive(m, self.o, delay_pulse(m, whole, plan.schedule.registers, "valid"), results)
        return m
