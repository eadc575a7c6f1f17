"""Training a model on any data source."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from birdwing_golden import train as training
from birdwing_golden.frozen.pruning import DEFAULT_MAX_LUT
from birdwing_golden.network.model import Model
from birdwing_golden.network.schema import Schema
from birdwing_golden.recipe import Recipe, load_recipe
from birdwing_hw.devices import find_device
from birdwing_hw.plan.fit import misfit

from ..data import Columns, Name, Source, load_data
from ..data.labels import check_classes
from ..workers import workers
from .guard import train_guarded
from .signals import train_on_signals

RecipeLike: TypeAlias = str | Path | dict[str, Any] | Recipe

_ROUTABLE = 0.75
"""The share of a chip's logic that a frozen core may take."""


def as_recipe(recipe: RecipeLike) -> Recipe:
    """A recipe from a built-in name, a TOML file, or a dictionary of the same keys."""
    if isinstance(recipe, Recipe):
        return recipe
    return Recipe.of(recipe) if isinstance(recipe, dict) else load_recipe(recipe)


def train(
    data: Source,
    recipe: RecipeLike = "auto",
    *,
    label: Name | None = None,
    ignore: Columns = (),
    keep: Columns = (),
    group: Name | None = None,
    window: int | None = None,
    hop: int | None = None,
    device: str | None = None,
    frozen: bool | None = None,
    max_lut: int | None = None,
    accept: float | None = None,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> Model:
    """Train and quantise a model. The same seed gives the same one, wherever members run.

    ``label`` to ``hop`` are those of ``load_data``, and ``device`` to ``accept`` override the
    recipe's keys.
    """
    recipe = aimed(recipe, device=device, frozen=frozen, max_lut=max_lut, accept=accept)
    data = load_data(
        data,
        label=label,
        ignore=ignore,
        keep=keep,
        group=group,
        window=window,
        hop=hop,
        target="values" if recipe.fits_values else "classes",
    )
    if not recipe.fits_values:
        check_classes(data.labels)
    if recipe.accept is not None:
        unguarded = partial(train, seed=seed, jobs=jobs, scheduler=scheduler)
        return train_guarded(data, recipe, recipe.accept, seed, unguarded)
    shortage = partial(misfit, device=find_device(recipe.device)) if recipe.device else None
    with workers(scheduler, jobs):
        if data.sampling or recipe.signal:
            model = train_on_signals(data, recipe, seed=seed)
        else:
            model = training.train(
                data.x,
                data.labels,
                recipe,
                seed=seed,
                names=data.names,
                groups=data.groups,
                shortage=shortage,
            )
    schema = replace(data.schema or Schema(), low=float(data.x.min()), high=float(data.x.max()))
    return replace(model, label=data.label, schema=schema)


def aimed(recipe: RecipeLike, **keys: Any) -> Recipe:
    """``recipe`` with those of ``keys`` that are given. A frozen core must fit its device."""
    given = {key: value for key, value in keys.items() if value is not None}
    if "max_lut" in given:
        given.setdefault("frozen", True)
    settings = as_recipe(recipe).model_dump(exclude_unset=True) | given
    recipe = Recipe.of(settings)
    if not recipe.device:
        return recipe
    room = int(_ROUTABLE * find_device(recipe.device).lut4)
    free = "max_lut" not in given and ("device" in given or not recipe.max_lut)
    if recipe.prunes and free and room < (recipe.max_lut or DEFAULT_MAX_LUT):
        return Recipe.of(settings | {"max_lut": room})
    return recipe
