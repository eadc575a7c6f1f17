"""Routing the most promising designs. Each route is kept, so a search can resume."""

import logging
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from birdwing_golden.errors import CheckError
from birdwing_hw.devices import Device
from birdwing_hw.flow.build import build
from birdwing_hw.plan.estimate import Resources

from ..generate import generate
from .design import Design, Request
from .sizing import LIKELY_MHZ, placed

_CLOCK_MARGIN = 1.5
"""A design is worth a route if it would do at this many times the likely clock."""

_log = logging.getLogger(__name__)


def route_best(
    designs: Sequence[Design], request: Request, device: Device, speed: int | None, routes: int
) -> list[Design]:
    """Route up to ``routes`` designs. One that is too slow or too large gets another interval."""
    designs, likely_mhz = list(designs), LIKELY_MHZ[device.family.name]
    for _ in range(routes):
        design = max(
            (
                one
                for one in designs
                if not one.fmax_mhz and request.allows(one, _CLOCK_MARGIN * likely_mhz)
            ),
            key=lambda one: (request.allows(one, likely_mhz), request.merit(one, likely_mhz)),
            default=None,
        )
        if not design or not design.interval:
            break
        place = designs.index(design)
        try:
            designs[place] = routed = _routed(design, device, speed)
        except CheckError as error:
            _log.warning("A candidate failed at an interval of %d: %s", design.interval, error)
            designs[place] = placed(design, device, design.interval * 3 // 2 + 1)
            continue
        if routed.fmax_mhz and not request.allows(routed):
            faster = placed(design, device, request.interval(0.95 * routed.fmax_mhz))
            if faster.interval and faster.interval < design.interval:
                designs.append(faster)
    return designs


def work_folder(design: Design, device: Device) -> Path:
    return design.file.with_name(f"{design.file.stem}-{device.name}-{design.interval}")


def _routed(design: Design, device: Device, speed: int | None) -> Design:
    folder = work_folder(design, device)
    core = generate(design.model, folder, interval=design.interval, device=device.name)
    result = build(core, device.name, speed)
    resources = Resources(*(getattr(result, field.name) for field in fields(Resources)))
    return replace(design, resources=resources, fmax_mhz=result.fmax_mhz)
