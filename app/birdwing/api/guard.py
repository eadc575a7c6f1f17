"""Training a model with a guard, on any kind of data."""

from collections.abc import Callable

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.auto.validation import neighbour_groups
from birdwing_golden.errors import InputError
from birdwing_golden.learning import guarding
from birdwing_golden.learning.base import compact_words
from birdwing_golden.network.model import Model
from birdwing_golden.recipe import Recipe
from birdwing_golden.train import labelled, random_source

from ..data import Data


def train_guarded(
    data: Data, recipe: Recipe, accept: float, seed: int, train: Callable[[Data, Recipe], Model]
) -> Model:
    """Let ``train`` see most of the data, and set a guard on the rest."""
    if recipe.fits_values:
        raise InputError("a guard rejects samples that belong to no class, and this fits values")
    rng, (_, _, classes) = random_source(seed), labelled(data.x, data.labels)
    held = guarding.hold_out(classes, accept, groups_of(data), rng)
    guarding.check_enough(len(held), accept)
    plain = Recipe.of(recipe.model_dump(exclude_unset=True, exclude={"accept"}))
    model = train(data.take(np.delete(np.arange(len(data)), held)), plain)
    return guarding.add_guard(model, compact_words(model, data.x), classes, held, accept, rng)


def groups_of(data: Data) -> Ints | None:
    """Which samples are too alike to lie on both sides of a split."""
    if data.groups is not None:
        return data.groups
    return neighbour_groups(data.x, labelled(data.x, data.labels)[2])
