"""The chips that a core can be planned for."""

from dataclasses import dataclass
from typing import Literal

from birdwing_golden.errors import InputError


@dataclass(frozen=True)
class Family:
    """What the planner must know of a family's fabric.

    ``block_shapes`` lists a block RAM's (depth, width) forms. ``multiplier_bits`` is the width
    of each operand. Without ``lut_ram``, a small RAM is made of flip-flops. Block RAMs read
    as zeros for up to ``ram_wake_clocks`` after configuration.
    """

    name: Literal["ecp5", "ice40"]
    multiplier_bits: int
    block_shapes: tuple[tuple[int, int], ...]
    lut_ram: bool
    ram_wake_clocks: int = 0


@dataclass(frozen=True)
class Device:
    """One chip. ``flag`` and ``package`` are nextpnr's; ``grades`` ends with the fastest."""

    name: str
    family: Family
    lut4: int
    multipliers: int
    block_rams: int
    flag: str
    package: str
    grades: tuple[int, ...] = ()


ECP5 = Family(
    "ecp5", 18, ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)), lut_ram=True
)
ICE40 = Family(
    "ice40", 16, ((256, 16), (512, 8), (1024, 4), (2048, 2)), lut_ram=False, ram_wake_clocks=512
)

DEVICES = {
    device.name: device
    for device in (
        Device("ecp5-85k", ECP5, 83_640, 156, 208, "--85k", "CABGA381", (6, 7, 8)),
        Device("ecp5-45k", ECP5, 43_848, 72, 108, "--45k", "CABGA381", (6, 7, 8)),
        Device("ecp5-25k", ECP5, 24_288, 28, 56, "--25k", "CABGA381", (6, 7, 8)),
        Device("ice40-up5k", ICE40, 5_280, 8, 30, "--up5k", "sg48"),
    )
}


def find_device(name: str) -> Device:
    if name.lower() not in DEVICES:
        raise InputError(f"unknown device {name!r}: choose from {', '.join(DEVICES)}")
    return DEVICES[name.lower()]
