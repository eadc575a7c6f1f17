"""The counters that walk a serial core through its passes, and give each step its addresses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ..plan.parts import levels
from ..plan.program import Loop, Nest, Pass, jumps
from ..plan.serial import ADDRESS_LATENCY, SerialPlan
from .pipeline import choose, delay, delay_pulse, register, submodule


class Moves(NamedTuple):
    """How an address moves in one pass. It is ``first`` at the first step. After a step it moves
    by ``after_bias`` if that took a digit of the bias, and otherwise by the entry for the loop that
    then advances: one of the ``inner`` ones, the next ``digit``, or one of the ``outer`` ones."""

    first: int
    after_bias: int
    inner: Sequence[int]
    digit: int
    outer: Sequence[int]


class Program(NamedTuple):
    """Where a serial core is. While ``active``, each clock is a step: one that ``is_bias``, or one
    that takes a tap. ``begins`` and ``ends`` mark an output's first and last step.

    ``number`` is the pass, for every clock of the pipeline. ``setup`` pulses before each pass.
    ``event``, a clock after a step, is its place in ``Moves``.
    """

    plan: SerialPlan
    number: Value
    setup: Value
    active: Value
    is_bias: Value
    begins: Value
    ends: Value
    event: Value

    def constant(self, values: Sequence[int]) -> Value:
        """The one of ``values`` for the present pass."""
        return _constant(self.number, values)

    def holds(self, condition: Callable[[Pass], bool]) -> Value:
        return self.constant([int(condition(one)) for one in self.plan.passes])

    def address(self, m: Module, moves: Sequence[Moves], bits: int, clock: int, name: str) -> Value:
        """An address that makes each pass's ``moves``, for the step of ``clock`` clocks ago."""
        event = delay(m, self.event, clock - ADDRESS_LATENCY, f"{name}_event")
        rows = []
        for one in moves:
            row = [0, one.first, one.after_bias, *one.inner, one.digit, *one.outer]
            rows += [step % (1 << bits) for step in row] + [0] * ((1 << len(event)) - len(row))
        jump = register(m, _constant(Cat(event, self.number), rows), f"{name}_jump")
        restarts = register(m, event == _SETUP, f"{name}_restarts")
        address = Signal(max(bits, 1), name=name, reset_less=True)
        m.d.sync += address.eq(Mux(restarts, jump, address + jump))
        return address


_IDLE, _SETUP, _BIAS, _INNER = range(4)
"""The first events, in the order of ``Program.address``."""


def strided(plan: SerialPlan, one: Pass, first: int, stride: Callable[[Loop], int]) -> Moves:
    """The moves of ``first`` plus each loop's index times its ``stride``."""
    inner, outer = plan.nest_depths
    loops = [*_filled(one.inner, inner), Loop(1), *_filled(one.outer, outer)]
    steps = jumps([loop.size for loop in loops], [stride(loop) for loop in loops])
    return Moves(first, 0, steps[:inner], steps[inner], steps[inner + 1 :])


def program(parent: Module, plan: SerialPlan, start: Value) -> Program:
    """Takes one step a clock through each pass, and waits for the pipeline to drain after it."""
    m, passes = submodule(parent, "program"), plan.passes
    number, setup, active = Signal(range(len(passes))), Signal(), Signal()
    is_bias, has_taps, begins = (Signal(name=n) for n in ("is_bias", "has_taps", "begins"))
    event = Signal(range(_INNER + sum(plan.nest_depths) + 1))

    def loop(sizes: list[int], advance: Value, name: str) -> tuple[Value, Value]:
        """The rounds that are left after this one, and whether that is none."""
        left = Signal(max(levels(max(sizes)), 1), name=f"{name}_left", reset_less=True)
        at_end = Signal(name=f"{name}_at_end", reset_less=True)
        with m.If(setup | advance & at_end):
            m.d.sync += left.eq(_constant(number, [size - 1 for size in sizes]))
            m.d.sync += at_end.eq(_constant(number, [int(size == 1) for size in sizes]))
        with m.Elif(advance):
            m.d.sync += [left.eq(left - 1), at_end.eq(left == 1)]
        return left, at_end

    def nest(nests: list[Nest], depth: int, advance: Value, first_event: int, name: str) -> Value:
        """Whether ``advance`` ends all of the loops."""
        for level in range(depth):
            sizes = [_filled(loops, depth)[level].size for loops in nests]
            with m.If(advance):
                m.d.sync += event.eq(first_event + level)
            advance &= loop(sizes, advance, f"{name}{level}")[1]
        return advance

    inner, outer = plan.nest_depths
    m.d.sync += event.eq(Mux(setup, _SETUP, Mux(active, _BIAS, _IDLE)))
    taps_done = nest([one.inner for one in passes], inner, active & ~is_bias, _INNER, "inner")
    with m.If(taps_done):
        m.d.sync += event.eq(_INNER + inner)
    digit_done = taps_done | active & is_bias & ~has_taps
    digits_left, last_digit = loop([one.bias_digits for one in passes], digit_done, "digit")
    ends = digit_done & last_digit
    done = nest([one.outer for one in passes], outer, ends, _INNER + inner + 1, "outer")

    with m.If(setup | ends):
        all_digits = [int(one.weight_digits == one.bias_digits) for one in passes]
        m.d.sync += has_taps.eq(_constant(number, all_digits))
    with m.Elif(digit_done & (digits_left == _constant(number, [p.weight_digits for p in passes]))):
        m.d.sync += has_taps.eq(1)
    m.d.sync += [is_bias.eq(setup | digit_done), begins.eq(setup | ends)]

    drained, last = delay_pulse(m, done, plan.drain, "drained"), number == len(passes) - 1
    with m.If(drained):
        m.d.sync += number.eq(Mux(last, 0, number + 1))
    m.d.sync += [setup.eq(start | drained & ~last), active.eq(setup | active & ~done)]
    return Program(plan, number, setup, active, is_bias, begins, ends, event)


def _filled(loops: Nest, depth: int) -> Nest:
    return loops + (Loop(1),) * (depth - len(loops))


def _constant(index: Value, values: Sequence[int]) -> Value:
    bits = max(max(values).bit_length(), 1)
    return choose(index, [Const(value, bits) for value in values])
