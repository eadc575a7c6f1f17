"""RAMs and tables, with a register behind the read port.

They are plain Verilog memories, in shapes that avoid two faults of Yosys:

- 0.71 spreads the unused bits of an iCE40's block RAM over its initial content.
- 0.23 miswires four data bits of a Xilinx block RAM that is written 72 bits at a time.

A core may meet any flow, so this holds whichever device it was planned for.
"""

from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Value
from amaranth.lib.memory import Memory

from ..devices import ICE40, Family
from ..plan.estimate import Allotment
from ..plan.parts import RamShape, ceil_div
from .barrier import barrier
from .pipeline import flip_sign, hold, register

WIDEST_WRITE = 36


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
    rows, family = init or [], allotment.family
    rows = rows + [0] * (shape.depth - len(rows))
    if shape.depth == 1:
        if not write:
            return Const(rows[0], shape.width)
        return hold(m, write.data[: shape.width], write.enable, name, init=rows[0])
    if allotment.take(shape):
        if write:
            data = _block_ram(m, family, shape.width, rows, address, write, name)
        else:
            data = _block_table(m, family, shape.width, rows, address, name)
    elif write and family.lut_ram:
        # ram_style = "distributed" is an error on a chip with no LUT RAM. Instead, the read has
        # no clock, which no block RAM can do, and a barrier hides the register behind it.
        data = _memory(m, shape.width, rows, address, write, name, style=None)
        _, data = barrier(m, [Const(0, 1), data], f"{name}_barrier")
        data = register(m, data, f"{name}_read")
    else:
        data = _memory(m, shape.width, rows, address, write, name, style="registers")
    return register(m, data, f"{name}_data")


def look_up(
    m: Module, allotment: Allotment, shape: RamShape, value: Value, entries: list[int], name: str
) -> Value:
    """A function of ``value``, given by its ``entries`` from the lowest value up.

    The address must not be a signed signal, or Verilog would index below zero with it.
    """
    address = flip_sign(value) if value.shape().signed else value
    return ram(m, allotment, shape, address, name=name, init=entries)


def single_port_ram(
    m: Module, address: Value, write: Value, data: Value, *, depth: int, name: str
) -> Value:
    """The row at ``address``, ``RAM_LATENCY`` clocks later, unless that clock writes it instead.

    A row's content is undefined until it is written. By its name, ``build`` makes it one of an
    iCE40 UltraPlus's single-port RAMs; other flows make it of block RAM.
    """
    memory: Any = Memory(shape=len(data), depth=depth, init=[])
    m.submodules[f"{name}_single_port"] = memory
    writer, reader = memory.write_port(), memory.read_port()
    m.d.comb += [writer.addr.eq(address), writer.data.eq(data), writer.en.eq(write)]
    m.d.comb += [reader.addr.eq(address), reader.en.eq(~write)]
    return register(m, reader.data, f"{name}_data")


def whole_blocks(depth: int, width: int, family: Family) -> RamShape:
    """The shape, padded to leave no bit of an iCE40's blocks undefined, in the way that takes
    fewest of ``family``'s. Synthesis drops a block that holds nothing but padding."""
    shallowest, widest = ICE40.block_shapes[0]
    if depth <= shallowest:  # At its widest a block keeps rows apart, so spare ones do no harm.
        return RamShape(depth, ceil_div(width, widest) * widest)
    options = [
        RamShape(ceil_div(depth, rows) * rows, ceil_div(width, columns) * columns)
        for rows, columns in ICE40.block_shapes
    ]
    return min(
        (option for option in options if not _packs_into_72_bits(option)),
        key=lambda option: (option.blocks(family), option.blocks(ICE40), option.width),
    )


def _packs_into_72_bits(shape: RamShape) -> bool:
    """Whether Yosys would save a Xilinx block by laying runs of 512 rows side by side."""
    runs, nine_bit_bytes = ceil_div(shape.depth, 512), ceil_div(shape.width, 9)
    narrower = ceil_div(ceil_div(runs, 2) * nine_bit_bytes, 4)
    return runs > 1 and ceil_div(runs * nine_bit_bytes, 8) < narrower


def _block_ram(
    m: Module,
    family: Family,
    width: int,
    rows: list[int],
    address: Value,
    write: WritePort,
    name: str,
) -> Value:
    """Synthesis drops a column that it knows never to change, as it may if the bus is tied off.
    That would undo the padding, so what is written passes a barrier, with the address to keep
    it from being all constant."""
    block_width = family.block_shapes[0][1]
    step, words = WIDEST_WRITE // block_width * block_width, []
    for low in range(0, width, step):
        bits, label = min(step, width - low), f"{name}_{low}" if low else name
        padded = whole_blocks(len(rows), bits, family)
        part = [row >> low & (1 << bits) - 1 for row in rows] + [0] * (padded.depth - len(rows))
        data: Value = Cat(write.data[low : low + bits], Const(0, padded.width - bits))
        read, enable, data = barrier(m, [address, write.enable, data], f"{label}_barrier")
        port = WritePort(enable, write.address, data)
        words.append(_memory(m, padded.width, part, read, port, label, style="block")[:bits])
    return Cat(words)


def _block_table(
    m: Module, family: Family, width: int, rows: list[int], address: Value, name: str
) -> Value:
    """Synthesis drops constant columns. So they do not count, and the padding is not constant."""
    varying = reduce(or_, (row ^ rows[0] for row in rows)).bit_count()
    padded = whole_blocks(len(rows), varying, family)
    spare = padded.width - varying
    rows = [rows[0] | (1 << spare) - 1 << width, *rows[1:], *rows[:1] * (padded.depth - len(rows))]
    return _memory(m, width + spare, rows, address, None, name, style="block")[:width]


def _memory(
    m: Module,
    width: int,
    rows: list[int],
    address: Value,
    write: WritePort | None,
    name: str,
    style: str | None,
) -> Value:
    """A memory of this ``ram_style``, read on the clock. One with no style is read at once."""
    attrs: dict[str, Any] = {"no_rw_check": 1, "ram_style": style} if style else {}
    memory: Any = Memory(shape=width, depth=len(rows), init=rows, attrs=attrs)
    m.submodules[name] = memory
    port = memory.read_port(domain="sync" if style else "comb")
    m.d.comb += port.addr.eq(address)
    if write:
        writer = memory.write_port()
        m.d.comb += [writer.en.eq(write.enable), writer.addr.eq(write.address)]
        m.d.comb += writer.data.eq(write.data)
    data: Value = port.data
    return data
