"""The core as an Amaranth component."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.model import Model

from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.readout import ReadoutPlan
from ..plan.schedule import INLET_LATENCY, Plan
from ..plan.switch import TAP_LEAD, SwitchPlan
from .control import Control, axi_lite
from .inlet import inlet
from .length import length
from .outlet import outlet
from .pipeline import Beats, Token, delay_pulse, hold, register, submodule
from .readout import readout
from .sequencer import Steps, sequencer
from .stage import stage
from .store import Stores
from .switch import switch


class Core(wiring.Component):
    """Matches ``model.fixed``, one sample every ``plan.interval`` clocks, in the ``sync`` domain.

        i -> inlet -> switch -> stage -> ... -> switch -> readout -> outlet -> o
                                  ^                          ^
        bus -> control -> ring ---+--------------------------+

    The payloads of ``i`` and ``o`` have AXI4-Stream's ``data``, ``last`` and, on ``o``, ``user``.
    ``bus`` is AXI4-Lite, and may be left unconnected. After elaboration, ``layers`` holds each
    stage's beats, for tests and waveforms.
    """

    i: Any
    o: Any
    bus: Any

    def __init__(self, plan: Plan, model: Model) -> None:
        self.plan, self.image = plan, Image.of(plan, model)
        self.layers: list[Beats] = []
        frames = StructLayout({"data": 8 * plan.inlet.beat_bytes, "last": 1})
        results = StructLayout({"data": 8 * plan.tail.beat_bytes, "last": 1, "user": 1})
        super().__init__(
            {
                "i": In(stream.Signature(frames)),
                "o": Out(stream.Signature(results)),
                "bus": In(axi_lite(plan.address_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, allotment = Module(), self.plan, Allotment.of(self.plan)
        control = Control(self.image)
        stores = Stores(self.image, allotment, control.ring)
        allowed = Signal()
        port = inlet(
            m,
            plan.inlet,
            plan.interval,
            valid=self.i.valid,
            data=self.i.p.data,
            last=self.i.p.last,
            allowed=allowed,
        )
        token = port.token._replace(payload=Cat(port.token.payload, control.live))

        def begin(part: Module, route: SwitchPlan, feed: Beats) -> tuple[list[Value], Steps]:
            nonlocal token
            token = token.at(part, route.start - 1, plan.interval, "token")
            steps = sequencer(part, route.folding, token.pulse)
            return switch(part, allotment, route, feed, steps), steps

        beats, self.layers = port.beats, []
        for number, (layer, route) in enumerate(zip(plan.stages, plan.switches, strict=False)):
            name = f"layer{number}"
            part = submodule(m, name)
            taps, steps = begin(part, route, beats)
            beats = stage(part, allotment, stores, layer, taps=taps, steps=steps, name=name)
            self.layers.append(beats)

        part = submodule(m, "readout")
        taps, steps = begin(part, plan.switches[-1], beats)
        result: Value = Cat(taps)
        if isinstance(plan.tail, ReadoutPlan):
            live = register(part, token.payload[1:], "live")
            lengths = self._lengths(m, allotment, port.beats)
            result = readout(
                part,
                allotment,
                stores,
                plan.tail,
                taps=taps,
                steps=steps,
                live=live,
                length=lengths,
            )
        token = Token(token.pulse, token.payload[0], token.clock)
        token = token.at(part, plan.result_clock - 1, plan.interval, "result_token")
        out = outlet(
            m, plan, admitted=port.token.pulse, token=token, result=result, ready=self.o.ready
        )

        m.d.comb += [
            allowed.eq(control.running & out.has_room),
            self.i.ready.eq(port.ready),
            self.o.valid.eq(out.valid),
            self.o.payload.eq(Cat(out.data, out.last, out.wrong_length)),
        ]
        control.connect(
            m,
            self.bus,
            ring_end=stores.ring,
            idle=register(m, ~(port.admits | port.token.pulse | out.working), "idle"),
            sent=delay_pulse(m, out.valid & self.o.ready & out.last, 1, "sent"),
            wrong=register(m, out.wrong_length, "sent_wrong"),
        )
        return m

    def _lengths(self, m: Module, allotment: Allotment, beats: Beats) -> Value | None:
        """Each sample's length, held while the readout takes its taps."""
        plan = self.plan
        if not plan.length:
            return None
        token = length(m, allotment, plan.length, beats, plan.inlet.beats, INLET_LATENCY)
        token = token.at(m, plan.switches[-1].start + TAP_LEAD - 1, plan.interval, "length_token")
        return hold(m, token.payload, token.pulse, "sample_length")
