"""The plan of a serial core, whose layers take turns on one multiplier.

All of the model lies in one RAM, as ``digits.py`` describes, and all values between layers in
another. A sample leaves before the next one enters.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from birdwing_golden.errors import InputError
from birdwing_golden.network.digit_map import PADDING
from birdwing_golden.network.fixed_layer import LayerShape
from birdwing_golden.network.fixed_point import MAX_BITS, Format
from birdwing_golden.network.layer import Wiring

from ..devices import Family
from .digits import Tie, digit_count, layer_digits
from .folded import FoldedPlan
from .parts import (
    ACCUMULATOR_LATENCY,
    RAM_LATENCY,
    DotShape,
    Logic,
    Parts,
    RamShape,
    ceil_div,
    levels,
)
from .ports import OutletPlan
from .program import Nest, Pass, nests
from .readout import ReadoutPlan
from .stage import NARROWING_LATENCY, narrowing_logic, sigmoid_table
from .store import STORE_LATENCY, StorePlan

SETUP_LATENCY = 2
"""Clocks from the ``start`` pulse, or from the end of a drain, to a pass's first step."""

ADDRESS_LATENCY = 2
"""Clocks from a step to its addresses: which loop advanced, then the jump that this calls for."""

TAIL_LEAD = 1
"""Clocks from a step of the tail to its tap."""

_RETURN_CLOCKS = 4
"""From a result's last beat until the inlet knows that the core is empty."""

_BLOCKS_PER_FILLED_BLOCK, _BUFFER_BLOCKS = 1.5, 2
_SINGLE_PORT_RAM = RamShape(16384, 16)

_SEQUENCER = Logic(cells=10)
_FLAGS = 4
"""Bits that go down the pipeline beside each step."""
_LUTS_PER_CONSTANT_BIT = 0.12
"""Of the logic that gives each pass its loops' sizes and its addresses' jumps."""


@dataclass(frozen=True)
class Serial:
    """A serial core's choices. With ``ties``, one for each layer, repeated words are stored once,
    and a second store holds the pattern by which they are read."""

    digit_bits: int
    queue_in_registers: bool
    ties: tuple[Tie, ...] = ()


@dataclass(frozen=True)
class SerialPlan(FoldedPlan):
    """``stages`` give the layers' shapes, and have one lane each. Raises ``InputError`` for the
    few shapes that one stage cannot walk through."""

    serial: Serial

    def __post_init__(self) -> None:
        if self.inlet.groups > 1 and self.inlet.lanes.bit_count() > 1:
            raise InputError(f"a serial core cannot take {self.inlet.lanes} features at a time")
        if (self.tail.folding.wiring.sources == PADDING).any():
            raise InputError("a serial core cannot pad its results")
        if len(self.serial.ties) not in (0, len(self.stages)):
            raise InputError("a serial core ties all of its layers, or none")
        if sum(self.owner_fields) > MAX_BITS:
            raise InputError("a serial core's subspaces cannot have such wide records")
        measured = self.inlet.latency + self.length.latency if self.length else 0
        if self.tail_start < measured:
            raise InputError("a serial core of this size would outrun its centring")

    def digits(self, low: int, high: int) -> int:
        return digit_count(low, high, self.serial.digit_bits)

    @property
    def owner_fields(self) -> tuple[int, ...]:
        return self.tail.owners.fields if isinstance(self.tail, ReadoutPlan) else ()

    @cached_property
    def regions(self) -> list[int]:
        """Where each layer's outputs begin in the value RAM. Two regions take turns."""
        second = max(stage.shape.wiring.outputs for stage in self.stages[::2])
        return [second * (number % 2) for number in range(len(self.stages))]

    @cached_property
    def passes(self) -> list[Pass]:
        """Layer 0 reads the input buffer, and every later pass the region before its own."""
        passes, ties = [], self.serial.ties or [None] * len(self.stages)
        for stage, first, tie in zip(self.stages, [0, *self.regions], ties, strict=False):
            digits = layer_digits(stage.shape, self.serial.digit_bits)
            loops = _nests(stage.shape.wiring)
            passes.append(Pass("shift", self.digits(0, stage.shape.max_shift)))
            passes.append(Pass("layer", *digits, *loops, first, tie))
        owners = self.digits(0, (1 << sum(self.owner_fields)) - 1)
        loops = _nests(self.tail.folding.wiring)
        return [*passes, Pass("copy", owners, 1, *loops, self.regions[-1])]

    @cached_property
    def value(self) -> Format:
        """Holds any feature, any layer's output, and the 1 that multiplies a bias."""
        formats = [self.stages[0].shape.input, *(stage.shape.output for stage in self.stages)]
        return Format.holding(min(f.low for f in formats), max(1, *(f.high for f in formats)))

    @cached_property
    def narrowed(self) -> Format:
        """Holds any layer's narrowed sums."""
        formats = [stage.shape.narrowed for stage in self.stages]
        return Format.holding(min(f.low for f in formats), max(f.high for f in formats))

    @property
    def dot(self) -> DotShape:
        return DotShape(self.value, Format(self.serial.digit_bits, signed=True), 1)

    @property
    def accumulator_bits(self) -> int:
        """A sum may wrap on its way through the digits, but it ends within these bits."""
        return max(sum(self.owner_fields), *(stage.accumulator_bits for stage in self.stages))

    @property
    def shift_bits(self) -> int:
        return max(stage.shape.max_shift for stage in self.stages).bit_length()

    @cached_property
    def activations(self) -> dict[tuple[str, Format], LayerShape]:
        """A layer for each different way from a narrowed sum to an output."""
        return {(s.shape.activation, s.shape.output): s.shape for s in self.stages}

    @property
    def table_latency(self) -> int:
        return RAM_LATENCY * any(name == "sigmoid" for name, _ in self.activations)

    @property
    def digit_clock(self) -> int:
        """Clocks from a step to its digit and its tap. A pattern is read first, then added."""
        return ADDRESS_LATENCY + STORE_LATENCY + (STORE_LATENCY + 1) * bool(self.serial.ties)

    @property
    def product_clock(self) -> int:
        return self.digit_clock + 1 + self.dot.latency

    @property
    def addend_clock(self) -> int:
        """A pattern may negate the product."""
        return self.product_clock + bool(self.serial.ties)

    @property
    def output_clock(self) -> int:
        """Clocks from an output's last step to its value, saturated to its own layer's format."""
        return self.addend_clock + ACCUMULATOR_LATENCY + NARROWING_LATENCY + 1 + self.table_latency

    @property
    def drain(self) -> int:
        """Clocks from a pass's last step until its last output is written. Only then does the next
        pass begin, so one register tells the whole pipeline which pass it is in."""
        return self.output_clock + 1

    @cached_property
    def _pass_starts(self) -> list[int]:
        """The clock of each pass's first step, and of one more."""
        periods = (one.steps - 1 + self.drain + SETUP_LATENCY for one in self.passes)
        return list(accumulate(periods, initial=self.inlet.token_clock + SETUP_LATENCY))

    @property
    def tail_start(self) -> int:
        return self._pass_starts[-2] + self.passes[-1].bias_digits + self.product_clock

    @property
    def _last_tail_step(self) -> int:
        return self._pass_starts[-2] + self.passes[-1].steps - 1 + self.product_clock

    @property
    def result_clock(self) -> int:
        if isinstance(self.tail, ReadoutPlan):
            return self._last_tail_step + TAIL_LEAD + self.tail.result_latency
        return self.tail_start + len(self.tail.lanes) - 1 + TAIL_LEAD

    @property
    def shortest_interval(self) -> int:
        outlet = self.outlet
        last_beat = outlet.latency + max(
            self.result_clock + outlet.frame.beats,
            self._last_tail_step + TAIL_LEAD + outlet.entry_beats,
        )
        return max(last_beat + _RETURN_CLOCKS, self._pass_starts[-1], self.inlet.beats)

    @property
    def outlet(self) -> OutletPlan:
        return replace(super().outlet, in_registers=self.serial.queue_in_registers)

    @property
    def in_flight(self) -> int:
        return 1

    @property
    def queue_entries(self) -> int:
        return max(self.outlet.entries, 2)

    @property
    def mac_lanes(self) -> int:
        return 1

    @property
    def _layer_stores(self) -> dict[str, StorePlan]:
        words = sum(one.words for one in self.passes)
        stores = {"weights": StorePlan(words, 1, (self.serial.digit_bits,))}
        if self.serial.ties:
            columns = max(one.tie.columns if one.tie else one.words for one in self.passes)
            rows = sum(one.pattern_words for one in self.passes)
            stores["pattern"] = StorePlan(rows, 1, (max(levels(columns), 1), 1))
        return stores

    @property
    def input_buffer(self) -> RamShape:
        """Two frames, since the next one comes in while this one is read."""
        return RamShape(2 * self.inlet.groups, self.inlet.lanes * self.inlet.intake.bits)

    @property
    def value_ram(self) -> RamShape:
        ends = (
            at + s.shape.wiring.outputs for at, s in zip(self.regions, self.stages, strict=True)
        )
        return RamShape(max(2, *ends), self.value.bits)

    @property
    def single_port_rams(self) -> int:
        """How many of the device's hold the values, where that frees more than one block RAM.
        They have no initial content, so they cannot hold the weights."""
        device, values = self.device, self.value_ram
        count = ceil_div(values.width, _SINGLE_PORT_RAM.width)
        suits = device and count <= device.single_port_rams and values.blocks(device.family) > 1
        return count if suits and values.depth <= _SINGLE_PORT_RAM.depth else 0

    def block_ram_budget(self, family: Family) -> int:
        """Past this, small tables and buffers live in logic."""
        shapes = [stage.shape for stage in self.stages]
        bits = sum(s.wiring.macs * s.weight.bits + s.wiring.outputs * s.output.bits for s in shapes)
        filled = ceil_div(bits, max(depth * width for depth, width in family.block_shapes))
        return int(_BLOCKS_PER_FILLED_BLOCK * filled) + _BUFFER_BLOCKS

    @property
    def tap_bits(self) -> int:
        """Of an address in the input buffer or the value RAM."""
        return levels(max(self.inlet.groups * self.inlet.lanes, self.value_ram.depth))

    @property
    def nest_depths(self) -> tuple[int, int]:
        """The inner and the outer counters that the passes share."""
        return max(len(one.inner) for one in self.passes), max(len(p.outer) for p in self.passes)

    @cached_property
    def datapath_parts(self) -> Parts:
        total = self._control_parts(hops=1.5) + Parts(self._sequencer) + self._arithmetic
        total += Parts(rams=Counter([self.input_buffer]))
        if self.single_port_rams:
            addressing = Logic(luts=self.tap_bits, registers=self.value.bits)
            total += Parts(addressing, single_port_rams=self.single_port_rams)
        else:
            total += Parts(rams=Counter([self.value_ram]))
        for name in self._layer_stores:
            total += self.stores[name][1].parts
        if self.length:
            total += self.length.parts
        if not isinstance(self.tail, ReadoutPlan):
            return total + Parts(Logic(cells=len(self.tail.lanes) * (self.tail.value.bits + 1)))
        counters = 2 * levels(self.tail.folding.steps)
        waiting = sum(self.owner_fields) + 2 * self.tail.owner_bits * self.tail.score_latency
        front = Logic(cells=counters, luts=counters / 2, registers=waiting + self.value.bits)
        return total + Parts(front) + self.tail.scoring_parts

    @property
    def _sequencer(self) -> Logic:
        inner, outer = self.nest_depths
        counters = levels(max(one.bias_digits for one in self.passes)) + sum(
            levels(max(loop.size for nest in loops for loop in nest[n : n + 1]))
            for loops, depth in (
                ([one.inner for one in self.passes], inner),
                ([one.outer for one in self.passes], outer),
            )
            for n in range(depth)
        )
        addresses = self.tap_bits + self.row_bits * (1 + 2 * bool(self.serial.ties))
        constants = len(self.passes) * (counters + addresses * (inner + outer + 2) / 2)
        writing = levels(self.value_ram.depth) + levels(self.input_buffer.depth)
        return _SEQUENCER + Logic(
            cells=counters + 2 * addresses + writing,
            luts=(counters + addresses) / 2 + writing + _LUTS_PER_CONSTANT_BIT * constants,
            registers=_FLAGS * self.addend_clock + 2 * self.drain,
            adders=inner + outer + 5,
        )

    @property
    def _arithmetic(self) -> Parts:
        bits, value, ways = self.accumulator_bits, self.value.bits, len(self.activations)
        operands = Logic(cells=value + self.serial.digit_bits, luts=value * self.inlet.lanes)
        summing = Logic(cells=bits * (1 + bool(self.serial.ties)), luts=bits, adders=1)
        narrowing = narrowing_logic(bits, self.shift_bits, self.narrowed.bits)
        outputs = Logic(cells=2 * value, luts=value * ways, registers=value * self.table_latency)
        tables = Counter(
            sigmoid_table(shape)
            for shape in self.activations.values()
            if shape.activation == "sigmoid"
        )
        return Parts(operands + summing + narrowing + outputs, Counter([self.dot]), tables)


def _nests(wiring: Wiring) -> tuple[Nest, Nest]:
    if not (loops := nests(wiring)):
        raise InputError("a serial core's counters cannot follow one of these digit maps")
    return loops
