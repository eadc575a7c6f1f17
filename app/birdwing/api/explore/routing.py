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
from .sizing import sized, smaller

_CLOCK_MARGIN = 1.5
"""A design is worth a route if it would do at this many times the likely clock."""

_RETRY_MARGIN = 0.95
"""A second try counts on this share of the clock that the first reached."""

_log = logging.getLogger(__name__)


def route_best(
    designs: Sequence[Design], request: Request, device: Device, speed: int | None, routes: int
) -> list[Design]:
    """Route up to ``routes`` designs. One that is too slow or too large gets another core."""
    designs = list(designs)
    for _ in range(routes):
        design = max(
            (one for one in designs if _is_worth_routing(one, designs, request)),
            key=lambda one: (request.allows(one), request.merit(one)),
            default=None,
        )
        if not design:
            break
        place = designs.index(design)
        try:
            designs[place] = routed = _routed(design, device, speed)
        except CheckError as error:
            _log.warning("A candidate failed at an interval of %d: %s", design.interval, error)
            designs[place] = smaller(design, device, request)
            continue
        if request.allows(routed):
            continue
        if request.is_small(routed):
            speed_up = design.speed_up * _RETRY_MARGIN * routed.mhz / design.mhz
            again = sized(replace(design, speed_up=speed_up), device, request)
        else:
            again = smaller(design, device, request)
        known = (one.options for one in designs if one.file == design.file)
        if again.interval and again.options not in known:
            designs.append(again)
    return designs


def _is_worth_routing(design: Design, designs: Sequence[Design], request: Request) -> bool:
    """A route cannot change accuracy, so where that decides, a lesser design has already lost."""
    beaten = request.min_accuracy is None and any(
        one.routed and request.allows(one) and one.accuracy > design.accuracy for one in designs
    )
    return not design.routed and not beaten and request.allows(design, _CLOCK_MARGIN)


def work_folder(design: Design, device: Device) -> Path:
    kind = f"frozen{design.latency_clocks}" if design.frozen else design.interval
    return design.file.with_name(f"{design.file.stem}-{device.name}-{kind}")


def _routed(design: Design, device: Device, speed: int | None) -> Design:
    folder = work_folder(design, device)
    core = generate(design.model, folder, device=device.name, **design.options)
    result = build(core, device.name, speed)
    resources = Resources(*(getattr(result, field.name) for field in fields(Resources)))
    return replace(design, resources=resources, mhz=result.fmax_mhz, routed=True)
