"""Synthesis, placement and routing of a core's folder."""

from birdwing_golden.errors import InputError
from birdwing_hw.flow import build as hardware
from birdwing_hw.flow.synthesis import Xc7Counts
from birdwing_hw.folder import CoreFolder, CoreLike


def build(
    core: CoreLike, device: str, *, speed: int | None = None, seed: int = 1
) -> hardware.Build | Xc7Counts:
    """Route the core on ``device``. For ``xc7``, only count what synthesis makes of it."""
    if device.lower() != "xc7":
        return hardware.build(CoreFolder.open(core), device, speed, seed)
    if speed is not None:
        raise InputError("xc7 is only synthesised, so it takes no speed grade")
    return hardware.count_xc7(CoreFolder.open(core))
