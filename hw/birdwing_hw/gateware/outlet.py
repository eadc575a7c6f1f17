"""The output port: a queue with room for every sample that has been admitted."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib.fifo import SyncFIFOBuffered

from ..plan.readout import OWNER_FIELD_BITS, ReadoutPlan, VectorPlan
from ..plan.schedule import Plan
from .pipeline import Token, cast, delay_pulse, hold, register, split, submodule
from .sequencer import counter


class Outlet(NamedTuple):
    """``has_room`` lets another sample in. ``working`` says that one is still in the datapath."""

    valid: Value
    data: Value
    last: Value
    wrong_length: Value
    has_room: Value
    working: Value


def outlet(
    parent: Module, plan: Plan, *, admitted: Value, token: Token, result: Value, ready: Value
) -> Outlet:
    """Queues the beats of ``result`` that follow ``token``; they leave ``QUEUE_LATENCY`` later."""
    m = submodule(parent, "outlet")
    active = Signal()
    ends = counter(m, plan.tail.beats, active, "beat").at_end
    m.d.sync += active.eq(token.pulse | active & ~ends)
    wrong = hold(m, token.payload, token.pulse, "wrong_length")

    m.submodules.queue = queue = SyncFIFOBuffered(
        width=plan.queue.width, depth=plan.queue.depth + 1
    )
    m.d.comb += [
        queue.w_data.eq(register(m, Cat(ends, wrong, Mux(wrong, 0, result)), "entry")),
        queue.w_en.eq(delay_pulse(m, active, 1, "enters")),
        queue.r_en.eq(ready),
    ]
    last = queue.r_data[0]
    left = delay_pulse(m, queue.r_rdy & ready & last, 1, "left")
    inside, working = (Signal(range(plan.in_flight + 3), name=n) for n in ("inside", "working"))
    m.d.sync += inside.eq(inside + admitted - left)
    m.d.sync += working.eq(working + admitted - (active & ends))
    data = _spread(m, plan.tail, queue.r_data[2:])
    return Outlet(queue.r_rdy, data, last, queue.r_data[1], inside < plan.in_flight, working.any())


def _spread(m: Module, tail: ReadoutPlan | VectorPlan, packed: Value) -> Value:
    """Widen each field of a queued beat to its place on the port."""
    bits = 8 * tail.value_bytes
    if isinstance(tail, ReadoutPlan):
        owners = 2 * tail.owner_bits
        score, margin = split(packed[owners:], tail.shape.score.bits)
        fields = [(owner, OWNER_FIELD_BITS) for owner in split(packed[:owners], tail.owner_bits)]
        fields += [(cast(score, tail.shape.score), bits), (margin, bits)]
    else:
        fields = [(cast(value, tail.value), bits) for value in split(packed, tail.value.bits)]
    wide = [Signal(signed(width), name=f"field{n}") for n, (_, width) in enumerate(fields)]
    m.d.comb += [signal.eq(value) for signal, (value, _) in zip(wide, fields, strict=True)]
    return Cat(wide)
