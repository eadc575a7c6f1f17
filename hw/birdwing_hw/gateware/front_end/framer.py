"""The framer: it keeps the latest samples, and offers a frame of them at each stride."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.spectrum import SAMPLE

from ...plan.estimate import Allotment
from ...plan.front_end import FrontPlan
from ..inlet import sample_stream
from ..pipeline import choose, hold, register, shape_of, split, timer
from ..ram import WritePort, ram
from ..sequencer import counter

READ_LATENCY = 3


def frame_port(plan: FrontPlan) -> wiring.Signature:
    """A frame is ``pending`` until its reader pulses ``done``. Meanwhile ``sample`` follows
    ``channel`` and ``index`` by ``READ_LATENCY`` clocks.

    A ``fresh`` frame is a recording's first, and a ``marked`` one ends with its last beat.
    """
    return wiring.Signature(
        {
            "pending": Out(1),
            "fresh": Out(1),
            "marked": Out(1),
            "sample": Out(shape_of(SAMPLE)),
            "channel": In(range(plan.front.channels)),
            "index": In(range(plan.length)),
            "done": In(1),
        }
    )


class Framer(wiring.Component):
    """Writes each beat into a ring, a channel a clock, and takes it with the last channel.

    A beat waits for ``plan.beat_clocks`` to pass. While a frame is pending, it also waits if it
    would end another frame or write over that one.
    """

    i: Any
    frame: Any
    enabled: Signal

    def __init__(self, plan: FrontPlan, allotment: Allotment) -> None:
        self._plan, self._allotment = plan, allotment
        super().__init__(
            {"i": In(sample_stream(plan.port)), "frame": Out(frame_port(plan)), "enabled": In(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, frame = Module(), self._plan, self.frame
        channels, last = plan.front.channels, self.i.p.last
        turn, writing, taken = Signal(), Signal(), Signal()
        channel = counter(m, channels, writing, "channel")
        m.d.comb += [
            writing.eq(self.i.valid & turn & self.enabled),
            self.i.ready.eq(turn & self.enabled & channel.at_end),
            taken.eq(writing & channel.at_end),
        ]

        head, base = (Signal(range(plan.ring_samples), name=name) for name in ("head", "base"))
        left = Signal(range(max(plan.first, plan.stride)), init=plan.first - 1)
        fresh, ends_frame = Signal(init=1), register(m, left == 0, "ends_frame")
        with m.If(frame.done):
            m.d.sync += frame.pending.eq(0)
        with m.If(taken):
            m.d.sync += [head.eq(head + 1), fresh.eq(last | fresh & ~ends_frame)]
            m.d.sync += left.eq(
                Mux(last, plan.first - 1, Mux(ends_frame, plan.stride - 1, left - 1))
            )
            with m.If(ends_frame):
                m.d.sync += [frame.pending.eq(1), base.eq(head + 1 - plan.length)]
        flags = hold(m, Cat(fresh, last), taken & ends_frame, "flags")
        m.d.comb += Cat(frame.fresh, frame.marked).eq(flags)

        # The clock that takes a beat, the register `turn` and the other channels are in the period.
        wait = timer(m, taken, plan.beat_clocks - channels - 1, "wait")
        blocked = frame.pending & (ends_frame | (head == base))
        m.d.sync += turn.eq(~taken & ~wait.any() & ~blocked)

        sample = choose(channel.value, split(self.i.p.data, SAMPLE.bits))
        write = WritePort(writing, Cat(head, channel.value), sample)
        place = register(m, Cat((base + frame.index)[: len(base)], frame.channel), "place")
        read = ram(m, self._allotment, plan.ring, place, name="ring", write=write)
        m.d.comb += frame.sample.eq(read)
        return m
