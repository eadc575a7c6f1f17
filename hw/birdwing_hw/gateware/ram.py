"""RAMs and tables, with a register behind the read port."""

from typing import Any, NamedTuple

from amaranth import Const, Module, Value
from amaranth.lib.memory import Memory

from ..plan.estimate import Allotment
from ..plan.parts import RamShape
from .pipeline import flip_sign, hold, register


class WritePort(NamedTuple):
    enable: Value
    address: Value
    data: Value


def ram(
    m: Module,
    allotment: Allotment,
    shape: RamShape,
    address: Value,
    *,
    name: str,
    write: WritePort | None = None,
    init: list[int] | None = None,
) -> Value:
    """The row at ``address``, ``RAM_LATENCY`` clocks later. A table has no ``write`` port.

    What a row gives in the clock in which it is written is never used. One row is a register.
    """
    if shape.depth == 1:
        first = init[0] if init else 0
        if not write:
            return Const(first, shape.width)
        return hold(m, write.data[: shape.width], write.enable, name, init=first)
    attrs: dict[str, Any] = {"no_rw_check": 1}
    if allotment.take(shape):
        attrs["ram_style"] = "block"
    else:
        attrs["ram_style"] = "distributed" if write and allotment.family.lut_ram else "logic"
    memory: Any = Memory(shape=shape.width, depth=shape.depth, init=init or [], attrs=attrs)
    m.submodules[name] = memory
    port = memory.read_port()
    m.d.comb += port.addr.eq(address)
    if write:
        writer = memory.write_port()
        m.d.comb += [writer.en.eq(write.enable), writer.addr.eq(write.address)]
        m.d.comb += writer.data.eq(write.data)
    return register(m, port.data, f"{name}_data")


def look_up(
    m: Module, allotment: Allotment, shape: RamShape, value: Value, entries: list[int], name: str
) -> Value:
    """A function of ``value``, given by its ``entries`` from the lowest value up.

    The address must not be a signed signal, or Verilog would index below zero with it.
    """
    address = flip_sign(value) if value.shape().signed else value
    return ram(m, allotment, shape, address, name=name, init=entries)
