"""Other models that fit the same core, to exercise loading."""

from dataclasses import replace

import numpy as np

from birdwing_golden.network.model import Model
from birdwing_golden.network.pyramids import first_plane, with_outputs


def shuffled(model: Model, rng: np.random.Generator) -> Model:
    """A model of the same shape that differs in every layer. All of a layer's kernels change
    alike, so a core that stores a transform's repeated kernels once can take it too."""
    layers = tuple(
        replace(layer, weights=-rng.permutation(layer.weights, axis=-1))
        for layer in model.network.layers
    )
    return replace(model, network=replace(model.network, layers=layers))


def first_subspaces(model: Model, count: int) -> Model:
    """The committee's first ``count`` subspaces, or the fewest that hold two classes."""
    network, readout = model.network, model.network.readout
    if not readout:
        return model
    two_classes = int((readout.classes != readout.classes[0]).argmax()) + 1
    kept = min(max(count, two_classes), readout.subspaces)
    rows, first = kept * readout.functions, first_plane(network.wirings)
    planes = tuple(
        layer.part(wiring, slice(rows))
        for layer, wiring in zip(
            network.layers[first:], with_outputs(network.wirings, rows)[first:], strict=True
        )
    )
    readout = replace(
        readout,
        classes=readout.classes[:kept],
        members=readout.members[:kept],
        offsets=None if readout.offsets is None else readout.offsets[:kept],
    )
    network = replace(network, layers=network.layers[:first] + planes, readout=readout)
    return replace(model, network=network, classes=model.classes[: readout.classes.max() + 1])
