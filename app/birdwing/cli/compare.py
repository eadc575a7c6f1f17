"""``birdwing compare``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import birdwing
from birdwing_golden.atomic import check_file

from . import options as o
from .output import show


def compare(
    model: o.ModelArgument,
    data: o.DataArgument,
    bits: Annotated[str | None, Option(metavar="3,4,8", help="Weight widths to try.")] = None,
    max_loss: Annotated[
        float, Option(help="The accuracy, as a fraction, that the narrowest width may lose.")
    ] = 0.005,
    min_snr: Annotated[
        float, Option(help="With no classes: the decibels that the narrowest width must keep.")
    ] = 60.0,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page with plots.")] = None,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TEST,
    json: o.JsonOption = False,
) -> None:
    """Compare fixed point with float, width by width."""
    widths = o.integers(bits, "--bits")
    if html:
        check_file(html, "report")
    loaded = birdwing.load_model(model)
    samples = o.read(data, split, label=label, ignore=ignore, model=loaded)
    result = birdwing.compare(loaded, samples, bits=widths, max_loss=max_loss, min_snr_db=min_snr)
    if html:
        birdwing.write_report(result, html, title=f"{model.name} on {Path(data).name or data}")
    show(result.summary() | o.given(report=html), json)
