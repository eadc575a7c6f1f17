"""A committee for a frozen core: an ordinary one, tuned to a budget of logic."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Ints
from ..committee.assembly import tuning_task, untuned_model
from ..network.model import Label, Model
from ..recipe import Pruning, Recipe
from ..training.scaling import Scaling
from ..training.tuning import descend
from .inputs import narrowed
from .pruning import PruningTuner

SHARED_LIMIT = 4.0
PLANE_LIMIT = 8.0
"""Outputs saturate here from the first step, so that the weights grow into the narrow formats."""

_FIRST_BIAS = 1.5
"""A projection that rounds to zero has no gradient, so where outputs round from the first step,
each starts away from zero."""


def train_frozen_committee(
    x: Array,
    classes: Ints,
    labels: tuple[Label, ...],
    scaling: Scaling,
    recipe: Recipe,
    rng: np.random.Generator,
    teacher: Model | None = None,
) -> Model:
    """Train on ``x`` and its class indices, behind ``scaling``, with a recipe that prunes."""
    assert recipe.tuning
    if recipe.input_for(x.shape[1:]).scaling == "standard":
        scaling = narrowed(scaling, x)
    words, kept = scaling.words(x), len(scaling.layers)
    model = untuned_model(words, classes, labels, scaling, recipe, rng)
    limits = [SHARED_LIMIT] * len(recipe.shared) + [PLANE_LIMIT] * len(recipe.planes)
    *front, last = (
        replace(layer, limit=limit)
        for layer, limit in zip(model.network.layers[kept:], limits, strict=True)
    )
    pruning = recipe.pruning or Pruning()
    if pruning.rounding == "gradual":
        last = replace(last, bias=np.full(last.weights.shape[:2], _FIRST_BIAS, np.float32))
    model = replace(model, network=replace(model.network, layers=(*scaling.layers, *front, last)))
    tuner = PruningTuner(model, kept, recipe.max_lut, recipe.tuning, pruning)
    if recipe.tuning.distortion and recipe.tuning.distortion.noise and x.ndim == 2:
        # Noise that is finer than a feature's few bits has to come before their rounding.
        words = scaling.features.scale(x)
    words, loss = tuning_task(model, words, classes, recipe, teacher, rng)
    return descend(tuner, words, loss, recipe.tuning, rng)
