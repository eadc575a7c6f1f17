"""Saving, loading and describing a model."""

from pathlib import Path
from typing import Any

from birdwing_golden.learning import base as bases
from birdwing_golden.learning.base import Base, save_with_base
from birdwing_golden.network import model_file
from birdwing_golden.network.model import Model


def save_model(model: Model, path: str | Path, base: Base | None = None) -> None:
    """Write a model file atomically, and any ``base`` in a file of its own beside it."""
    save_with_base(model, base, Path(path))


def load_model(path: str | Path) -> Model:
    """Read a model file. Nothing in it is run."""
    return model_file.load_model(Path(path))


def load_base(model: Model, path: str | Path) -> Base | None:
    """The base beside the model file at ``path``, or ``None`` if there is none."""
    return bases.load_base(model, Path(path))


def describe(model: Model) -> dict[str, Any]:
    """A model's size, as the commands that write one print it."""
    network = model.network
    ends = {"outputs": network.outputs}
    if model.classes:
        ends = {"class_count": len(model.classes), "members": model.members}
    return {
        "features": network.inputs,
        **ends,
        "layer_count": len(network.layers),
        "macs_per_sample": network.macs,
    }
