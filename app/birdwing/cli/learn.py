"""``birdwing learn``."""

from typing import Annotated

from typer import Option

import birdwing
from birdwing_golden.atomic import check_file

from . import options as o
from .output import show
from .train import saved


def learn(
    model: o.ModelArgument,
    data: o.DataArgument,
    output: o.ModelOutput,
    evolve: Annotated[
        bool,
        Option("--evolve", help="Add no member, but correct the errors on all the data so far."),
    ] = False,
    members: Annotated[int | None, Option(metavar="N", help="How many members to add.")] = None,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TRAIN,
    seed: o.SeedOption = 0,
    jobs: o.JobsOption = -1,
    scheduler: o.SchedulerOption = None,
    json: o.JsonOption = False,
) -> None:
    """Add members and classes from new data."""
    check_file(output, "model")
    loaded = birdwing.load_model(model)
    base = birdwing.load_base(loaded, model)
    samples = o.read(data, split, label=label, ignore=ignore, model=loaded)
    learned = birdwing.learn(
        loaded,
        samples,
        base,
        evolve=evolve,
        members=members,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    )
    figures = {
        "samples": len(samples),
        "accuracy_before": learned.accuracy_before,
        "train_accuracy": learned.accuracy_after,
        "base_accuracy_before": learned.remembered_before,
        "base_accuracy": learned.remembered_after,
        "errors": learned.errors,
        "contradictions": learned.contradictions,
        "errors_by_round": learned.rounds,
    }
    show(saved(learned.model, learned.base, output) | figures, json)
