"""The plan of one layer's stage: its widths, its timing and its stores."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from birdwing_golden.network.fixed_layer import LayerShape
from birdwing_golden.network.fixed_point import Format

from ..devices import ECP5
from .folding import Folding
from .parts import ACCUMULATOR_LATENCY, RAM_LATENCY, DotShape, Logic, Parts, RamShape
from .store import StorePlan
from .switch import TAP_LEAD, Feed

NARROWING_LATENCY = 3

_PULSES_PER_CLOCK = 1.7
"""Registers that carry a stage's timing pulses, for each clock of its latency."""
_FINE_SHIFT_BITS = 5
"""What the second shift handles beyond the output: three places, the overflow and the sign."""
_FREE_SHIFT_LEVELS = 2.5
"""Levels of the shifter that cost no LUT of their own: they lie in front of a register."""


def narrowing_logic(sum_bits: int, shift_bits: int, output_bits: int) -> Logic:
    """The cost of ``shift_and_saturate``."""
    fine = min(sum_bits, output_bits + _FINE_SHIFT_BITS)
    return Logic(
        cells=sum_bits + fine + output_bits,
        luts=sum_bits * (shift_bits - _FREE_SHIFT_LEVELS) + fine + 4,
        registers=shift_bits + NARROWING_LATENCY,
    )


def sigmoid_table(shape: LayerShape) -> RamShape:
    return RamShape(1 << shape.narrowed.bits, shape.output.bits, writable=False, smooth=True)


@dataclass(frozen=True)
class StagePlan:
    """A folded layer. A stage that ``grows`` keeps each channel's weights in banks of its own.
    One that ``offsets_input`` makes its signed inputs unsigned."""

    shape: LayerShape
    folding: Folding
    grows: bool = False
    offsets_input: bool = False

    @classmethod
    def of(cls, shape: LayerShape, folding: Folding, grows: bool) -> "StagePlan":
        """Inputs are made unsigned where that lets two products share a multiplier."""
        offset = cls(shape, folding, grows, offsets_input=shape.input.signed)
        pairs = offset.dot.pairs(ECP5) and offset.dot.wants_multipliers
        return offset if pairs else cls(shape, folding, grows)

    @cached_property
    def dot(self) -> DotShape:
        input = Format(self.shape.input.bits, self.shape.input.signed and not self.offsets_input)
        return DotShape(input, self.shape.weight, self.folding.lanes.radix)

    @property
    def input_offset(self) -> int:
        """What the stage adds to each input. The stored bias takes it away again."""
        return self.dot.input.low - self.shape.input.low

    @property
    def bias_bits(self) -> int:
        """Room for the bias, the rounding half and the input offset's correction."""
        return self.shape.bias.bits + 1 + bool(self.input_offset)

    @property
    def accumulator_bits(self) -> int:
        """Room for any stored bias, plus the products of any weights on every lane."""
        taps = self.folding.blocks.radix * self.dot.taps
        products = self.dot.input.sum_of_products(self.dot.weight, taps)
        return max(self.bias_bits, products.bits) + 1

    @property
    def _groups(self) -> int:
        return self.folding.lanes.channels * self.folding.lanes.fanout if self.grows else 1

    @property
    def weights(self) -> StorePlan:
        lanes = self.folding.output_lanes * self.dot.taps
        return StorePlan(self.folding.steps, lanes, (self.shape.weight.bits,), self._groups)

    @property
    def scales(self) -> StorePlan:
        """Each output's bias and shift."""
        fields = (self.bias_bits, self.shape.max_shift.bit_length())
        return StorePlan(self.folding.beats, self.folding.output_lanes, fields, self._groups)

    @property
    def latency(self) -> int:
        """Clocks from the last step of a beat to that beat's outputs."""
        table = RAM_LATENCY * (self.shape.activation == "sigmoid")
        return TAP_LEAD + self.dot.latency + ACCUMULATOR_LATENCY + NARROWING_LATENCY + table

    def feed(self, start: int) -> Feed:
        """What the stage gives, if its first step is at ``start``."""
        last_steps = np.arange(1, self.folding.beats + 1) * self.folding.blocks.radix - 1
        clocks = start + last_steps + self.latency
        return Feed(self.folding.outputs, self.shape.output.bits, clocks, clocks)

    @cached_property
    def parts(self) -> Parts:
        bits, out = self.accumulator_bits, self.shape.narrowed.bits
        lanes, shift = self.folding.output_lanes, self.scales.fields[1]
        accumulator = Logic(cells=bits, gates=bits * (self.folding.blocks.radix > 1), adders=1)
        narrowing = narrowing_logic(bits, shift, out)
        timing = Logic(registers=_PULSES_PER_CLOCK * self.latency)
        rams: Counter[RamShape] = Counter()
        if self.shape.activation == "sigmoid":
            rams[sigmoid_table(self.shape)] = lanes
        logic = (accumulator + narrowing) * lanes + timing + self.folding.sequencer
        if self.dot.pairs(ECP5) and self.dot.wants_multipliers:
            kernels = lanes // self.folding.lanes.fanout
            logic += Logic.tree(self.dot.taps, self.dot.input.bits) * kernels
        return (
            Parts(logic, Counter({self.dot: lanes}), rams) + self.weights.parts + self.scales.parts
        )
