"""Training on signals, for a device if one is named."""

from functools import partial

from birdwing_golden.errors import InputError
from birdwing_golden.network.front_end import Sampling
from birdwing_golden.network.model import Model
from birdwing_golden.recipe import Recipe
from birdwing_golden.signal import training
from birdwing_hw.devices import Device, find_device
from birdwing_hw.plan.estimate import estimate, with_room
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.planner import plan_for

from ..data import Data


def train_on_signals(data: Data, recipe: Recipe, *, seed: int = 0) -> Model:
    """Choose a front end and train its classifier. With a device, one whose core fits it wins."""
    if data.names and data.x.ndim == 2:
        raise InputError("a table becomes a signal with --window, the rows in each window")
    fits = partial(_fits, find_device(recipe.device)) if recipe.device else None
    sampling = data.sampling or Sampling()
    return training.train_on_signals(
        data.x, data.labels, recipe, sampling, groups=data.groups, seed=seed, fits=fits
    )


def _fits(device: Device, model: Model) -> bool:
    plan = plan_for(model, CoreOptions(device=device.name))
    return not estimate(plan).shortage(with_room(device))
