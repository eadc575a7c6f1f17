"""The whole way from the embedded digits to a synthesised core."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from birdwing_golden.atomic import check_file
from birdwing_hw.flow.build import synthesise_core
from birdwing_hw.folder import check_target
from birdwing_hw.names import DEFAULT_NAME
from birdwing_sim.design import Simulator

from .compare import compare
from .files import describe, save_model
from .generate import generate
from .learn import remember
from .report import write_report
from .simulate import simulate
from .train import train

_DEVICE = "ecp5-85k"


def demo(
    folder: str | Path = "birdwing-demo", *, simulator: Simulator = "verilator"
) -> dict[str, Any]:
    """Train, compare, generate, simulate and synthesise. Leave a model, a core and a page."""
    folder = Path(folder)
    model_file, page = folder / "digits.bw", folder / "report.html"
    check_file(model_file, "model")
    check_file(page, "report")
    model = train("digits", "demo")
    check_target(folder / "core", DEFAULT_NAME, model)
    save_model(model, model_file, remember(model, "digits"))
    comparison = compare(model, "digits")
    core = generate(model, folder / "core", device=_DEVICE)
    summary = {
        **describe(model),
        "float_accuracy": comparison.float_accuracy,
        "fixed_accuracy": comparison.fixed_accuracy,
        **simulate(core, "digits", simulator=simulator).summary(),
        "device": _DEVICE,
        **asdict(synthesise_core(core, _DEVICE)),
    }
    write_report(comparison, page, title="Handwritten digits", core=summary)
    return summary | {"model": model_file, "folder": core.path, "report": page}
