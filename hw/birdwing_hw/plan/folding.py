"""Folding: how a layer's four loops are shared between lanes and clocks."""

from dataclasses import dataclass
from functools import cached_property
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.digit_map import PADDING
from birdwing_golden.network.layer import Wiring

from ..frames import Frame
from .parts import Logic, ceil_div, levels

_SEQUENCER_FLAGS = Logic(cells=6, luts=4, registers=4, adders=2)
_STEP_COPIES = 3
"""Registers that bring the step's number to the weights' store."""


class Loops(NamedTuple):
    """One number for each loop of a layer, outermost first."""

    channels: int
    fanout: int
    positions: int
    radix: int


def in_whole_beats(lanes: int, result: Frame) -> Loops:
    """Round a vector's lanes up, so that each clock's values fill a whole number of beats."""
    (values,) = result.fields
    unit = 8 * result.beat_bytes // gcd(8 * result.beat_bytes, values.bits)
    return Loops(1, 1, 1, min(ceil_div(lanes, unit) * unit, values.count))


def fold(array: Array, lanes: tuple[int, ...], fill: int) -> Array:
    """Deal ``array`` out as ``[clock, lane]``: each axis goes to its lanes, block by block."""
    blocks = [ceil_div(size, count) for size, count in zip(array.shape, lanes, strict=True)]
    padded = np.full([a * b for a, b in zip(blocks, lanes, strict=True)], fill, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    split = padded.reshape([size for pair in zip(blocks, lanes, strict=True) for size in pair])
    axes = range(2 * len(lanes))
    return split.transpose(*axes[::2], *axes[1::2]).reshape(prod(blocks), prod(lanes))


@dataclass(frozen=True)
class Folding:
    """A stage works on ``lanes`` of each loop at once, and on one block of them each *step*.

    The innermost blocks accumulate into one *beat* of outputs. The taps of one step are a
    *tap set*, which is read again for each block of the fanout.
    """

    wiring: Wiring
    lanes: Loops

    def __post_init__(self) -> None:
        if not all(1 <= n <= size for n, size in zip(self.lanes, self.wiring.loops, strict=True)):
            raise InputError(f"loops {self.wiring.loops} cannot have {tuple(self.lanes)} lanes")

    @cached_property
    def blocks(self) -> Loops:
        return Loops(*map(ceil_div, self.wiring.loops, self.lanes))

    @property
    def steps(self) -> int:
        return prod(self.blocks)

    @property
    def beats(self) -> int:
        return self.steps // self.blocks.radix

    @property
    def tap_sets(self) -> int:
        return self.steps // self.blocks.fanout

    @property
    def output_lanes(self) -> int:
        return prod(self.lanes[:3])

    @property
    def tap_lanes(self) -> int:
        return prod(self.lanes) // self.lanes.fanout

    @cached_property
    def taps(self) -> Ints:
        """The input that each ``[tap_set, tap lane]`` needs, or ``PADDING``."""
        channels, _, positions, radix = self.lanes
        return fold(self.wiring.sources, (channels, positions, radix), PADDING)

    @property
    def busy_shares(self) -> list[float]:
        """For each row of each kernel, the share of its taps that ever carry an input.

        Synthesis removes the others.
        """
        busy = (self.taps != PADDING).any(axis=0).reshape(-1, self.lanes.radix)
        return list(np.repeat(busy.mean(axis=1), self.lanes.fanout))

    @cached_property
    def tap_set_uses(self) -> tuple[Ints, Ints]:
        """The first and the last step that reads each tap set."""
        inner = self.blocks.positions * self.blocks.radix
        channel, within = np.divmod(np.arange(self.tap_sets), inner)
        first = channel * inner * self.blocks.fanout + within
        return first, first + inner * (self.blocks.fanout - 1)

    def by_beat(self, per_output: Array, fill: int = 0) -> Array:
        """Deal one value for each output as ``[beat, output lane]``."""
        return fold(per_output.reshape(self.wiring.loops[:3]), self.lanes[:3], fill)

    def by_step(self, per_weight: Array, fill: int = 0) -> Array:
        """Deal one value for each weight as ``[step, lane]``."""
        return fold(per_weight.reshape(self.wiring.loops), self.lanes, fill)

    @cached_property
    def outputs(self) -> Ints:
        """The output that each ``[beat, output lane]`` carries, or ``PADDING``."""
        return self.by_beat(np.arange(self.wiring.outputs), PADDING)

    @property
    def sequencer(self) -> Logic:
        """The cost of the counters."""
        bits = sum(map(levels, (self.blocks.radix, self.steps, self.beats, self.tap_sets)))
        return (
            Logic(cells=bits, luts=bits / 2, registers=_STEP_COPIES * levels(self.steps))
            + _SEQUENCER_FLAGS
        )
