"""The search for a core that meets limits on accuracy, rate, latency and size on one device."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from birdwing_golden.atomic import check_folder, claim_folder, replacing_in
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.model import Model
from birdwing_golden.progress import task
from birdwing_hw.devices import Device, find_device
from birdwing_hw.flow.routing import speed_grade
from birdwing_hw.folder import INFO_FILE, MODEL_FILE, CoreFolder
from birdwing_hw.names import DEFAULT_NAME

from ...data import Data, Source, load_data
from ...data.labels import accuracy
from ...workers import workers
from ..generate import generate
from ..train import RecipeLike, as_recipe
from . import trials
from .candidates import candidates, frozen_candidates
from .design import Design, Request
from .plot import trade_off
from .routing import route_best, work_folder
from .sizing import room, sized

SEARCH_FOLDER, PLOT_FILE, SUMMARY_FILE = "search", "explore.svg", "explore.json"

_LEAST_LUT4_A_CONSTANT = 1
"""A model with more weights than fit at this price is not worth planning as a frozen core."""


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
    max_latency_ns: float | None = None,
    max_lut: int | None = None,
    frozen: bool | None = None,
    speed: int | None = None,
    recipes: Sequence[RecipeLike] = (),
    routes: int = 3,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> Exploration:
    """Train candidates, size them with the estimator, route the best ``routes``, and keep one.

    ``recipes`` replace the built-in candidates. With ``frozen``, cores with constant weights
    compete too; by default they do if the latency or the size has a limit. Accuracy is the integer
    model's, on a fifth of ``data`` that training does not see. The same ``folder`` resumes an
    interrupted search.
    """
    folder, chip = Path(folder), find_device(device)
    request = Request(min_accuracy, min_rate, max_latency_ns, max_lut)
    if routes < 1:
        raise InputError(f"a search routes at least one design, not {routes}")
    speed, space = speed_grade(chip, speed), room(chip, request)
    check_folder(folder, [PLOT_FILE, SUMMARY_FILE, INFO_FILE, MODEL_FILE, f"{DEFAULT_NAME}.v"])
    tried = [as_recipe(recipe) for recipe in recipes]
    if any(recipe.fits_values for recipe in tried):
        raise InputError("a search is for classifiers, and one of the recipes fits values")
    if frozen is False and any(recipe.frozen for recipe in tried):
        raise InputError("frozen cores are ruled out, and one of the recipes is for one")
    if frozen is None:
        frozen = bool(max_latency_ns or max_lut)
    training, validation = trials.split(load_data(data), seed)
    if not tried:
        shape, classes = training.x.shape[1:], len(set(training.labels.tolist()))
        tried = candidates(shape)
        tried += frozen_candidates(shape, classes, len(training), space) if frozen else []
    (search := folder / SEARCH_FOLDER).mkdir(parents=True, exist_ok=True)
    # The cores that are routed there all have the chosen one's name.
    (search / "FUSESOC_IGNORE").touch()
    with workers(scheduler, jobs):
        models, designs = trials.trained(training, tried, seed, search), []
        with task("Estimating", len(models)) as advance:
            calls = (
                delayed(_designs)(file, model, validation, chip, request, frozen)
                for file, model in models.items()
            )
            for found in Parallel(return_as="generator", batch_size=1)(calls):
                designs += found
                advance(1)
    designs = route_best(designs, request, chip, speed, routes)

    allowed = (design for design in designs if design.routed and request.allows(design))
    chosen, core = max(allowed, key=request.merit, default=None), None
    if chosen:
        claim_folder(built := folder / "build" / chip.name)
        core = generate(chosen.model, folder, device=chip.name, **chosen.options)
        # The same core was routed there, so `build` finds its work done.
        shutil.copytree(work_folder(chosen, chip) / "build" / chip.name, built, dirs_exist_ok=True)
    result = Exploration(tuple(designs), chosen, folder / PLOT_FILE, core)
    with replacing_in(folder) as scratch:
        (scratch / PLOT_FILE).write_bytes(trade_off(designs, chosen, request))
        (scratch / SUMMARY_FILE).write_text(json.dumps(result.summary(), indent=2, default=str))
    if not chosen:
        reason = _shortfall(designs, request)
        raise NothingFitsError(f"nothing meets the request on {chip.name}: {reason}", result)
    return result


def _designs(
    file: Path, model: Model, validation: Data, chip: Device, request: Request, frozen: bool
) -> list[Design]:
    """The model in each kind of core that fits; if none does, one design that says so."""
    right = accuracy(model.classify(validation.x), validation.labels, model.classes)
    could_freeze = frozen and _LEAST_LUT4_A_CONSTANT * model.network.macs <= room(chip, request)
    kinds = [True] if model.frozen else [False, True] if could_freeze else [False]
    cores = [sized(Design(file, model, right, kind), chip, request) for kind in kinds]
    return [design for design in cores if design.interval] or cores[:1]


def _shortfall(designs: Sequence[Design], request: Request) -> str:
    """The first limit that no design meets along with those before it, and how near one came."""
    if not (fitting := list(filter(request.is_small, designs))):
        return "no candidate fits" + (f" in {request.max_lut:,} LUT4" if request.max_lut else "")
    if not (accurate := list(filter(request.is_accurate, fitting))):
        return f"the best that fits scores {max(design.accuracy for design in fitting):.2%}"
    routed = [design for design in accurate if design.routed]
    how = "routed" if routed else "not routed, and estimated"
    if not (fast := list(filter(request.is_fast, routed or accurate))):
        best = max(design.rate() for design in routed or accurate)
        return f"the fastest that is accurate enough gives {best:,.0f} samples a second, {how}"
    if not any(map(request.is_prompt, fast)):
        best = min(design.latency_ns for design in fast)
        return f"the least latency within the other limits is {best:,.1f} ns, {how}"
    return "the designs that were routed failed or were too large; try more routes"
