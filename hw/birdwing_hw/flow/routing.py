"""Placing and routing with nextpnr, and the clock rate that may be claimed from it."""

import json
from collections.abc import Sequence
from pathlib import Path

from birdwing_golden import progress
from birdwing_golden.errors import InputError

from ..devices import Device
from ..plan.estimate import Resources
from .floorplan import place_hard_blocks
from .synthesis import NETLIST
from .yowasp import run_nextpnr

_REPORT = "report.json"

_HARD_BLOCK_LIMIT_MHZ = {6: 150.0, 7: 150.0, 8: 200.0}
"""nextpnr does not time the inside of an ECP5 multiplier or RAM whose own registers are on.
These limits follow from its delays for the unregistered blocks."""

_ICE40_MULTIPLIER_LIMIT_MHZ = 50.0
"""Nor does it time the inside of an iCE40 multiplier, for which IceStorm's database gives 9 ns."""


def speed_grade(device: Device, speed: int | None) -> int | None:
    """``speed`` if the device comes in it. The default is the fastest grade."""
    if speed is not None and speed not in device.grades:
        grades = ", ".join(map(str, device.grades)) or "only one grade"
        raise InputError(f"{device.name} has no speed grade {speed}: it comes in {grades}")
    return speed or max(device.grades, default=None)


def clock_limit(speed: int | None) -> float:
    """The most that a design with hard blocks may claim at this grade. ``None`` is an iCE40."""
    return _HARD_BLOCK_LIMIT_MHZ[speed] if speed else _ICE40_MULTIPLIER_LIMIT_MHZ


def claimed_mhz(routed: float, speed: int | None, used: Resources) -> float:
    """The routed clock, held to the limit if the design has hard blocks."""
    return min(routed, clock_limit(speed)) if used.multipliers or used.block_rams else routed


def route(
    device: Device, speed: int | None, folder: Path, *, seed: int = 1, options: Sequence[str] = ()
) -> float:
    """Route ``folder / NETLIST``, and return nextpnr's rate for the slowest clock, in MHz.

    ``options`` go to nextpnr, for pins, a target frequency and the configuration to write.
    """
    arguments = ["--json", NETLIST, "--seed", str(seed), "--timing-allow-fail", "--report", _REPORT]
    arguments += ["--speed", str(speed)] if speed else []
    with progress.task("Placing and routing"):
        if device.family.name == "ecp5":
            place_hard_blocks(device, folder, seed)
        run_nextpnr(device, [*arguments, *options], folder)
    clocks = json.loads((folder / _REPORT).read_bytes())["fmax"].values()
    return min(float(clock["achieved"]) for clock in clocks)
