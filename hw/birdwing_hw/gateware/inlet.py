"""The input port: it admits whole frames, no closer together than the interval."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value

from ..plan.schedule import INLET_LATENCY, InletPlan
from .narrowing import saturate
from .pipeline import Beats, Token, cast, delay_pulse, register, shape_of, submodule, timer
from .sequencer import counter


class Inlet(NamedTuple):
    """``token`` marks each sample, and its payload a frame of the wrong length."""

    ready: Value
    admits: Value
    beats: Beats
    token: Token


def inlet(
    parent: Module,
    plan: InletPlan,
    interval: int,
    *,
    valid: Value,
    data: Value,
    last: Value,
    allowed: Value,
) -> Inlet:
    """Matches ``InputQuantiser.__call__``, ``INLET_LATENCY`` clocks later.

    Only a frame's last beat waits for its turn. Every frame gives exactly ``plan.beats`` beats:
    a short one is filled up, and the rest of a long one is dropped.
    """
    m = submodule(parent, "inlet")
    filling, dropping, turn, moves = Signal(), Signal(), Signal(), Signal()
    at_end = counter(m, plan.beats, moves, "beat").at_end
    free = ~at_end | turn
    m.d.comb += moves.eq(free & (filling | valid & ~dropping))
    admits = moves & at_end
    with m.If(admits):
        m.d.sync += [filling.eq(0), dropping.eq(~filling & ~last)]
    with m.Elif(moves & last):
        m.d.sync += filling.eq(1)
    with m.Elif(dropping & valid & last):
        m.d.sync += dropping.eq(0)

    if interval == 1:
        m.d.sync += turn.eq(allowed)
    else:
        wait = timer(m, admits, interval - 2, "wait")
        m.d.sync += turn.eq(allowed & ~admits & ~wait.any())

    intake, word_bits = plan.intake, plan.intake.word.bits
    padded = register(m, at_end, "padded")
    lanes: list[Value] = []
    for lane in range(plan.lanes):
        word = cast(data[lane * word_bits : (lane + 1) * word_bits], intake.word)
        word = register(m, word, f"word{lane}")
        rounded = word.shift_right(intake.shift) + word[intake.shift - 1] if intake.shift else word
        value = saturate(rounded, intake.output) if intake.bits < len(rounded) else rounded
        if (plan.beats - 1) * plan.lanes + lane >= plan.features:
            value = Mux(padded, 0, value)
        lanes.append(register(m, value, f"feature{lane}", shape_of(intake.output)))
    wrong = register(m, Cat(filling | ~last), "wrong_length")
    return Inlet(
        ~filling & (dropping | free),
        admits,
        Beats(delay_pulse(m, moves, INLET_LATENCY, "valid"), lanes),
        Token(delay_pulse(m, admits, 1, "admitted"), wrong, clock=1),
    )
