"""The bridge around a core's Verilog module."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, ClockSignal, Instance, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..folder import CoreFolder
from ..gateware.pipeline import choose, register, split
from ..gateware.sequencer import counter
from ..gateware.verilog import axi_ports
from ..info import CoreInfo
from .buffer import Storage
from .framing import Deframer, Framer
from .server import Server
from .uart import Receiver, Transmitter


class Bridge(wiring.Component):
    """A core behind a UART of ``divisor`` clocks a bit.

    rx -> Receiver -> Deframer -> Server -> bytes to beats -> core -> beats to bytes --+
    tx <- Transmitter <- Framer <-+ ^ +--------- AXI4-Lite -----^                      |
                                    +--------------------------------------------------+
    """

    rx: Signal
    tx: Signal

    def __init__(self, core: CoreFolder, divisor: int, storage: Storage = "block") -> None:
        self._core, self._divisor, self._storage = core, divisor, storage
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m, info = Module(), self._core.info
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.submodules.deframer = deframer = Deframer()
        m.submodules.server = server = Server(info, self._storage)
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self._divisor)
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, deframer.o, server.requests)
        wiring.connect(m, server.replies, framer.i)
        wiring.connect(m, framer.o, transmitter.i)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]

        core = instantiate(m, self._core, server.reset, server.bus if info.address_bits else None)
        m.submodules.to_beats = ResetInserter(server.reset)(_to_beats(info, server.samples, core))
        m.submodules.to_bytes = ResetInserter(server.reset)(_to_bytes(info, server.results, core))
        return m


def instantiate(m: Module, core: CoreFolder, reset: Value, bus: Any = None) -> dict[str, Signal]:
    """Put the core's Verilog module into ``m``, and give its ports by name.

    An input that nothing drives is low.
    """
    members = axi_ports(core.plan)
    ports = {name: Signal(member.shape, name=name) for name, member in members.items()}
    for name in bus.signature.members if bus else ():
        ports[f"s_axil_{name}"] = getattr(bus, name)
    m.d.comb += [ports["aclk"].eq(ClockSignal()), ports["aresetn"].eq(~reset)]
    m.submodules.core = Instance(
        core.info.name, *(("i" if members[n].flow is In else "o", n, ports[n]) for n in ports)
    )
    return ports


def _to_beats(info: CoreInfo, samples: Any, core: Mapping[str, Signal]) -> Module:
    m, data, valid = Module(), core["s_axis_tdata"], core["s_axis_tvalid"]
    beat = Signal.like(data, reset_less=True)
    shifts, sent = samples.valid & samples.ready, valid & core["s_axis_tready"]
    full = counter(m, info.input_bytes_per_beat, shifts, "byte").at_end
    last = counter(m, info.frame_beats, sent, "beat").at_end
    m.d.comb += [samples.ready.eq(~valid), data.eq(beat), core["s_axis_tlast"].eq(last)]
    m.d.sync += beat.eq(Mux(shifts, Cat(beat[8:], samples.payload), beat))
    m.d.sync += valid.eq(Mux(valid, ~sent, shifts & full))
    return m


def _to_bytes(info: CoreInfo, results: Any, core: Mapping[str, Signal]) -> Module:
    """The core holds each beat until its last byte has been taken."""
    m, taken = Module(), results.valid & results.ready
    index, ready = Signal(range(info.output_bytes_per_beat)), core["m_axis_tready"]
    at_end = index == info.output_bytes_per_beat - 1
    byte = register(m, choose(index, split(core["m_axis_tdata"], 8)), "byte")
    m.d.comb += results.payload.eq(byte)
    m.d.sync += [
        index.eq(Mux(taken, Mux(at_end, 0, index + 1), index)),
        ready.eq(taken & at_end),
        results.valid.eq(core["m_axis_tvalid"] & ~taken & ~ready),
    ]
    return m
