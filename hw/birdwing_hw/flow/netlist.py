"""The packed netlist: for users' own designs, and as Verilog for the core's own benches."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from birdwing_golden import progress
from birdwing_golden.atomic import replacing

from ..devices import find_device
from ..folder import CoreFolder
from .models import own_models, with_models
from .sources import Sources
from .synthesis import synthesise
from .yowasp import run_yosys

_KEPT_ATTRIBUTES = ("BEL", "keep")


def netlist_file(sources: Sources) -> Path:
    return sources.work / f"{sources.name}_netlist.json"


def is_current(sources: Sources) -> bool:
    """Whether the netlist in the work folder was made from these sources, by this flow."""
    file = netlist_file(sources)
    return file.is_file() and json.loads(file.read_bytes())["creator"] == _creator(sources)


def _creator(sources: Sources) -> str:
    return f"Birdwing, for {sources.device.name}, from {sources.key}"


def export(sources: Sources, module: Mapping[str, Any]) -> None:
    """Write the core's ``module`` alone, with any sites that its cells were given.

    It stays in Yosys's JSON, since Verilog has no form for the trimmed end of a carry chain that
    nextpnr accepts.
    """
    cells = {
        name: cell
        | {"attributes": {k: v for k, v in cell["attributes"].items() if k in _KEPT_ATTRIBUTES}}
        for name, cell in module["cells"].items()
    }
    modules = {sources.name: {"ports": module["ports"], "cells": cells}}
    with replacing(netlist_file(sources)) as scratch:
        scratch.write_text(json.dumps({"creator": _creator(sources), "modules": modules}))


def write_netlist(folder: CoreFolder, device: str) -> Path:
    """One file with the netlist that ``build`` leaves, and simulation models of its cells.

    If the core has not been built for ``device`` since it changed, it is synthesised first.
    """
    sources = Sources.of(folder, find_device(device))
    family, name, work = sources.device.family, sources.name, sources.work
    if not is_current(sources):
        export(sources, synthesise(sources.files, name, family, work)[name])
    design = json.loads(netlist_file(sources).read_bytes())
    for cell in design["modules"][name]["cells"].values():
        if cell["connections"].get("COUT") == ["x"]:
            del cell["connections"]["COUT"]
    (work / "simulation.json").write_text(json.dumps(design))
    script = [
        "read_json simulation.json",
        *with_models(family.tools.library, own_models(family), name, work),
        "setundef -zero -undriven -init -params",
        "write_verilog -noattr simulation.v",
    ]
    with progress.task("Adding the cells' models"):
        run_yosys(script, work)
    with (work / "simulation.v").open("a", encoding="utf-8") as file:
        file.write(own_models(family))
    return work / "simulation.v"
