"""Refusing a core that is too large, with advice on what would fit."""

from dataclasses import replace

from birdwing_golden.errors import CheckError
from birdwing_golden.network.model import Model

from ..devices import Device
from .estimate import Resources, estimate, on_device, with_room
from .folded import FoldedPlan
from .options import CoreOptions
from .schedule import Plan
from .search import fastest_fitting, fully_folded, plan_core

_TRUSTED_SHARE = 0.92
"""Of a device's LUTs. The rest is for the estimate's error, and for the router."""


def check_fits(
    plan: Plan,
    model: Model,
    options: CoreOptions,
    device: Device | str | None = None,
    measured: Resources | None = None,
) -> None:
    """Raise ``CheckError`` if the core is too large, naming an interval that would fit.

    ``measured`` figures from synthesis take the estimate's place.
    """
    plan = on_device(plan, device)
    if not (device := plan.device):
        return
    estimated = estimate(plan)
    if not (shortage := (measured or estimated).shortage(device)):
        return
    if not isinstance(plan, FoldedPlan):
        raise CheckError(f"the core does not fit {device.name}: it needs {shortage}")
    planned_for, options = options.device or model.device, replace(options, device=device.name)
    smallest = fully_folded(model, options)
    if lack := estimate(smallest).shortage(device):
        raise CheckError(
            f"the core does not fit {device.name}: at its longest interval, "
            f"{smallest.interval:,} clocks, it needs {lack}. "
            "No interval fits: use a smaller model or a larger device"
        )
    trust = _TRUSTED_SHARE * min(1, estimated.lut4 / (measured or estimated).lut4)
    roomy = replace(device, lut4=int(device.lut4 * trust))
    advice = "No interval fits with room to route: use a smaller model or a larger device"
    slower = fastest_fitting(model, options, roomy, plan, smallest)
    if slower and slower.interval > plan.interval:
        advice = f"An interval of {slower.interval} would fit"
        if planned_for != device.name:
            advice += f", if generated with --device {device.name}"
    raise CheckError(f"the core does not fit {device.name}: it needs {shortage}. {advice}")


def misfit(model: Model, device: Device) -> str | None:
    """Why ``model``'s core would leave no room on ``device`` for the user's own logic, if so. It
    is judged at the model's own interval, or else at the longest."""
    options = CoreOptions(device=device.name)
    plan = plan_core(model, options) if model.interval else fully_folded(model, options)
    if not (lack := estimate(plan).shortage(with_room(device), "the allowed")):
        return None
    return (
        f"does not fit {device.name} with room for other logic: at "
        f"{'an interval of' if model.interval else 'its longest interval,'} "
        f"{plan.interval:,} clocks, it needs {lack}"
    )
