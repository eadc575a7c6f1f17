"""Charts and pictures, each as a data address that a page can hold."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator, PercentFormatter

from birdwing_golden.arrays import Array
from birdwing_golden.network.model import MemberRecord

from ..compare import Comparison
from ..rounding import LayerError

GREEN, GOLD, GREY, INK = "#0b7a5c", "#d99a06", "#8a9691", "#1c2b26"


def chart(x_label: str, y_label: str, size: tuple[float, float] = (5.2, 2.9)) -> Axes:
    """Empty axes in the house style."""
    return style(Figure(figsize=size, layout="constrained").add_subplot(), x_label, y_label)


def style(axes: Axes, x_label: str, y_label: str) -> Axes:
    """Give ``axes`` the look that all charts share."""
    axes.set_xlabel(x_label, color=INK)
    axes.set_ylabel(y_label, color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK)
    axes.grid(axis="y", color="#e6ebe8")
    axes.set_axisbelow(True)
    return axes


def svg(axes: Axes) -> bytes:
    """The chart's whole figure, with any legend above it. The same chart gives the same bytes."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    file, figure = io.BytesIO(), axes.get_figure(root=True)
    with rc_context({"svg.hashsalt": "birdwing"}):
        if figure:
            figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def widths(comparison: Comparison) -> str:
    """Accuracy and agreement, or the signal-to-noise ratio, at each weight width."""
    rows = comparison.widths
    bits = [row.bits for row in rows]
    axes = chart("weight bits", "" if comparison.model.classes else "signal to noise, dB")
    if comparison.model.classes:
        if comparison.float_accuracy is not None:
            axes.axhline(comparison.float_accuracy, color=GREY, ls="--", label="float")
            accuracies = np.array([row.accuracy for row in rows])
            axes.plot(bits, accuracies, "o-", color=GREEN, label="fixed point", zorder=3)
        agreements = np.array([row.agreement for row in rows])
        axes.plot(bits, agreements, "s-", color=GOLD, ms=4, label="agreement")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.plot(bits, np.array([row.snr_db for row in rows]), "o-", color=GREEN, label="fixed")
        axes.axhline(comparison.min_snr_db or 0, color=GREY, ls="--", label="wanted")
    axes.set_xticks(bits)
    return _address("svg+xml", svg(axes))


def layers(rows: Sequence[LayerError]) -> str:
    axes, places = chart("layer", ""), np.arange(len(rows))
    axes.bar(places - 0.19, [row.error for row in rows], 0.36, color=GREEN, label="error")
    axes.bar(places + 0.19, [row.saturation for row in rows], 0.36, color=GOLD, label="saturation")
    axes.set_xticks(places, [row.layer for row in rows])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0)
    return _address("svg+xml", svg(axes))


def convergence(records: Sequence[MemberRecord]) -> str:
    axes = chart("re-entry step", "errors in the member's region")
    for record in records:
        steps = range(1, len(record.errors) + 1)
        axes.plot(
            steps, record.errors, "o-", color=GREEN, ms=4, alpha=max(len(records) ** -0.5, 0.2)
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return _address("svg+xml", svg(axes))


def picture(values: Array, *, signed: bool = False) -> str:
    """An image as pixels, and anything else as a curve over its features."""
    values = values.astype(np.float64)
    if values.ndim < 2 or min(values.shape[:2]) < 3:
        return _curve(values.reshape(-1))
    values = values.reshape(*values.shape[:2], -1)
    values = values[:: len(values) // 128 + 1, :: values.shape[1] // 128 + 1]
    file, peak = io.BytesIO(), float(np.abs(values).max()) or 1.0
    if values.shape[2] == 3 and not signed:
        imsave(file, np.abs(values) / peak, metadata={"Software": None})  # type: ignore[dict-item]
    else:
        colours, low = ("BrBG", -peak) if signed else ("gray_r", min(values.min(), 0))
        imsave(file, values.mean(axis=2), low, peak, colours, metadata={"Software": None})  # type: ignore[dict-item]
    return _address("png", file.getvalue())


def _curve(values: Array) -> str:
    if (step := len(values) // 512) > 1:
        # A long trace shows as its envelope.
        runs = values[: len(values) // (2 * step) * 2 * step].reshape(-1, 2 * step)
        values = np.column_stack([runs.min(axis=1), runs.max(axis=1)]).ravel()
    heights = 30 - 27 * np.resize(values, max(len(values), 2)) / (np.abs(values).max() or 1)
    places = np.linspace(2, 58, len(heights))
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(places, heights, strict=True))
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 60 60">'
        f'<path d="M0 30H60" stroke="{GREY}" stroke-width=".4"/>'
        f'<polyline points="{points}" fill="none" stroke="{GREEN}" stroke-linejoin="round"/></svg>'
    )
    return _address("svg+xml", drawing.encode())


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
