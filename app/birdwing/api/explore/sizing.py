"""Which intervals suit a model on a device, by the estimator alone."""

from dataclasses import replace

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_hw.devices import Device
from birdwing_hw.plan.estimate import Resources, estimate
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core

from .design import Design

LIKELY_MHZ = {"ecp5": 150.0, "ice40": 40.0}
"""A guess that ranks designs before they are routed. No reported rate rests on it."""

_FILL = 0.7
"""The share of the logic that leaves room for the estimate's error and for a quick route."""

_CLOSE = 1.15


def placed(design: Design, device: Device, least: int) -> Design:
    """The design at about the shortest interval, from ``least`` up, at which it fits."""
    interval, resources = _fastest(design.model, device, least) or (None, None)
    return replace(design, interval=interval, resources=resources)


def _sized(model: Model, device: Device, interval: int) -> tuple[int, Resources] | None:
    """The interval that the planner gives when asked for this one, if that core fits."""
    try:
        plan = plan_core(model, CoreOptions(interval=interval, device=device.name))
    except InputError:
        return None
    resources = estimate(plan)
    roomy = replace(device, lut4=int(device.lut4 * _FILL))
    return None if resources.shortage(roomy) else (plan.interval, resources)


def _fastest(model: Model, device: Device, least: int) -> tuple[int, Resources] | None:
    # No multiply-accumulate takes less than one LUT.
    high, failed = max(least, model.network.macs // device.lut4), None
    while not (best := _sized(model, device, high)):
        if high >= model.network.macs:
            return None
        failed, high = high, 4 * high
    while failed and high > max(failed * _CLOSE, failed + 1):
        middle = max(round((failed * high) ** 0.5), failed + 1)
        if found := _sized(model, device, middle):
            best, high = found, middle
        else:
            failed = middle
    return best
