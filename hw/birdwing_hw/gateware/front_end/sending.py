"""Sending features to the classifier, one every few clocks."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.fixed_point import Format

from ...plan.front_end import STEP_CLOCKS, FrontPlan
from ...plan.ports import InletPlan
from ..inlet import sample_stream
from ..narrowing import saturate
from ..pipeline import hold
from ..sequencer import counter
from .framer import frame_port


def steps(m: Module, active: Value, port: Any) -> Value:
    """Pulses in the last clock of each step, while ``active``. No step ends before the feature on
    offer at ``port`` has been taken."""
    phase = Signal(range(STEP_CLOCKS))
    ends = Signal(name="step_ends")
    at_end = phase == STEP_CLOCKS - 2
    m.d.sync += ends.eq(at_end & ~(port.valid & ~port.ready))
    with m.If(active & ~(at_end & port.valid & ~port.ready)):
        m.d.sync += phase.eq(Mux(ends, 0, phase + 1))
    return ends


def offer(m: Module, port: Any, word: Format, pulse: Value, feature: Value, last: Value) -> None:
    """At ``pulse``, put a signed ``feature`` on the port as the classifier's input ``word``."""
    wide = Signal(signed(max(len(feature), word.bits + 2)), name="wide")
    m.d.comb += wide.eq(feature)
    beat = Cat(saturate(wide, word)[: word.bits], last)
    m.d.comb += port.payload.eq(hold(m, beat, pulse, "feature"))
    m.d.sync += port.valid.eq(pulse | port.valid & ~port.ready)


class WindowSender(wiring.Component):
    """Sends each frame's samples as they are, channel by channel."""

    frame: Any
    o: Any

    def __init__(self, plan: FrontPlan, inlet: InletPlan) -> None:
        self._plan, self._word = plan, inlet.feature
        super().__init__({"frame": In(frame_port(plan)), "o": Out(sample_stream(inlet))})

    def elaborate(self, platform: object) -> Module:
        m, plan, frame = Module(), self._plan, self.frame
        step = steps(m, frame.pending, self.o)
        index = counter(m, plan.length, step, "index")
        channel = counter(m, plan.front.channels, step & index.at_end, "channel")
        last = index.at_end & channel.at_end
        m.d.comb += [frame.index.eq(index.value), frame.channel.eq(channel.value)]
        m.d.comb += frame.done.eq(step & last)
        offer(m, self.o, self._word, step, frame.sample, last)
        return m
