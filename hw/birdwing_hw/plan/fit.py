"""Refusing a core that is too large, with advice on what would fit."""

from dataclasses import replace

from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.model import Model

from ..devices import Device
from .estimate import Resources, estimate, on_device
from .folded import FoldedPlan
from .options import CoreOptions
from .schedule import Plan
from .search import plan_core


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
    # Leave room for the estimate's error, and for the router.
    trust = 0.92 * min(1, estimated.lut4 / (measured or estimated).lut4)
    roomy = replace(device, lut4=int(device.lut4 * trust))
    advice, interval = "No interval fits: use a smaller model or a larger device", plan.interval
    while _stored_bits(plan) <= _room_for_bits(device):
        wanted = interval + max(interval // 4, 1)
        try:
            slower = plan_core(model, replace(options, interval=wanted, device=device.name))
        except InputError:
            break
        if slower.interval <= interval:
            break
        if not estimate(slower).shortage(roomy):
            advice = f"An interval of {slower.interval} would fit"
            if (options.device or model.device) != device.name:
                advice += f", if generated with --device {device.name}"
            break
        interval = slower.interval
    raise CheckError(f"the core does not fit {device.name}: it needs {shortage}. {advice}")


def _room_for_bits(device: Device) -> int:
    block = max(depth * width for depth, width in device.family.block_shapes)
    return device.block_rams * block + device.lut4 * (8 if device.family.lut_ram else 1)


def _stored_bits(plan: FoldedPlan) -> int:
    return sum(stage.shape.wiring.macs * stage.shape.weight.bits for stage in plan.stages)
