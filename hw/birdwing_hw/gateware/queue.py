"""A queue with no RAM, for cores with constant weights."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .pipeline import choose, hold


class RegisterQueue(wiring.Component):
    """A FIFO of ``depth`` entries, with the ports of Amaranth's own. The writer must count room.

    Every entry is shifted into a line of registers, whether or not it has to wait there, so that
    ``r_en`` reaches no more than the output register. One that need not wait goes straight to
    that register as well.

    Latency: one clock. Cost: a flip-flop and a multiplexer input for each bit.
    """

    w_data: Signal
    w_en: Signal
    r_data: Any
    r_rdy: Signal
    r_en: Signal

    def __init__(self, *, width: int, depth: int) -> None:
        self._depth = depth
        ports = {"w_data": In(width), "w_en": In(1), "r_data": Out(width), "r_rdy": Out(1)}
        super().__init__({**ports, "r_en": In(1)})

    def elaborate(self, platform: object) -> Module:
        m, line = Module(), [self.w_data]
        for place in range(1, self._depth):
            line.append(hold(m, line[-1], self.w_en, f"entry{place}"))
        # The place of the oldest entry in the line, or -1 if none waits.
        oldest = Signal(range(-1, self._depth - 1), init=-1)
        empty, free = oldest[-1], ~self.r_rdy | self.r_en
        leaves = free & (~empty | self.w_en)
        m.d.sync += oldest.eq(oldest + self.w_en - leaves)
        with m.If(free):
            m.d.sync += self.r_rdy.eq(leaves)
        following = Mux(empty, self.w_data, choose(oldest, line[1:]))
        m.d.comb += self.r_data.eq(hold(m, following, free, "head"))
        return m
