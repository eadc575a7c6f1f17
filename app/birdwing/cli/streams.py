"""Printing what a model for signals makes of one long recording."""

import sys

import birdwing

from .output import show


def show_stream(model: "birdwing.Model", recording: "birdwing.Data", as_json: bool) -> None:
    """Print each result's time and its label. Text has seconds, if the rate is known."""
    from ..api.signals import follow

    times, labels = (column.tolist() for column in follow(model, recording))
    if as_json:
        show({"samples": len(times), "predictions": labels, "times": times}, as_json)
        return
    if model.front and model.front.rate:
        times = [f"{time / model.front.rate:.3f}" for time in times]
    for time, label in zip(times, labels, strict=True):
        sys.stdout.write(f"{time}\t{'' if label is None else label}\n")
