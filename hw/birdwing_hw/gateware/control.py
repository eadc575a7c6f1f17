"""The AXI4-Lite port: the registers, and the head of the ring that reaches the weights."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, Signature

from ..interface.image import Image, shape_id
from ..interface.registers import MAGIC, Register
from ..plan.parts import levels
from ..plan.store import STORE_LATENCY, WORD_BITS
from .pipeline import choose, register
from .store import ring_bus

OKAY, SLVERR = 0b00, 0b10

_READ_BACK_REGISTERS = 5
"""Beside the ring and the RAM: a station's decoding, its choice of a bank, and its answer."""


def axi_lite(address_bits: int) -> Signature:
    """A 32-bit AXI4-Lite bus, as its manager sees it."""
    return Signature(
        {
            "awaddr": Out(address_bits),
            "awvalid": Out(1),
            "awready": In(1),
            "wdata": Out(WORD_BITS),
            "wstrb": Out(WORD_BITS // 8),
            "wvalid": Out(1),
            "wready": In(1),
            "bresp": In(2),
            "bvalid": In(1),
            "bready": Out(1),
            "araddr": Out(address_bits),
            "arvalid": Out(1),
            "arready": In(1),
            "rdata": In(WORD_BITS),
            "rresp": In(2),
            "rvalid": In(1),
            "rready": Out(1),
        }
    )


class Control(wiring.Component):
    """The registers, and the head of the ring. It serves one transfer at a time; reads and writes
    take turns.

    Writes to the weights are posted. Every other transfer first waits for the ring to settle, so
    it follows them. ``live`` keeps its last value above zero, for the samples admitted under it.
    ``sent`` pulses for each result, and ``wrong`` says that it was flagged. While ``enabled`` is
    low, no handshake is offered.

    Latency: a posted write takes 7 clocks, and any other transfer one more for each station.
    """

    bus: Any
    ring_out: Any
    ring_in: Any
    enabled: Signal
    idle: Signal
    sent: Signal
    wrong: Signal
    running: Signal
    live: Signal

    def __init__(self, image: Image) -> None:
        self._image, plan = image, image.plan
        super().__init__(
            {
                "bus": In(axi_lite(plan.address_bits)),
                "ring_out": Out(ring_bus(plan)),
                "ring_in": In(ring_bus(plan)),
                **dict.fromkeys(("enabled", "idle", "sent", "wrong"), In(1)),
                "running": Out(1),
                "live": Out(range(plan.tail.capacity + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, bus, ring, idle = Module(), self._image.plan, self.bus, self.ring_out, self.idle
        address = Signal(plan.address_bits, reset_less=True)
        data = Signal(WORD_BITS, reset_less=True)
        subspaces = Signal.like(self.live, init=self._image.live, reset_less=True)
        row, bank = address[2:][: plan.row_bits], address[2 + plan.row_bits : -1]
        # Where every store has one row, the ring's one bit for it is never read. It is not tied
        # low, since Yosys can fail on the initial values of a chain of constant registers.
        m.d.comb += [ring.row.eq(address[2:]), ring.bank.eq(bank), ring.data.eq(data)]
        m.d.comb += self.live.eq(subspaces)
        is_open = Signal()
        paused = Signal()
        loaded = Signal(init=1, reset_less=True)
        model_id = Signal(WORD_BITS, init=self._image.model_id(), reset_less=True)
        results = Signal(WORD_BITS)
        bad_frames = Signal(WORD_BITS)
        m.d.comb += self.running.eq(loaded & ~paused)
        with m.If(self.sent):
            m.d.sync += [results.eq(results + 1), bad_frames.eq(bad_frames + self.wrong)]

        registers: dict[Register, Value | int] = {
            Register.MAGIC: MAGIC,
            Register.SHAPE_ID: shape_id(plan),
            Register.FEATURES: plan.port.features,
            Register.CAPACITY: plan.tail.capacity,
            Register.INTERVAL: plan.clocks_per_sample,
            Register.LATENCY: plan.latency,
            Register.RESULTS: results,
            Register.BAD_FRAMES: bad_frames,
            Register.STATUS: idle,
            Register.CONTROL: Cat(is_open, paused),
            Register.MODEL_ID: model_id,
            Register.LIVE: Mux(loaded, subspaces, 0),
        }
        values = [Value.cast(registers[name]) for name in sorted(Register)]
        register_value = register(m, choose(address[2:], values), "register_value")

        def decoded(condition: Value, name: str) -> Value:
            return register(m, condition, f"is_{name}")

        in_memory = address[-1]
        in_stores = [
            decoded(hit, f"in_{name}") for name, hit in self._store_hits(bank, row).items()
        ]
        memory = register(m, in_memory & Cat(in_stores).any(), "is_memory")
        readable = decoded(address <= max(Register), "register")
        control, identity, live = (
            decoded(address == name, name.name.lower())
            for name in (Register.CONTROL, Register.MODEL_ID, Register.LIVE)
        )
        count, excess = data[: len(self.live)], data[len(self.live) :]
        holds = decoded(~excess.any() & _among(count, range(plan.tail.capacity + 1)), "in_capacity")
        nonzero = decoded(count.any(), "nonzero")
        writing = Signal()
        whole = Signal()
        refused = Signal()
        may_write = control | is_open & (memory | identity | live & holds)
        may_read = readable | memory & idle & ~self.running

        settling = plan.stations + STORE_LATENCY + _READ_BACK_REGISTERS
        wait = Signal(range(settling + 1))
        commit = Signal()
        m.d.sync += [ring.write.eq(0), commit.eq(0)]
        m.d.comb += [bus.bresp.eq(Mux(refused, SLVERR, OKAY)), bus.rresp.eq(bus.bresp)]
        m.d.comb += bus.rdata.eq(data)
        writes, reads = self.enabled & writing, self.enabled & ~writing
        with m.FSM():
            with m.State("IDLE"):
                with m.If(self.enabled & bus.awvalid & bus.wvalid & ~(bus.arvalid & writing)):
                    m.d.sync += writing.eq(1)
                    m.next = "ACCEPT"
                with m.Elif(self.enabled & bus.arvalid):
                    m.d.sync += writing.eq(0)
                    m.next = "ACCEPT"
            with m.State("ACCEPT"):
                m.d.comb += [bus.awready.eq(writes), bus.wready.eq(writes)]
                m.d.comb += bus.arready.eq(reads)
                m.d.sync += address.eq(Mux(writing, bus.awaddr, bus.araddr))
                m.d.sync += [data.eq(Mux(writing, bus.wdata, 0)), whole.eq(bus.wstrb.all())]
                m.next = "DECODE"
            with m.State("DECODE"):
                m.next = "JOIN"
            with m.State("JOIN"):
                m.next = "CHECK"
            with m.State("CHECK"):
                allowed = ~address[:2].any() & Mux(writing, whole & may_write, may_read)
                m.d.sync += [refused.eq(~allowed), wait.eq(settling)]
                m.next = "ACT"
            with m.State("ACT"):
                m.d.sync += ring.write.eq(~refused & writing & in_memory)
                m.d.sync += ring.peek.eq(~refused & ~writing & in_memory)
                with m.If(refused | writing & in_memory):
                    m.next = "RESPOND"
                with m.Else():
                    m.next = "SETTLE"
            with m.State("SETTLE"):
                m.d.sync += wait.eq(wait - 1)
                with m.If(wait == 0):
                    m.next = "FINISH"
            with m.State("FINISH"):
                m.d.sync += [ring.peek.eq(0), commit.eq(writing)]
                with m.If(~writing):
                    m.d.sync += data.eq(Mux(in_memory, self.ring_in.data, register_value))
                m.next = "RESPOND"
            with m.State("RESPOND"):
                m.d.comb += [bus.bvalid.eq(writes), bus.rvalid.eq(reads)]
                with m.If(Mux(writing, bus.bready, bus.rready)):
                    m.next = "IDLE"

        with m.If(commit & control):
            m.d.sync += Cat(is_open, paused).eq(data)
        with m.If(commit & identity):
            m.d.sync += model_id.eq(data)
        with m.If(commit & live):
            m.d.sync += [loaded.eq(nonzero), subspaces.eq(Mux(nonzero, data, subspaces))]
        return m

    def _store_hits(self, bank: Value, row: Value) -> dict[str, Value]:
        """For each store, whether the address lies in it."""
        hits = {}
        for name, (first, store) in self._image.plan.stores.items():
            banks = range(first, first + len(store.bank_widths))
            hits[name] = _among(bank, banks) & _among(row, range(store.depth))
        return hits


def _among(value: Value, numbers: range) -> Value:
    above = value >= numbers.start if numbers.start else Const(1)
    return above & (value < numbers.stop) if levels(numbers.stop + 1) <= len(value) else above
