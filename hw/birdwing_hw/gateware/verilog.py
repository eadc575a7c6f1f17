"""Writing a core as Verilog, with conventional AXI port names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from amaranth import ClockDomain, ClockSignal, Module, ResetSignal, Signal
from amaranth.back import verilog
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..plan.schedule import Plan
from .control import axi_lite
from .copies import keep_copies
from .core import Core

_WAIVERS = ("WIDTH", "CASEINCOMPLETE")
"""Verilator's warnings about the way in which Yosys writes any design."""


def axi_ports(plan: Plan) -> dict[str, wiring.Member]:
    """The ports of the generated Verilog."""
    bus = dict(axi_lite(plan.address_bits).flip().members) if plan.address_bits else {}
    return {
        "aclk": In(1),
        "aresetn": In(1),
        "s_axis_tdata": In(8 * plan.port.beat_bytes),
        "s_axis_tvalid": In(1),
        "s_axis_tready": Out(1),
        "s_axis_tlast": In(1),
        "m_axis_tdata": Out(8 * plan.outlet.frame.beat_bytes),
        "m_axis_tvalid": Out(1),
        "m_axis_tready": In(1),
        "m_axis_tlast": Out(1),
        "m_axis_tuser": Out(1),
        **{f"s_axil_{name}": member for name, member in bus.items()},
    }


class AxiCore(wiring.Component):
    """A ``Core`` with flat AXI ports, clocked by ``aclk`` and reset while ``aresetn`` is low."""

    aclk: Signal
    aresetn: Signal

    def __init__(self, core: Core) -> None:
        self._core = core
        super().__init__(axi_ports(core.plan))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(local=True)
        m.d.comb += [ClockSignal().eq(self.aclk), ResetSignal().eq(~self.aresetn)]
        m.submodules.core = core = self._core
        for port, member in self.signature.members.items():
            interface, _, field = port.rpartition("_")
            if interface == "s_axil":
                wire = getattr(core.bus, field)
            elif stream := {"s_axis": core.i, "m_axis": core.o}.get(interface):
                wire = getattr(stream if field in ("tvalid", "tready") else stream.p, field[1:])
            else:
                continue
            pin = getattr(self, port)
            m.d.comb += wire.eq(pin) if member.flow is In else pin.eq(wire)
        return m


@contextmanager
def builtin_yosys(**more: str) -> Iterator[None]:
    """Have Amaranth use its own Yosys, not one on PATH. It reads this, and ``more``, only from
    the environment."""
    settings = {"AMARANTH_USE_YOSYS": "builtin", **more}
    earlier = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(earlier)


def to_verilog(design: wiring.Component, name: str, header: str = "") -> str:
    """The same text on every machine: Amaranth's own Yosys writes it, and no path enters it."""
    with builtin_yosys():
        body = verilog.convert(design, name=name, emit_src=False, strip_internal_attrs=True)
    body = keep_copies(body)
    lines = [f"// {line}".rstrip() for line in header.splitlines()]
    lines += ["/* verilator lint_save */", *(f"/* verilator lint_off {w} */" for w in _WAIVERS)]
    return "\n".join([*lines, body, "/* verilator lint_restore */", ""])
