"""Registers and delays. Data has no reset; pulses do."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value

from birdwing_golden.network.fixed_point import Format

from ..plan.folded import LONGEST_DELAY_LINE


class Beats(NamedTuple):
    """What the inlet or a stage gives: one value on each of ``lanes`` when ``valid``."""

    valid: Value
    lanes: list[Value]


def submodule(parent: Module, name: str) -> Module:
    parent.submodules[name] = child = Module()
    return child


def shape_of(format: Format) -> Shape:
    return Shape(format.bits, format.signed)


def cast(bits: Value, format: Format) -> Value:
    """Read raw bits as ``format``."""
    return bits.as_signed() if format.signed else bits.as_unsigned()


def split(bits: Value, width: int) -> list[Value]:
    return [bits[low : low + width] for low in range(0, len(bits), width)]


def flip_sign(value: Value) -> Value:
    """Add half the range to a signed value, which keeps its order and makes it unsigned."""
    return Cat(value[:-1], ~value[-1])


def register(
    m: Module, value: Value, name: str, shape: Shape | None = None, *, copy: bool = False
) -> Signal:
    """``value`` one clock later. Synthesis keeps a ``copy`` apart from its twins."""
    attrs = {"keep": 1} if copy else {}
    signal = Signal(shape or value.shape(), name=name, reset_less=True, attrs=attrs)
    m.d.sync += signal.eq(value)
    return signal


def delay(m: Module, value: Value, clocks: int, name: str) -> Value:
    if clocks < 0:
        raise ValueError(f"{name} is {-clocks} clocks later than the plan allows")
    for clock in range(clocks if len(value) and not isinstance(value, Const) else 0):
        value = register(m, value, f"{name}_{clock}")
    return value


def delay_pulse(m: Module, pulse: Value, clocks: int, name: str) -> Value:
    if not clocks:
        return pulse
    line = Signal(clocks, name=name)
    m.d.sync += line.eq(Cat(pulse, line))
    return line[-1]


def hold(m: Module, value: Value, load: Value, name: str, init: int = 0) -> Signal:
    """``value`` as it was at the latest ``load``."""
    signal = Signal(value.shape(), name=name, init=init, reset_less=True)
    m.d.sync += signal.eq(Mux(load, value, signal))
    return signal


def choose(index: Value, values: Sequence[Value]) -> Value:
    """``values[index]``, as a tree of multiplexers."""
    for bit in range((len(values) - 1).bit_length()):
        pairs = [values[n : n + 2] for n in range(0, len(values), 2)]
        values = [Mux(index[bit], pair[1], pair[0]) if len(pair) > 1 else pair[0] for pair in pairs]
    return values[0]


class Token(NamedTuple):
    """One ``pulse`` for each sample, at ``clock``, with a ``payload`` that is valid during it."""

    pulse: Value
    payload: Value
    clock: int

    def at(self, m: Module, clock: int, interval: int, name: str) -> "Token":
        """The token at a later clock. It moves in hops no longer than the interval, so that
        one counter and one register suffice for each."""
        if clock < self.clock:
            raise ValueError(f"{name} is {self.clock - clock} clocks later than the plan allows")
        pulse, payload = self.pulse, self.payload
        for hop, begin in enumerate(range(self.clock, clock, interval)):
            clocks = min(interval, clock - begin)
            payload = hold(m, payload, pulse, f"{name}_payload{hop}")
            pulse = _count_down(m, pulse, clocks, f"{name}_hop{hop}")
        return Token(pulse, payload, clock)


def _count_down(m: Module, pulse: Value, clocks: int, name: str) -> Value:
    if clocks <= LONGEST_DELAY_LINE:
        return delay_pulse(m, pulse, clocks, name)
    return delay_pulse(m, timer(m, pulse, clocks - 1, f"{name}_left") == 1, 1, name)


def timer(m: Module, pulse: Value, clocks: int, name: str) -> Value:
    """Is ``clocks`` in the clock after ``pulse``, then counts down to zero and stays there."""
    left = Signal(range(clocks + 1), name=name)
    # Not a Mux: Yosys would give a reset to just the bits that load a zero. An iCE40's tile has
    # one reset, so the carry chain would break up.
    loads = pulse.replicate(len(left))
    m.d.sync += left.eq(clocks & loads | left - left.any() & ~loads)
    return left
