"""A board's bitstream: the core behind the UART bridge, on the board's own oscillator."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, ClockSignal, Elaboratable, Module, ResetSignal, Signal
from amaranth.lib import io

from birdwing_golden.atomic import check_folder, replacing_in
from birdwing_golden.cache import digest
from birdwing_golden.errors import CheckError
from birdwing_hw.bridge.buffer import Storage
from birdwing_hw.bridge.protocol import BAUD
from birdwing_hw.bridge.top import Bridge
from birdwing_hw.devices import Device
from birdwing_hw.flow.routing import claimed_mhz, placer, route
from birdwing_hw.flow.sources import Sources
from birdwing_hw.flow.synthesis import count, synthesise
from birdwing_hw.flow.yowasp import run_packer
from birdwing_hw.folder import CoreFolder, CoreLike
from birdwing_hw.gateware.verilog import builtin_yosys
from birdwing_hw.plan.estimate import estimate
from birdwing_hw.plan.fit import check_fits

from .catalogue import Board, find_board

_RESET_CLOCKS = 256
"""For the oscillator to settle. A core waits for its own RAMs."""


@dataclass(frozen=True)
class BoardBuild:
    """A bitstream that meets its clock. The resources include the bridge's.

    ``samples_per_second`` is the core's rate at ``clock_mhz``; the UART carries far fewer.
    ``regenerated`` says that the core did not come from the folder's Verilog.
    """

    board: str
    bitstream: Path
    clock_mhz: float
    fmax_mhz: float
    samples_per_second: float
    lut4: int
    flip_flops: int
    multipliers: int
    block_rams: int
    regenerated: bool
    single_port_rams: int = 0


class _BehindUart(Elaboratable):
    def __init__(self, core: CoreFolder, device: Device) -> None:
        self._core, self._device = core, device

    def elaborate(self, platform: Any) -> Module:
        m, device = Module(), self._device
        spare = estimate(self._core.plan, device).block_rams < device.block_rams
        storage: Storage = "block" if spare else "distributed"
        if device.single_port_rams:
            storage = "spram"
        divisor = round(platform.default_clk_frequency / BAUD)
        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer(io.Direction.Input, uart.rx)
        m.submodules.tx = tx = io.Buffer(io.Direction.Output, uart.tx)
        m.submodules.bridge = bridge = Bridge(self._core, divisor, storage)
        m.d.comb += [bridge.rx.eq(rx.i), tx.o.eq(bridge.tx)]
        return m


class _Top(Elaboratable):
    """Resets only at power-up. Amaranth's default would wire an ECP5 board's button to the global
    reset, which restores the registers that name the model but not the model's memory."""

    def __init__(self, board: Board, design: Elaboratable) -> None:
        self._board, self._design = board, design

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        oscillator = platform.request(platform.default_clk, dir="-")
        m.submodules.clock = clock = io.Buffer(io.Direction.Input, oscillator)
        m.submodules.design = self._design
        m.domains.sync = ClockDomain()
        age = Signal(_RESET_CLOCKS.bit_length(), reset_less=True)
        m.d.sync += age.eq(age + ~age[-1])
        m.d.comb += [ClockSignal().eq(clock.i), ResetSignal().eq(~age[-1])]
        for resource, signal in self._board.held_high:
            port = getattr(platform.request(resource, dir="-"), signal)
            m.submodules[signal] = pin = io.Buffer(io.Direction.Output, port)
            m.d.comb += pin.o.eq(1)
        return m


def top_level(
    core: CoreFolder, board: Board, design: Elaboratable | None = None
) -> tuple[str, str, str]:
    """The name of the module around the core, its Verilog, and its pin and clock constraints."""
    family, name = board.device.family, f"{core.info.name}_board"
    top = _Top(board, design or _BehindUart(core, board.device))
    with builtin_yosys(AMARANTH_debug_verilog="1"):
        files = board.platform().prepare(top, name, emit_src=False).files
    return name, files[f"{name}.debug.v"], files[f"{name}.{family.tools.constraints_suffix}"]


def build_board(
    core: CoreLike, board: str, *, seed: int = 1, design: Elaboratable | None = None
) -> BoardBuild:
    """Write the bitstream into the core's folder. A missed clock raises ``CheckError``.

    ``design`` takes the UART bridge's place. It holds the core, and requests its own pins.
    """
    core, target = CoreFolder.open(core), find_board(board)
    family, platform = target.device.family, target.platform()
    work, clock_mhz = core.path / "build" / target.name, platform.default_clk_frequency / 1e6
    speed = int(platform.speed) if target.device.grades else None
    check_folder(core.path, [target.bitstream(core).name, target.stamp(core).name])

    stamp, sources, tools = digest(*core.verilog), Sources.of(core, target.device), family.tools
    top, verilog, constraints = top_level(core, target, design)
    used = count(synthesise(sources.files | {"board.v": verilog}, top, family, work)[top])
    check_fits(core.plan, core.model, core.info.options, target.device, used)
    (work / f"pins.{tools.constraints_suffix}").write_text(constraints)
    options = [*tools.pins, *tools.output, "--freq", f"{clock_mhz:g}"]
    options += placer(target.device, used, frozen=core.info.frozen)
    routed = route(target.chip, speed, work, seed=seed, options=options)
    fmax = claimed_mhz(routed, target.device, speed, used)
    if fmax < clock_mhz:
        raise CheckError(
            f"the core routed at {fmax:.1f} MHz, and {target.name} runs at {clock_mhz:g} MHz, so "
            "no bitstream was written. A longer interval gives a smaller, faster core"
        )
    run_packer(family, work)
    with replacing_in(core.path) as scratch:
        shutil.move(work / "bitstream", scratch / target.bitstream(core).name)
        (scratch / target.stamp(core).name).write_text(stamp)
    rate = clock_mhz * 1e6 / core.info.clocks_per_sample
    return BoardBuild(
        target.name,
        target.bitstream(core),
        clock_mhz,
        fmax,
        rate,
        **asdict(used),
        regenerated=sources.regenerated,
    )
