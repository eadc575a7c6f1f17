"""A recipe as it applies to a table, whose columns are no pixels."""

import numpy as np

from ..arrays import Array
from ..recipe import Recipe

_LEAST_PIXELS = 64
_INPUT = {"scaling": "standard", "bits": 10}
_COMMITTEE = {"subspace": "svd", "constant": True, "max_steps": 3}


def table_recipe(recipe: Recipe, x: Array) -> Recipe:
    """Re-entry alone needs many features in one unit. On others, ``table_tuning`` takes over."""
    if not recipe.table_tuning or x.ndim > 2 or _could_be_pixels(x):
        return recipe
    settings = recipe.model_dump(exclude_unset=True, exclude_none=True)
    settings["tuning"] = settings.pop("table_tuning")
    settings["input"] = settings["table_input"] = _INPUT
    settings["committee"] = settings.get("committee", {}) | _COMMITTEE
    return Recipe.of(settings)


def _could_be_pixels(x: Array) -> bool:
    """Whether there are many features, and most of those that vary span about the same range."""
    spans = x.max(axis=0).astype(np.float64) - x.min(axis=0)
    return len(spans) >= _LEAST_PIXELS and 2 * np.sum(spans > spans.max() / 4) >= np.sum(spans > 0)
