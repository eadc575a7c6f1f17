"""The front end of a core for signals, which turns a stream of samples into rows of features."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...plan.estimate import Allotment
from ...plan.front_end import FrontPlan
from ...plan.ports import InletPlan
from ..inlet import sample_stream
from .analyser import Analyser
from .framer import Framer
from .history import History
from .sending import WindowSender


class Front(wiring.Component):
    """Matches ``FrontEnd.windows``, and gives each row of features as a frame for the ``inlet``.

        i -> framer -> analyser -> history -> o        with no spectrum:  framer -> sender -> o

    A beat of ``i`` is one sample of every channel, and ``last`` ends a recording, so that the next
    beat starts afresh. While ``enabled`` is low, nothing is taken.

    Rate: a beat every ``plan.beat_clocks``. Latency: ``plan.delay``. Cost: one multiplier.
    """

    i: Any
    o: Any
    enabled: Signal

    def __init__(self, plan: FrontPlan, inlet: InletPlan, allotment: Allotment) -> None:
        if inlet.beat_bytes != inlet.feature.bytes or inlet.packed:
            raise ValueError(
                f"a front end sends one whole feature a beat, not {inlet.beat_bytes} bytes"
            )
        self._plan, self._inlet, self._allotment = plan, inlet, allotment
        super().__init__(
            {
                "i": In(sample_stream(plan.port)),
                "o": Out(sample_stream(inlet)),
                "enabled": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, allotment = Module(), self._plan, self._allotment
        m.submodules.framer = framer = Framer(plan, allotment)
        wiring.connect(m, wiring.flipped(self.i), framer.i)
        m.d.comb += framer.enabled.eq(self.enabled)
        if plan.spectrum and plan.history:
            m.submodules.analyser = analyser = Analyser(
                plan, plan.spectrum, plan.history, allotment
            )
            m.submodules.history = history = History(plan, plan.history, self._inlet, allotment)
            wiring.connect(m, framer.frame, analyser.frame)
            wiring.connect(m, analyser.levels, history.levels)
            wiring.connect(m, history.o, wiring.flipped(self.o))
        else:
            m.submodules.sender = sender = WindowSender(plan, self._inlet)
            wiring.connect(m, framer.frame, sender.frame)
            wiring.connect(m, sender.o, wiring.flipped(self.o))
        return m
