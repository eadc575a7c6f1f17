"""The detector, which says for each frame whether a result is due."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.events import Events
from birdwing_golden.network.front_end import Analysis
from birdwing_golden.network.spectrum import LEVEL

from ...plan.front_end import DECISION_CLOCKS
from ..pipeline import delay_pulse, register


class Detector(wiring.Component):
    """Counts the frames to the next hop or, for events, matches ``Events.ends``.

    ``decided`` follows the pulse on ``start`` by ``DECISION_CLOCKS - 1``, and the inputs must hold
    until then. With it comes ``due``, and from then on an event's ``reach``.
    """

    start: Signal
    loudness: Signal
    fresh: Signal
    marked: Signal
    decided: Signal
    due: Signal
    reach: Signal

    def __init__(self, analysis: Analysis, hop_frames: int) -> None:
        self._history, self._events = analysis.history, analysis.events
        self._hop_frames = 1 if analysis.events else hop_frames
        inputs = {"start": In(1), "loudness": In(LEVEL.bits), "fresh": In(1), "marked": In(1)}
        outputs = {"decided": Out(1), "due": Out(1), "reach": Out(range(analysis.history + 1))}
        super().__init__(inputs | outputs)

    def elaborate(self, platform: object) -> Module:
        m, history = Module(), self._history
        deciding = delay_pulse(m, self.start, DECISION_CLOCKS - 2, "deciding")
        m.d.sync += self.decided.eq(deciding)
        left = Signal(range(max(history, self._hop_frames)), reset_less=True)
        full = register(m, left == 0, "full")
        with m.If(self.start & self.fresh):
            m.d.sync += left.eq(history - 1)
        with m.If(deciding):
            m.d.sync += left.eq(Mux(full, self._hop_frames - 1, left - 1))
        if self._events:
            self._follow(m, self._events, deciding, full)
        else:
            m.d.sync += self.due.eq(full)
        return m

    def _follow(self, m: Module, events: Events, deciding: Value, full: Value) -> None:
        level, history = self.loudness, self._history
        background, peak = (
            Signal(LEVEL.bits, name=n, reset_less=True) for n in ("background", "peak")
        )
        reach = Signal(range(history + 1), name="age", reset_less=True)
        quiet = Signal(range(events.hold + 1), reset_less=True)
        count = Signal(range(events.least + 1), reset_less=True)
        was_full = Signal(reset_less=True)
        with m.If(self.start & self.fresh):
            m.d.sync += [background.eq(level), peak.eq(0), reach.eq(0), was_full.eq(0)]

        loud = (level >= background + events.rise) & (level + events.depth >= peak)
        loud, above = register(m, loud, "loud"), register(m, level > background, "above")
        far_below = register(m, level + events.rise < background, "far_below")
        with m.If(delay_pulse(m, self.start, 2, "following")):
            with m.If(reach.any() | loud):
                m.d.sync += [
                    reach.eq(Mux(reach.any(), reach + (reach != history), events.lead + 1)),
                    peak.eq(Mux(level > peak, level, peak)),
                    quiet.eq(Mux(loud, 0, quiet + (quiet != events.hold))),
                    count.eq(Mux(reach.any(), count + (loud & (count != events.least)), 1)),
                ]
            with m.Elif(far_below):
                m.d.sync += background.eq((background + level)[1:])
            with m.Elif(level != background):
                m.d.sync += background.eq(background + Mux(above, 1, -1))

        ended = full & reach.any() & ((quiet == events.hold) | (reach == history))
        is_clip = full & ~was_full & self.marked
        with m.If(deciding):
            m.d.sync += [self.due.eq(ended & (count == events.least) | is_clip), was_full.eq(full)]
            m.d.sync += self.reach.eq(Mux(is_clip, history, reach))
            with m.If(ended):
                m.d.sync += [background.eq(Mux(above, level, background)), peak.eq(0), reach.eq(0)]
