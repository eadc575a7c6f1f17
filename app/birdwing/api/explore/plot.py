"""Accuracy against rate, latency and size, as one picture."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, PercentFormatter

from ..report.plots import GOLD, GREEN, GREY, INK, style, svg
from .design import Design, Request

Measure: TypeAlias = Callable[[Design], float]

_LEAST_SPAN, _MARGIN = 8, 1.15
"""An axis spans a factor that leaves room for its ticks, and for the chosen design's mark."""


def trade_off(designs: Sequence[Design], chosen: Design | None, request: Request) -> bytes:
    """Three panels with one accuracy axis. Each limit of the request is a dashed line."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    panels: tuple[tuple[str, Measure, float | None], ...] = (
        ("samples a second", Design.rate, request.min_rate),
        ("latency, ns", attrgetter("latency_ns"), request.max_latency_ns),
        ("LUT4", attrgetter("lut4"), request.max_lut),
    )
    row = figure.subplots(1, len(panels), sharey=True)
    for axes, (label, measure, limit) in zip(row, panels, strict=True):
        style(axes, label, "validation accuracy, fixed point" * (axes is row[0]))
        axes.set_xscale("log")
        _scatter(axes, [one for one in designs if one.interval], chosen, measure)
        if limit:
            axes.axvline(limit, color=GREY, ls="--")
        if request.min_accuracy:
            axes.axhline(request.min_accuracy, color=GREY, ls="--")
        low, high = axes.get_xlim()
        axes.set_xlim(low := min(low, high / _LEAST_SPAN) / _MARGIN, high := high * _MARGIN)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    marks, labels = row[0].get_legend_handles_labels()
    figure.legend(marks, labels, loc="outside upper center", ncols=5, frameon=False)
    for mark in row[0].collections:
        mark.set_label(None)  # Or `svg` would give this panel a legend of its own.
    return svg(row[0])


def _scatter(
    axes: Axes, designs: Sequence[Design], chosen: Design | None, measure: Measure
) -> None:
    def draw(group: Sequence[Design], label: str, size: int, *look: str) -> None:
        if group:
            marker, face, edge = look
            values, accuracies = list(map(measure, group)), [one.accuracy for one in group]
            axes.scatter(values, accuracies, size, marker=marker, fc=face, ec=edge, label=label)

    for frozen, kind, marker, colour in (
        (False, "reloadable", "o", GREEN),
        (True, "frozen", "s", INK),
    ):
        for routed, state in (False, "estimated"), (True, "routed"):
            group = [one for one in designs if (one.frozen, one.routed) == (frozen, routed)]
            draw(group, f"{kind}, {state}", 36, marker, colour if routed else "none", colour)
    draw([chosen] if chosen else [], "chosen", 170, "D", "none", GOLD)
