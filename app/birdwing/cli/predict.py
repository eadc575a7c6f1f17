"""``birdwing predict``."""

from typing import Annotated

from typer import Option

import birdwing

from . import options as o
from .output import show_answers, show_scores
from .streams import show_stream


def predict(
    model: o.ModelArgument,
    data: o.DataArgument,
    scores: Annotated[bool, Option("--scores", help="Print each class's score too.")] = False,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TEST,
    json: o.JsonOption = False,
) -> None:
    """Print the integer model's answers, one a line."""
    loaded = birdwing.load_model(model)
    samples = o.read(data, split, label=label, ignore=ignore, model=loaded, target="none")
    if scores:
        table = birdwing.predict(loaded, samples, scores=True)
        show_scores(birdwing.predict(loaded, samples), loaded.classes, table, json)
    elif loaded.front and samples.x.shape[1] > loaded.front.window:
        show_stream(loaded, samples, json)
    else:
        show_answers(birdwing.predict(loaded, samples), json)
