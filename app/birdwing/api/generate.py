"""From a model to a core: its estimate, its Amaranth component and its Verilog.

The ``options`` are the fields of ``CoreOptions``. Amaranth is imported late, so that an estimate
does not wait for it.
"""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from birdwing_golden.network.model import Model
from birdwing_hw.folder import CoreFolder
from birdwing_hw.names import DEFAULT_NAME
from birdwing_hw.plan import estimate as estimator
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.schedule import Plan
from birdwing_hw.planner import plan_for

if TYPE_CHECKING:
    from birdwing_hw.gateware.core import Core


def estimate(model: Model, **options: Any) -> dict[str, Any]:
    """The exact timing and the likely resources of the core that ``generate`` would write."""
    return _figures(plan_for(model, CoreOptions(**options)))


def component(model: Model, **options: Any) -> "Core":
    """An Amaranth component with streams ``i`` and ``o`` and, unless frozen, ``bus``."""
    from birdwing_hw.gateware.core import Core

    return Core(plan_for(model, CoreOptions(**options)), model)


def generate(
    model: Model,
    folder: str | Path,
    *,
    name: str = DEFAULT_NAME,
    announce: Callable[[dict[str, Any]], None] | None = None,
    **options: Any,
) -> CoreFolder:
    """Write a core's folder. ``announce`` is given the estimate before the Verilog is written."""
    from birdwing_hw.generate import generate as write

    from ..drivers import driver_files

    def planned(plan: Plan) -> None:
        if announce:
            announce(_figures(plan))

    settings = CoreOptions(**options)
    return write(model, folder, settings, name, planned=planned, extra_files=driver_files)


def _figures(plan: Plan) -> dict[str, Any]:
    beat_bytes, beats = plan.port.beat_bytes, plan.port.beats
    return {
        "frozen": not plan.address_bits,
        "clocks_per_sample": plan.clocks_per_sample,
        **_signal_figures(plan),
        "latency_clocks": plan.latency,
        "input_bytes_per_beat": beat_bytes,
        "beats_per_sample": beats,
        "input_bytes_per_clock": beat_bytes * beats / plan.clocks_per_sample,
        "output_bytes_per_beat": plan.outlet.frame.beat_bytes,
        "output_beats": plan.outlet.frame.beats,
        "device": plan.device.name if plan.device else None,
        **{f"estimated_{key}": count for key, count in asdict(estimator.estimate(plan)).items()},
    }


def _signal_figures(plan: Plan) -> dict[str, Any]:
    if not (front := plan.inlet.front):
        return {}
    return {
        "max_sample_rate_per_mhz": 1e6 / plan.clocks_per_sample,
        "window": front.window,
        "hop": None if front.events else front.hop,
        "events": bool(front.events),
    }
