"""The search for a core that meets a least accuracy or rate on one device."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from birdwing_golden.atomic import replacing_in
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.progress import task
from birdwing_hw.devices import find_device
from birdwing_hw.flow.routing import speed_grade
from birdwing_hw.folder import CoreFolder

from ...data import Source, load_data
from ...data.labels import accuracy
from ...workers import workers
from ..generate import generate
from ..train import RecipeLike, as_recipe
from . import trials
from .candidates import candidates
from .design import Design, Request
from .plot import trade_off
from .routing import route_best, work_folder
from .sizing import LIKELY_MHZ, placed

SEARCH_FOLDER, PLOT_FILE, SUMMARY_FILE = "search", "explore.svg", "explore.json"


@dataclass(frozen=True, eq=False)
class Exploration:
    """Every design that a search saw. ``chosen`` and ``core`` are ``None`` if none would do."""

    designs: tuple[Design, ...]
    chosen: Design | None
    plot: Path
    core: CoreFolder | None

    def summary(self) -> dict[str, Any]:
        """The figures, as ``birdwing explore --json`` prints them."""
        return {
            "found": self.chosen is not None,
            **(self.chosen.details() if self.chosen else {}),
            "folder": self.core.path if self.core else None,
            "plot": self.plot,
            "designs": [design.summary() for design in self.designs],
        }


class NothingFitsError(CheckError):
    """No design meets the request. ``exploration`` holds what was tried."""

    def __init__(self, message: str, exploration: Exploration) -> None:
        super().__init__(message)
        self.exploration = exploration


def explore(
    data: Source,
    folder: str | Path,
    *,
    device: str,
    min_accuracy: float | None = None,
    min_rate: float | None = None,
    speed: int | None = None,
    recipes: Sequence[RecipeLike] = (),
    routes: int = 3,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> Exploration:
    """Train candidates, size them with the estimator, route the best ``routes``, and keep one.

    ``recipes`` replace the built-in candidates. Accuracy is the integer model's, on a fifth of
    ``data`` that training does not see. The same ``folder`` resumes an interrupted search.
    """
    folder, chip, request = Path(folder), find_device(device), Request(min_accuracy, min_rate)
    if routes < 1:
        raise InputError(f"a search routes at least one design, not {routes}")
    speed = speed_grade(chip, speed)
    training, validation = trials.split(load_data(data), seed)
    tried = [as_recipe(recipe) for recipe in recipes] or candidates(training.x.shape[1:])
    if any(recipe.fits_values for recipe in tried):
        raise InputError("a search is for classifiers, and one of the recipes fits values")
    with workers(scheduler, jobs):
        models = trials.trained(training, tried, seed, folder / SEARCH_FOLDER)

    designs, likely_mhz = [], LIKELY_MHZ[chip.family.name]
    with task("Estimating", len(models)) as advance:
        for file, model in models.items():
            right = accuracy(model.classify(validation.x), validation.labels, model.classes)
            designs.append(placed(Design(file, model, right), chip, request.interval(likely_mhz)))
            advance(1)
    designs = route_best(designs, request, chip, speed, routes)

    chosen = max(filter(request.allows, designs), key=request.merit, default=None)
    core = None
    if chosen:
        core = generate(chosen.model, folder, interval=chosen.interval, device=chip.name)
        # The same core was routed there, so `build` finds its work done.
        shutil.copytree(work_folder(chosen, chip) / "build", folder / "build", dirs_exist_ok=True)
    result = Exploration(tuple(designs), chosen, folder / PLOT_FILE, core)
    with replacing_in(folder) as scratch:
        (scratch / PLOT_FILE).write_bytes(trade_off(designs, chosen, request, likely_mhz))
        (scratch / SUMMARY_FILE).write_text(json.dumps(result.summary(), indent=2, default=str))
    if not chosen:
        reason = _shortfall(designs, request, likely_mhz)
        raise NothingFitsError(f"nothing meets the request on {chip.name}: {reason}", result)
    return result


def _shortfall(designs: Sequence[Design], request: Request, likely_mhz: float) -> str:
    fitting = [design for design in designs if design.interval]
    if not fitting:
        return "no candidate fits"
    accurate = [design for design in fitting if design.accuracy >= (request.min_accuracy or 0)]
    if not accurate:
        return f"the best that fits scores {max(design.accuracy for design in fitting):.2%}"
    routed = [design for design in accurate if design.fmax_mhz]
    best = max(design.rate(likely_mhz) for design in routed or accurate)
    how = "routed" if routed else "not routed, and estimated"
    return f"the fastest that is accurate enough gives {best:,.0f} samples a second, {how}"
