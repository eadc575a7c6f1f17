"""``birdwing train``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import birdwing
from birdwing_golden.atomic import check_file

from . import options as o
from .output import show

if TYPE_CHECKING:
    from birdwing_golden.network.schema import Schema

_SHOWN = 8


def train(
    data: o.DataArgument,
    output: o.ModelOutput,
    recipe: o.RecipeOption = "auto",
    device: Annotated[str | None, o.DEVICE] = None,
    frozen: Annotated[
        bool, Option("--frozen", help="Train for constant weights, at one sample a clock.")
    ] = False,
    max_lut: Annotated[
        int | None, Option(metavar="N", help="The most LUT4 that the frozen core may take.")
    ] = None,
    accept: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Add a guard that passes this share of real samples, and rejects strangers.",
        ),
    ] = None,
    remember: Annotated[
        int | None, Option(metavar="N", help="Samples to keep in MODEL.base for `learn`.")
    ] = None,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    keep: o.KeepOption = None,
    group: o.GroupOption = None,
    window: Annotated[
        int | None, Option(metavar="N", help="Cut a log or recordings into windows of N samples.")
    ] = None,
    hop: Annotated[
        int | None, Option(metavar="N", help="Samples from one window to the next.")
    ] = None,
    split: o.SplitOption = o.Split.TRAIN,
    seed: o.SeedOption = 0,
    jobs: o.JobsOption = -1,
    scheduler: o.SchedulerOption = None,
    json: o.JsonOption = False,
) -> None:
    """Train a model, and round it to integers."""
    from birdwing_golden.frozen.cost import lut4

    from ..api.predict import scored
    from ..api.train import aimed

    check_file(output, "model")
    settings = aimed(
        recipe,
        remember=remember,
        device=device,
        frozen=frozen or None,
        max_lut=max_lut,
        accept=accept,
    )
    samples = o.read(
        data,
        split,
        label=label,
        ignore=ignore,
        keep=keep,
        group=group,
        window=window,
        hop=hop,
        target="values" if settings.fits_values else "classes",
    )
    model = birdwing.train(samples, settings, seed=seed, jobs=jobs, scheduler=scheduler)
    summary = saved(model, birdwing.remember(model, samples, seed=seed), output)
    summary |= _columns(model.schema, json) if model.schema and model.schema.columns else {}
    if settings.prunes:
        summary["estimated_lut4"] = round(lut4(model.fixed))
    show(summary | {"samples": len(samples)} | scored(model, samples, "train_{}"), json)


def _columns(schema: "Schema", json: bool) -> dict[str, Any]:
    """What became of each column that is not simply a number."""

    def title(name: str) -> str:
        return name if json or (schema.header and name) else f"column {name or 1}"

    found: dict[str, dict[str, Any]] = {
        "left_out": {one.name: one.reason for one in schema.columns if one.reason},
        "categories": {one.name: len(one.categories) for one in schema.inputs if one.categories},
        "gaps_filled": {
            one.name: one.fill
            for one in schema.inputs
            if one.fill is not None and not one.categories
        },
    }
    label = {"label": title(schema.label.name) if schema.label else None}
    booleans = {"booleans": [title(one.name) for one in schema.inputs if one.kind == "boolean"]}
    if json:
        return label | found | booleans
    texts = {
        key: [f"{title(name)} ({fact})" for name, fact in facts.items()]
        for key, facts in found.items()
    }
    for key in "categories", "gaps_filled":
        if (more := len(texts[key]) - _SHOWN) > 0:
            texts[key][_SHOWN:] = [f"and {more:,} more"]
    return label | texts | booleans


def saved(model: "birdwing.Model", base: "birdwing.Base | None", path: Path) -> dict[str, Any]:
    from birdwing_golden.learning.base import base_path

    from ..api.files import describe

    birdwing.save_model(model, path, base)
    return {"model": path, "base": base_path(path) if base else None, **describe(model)}
