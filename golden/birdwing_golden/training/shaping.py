"""From a recipe's layers and the shape of a sample to wirings, and to random first weights."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ..errors import InputError
from ..kernels import butterfly, pyramids
from ..network.chain import MAX_WEIGHTS
from ..network.digit_map import DigitMap
from ..network.layer import Activation, Layer, Wiring
from ..recipe import Kernels, Recipe


def shared_wirings(recipe: Recipe, shape: tuple[int, ...]) -> list[Wiring]:
    """The plain butterfly in front of the planes, for samples of ``shape``.

    Once a layer has left a single position, the next takes the channels as its positions.
    """
    wirings: list[Wiring] = []
    waiting = list(recipe.shared)
    while waiting:
        inputs, radices = _radices(waiting, (wirings[-1].outputs,) if wirings else shape)
        radices = radices[:1] + [radix for radix in radices[1:] if radix]
        wirings += butterfly(inputs, radices, [layer.fanout for layer in waiting[: len(radices)]])
        waiting = waiting[len(radices) :]
    return within_limit(wirings)


def plane_wirings(recipe: Recipe, shape: tuple[int, ...], outputs: int) -> list[Wiring]:
    """The pyramids of ``outputs`` functions, after any shared layers."""
    if recipe.shared:
        shape = (shared_wirings(recipe, shape)[-1].outputs,)
    inputs, radices = _radices(recipe.planes, shape)
    return within_limit(pyramids(inputs, [radix or 1 for radix in radices], outputs))


def random_layer(
    wiring: Wiring, activation: Activation, rng: np.random.Generator, *, bias: bool = True
) -> Layer:
    """A layer whose sums start about as large as its inputs."""
    weights = rng.normal(0, wiring.radix**-0.5, wiring.weight_shape) * wiring.connected
    zeros = np.zeros(wiring.weight_shape[:2], np.float32) if bias else None
    return Layer(wiring, weights.astype(np.float32), zeros, activation)


def _radices(layers: Sequence[Kernels], shape: tuple[int, ...]) -> tuple[int | DigitMap, list[int]]:
    """The inputs as the first layer arranges them, and each radix: zero once nothing is left."""
    inputs: int | DigitMap = prod(shape)
    left, radices = prod(shape), list[int]()
    for layer in layers:
        radix = min(prod(layer.tile) if layer.tile else layer.radix or left, left)
        if layer.tile and len(shape) > 1:
            tile = min(layer.tile[0], shape[0]), min(layer.tile[1], shape[1])
            inputs = DigitMap.tiles(shape, tile)
            left, radix = inputs.outputs, prod(tile) * prod(shape[2:])
        radices.append(0 if radices and left == 1 else radix)
        left = -(-left // radix)
    return inputs, radices


def within_limit(wirings: list[Wiring]) -> list[Wiring]:
    """Refuse wirings with too many weights, before any are made."""
    if (weights := sum(wiring.macs for wiring in wirings)) > MAX_WEIGHTS:
        raise InputError(
            f"the recipe needs {weights:,} weights on this data, over the limit of {MAX_WEIGHTS:,}"
        )
    return wirings
