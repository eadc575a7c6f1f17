"""Training a model on any data source."""

from pathlib import Path
from typing import Any, TypeAlias

from birdwing_golden import train as training
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.recipe import Recipe, load_recipe

from ..data import Source, load_data
from ..data.labels import are_measurements
from ..workers import workers

RecipeLike: TypeAlias = str | Path | dict[str, Any] | Recipe


def as_recipe(recipe: RecipeLike) -> Recipe:
    """A recipe from a built-in name, a TOML file, or a dictionary of the same keys."""
    if isinstance(recipe, Recipe):
        return recipe
    return Recipe.of(recipe) if isinstance(recipe, dict) else load_recipe(recipe)


def train(
    data: Source,
    recipe: RecipeLike = "auto",
    *,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> Model:
    """Train and quantise a model. The same seed gives the same one, wherever members run."""
    recipe = as_recipe(recipe)
    data = load_data(data, target="values" if recipe.fits_values else "classes")
    if not recipe.fits_values and are_measurements(data.labels):
        raise InputError(
            "the labels look like measurements, not classes: name the label's column with "
            "--label, or fit the values with --recipe function"
        )
    with workers(scheduler, jobs):
        return training.train(
            data.x, data.labels, recipe, seed=seed, names=data.names, label=data.label
        )
