"""Growing a committee: each subspace owns a slice of the planes, so more can be appended."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import InputError
from ..network.layer import Layer
from ..network.model import Label, Model
from ..network.pyramids import with_outputs
from ..network.readout import Readout


def committee_of(model: Model) -> Readout:
    """The readout of a model that must be a committee."""
    readout = model.network.readout
    if not readout or readout.kind == "maximum":
        raise InputError("only a committee can learn, and this model is not one")
    return readout


def with_members(
    model: Model,
    planes: Sequence[Layer],
    classes: Sequence[Ints],
    labels: tuple[Label, ...],
    offsets: Floats | None = None,
) -> Model:
    """``model`` with more members after its own, on the same scales.

    ``classes`` lists each new member's subspaces, and ``planes`` and ``offsets`` hold those alone.
    ``labels`` starts with the model's.
    """
    network, readout = model.network, committee_of(model)
    wirings = with_outputs(network.wirings, network.outputs + planes[-1].wiring.outputs)
    first = len(wirings) - len(planes)
    grown = tuple(
        replace(
            old,
            wiring=wiring,
            weights=np.concatenate([old.weights, new.weights]),
            bias=_joined(old.bias, new.bias),
        )
        for wiring, old, new in zip(wirings[first:], network.layers[first:], planes, strict=True)
    )
    members = np.repeat(model.members + np.arange(len(classes)), [len(own) for own in classes])
    readout = replace(
        readout,
        classes=np.concatenate([readout.classes, *classes]),
        members=np.concatenate([readout.members, members]),
        offsets=_joined(readout.offsets, offsets),
    )
    network = replace(network, layers=network.layers[:first] + grown, readout=readout)
    return replace(model, network=network, classes=labels)


def _joined(old: Array | None, new: Array | None) -> Array | None:
    return None if old is None or new is None else np.concatenate([old, new])
