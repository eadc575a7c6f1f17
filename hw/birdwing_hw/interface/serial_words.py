"""A model as the words of a serial core's stores, in the order in which its passes read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.fixed_layer import FixedLayer

from ..plan.digits import Tied, interleave, rounded_bias, to_digits
from ..plan.program import Pass
from ..plan.serial import SerialPlan

SHARED = -1
"""The owner of a word that every subspace depends on."""


class SerialWords(NamedTuple):
    """The weights' store, with the subspace that owns each word, and the pattern's two fields."""

    digits: Ints
    owners: Ints
    columns: Ints
    negated: Ints


def serial_words(plan: SerialPlan, layers: Sequence[FixedLayer], records: Ints) -> SerialWords:
    """``records`` has each subspace's owners, up to the core's capacity."""
    bits, parts = plan.serial.digit_bits, []
    for number, (stage, layer) in enumerate(zip(plan.stages, layers, strict=True)):
        header, body = plan.passes[2 * number : 2 * number + 2]
        parts.append(_as_they_are(to_digits(np.array([layer.shift]), header.bias_digits, bits)))
        if body.tie:
            parts.append(_tied(body, layer, bits, number))
            continue
        # The words of subspaces that the model does not have yet are zeros.
        words = np.zeros((body.outputs, body.output_words), np.int64)
        words[: layer.bias.size] = interleave(
            to_digits(rounded_bias(layer), body.bias_digits, bits),
            to_digits(layer.weights, body.weight_digits, bits),
        ).reshape(layer.bias.size, -1)
        parts.append(_as_they_are(words, plan.tail.capacity if stage.grows else 0))
    owners = to_digits(records, plan.passes[-1].bias_digits, bits)
    parts.append(_as_they_are(owners, plan.tail.capacity if plan.stages[-1].grows else 0))
    return SerialWords(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _as_they_are(words: Ints, subspaces: int = 0) -> SerialWords:
    """Words that are read once each. They belong to ``subspaces`` in equal runs, or to none."""
    places = np.arange(words.size)
    owners = places // (words.size // subspaces) if subspaces else np.full(words.size, SHARED)
    return SerialWords(words.ravel(), owners, places, np.zeros_like(places))


def _tied(one: Pass, layer: FixedLayer, bits: int, number: int) -> SerialWords:
    tied, room = Tied.of(layer, one.bias_digits, one.weight_digits, bits), one.tie
    if not (tied and room) or len(tied.table) > room.positions or len(tied.table.T) > room.columns:
        raise InputError(
            f"the model does not fit this core, which stores a transform's repeated weights once: "
            f"those of layer {number} do not repeat enough. Generate a new core"
        )
    table = np.zeros((room.positions, room.columns), np.int64)
    table[:, : len(tied.table.T)] = tied.table
    owners = np.full(table.size, SHARED)
    return SerialWords(table.ravel(), owners, tied.columns.ravel(), tied.negated.ravel())
