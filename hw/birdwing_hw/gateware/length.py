"""The side path that measures each sample's length, for centring."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ..plan.estimate import Allotment
from ..plan.readout import LengthPlan
from .pipeline import Beats, Token, delay, delay_pulse, register, submodule
from .products import sum_of_squares
from .sequencer import counter, starts


def length(
    parent: Module, allotment: Allotment, plan: LengthPlan, feed: Beats, beats: int, clock: int
) -> Token:
    """Matches ``FixedReadout.lengths``. A sample's last beat is on ``feed`` at ``clock``."""
    m, shape = submodule(parent, "length"), plan.shape
    squares = sum_of_squares(m, allotment, plan.squares, feed.lanes, "square")
    valid = delay_pulse(m, feed.valid, plan.squares.latency, "valid")
    ends = counter(m, beats, valid, "beat").at_end
    energy = Signal(shape.energy.bits, reset_less=True)
    with m.If(valid):
        m.d.sync += energy.eq(Mux(starts(m, ends, valid, "begins"), 0, energy) + squares)
    even = Cat(energy, Const(0, len(energy) % 2))
    root = _square_root(m, even.shift_right(2 * shape.length_shift))
    done = delay_pulse(m, valid & ends, plan.latency - plan.squares.latency, "done")
    return Token(done, root, clock + plan.latency)


def _square_root(m: Module, radicand: Value) -> Value:
    """The root rounded down, one bit a clock, by the digit-by-digit method."""
    root: Value = Const(0, 0)
    remainder: Value = Const(0, 0)
    for bit in range(len(radicand) // 2):
        brought_down = Cat(radicand[-2:], remainder)
        difference = brought_down - Cat(Const(1, 2), root)
        too_big = difference[-1]
        remainder = register(
            m, Mux(too_big, brought_down, difference)[: bit + 2], f"remainder{bit}"
        )
        root = register(m, Cat(~too_big, root), f"root{bit}")
        radicand = delay(m, radicand[:-2], 1, f"radicand{bit}")
    return root
