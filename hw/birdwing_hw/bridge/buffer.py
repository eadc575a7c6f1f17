"""The bridge's buffer. A core may take every block RAM, so it can live in other memory."""

from typing import Any, Literal, TypeAlias

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib.memory import Memory

from ..gateware.pipeline import register

Storage: TypeAlias = Literal["block", "distributed", "spram"]
"""A block RAM, LUTs, or one of the iCE40 UltraPlus's single-port RAMs, of which cores leave two."""

BUFFER_LATENCY = 3


def buffer(m: Module, storage: Storage, address: Value, data: Value, write: Value) -> Value:
    """The byte at ``address``, ``BUFFER_LATENCY`` clocks later. A write reads nothing."""
    address, data = register(m, address, "buffer_address"), register(m, data, "buffer_data")
    write = register(m, write, "buffer_write")
    if storage != "spram":
        memory: Any = Memory(
            shape=8, depth=1 << len(address), init=[], attrs={"ram_style": storage}
        )
        m.submodules.buffer = memory
        writer, reader = memory.write_port(), memory.read_port()
        m.d.comb += [writer.addr.eq(address), writer.data.eq(data), writer.en.eq(write)]
        m.d.comb += [reader.addr.eq(address), reader.en.eq(~write)]
        return register(m, reader.data, "byte")
    word = Signal(16)
    m.submodules.buffer = Instance(
        "SB_SPRAM256KA",
        i_CLOCK=ClockSignal(),
        i_ADDRESS=Cat(address, Const(0, 14 - len(address))),
        i_DATAIN=Cat(data, Const(0, 8)),
        i_MASKWREN=Const(0b1111),
        i_WREN=write,
        i_CHIPSELECT=Const(1),
        i_STANDBY=Const(0),
        i_SLEEP=Const(0),
        i_POWEROFF=Const(1),  # Active low.
        o_DATAOUT=word,
    )
    return register(m, word[:8], "byte")
