"""The input port: it admits whole frames, no closer together than the interval."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ..plan.ports import InletPlan
from .chain import beats, drive
from .narrowing import saturate
from .pipeline import cast, delay, delay_pulse, hold, shape_of, timer
from .sequencer import counter


def sample_stream(plan: InletPlan) -> stream.Signature:
    return stream.Signature(StructLayout({"data": 8 * plan.beat_bytes, "last": 1}))


class Inlet(wiring.Component):
    """Cuts frames into features and quantises them, matching ``InputQuantiser.__call__``.

        i -> gather beats -> round, saturate -> o

    Only a frame's last beat waits: for the interval to pass, and for ``allowed``. Every frame gives
    exactly ``plan.groups`` beats on ``o``: a short one is filled up, and the rest of a long one is
    dropped. ``admitted`` pulses for each frame, ``plan.token_clock`` clocks after its last beat,
    with ``wrong_length`` beside it. While ``enabled`` is low, nothing is taken.

    Latency: ``plan.latency``. Cost: a group of beats in registers, and a quantiser for each lane.
    """

    i: Any
    o: Any
    enabled: Signal
    allowed: Signal
    admitting: Signal
    admitted: Signal
    wrong_length: Signal

    def __init__(self, plan: InletPlan, interval: int) -> None:
        self._plan, self._interval = plan, interval
        super().__init__(
            {
                "i": In(sample_stream(plan)),
                "o": Out(beats(shape_of(plan.intake.output), plan.lanes)),
                "enabled": In(1),
                "allowed": In(1),
                "admitting": Out(1),
                "admitted": Out(1),
                "wrong_length": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, admits = Module(), self._plan, self.admitting
        valid, last = self.i.valid & self.enabled, self.i.p.last
        filling = Signal()
        dropping = Signal()
        turn = Signal()
        moves = Signal()
        at_end = counter(m, plan.beats, moves, "beat").at_end
        free = ~at_end | turn
        m.d.comb += [
            self.i.ready.eq(self.enabled & ~filling & (dropping | free)),
            moves.eq(free & (filling | valid & ~dropping)),
            admits.eq(moves & at_end),
            self.admitted.eq(delay_pulse(m, admits, plan.token_clock, "admitted")),
            self.wrong_length.eq(delay(m, filling | ~last, plan.token_clock, "wrong_length")),
        ]
        with m.If(admits):
            m.d.sync += [filling.eq(0), dropping.eq(~filling & ~last)]
        if plan.beats > 1:
            with m.If(moves & last & ~at_end):
                m.d.sync += filling.eq(1)
        with m.If(dropping & valid & last):
            m.d.sync += dropping.eq(0)

        due = self.allowed & ~admits if self._interval > 1 else self.allowed
        if self._interval > 2:
            # The clock of the admission and the register `turn` are two of the interval's clocks.
            due &= ~timer(m, admits, self._interval - 2, "wait").any()
        m.d.sync += turn.eq(due)

        before = max(plan.latency - 1, 0)
        group, complete = self._gathered(m, moves, at_end, before)
        in_last_group = delay(m, at_end, before, "in_last_group")
        features, bits = [], plan.feature.bits
        for lane in range(plan.lanes):
            value = self._quantised(group[lane * bits : (lane + 1) * bits])
            if (plan.groups - 1) * plan.lanes + lane >= plan.features:
                value = Mux(in_last_group, 0, value)
            value = value[: plan.intake.bits]
            features.append(delay(m, value, plan.latency - before, f"feature{lane}"))
        drive(m, self.o, delay_pulse(m, complete, plan.latency, "valid"), features)
        return m

    def _gathered(self, m: Module, moves: Value, at_end: Value, clocks: int) -> tuple[Value, Value]:
        """A group's beats side by side, ``clocks`` after the pulse that says it is complete."""
        count, data = self._plan.group_beats, self.i.p.data
        if count == 1:
            return delay(m, data, clocks, "group"), moves
        slot = Signal(count, init=1)
        complete = moves & (slot[-1] | at_end)
        with m.If(moves):
            m.d.sync += slot.eq(Mux(complete, 1, slot.shift_left(1)))
        # A slot follows the port until its beat has moved, which keeps `valid` off these enables.
        return Cat(hold(m, data, slot[n], f"slot{n}") for n in range(count)), complete

    def _quantised(self, bits: Value) -> Value:
        plan, intake = self._plan, self._plan.intake
        word = cast(bits, plan.feature)
        if plan.packed:
            return word
        rounded = word.shift_right(intake.shift) + word[intake.shift - 1] if intake.shift else word
        if intake.bits < len(rounded):
            return saturate(rounded, intake.output)
        return rounded | Const(0, shape_of(intake.output))
