"""The trade-off between accuracy and rate, as a picture."""

from collections.abc import Sequence

from matplotlib.ticker import PercentFormatter

from ..report.plots import GOLD, GREEN, GREY, chart, svg
from .design import Design, Request


def trade_off(
    designs: Sequence[Design], chosen: Design | None, request: Request, likely_mhz: float
) -> bytes:
    axes = chart("samples a second", "validation accuracy, fixed point", (7, 4.2))
    axes.set_xscale("log")
    estimated = [one for one in designs if one.interval and not one.fmax_mhz]
    for label, group, marker, size, face, edge in (
        (f"not routed: at a guessed {likely_mhz:g} MHz", estimated, "o", 36, "none", GREY),
        ("routed", [one for one in designs if one.fmax_mhz], "o", 44, GREEN, GREEN),
        ("chosen", [chosen] if chosen else [], "D", 170, "none", GOLD),
    ):
        rates, accuracies = [one.rate(likely_mhz) for one in group], [one.accuracy for one in group]
        axes.scatter(rates, accuracies, size, marker=marker, fc=face, ec=edge, label=label)
    if request.min_accuracy:
        axes.axhline(request.min_accuracy, color=GREY, ls="--")
    if request.min_rate:
        axes.axvline(request.min_rate, color=GREY, ls="--")

    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return svg(axes)
