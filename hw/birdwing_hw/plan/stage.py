"""The plan of one layer's stage: its widths, its timing and its stores."""

from collections import Counter
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class StagePlan:
    """A folded layer. A stage that ``grows`` keeps each channel's weights in banks of its own."""

    shape: LayerShape
    folding: Folding
    grows: bool = False

    @cached_property
    def dot(self) -> DotShape:
        """Signed inputs are made unsigned where that lets two products share a multiplier."""
        plain = DotShape(self.shape.input, self.shape.weight, self.folding.lanes.radix)
        unsigned = replace(plain, input=Format(plain.input.bits, signed=False))
        return unsigned if unsigned.pairs(ECP5) and unsigned.wants_multipliers else plain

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
        accumulator = Logic(cells=bits, luts=bits * (self.folding.blocks.radix > 1), adders=1)
        fine = min(bits, out + 5)
        narrowing = Logic(
            cells=bits + fine + out, luts=bits * (shift - 2.5) + fine + 4, registers=shift + 3
        )
        timing = Logic(registers=1.7 * self.latency)
        rams: Counter[RamShape] = Counter()
        if self.shape.activation == "sigmoid":
            rams[RamShape(1 << out, self.shape.output.bits, writable=False)] = lanes
        logic = (accumulator + narrowing) * lanes + timing + self.folding.sequencer
        if self.dot.pairs(ECP5) and self.dot.wants_multipliers:
            kernels = lanes // self.folding.lanes.fanout
            logic += Logic.tree(self.dot.taps, self.dot.input.bits) * kernels
        return (
            Parts(logic, Counter({self.dot: lanes}), rams) + self.weights.parts + self.scales.parts
        )
