"""Training on signals, and following a recording as a core would."""

from functools import partial
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.front_end import Sampling
from birdwing_golden.network.model import Model
from birdwing_golden.recipe import Recipe
from birdwing_golden.signal import training
from birdwing_hw.devices import Device, find_device
from birdwing_hw.plan.estimate import estimate, with_room
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.planner import plan_for

from ..data import Data, Source, load_data


class Heard(NamedTuple):
    """Each result of a stream: how many samples had come at its time, and its label."""

    times: Ints
    predictions: Array


def follow(model: Model, recording: Source) -> Heard:
    """What a core answers on one recording: a sound file, a log with no labels, or an array."""
    if not model.front:
        raise InputError("this model was not trained on signals")
    if isinstance(recording, np.ndarray):
        recording = recording.reshape(len(recording), -1)
    x = load_data(recording, "test", model=model, target="none").x
    if len(x) > 1:
        raise InputError(f"the data is {len(x):,} clips or windows, not one recording: use predict")
    found = model.front.windows(model.front.samples(x))
    words = model.front_words(found.features)
    classes = model.fixed.decide(words).classes if len(words) else np.zeros(0, np.int64)
    return Heard(found.times, model.labels(classes))


def is_stream(model: Model, data: Data) -> bool:
    """Whether ``data`` is one recording that is longer than a clip."""
    return model.front is not None and data.x.shape[1] > model.front.window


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
