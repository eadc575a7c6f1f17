"""Simulation models for a netlist's cells."""

from importlib.resources import files
from pathlib import Path

from jinja2 import Template

from ..devices import Family

_OWN = "own_models.v"


def own_models(family: Family) -> str:
    """Our models of the hard blocks that Yosys has none for."""
    name = family.tools.own_models
    return Template((files(__package__) / name).read_text()).render() if name else ""


def with_models(library: str, own: str, top: str, folder: Path) -> list[str]:
    """Yosys's commands that put its ``library``'s models under the cells of the netlist that it
    holds. Cells that have ``own`` models are left as they are, for that text to follow."""
    (folder / _OWN).write_text(own)
    return [
        f"read_verilog -lib {_OWN}",
        f"read_verilog -defer -nowb {library}",
        f"hierarchy -check -top {top}",
        "proc",
        "memory_collect",
        # Simulators are slow on wide wires that are driven bit by bit.
        f"splitnets {top}",
        "opt_clean -purge",
    ]
