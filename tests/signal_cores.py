"""Small models for signals, with random weights."""

from dataclasses import replace

import numpy as np

from birdwing_golden.network.events import Events
from birdwing_golden.network.front_end import Analysis, FrontEnd
from birdwing_golden.network.model import Features
from birdwing_golden.network.spectrum import Spectrum
from random_models import random_model

_SPECTRUM = Spectrum(8, (1, 2, 4))
FRONTS = {
    "samples": FrontEnd(2, 6, 2),
    "hops": FrontEnd(2, 25, 16, Analysis(_SPECTRUM, 8, 3, 2, 2, 140, 6)),
    "events": FrontEnd(1, 64, 8, Analysis(_SPECTRUM, 8, 8, 4, 1, events=Events(2, 1)), 8000, True),
}


def signal_model(name, **shape):
    front = FRONTS[name]
    features = Features(front.shape)
    model = random_model(features=features.count, word=(8, True), **shape)
    return replace(model, features=features, front=front)


def noise(model, count, length=None, seed=0):
    """Recordings ``[recording, time, channel]`` of loud bursts in faint noise."""
    rng, front = np.random.default_rng(seed), model.front
    length = length or front.window
    sizes = np.where(np.arange(length) % 70 // 20 == 1, 3000, 30)[:, None]
    return (rng.normal(size=(count, length, front.channels)) * sizes).astype(np.int16)
