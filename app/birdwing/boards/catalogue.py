"""The boards that Birdwing knows. Pins, parts and clocks are those of amaranth-boards, where it has
the board."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from amaranth.build import Attrs, Clock, Pins, Resource
from amaranth.vendor import GowinPlatform
from amaranth_boards.ecpix5 import ECPIX585Platform
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.resources import UARTResource
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from birdwing_golden.errors import InputError
from birdwing_hw.devices import DEVICES, Device
from birdwing_hw.folder import CoreFolder


@dataclass(frozen=True)
class Board:
    """``device`` is the chip as the planner knows it, and ``part`` names it to nextpnr if that
    differs. ``loader_name`` is openFPGALoader's, which reaches some boards' flash only.
    ``held_high`` lists pins that the design must drive, each by its resource and signal."""

    name: str
    platform: Any
    device: Device
    loader_name: str
    part: tuple[str, ...] = ()
    flash_only: bool = False
    held_high: tuple[tuple[str, str], ...] = ()

    @property
    def chip(self) -> Device:
        return replace(self.device, part=self.part or self.device.part)

    def bitstream(self, core: CoreFolder) -> Path:
        suffix = self.device.family.tools.bitstream_suffix
        return core.path / f"{core.info.name}_{self.name}.{suffix}"

    def stamp(self, core: CoreFolder) -> Path:
        """Holds the digest of the Verilog that the bitstream was built from."""
        return self.bitstream(core).with_suffix(".stamp")


class _TangNano20K(GowinPlatform):
    """The oscillator, and the serial port of the board's own programmer."""

    part, family = "GW2AR-LV18QN88C8/I7", "GW2AR-18C"
    default_clk: Any = "clk27"
    resources: Any = (
        Resource("clk27", 0, Pins("4", dir="i"), Clock(27e6), Attrs(IO_TYPE="LVCMOS33")),
        UARTResource(0, rx="70", tx="69", attrs=Attrs(IO_TYPE="LVCMOS33", PULL_MODE="UP")),
    )
    connectors: Any = ()


_ECP5, _UM5G = DEVICES["ecp5-85k"], ("--um5g-85k", "--package", "CABGA554")

BOARDS = {
    board.name: board
    for board in (
        # With GPIO0 low, the ULX3S's ESP32 may load a bitstream of its own over ours.
        Board("ulx3s-85f", ULX3S_85F_Platform, _ECP5, "ulx3s", held_high=(("esp32", "gpio0"),)),
        Board("ecpix5-85f", ECPIX585Platform, _ECP5, "ecpix5", part=_UM5G),
        Board(
            "icebreaker",
            ICEBreakerPlatform,
            DEVICES["ice40-up5k"],
            "ice40_generic",
            flash_only=True,
        ),
        Board("tangnano20k", _TangNano20K, DEVICES["gw2ar-18"], "tangnano20k"),
    )
}


def find_board(name: str) -> Board:
    if name.lower() not in BOARDS:
        raise InputError(f"unknown board {name!r}: choose from {', '.join(BOARDS)}")
    return BOARDS[name.lower()]
