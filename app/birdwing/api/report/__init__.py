"""One self-contained HTML page about a comparison. It holds no script and fetches nothing."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from birdwing_golden.atomic import replacing
from birdwing_hw.devices import find_device
from birdwing_hw.plan.estimate import Resources

from ... import wording
from ..compare import Comparison
from ..generate import estimate
from . import diagram, exhibits, plots

_HEADLINES = (
    "float_accuracy",
    "fixed_accuracy",
    "agreement",
    "accepted",
    "strangers_rejected",
    "snr_db",
    "float_rms_error",
    "fixed_rms_error",
)


def write_report(
    comparison: Comparison,
    path: str | Path,
    *,
    title: str = "A model",
    core: Mapping[str, Any] | None = None,
) -> None:
    """Write the page. It shows some of the data: the samples that the two models dispute.

    ``core`` holds the figures of the core to show, by default ``estimate(model)``.
    """
    model, summary = comparison.model, comparison.summary()
    about = [f"{len(comparison.data):,} samples", f"{model.network.macs:,} MACs a sample"]
    if model.classes:
        about[1:1] = [f"{len(model.classes):,} classes", f"a committee of {model.members:,}"]
        within = f"narrowest within {summary['max_loss'] * 100:g} points"
    else:
        within = f"narrowest with {summary['min_snr_db']:g} dB"
    figures = wording.lines({key: summary.get(key) for key in _HEADLINES})
    if comparison.widths:
        narrowest = comparison.narrowest_bits
        figures.append((within, f"{narrowest}-bit weights" if narrowest else "none tried"))

    each = summary["recalls" if model.classes else "outputs"]

    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=title,
        about=about,
        figures=figures,
        model=model,
        diagram=diagram,
        stages=diagram.stages(model),
        widths=comparison.widths and wording.table(summary["widths"]),
        widths_plot=comparison.widths and plots.widths(comparison),
        each=each and wording.table(each),
        layers=wording.table(summary["layers"]),
        layers_plot=plots.layers(comparison.layers),
        exhibits=exhibits,
        functions=exhibits.reference_functions(model, comparison.data.x),
        bent=any(layer.activation != "linear" for layer in model.network.layers),
        confusions=exhibits.confusions(comparison),
        disputed=np.count_nonzero(comparison.float_outputs != comparison.fixed_outputs),
        disputes=exhibits.disputes(comparison),
        convergence_plot=model.records and plots.convergence(model.records),
        **_core(core or estimate(model)),
    )
    with replacing(Path(path)) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _core(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Resources stand beside what the device has; with none named, the largest ECP5."""
    device = find_device(figures.get("device") or "ecp5-85k")
    prefix = "" if "lut4" in figures else "estimated_"
    limits = asdict(Resources.of(device))
    timing = "clocks_per_sample", "latency_clocks", "fmax_mhz", "samples_per_second"
    return {
        "core_note": f"{'Estimated' if prefix else 'Synthesised'} resources, on {device.name}.",
        "core": wording.lines({key: figures.get(key) for key in timing}),
        "resources": [
            (wording.name(key), figures[prefix + key], limit) for key, limit in limits.items()
        ],
    }
