"""``birdwing train``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import birdwing
from birdwing_golden.atomic import check_file

from . import options as o
from .output import show


def train(
    data: o.DataArgument,
    output: o.ModelOutput,
    recipe: o.RecipeOption = "auto",
    remember: Annotated[
        int | None, Option(metavar="N", help="Samples to keep in MODEL.base for `learn`.")
    ] = None,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TRAIN,
    seed: o.SeedOption = 0,
    jobs: o.JobsOption = -1,
    scheduler: o.SchedulerOption = None,
    json: o.JsonOption = False,
) -> None:
    """Train a model, and round it to integers."""
    from ..api.predict import scored
    from ..api.train import as_recipe

    check_file(output, "model")
    settings = as_recipe(
        as_recipe(recipe).model_dump(exclude_unset=True) | o.given(remember=remember)
    )
    target = "values" if settings.fits_values else "classes"
    samples = o.read(data, split, label=label, ignore=ignore, target=target)
    model = birdwing.train(samples, settings, seed=seed, jobs=jobs, scheduler=scheduler)
    summary = saved(model, birdwing.remember(model, samples, seed=seed), output)
    show(summary | {"samples": len(samples)} | scored(model, samples, "train_{}"), json)


def saved(model: "birdwing.Model", base: "birdwing.Base | None", path: Path) -> dict[str, Any]:
    from birdwing_golden.learning.base import base_path

    from ..api.files import describe

    birdwing.save_model(model, path, base)
    return {"model": path, "base": base_path(path) if base else None, **describe(model)}
