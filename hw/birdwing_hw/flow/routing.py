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
_CONGESTED_LUT4 = 10_000


def speed_grade(device: Device, speed: int | None) -> int | None:
    """``speed`` if the device comes in it. The default is the fastest grade."""
    if speed is not None and speed not in device.grades:
        grades = ", ".join(map(str, device.grades)) or "only one grade"
        raise InputError(f"{device.name} has no speed grade {speed}: it comes in {grades}")
    return speed or max(device.grades, default=None)


def claimed_mhz(routed: float, device: Device, speed: int | None, used: Resources) -> float:
    """The routed clock, held to the limit if the design has hard blocks."""
    limit = device.family.clock_limit(speed)
    return min(routed, limit) if used.multipliers or used.block_rams else routed


def placer(device: Device, used: Resources, *, frozen: bool) -> tuple[str, ...]:
    """A large frozen core has so many long wires that the default, dense placement won't route."""
    if not frozen:
        return device.family.timing_placer
    return device.family.spreading_placer if used.lut4 > _CONGESTED_LUT4 else ()


def route(
    device: Device, speed: int | None, folder: Path, *, seed: int = 1, options: Sequence[str] = ()
) -> float:
    """Route ``folder / NETLIST``, and return nextpnr's rate for the slowest clock, in MHz.

    ``options`` go to nextpnr, for pins, a target frequency and the configuration to write.
    """
    arguments = ["--json", NETLIST, "--seed", str(seed), "--timing-allow-fail", "--report", _REPORT]
    arguments += ["--speed", str(speed)] if speed else []
    with progress.task("Placing and routing"):
        if device.family.floorplanned:
            place_hard_blocks(device, folder, seed)
        run_nextpnr(device, [*arguments, *options], folder)
    clocks = json.loads((folder / _REPORT).read_bytes())["fmax"].values()
    return min(float(clock["achieved"]) for clock in clocks)
