"""Reading and changing a model's guard."""

from dataclasses import replace

from .guard import Guard
from .model import Model


def guard_of(model: Model) -> Guard | None:
    return model.network.readout.guard if model.network.readout else None


def with_guard(model: Model, guard: Guard | None) -> Model:
    """``model`` with another guard, or with none."""
    if not (readout := model.network.readout) or readout.guard is guard:
        return model
    return replace(model, network=replace(model.network, readout=replace(readout, guard=guard)))
