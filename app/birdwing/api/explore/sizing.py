"""Which core suits a model, a request and a device, by the estimator alone."""

from dataclasses import replace

from birdwing_golden.errors import InputError
from birdwing_hw.devices import Device
from birdwing_hw.frozen.plan import FrozenPlan
from birdwing_hw.plan.estimate import estimate
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.planner import plan_for

from .design import Design, Request

_FILL = 0.7
"""The share of the logic that leaves room for the estimate's error and for a quick route."""

_CLOSE = 1.15
"""The search for an interval ends when one that fits is within this factor of one that does not."""

_SHORTER = 2 / 3
"""Each step towards a shorter latency keeps this share of the interval, or of the registers."""

_LIKELY_PERIOD = 6.0
"""The frozen planner's estimate of a clock period at which a family reaches its likely clock."""


def room(device: Device, request: Request) -> int:
    """The LUT4 that a core's estimate may reach."""
    return min(int(device.lut4 * _FILL), request.max_lut or device.lut4)


def sized(design: Design, device: Device, request: Request) -> Design:
    """The design's core for the request or, if none is quick enough, the quickest that fits."""
    chip = replace(device, lut4=room(device, request))
    if design.frozen:
        best = _planned(design, chip, 1)
    else:
        best = _fastest(design, chip, request.interval(design.speed_up * chip.family.likely_mhz))
    while best.interval and best.latency_clocks and not request.is_prompt(best):
        if design.frozen:
            clocks = max(int(best.latency_clocks * _SHORTER), 1)
            shorter = _planned(design, chip, 1, clocks)
        else:
            shorter = _fastest(design, chip, max(int(best.interval * _SHORTER), 1))
        if not shorter.interval or _clocks(shorter) >= _clocks(best):
            break
        best = shorter
    return best


def smaller(design: Design, device: Device, request: Request) -> Design:
    """The next core to try after one that turned out too large. A frozen core has none."""
    if design.frozen or not design.interval:
        return _unfit(design)
    chip = replace(device, lut4=room(device, request))
    return _fastest(design, chip, int(design.interval / _SHORTER) + 1)


def _clocks(design: Design) -> int:
    """What the search for a latency shortens."""
    return (design.latency_clocks if design.frozen else design.interval) or 0


def _unfit(design: Design) -> Design:
    return Design(design.file, design.model, design.accuracy, design.frozen, design.speed_up)


def _planned(design: Design, chip: Device, interval: int, latency: int | None = None) -> Design:
    """The core that the planner gives for this interval and latency, if it fits ``chip``."""
    options = CoreOptions(interval, device=chip.name, frozen=design.frozen, latency=latency)
    try:
        plan = plan_for(design.model, options)
    except InputError:
        return _unfit(design)
    if (resources := estimate(plan)).shortage(chip):
        return _unfit(design)
    mhz = design.speed_up * chip.family.likely_mhz
    if isinstance(plan, FrozenPlan):
        mhz *= _LIKELY_PERIOD / plan.schedule.period
    return replace(
        _unfit(design),
        interval=plan.interval,
        latency_option=latency,
        latency_clocks=plan.latency,
        resources=resources,
        mhz=mhz,
    )


def _fastest(design: Design, chip: Device, least: int) -> Design:
    """The reloadable core at about the shortest interval, from ``least`` up, that fits."""
    # No multiply-accumulate takes less than one LUT.
    macs = design.model.network.macs
    high, failed = max(least, macs // chip.lut4), None
    while not (best := _planned(design, chip, high)).interval:
        if high >= macs:
            return best
        failed, high = high, 4 * high
    while failed and high > max(failed * _CLOSE, failed + 1):
        middle = max(round((failed * high) ** 0.5), failed + 1)
        if (found := _planned(design, chip, middle)).interval:
            best, high = found, middle
        else:
            failed = middle
    return best
