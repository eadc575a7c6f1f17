"""``birdwing explore``."""

from typing import Annotated, Any

from typer import Option

import birdwing

from . import options as o
from .output import show

_ONLY_IN_JSON = ("members", "weight_bits")
"""Without these, the table of designs fits a terminal."""


def explore(
    data: o.DataArgument,
    output: o.FolderOutput,
    device: Annotated[str, o.DEVICE],
    min_accuracy: Annotated[
        float | None, Option(metavar="A", help="The least accuracy, as a fraction.")
    ] = None,
    min_rate: Annotated[
        float | None, Option(metavar="R", help="The least samples a second.")
    ] = None,
    max_latency_ns: Annotated[
        float | None, Option(metavar="NS", help="The longest latency, in nanoseconds.")
    ] = None,
    max_lut: Annotated[int | None, Option(metavar="N", help="The most LUT4.")] = None,
    frozen: Annotated[
        bool | None,
        Option(
            help="Whether cores with constant weights compete too. "
            "They do by default if the latency or the size has a limit."
        ),
    ] = None,
    speed: o.SpeedOption = None,
    recipe: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Try this in place of the usual ones. May be repeated."),
    ] = None,
    routes: Annotated[int, Option(metavar="N", help="How many designs to route.")] = 3,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    keep: o.KeepOption = None,
    group: o.GroupOption = None,
    split: o.SplitOption = o.Split.TRAIN,
    seed: o.SeedOption = 0,
    jobs: o.JobsOption = -1,
    scheduler: o.SchedulerOption = None,
    json: o.JsonOption = False,
) -> None:
    """Search for the best core on a device. A rerun resumes."""
    try:
        result = birdwing.explore(
            o.read(data, split, label=label, ignore=ignore, keep=keep, group=group),
            output,
            device=device,
            min_accuracy=min_accuracy,
            min_rate=min_rate,
            max_latency_ns=max_latency_ns,
            max_lut=max_lut,
            frozen=frozen,
            speed=speed,
            recipes=recipe or (),
            routes=routes,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    except birdwing.NothingFitsError as error:
        _show(error.exploration.summary(), json)
        raise
    _show(result.summary(), json)


def _show(summary: dict[str, Any], json: bool) -> None:
    if not json:
        summary["designs"] = [
            {key: value for key, value in design.items() if key not in _ONLY_IN_JSON}
            for design in summary["designs"]
        ]
    show(summary, json)
