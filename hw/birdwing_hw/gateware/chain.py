"""The protocol by which a core chains its stages."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.fixed_point import Format

from .pipeline import shape_of
from .store import Store


def beats(shape: Shape, lanes: int) -> wiring.Signature:
    """One value on each of ``lanes`` in a clock that is ``valid``. Nothing can hold it back."""
    return wiring.Signature({"valid": Out(1), "lanes": Out(shape).array(lanes)})


def common_shape(formats: Sequence[Format]) -> Shape:
    """The shape of lanes that carry values of all these formats."""
    if len(set(formats)) == 1:
        return shape_of(formats[0])
    return signed(max(format.bits for format in formats) + 1)


def drive(m: Module, port: Any, valid: Value, lanes: Sequence[Value]) -> None:
    """Put beats on a port."""
    m.d.comb += port.valid.eq(valid)
    m.d.comb += [lane.eq(value) for lane, value in zip(port.lanes, lanes, strict=True)]


class Stage(wiring.Component):
    """A link of the chain: a sample's beats enter ``i``, and leave ``o`` at clocks fixed by a plan.

    A stage that shares its hardware over several clocks names a ``start_clock``, at which the core
    pulses ``start`` for each sample. The core threads its ring bus through the stage's ``stores``.
    """

    i: Any
    o: Any
    start: Signal

    start_clock: int | None = None
    stores: Sequence[Store] = ()

    def __init__(self, i: wiring.Signature, o: wiring.Signature, **more: wiring.Member) -> None:
        super().__init__({"i": In(i), "o": Out(o), "start": In(1), **more})
