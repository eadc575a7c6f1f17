"""The core as an Amaranth component."""

from typing import Any

from amaranth import Cat, Const, Module, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.model import Model

from ..frozen.plan import FrozenPlan
from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.folded import FoldedPlan
from ..plan.parts import levels
from ..plan.schedule import Plan
from .chain import Stage, drive
from .control import Control, axi_lite
from .front_end import Front
from .frozen.stage import FrozenStage
from .inlet import Inlet, sample_stream
from .outlet import Outlet, result_stream
from .pipeline import Token, delay_pulse, register
from .readout import Readout
from .stages import folded_stages


class Core(wiring.Component):
    """Matches ``model.fixed``, one sample every ``plan.interval`` clocks, in the ``sync`` domain.

        i -> inlet -> stage -> ... -> stage -> readout -> outlet -> o
                        ^               ^         ^
        bus -> control -+---- ring -----+---------+

    The payloads of ``i`` and ``o`` have AXI4-Stream's ``data``, ``last`` and, on ``o``, ``user``.
    ``bus`` is AXI4-Lite, and may be left unconnected; a core with constant weights has none. No
    port offers a handshake during reset, or for ``plan.wake_clocks`` after configuration.

    A model for signals has its front end between ``i`` and the inlet.

    After elaboration, ``stages`` holds the chain by name, for tests and waveforms.
    """

    i: Any
    o: Any
    bus: Any

    def __init__(self, plan: Plan, model: Model) -> None:
        self.plan = plan
        self.image = Image.of(plan, model) if isinstance(plan, FoldedPlan) else None
        self.stages: dict[str, Stage] = {}
        ports = {"i": In(sample_stream(plan.port)), "o": Out(result_stream(plan.outlet))}
        if plan.address_bits:
            ports["bus"] = In(axi_lite(plan.address_bits))
        super().__init__(ports)

    def _chain(self, allotment: Allotment) -> dict[str, Stage]:
        if isinstance(self.plan, FrozenPlan):
            return {"network": FrozenStage(self.plan)}
        assert self.image
        return folded_stages(self.image, allotment)

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self.plan
        m.submodules.inlet = inlet = Inlet(plan.inlet, plan.interval)
        m.submodules.outlet = outlet = Outlet(plan)
        wiring.connect(m, outlet.o, wiring.flipped(self.o))
        allotment, source = Allotment.of(plan), wiring.flipped(self.i)
        self.stages, enabled = self._chain(allotment), _enabled(m, plan.wake_clocks)
        if plan.front:
            m.submodules.front_end = front = Front(plan.front, plan.inlet, allotment)
            wiring.connect(m, source, front.i)
            m.d.comb += front.enabled.eq(enabled)
            source = front.o
        wiring.connect(m, source, inlet.i)
        running, live = self._control(m, inlet, outlet, enabled)
        m.d.comb += [
            inlet.enabled.eq(enabled),
            inlet.allowed.eq(running & outlet.has_room),
            outlet.enabled.eq(enabled),
            outlet.admitted.eq(inlet.admitted),
        ]

        # A token travels beside each sample. It starts the stages, and carries what must be the
        # same for all of the sample: its length flag, and the number of subspaces that answer.
        token = Token(inlet.admitted, Cat(inlet.wrong_length, live), plan.inlet.token_clock)
        beats = inlet.o
        for name, stage in self.stages.items():
            m.submodules[name] = stage
            wiring.connect(m, beats, stage.i)
            beats = stage.o
            if stage.start_clock is not None:
                token = token.at(m, stage.start_clock, plan.interval, f"{name}_token")
                m.d.comb += stage.start.eq(token.pulse)
            if isinstance(stage, Readout):
                m.d.comb += stage.live.eq(token.payload[1:])
                drive(m, stage.features, inlet.o.valid, inlet.o.lanes)
        wiring.connect(m, beats, outlet.i)
        token = token._replace(payload=token.payload[0])
        token = token.at(m, plan.result_clock, plan.interval, "result_token")
        m.d.comb += outlet.wrong_length.eq(token.payload)
        return m

    def _control(
        self, m: Module, inlet: Inlet, outlet: Outlet, enabled: Value
    ) -> tuple[Value, Value]:
        """Build the bus and its ring. Gives whether samples may enter, and the live subspaces."""
        if not self.image:
            return Const(1), Const(0, 0)
        m.submodules.control = control = Control(self.image)
        wiring.connect(m, wiring.flipped(self.bus), control.bus)
        ring = control.ring_out
        for stage in self.stages.values():
            for store in stage.stores:
                wiring.connect(m, ring, store.ring_in)
                ring = store.ring_out
        wiring.connect(m, ring, control.ring_in)
        busy = inlet.admitting | inlet.admitted | outlet.working
        m.d.comb += [
            control.enabled.eq(enabled),
            control.idle.eq(register(m, ~busy, "idle")),
            control.sent.eq(delay_pulse(m, self.o.valid & self.o.ready & self.o.p.last, 1, "sent")),
            control.wrong.eq(register(m, self.o.p.user, "sent_wrong")),
        ]
        return control.running, control.live


def _enabled(m: Module, wake_clocks: int) -> Value:
    """High once the RAMs are awake, but for any clock of reset and the one after it."""
    awake: Value = Const(1)
    if wake_clocks:
        age = Signal(levels(wake_clocks) + 1, reset_less=True)
        awake = age[-1]
        m.d.sync += age.eq(age + ~awake)
    # The register serves a reset that a ResetInserter adds, which ResetSignal does not show.
    return delay_pulse(m, awake, 1, "enabled") & ~ResetSignal(allow_reset_less=True)
