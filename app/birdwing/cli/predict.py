"""``birdwing predict``."""

import birdwing

from . import options as o
from .output import show_answers


def predict(
    model: o.ModelArgument,
    data: o.DataArgument,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TEST,
    json: o.JsonOption = False,
) -> None:
    """Print the integer model's answers, one a line."""
    loaded = birdwing.load_model(model)
    samples = o.read(data, split, label=label, ignore=ignore, model=loaded, target="none")
    show_answers(birdwing.predict(loaded, samples), json)
