"""A generated core in a LiteX design. This module needs the ``litex`` extra."""

from pathlib import Path
from typing import Any

from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import axi, stream, wishbone
from migen import Cat, ClockSignal, Instance, Mux, ResetSignal, Signal

from birdwing_hw.folder import CoreFolder, CoreLike

INCLUDE = Path(__file__).parent
"""The folder of ``birdwing_litex.h``, for the C compiler's include path."""

_AXI_LITE_PAYLOADS = {
    "aw": ("addr",),
    "w": ("data", "strb"),
    "b": ("resp",),
    "ar": ("addr",),
    "r": ("data", "resp"),
}
_RESPONSES = ("b", "r")
_FRAME_PORT_BYTES = 8


class Core(LiteXModule):
    """The Verilog in ``folder`` behind LiteX's own interfaces, in the ``sys`` domain.

    ``sink`` takes frames and ``source`` gives results, each with ``data`` and ``last``;
    ``source.user`` marks the result of a frame of the wrong length. ``bus`` is an
    ``AXILiteInterface``, or ``None`` for a frozen core. ``info`` is ``core.json``.
    """

    def __init__(self, platform: Any, folder: CoreLike) -> None:
        core = CoreFolder.open(folder)
        self.info = info = core.info
        self.sink = sink = stream.Endpoint([("data", 8 * info.input_bytes_per_beat)])
        self.source = source = stream.Endpoint(
            [("data", 8 * info.output_bytes_per_beat), ("user", 1)]
        )
        ports = {
            "i_aclk": ClockSignal(),
            "i_aresetn": ~ResetSignal(),
            **_channel("s_axis_t", sink, ("data", "last"), inward=True),
            **_channel("m_axis_t", source, ("data", "last", "user"), inward=False),
        }
        self.bus = axi.AXILiteInterface() if info.address_bits else None
        for name, fields in _AXI_LITE_PAYLOADS.items() if self.bus else ():
            channel = getattr(self.bus, name)
            ports |= _channel(f"s_axil_{name}", channel, fields, inward=name not in _RESPONSES)
            if "addr" in fields:
                ports[f"i_s_axil_{name}addr"] = channel.addr[: info.address_bits]
        self.specials += Instance(info.name, **ports)
        for file in core.verilog:
            platform.add_source(str(file))


def _channel(prefix: str, endpoint: Any, fields: tuple[str, ...], inward: bool) -> dict[str, Any]:
    """An instance's ports for one handshake, named as Migen wants them."""
    forward, backward = "io" if inward else "oi"
    ports = {f"{forward}_{prefix}{name}": getattr(endpoint, name) for name in (*fields, "valid")}
    return ports | {f"{backward}_{prefix}ready": endpoint.ready}


class FramePort(LiteXModule):
    """Lets a CPU send frames and take results, a byte at a time. ``birdwing_litex.h`` drives it.

    | word | read | write |
    | 0 | bit 0: a byte may be sent; bit 1: one has come | bits 7:0: a byte; bit 8: ``last`` |
    | 1 | bits 7:0: the next byte, which is then gone; bit 8: ``user`` | |
    """

    def __init__(self, core: Core) -> None:
        self.bus = bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
        # The buffer holds each byte until it is taken, and keeps the core's `ready` off the bus.
        self.buffer = buffer = stream.Buffer([("data", 8)], pipe_ready=True)
        self.widen = widen = stream.Converter(8, len(core.sink.data))
        self.narrow = narrow = stream.Converter(len(core.source.data), 8)
        send, receive, asked = buffer.sink, narrow.source, Signal()
        self.comb += [
            buffer.source.connect(widen.sink),
            widen.source.connect(core.sink),
            core.source.connect(narrow.sink, omit={"user"}),
            asked.eq(bus.cyc & bus.stb & ~bus.ack),
            Cat(send.data, send.last).eq(bus.dat_w),
            send.valid.eq(asked & bus.we & ~bus.adr[0]),
            receive.ready.eq(asked & ~bus.we & bus.adr[0]),
        ]
        result, status = Cat(receive.data, core.source.user), Cat(send.ready, receive.valid)
        self.sync += [
            bus.ack.eq(asked & (send.ready | ~send.valid)),
            bus.dat_r.eq(Mux(bus.adr[0], result, status)),
        ]


def add_core(soc: Any, folder: CoreLike, name: str | None = None, *, frames: bool = True) -> Core:
    """Add a core to ``soc`` as its submodule ``name``, by default the core's own.

    Its registers and memory become the uncached region ``name``. With ``frames``, a ``FramePort``
    becomes the region ``name_frames``; without, connect ``sink`` and ``source`` yourself.
    """
    core = Core(soc.platform, folder)
    name = name or core.info.name
    soc.add_module(name, core)
    if core.bus:
        soc.bus.add_slave(name, core.bus, SoCRegion(size=1 << core.info.address_bits, cached=False))
    if frames:
        port = FramePort(core)
        soc.add_module(f"{name}_frames", port)
        region = SoCRegion(size=_FRAME_PORT_BYTES, cached=False)
        soc.bus.add_slave(f"{name}_frames", port.bus, region)
    return core
