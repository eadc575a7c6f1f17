"""The parts that a core is made of, and what each costs.

Dot products and RAMs can be built from hard blocks or from logic, so they are counted by shape
and shared out later. Everything else is logic from the start.
"""

from collections import Counter
from dataclasses import dataclass, field
from operator import add

from birdwing_golden.network.fixed_point import Format

from ..devices import Family

RAM_LATENCY = 2
MULTIPLIER_LATENCY = 3
ACCUMULATOR_LATENCY = 1

LUTS_PER_MULTIPLEXER_INPUT = 0.6

_LUT_ROWS = 16
"""A LUT4 is a table, or a RAM, of this many rows."""
_LUTS_PER_TABLE_LUT, _LUTS_PER_SMOOTH_LUT = 0.8, 0.35
"""Synthesis finds a fifth of a table's logic to be redundant, and most of a smooth one's."""
_LUT_RAM_BITS, _LUTS_PER_LUT_RAM = 4, 6
"""An ECP5's LUT RAM is four bits wide, and its write port takes two more LUTs."""
_LUTS_PER_REGISTER_BIT = 0.7
"""Of the multiplexer that reads a RAM made of flip-flops."""
_MOST_GATING_BITS = 2
"""With an operand this narrow, a product in logic is one adder at most."""

_FLIP_FLOPS_PER_LUT = 8
"""So many cost as much as a LUT, in a price."""
_BLOCK_PRICE_WITH_LUT_RAM, _BLOCK_PRICE = 30, 120
_BLOCK_ROUTING_PRICE = 8


def levels(count: int) -> int:
    """The depth of a binary tree over ``count`` leaves, and the bits that number them."""
    return (count - 1).bit_length()


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


@dataclass(frozen=True)
class Logic:
    """An amount of fabric.

    ``cells`` are LUTs with a register behind them; ``luts`` and ``registers`` stand alone.
    ``adders`` counts carry chains, whose bits are among those. ``gates`` are ANDs and
    multiplexers in front of an adder, which some families fold into it.
    """

    cells: float = 0
    luts: float = 0
    registers: float = 0
    adders: float = 0
    gates: float = 0

    def __add__(self, other: "Logic") -> "Logic":
        return Logic(*map(add, vars(self).values(), vars(other).values()))

    def __mul__(self, times: float) -> "Logic":
        return Logic(*(amount * times for amount in vars(self).values()))

    @classmethod
    def tree(cls, terms: int, bits: int) -> "Logic":
        """A registered adder tree, whose sums are on average two bits wider than its terms."""
        return cls(cells=(terms - 1) * (bits + (2 if terms > 4 else 1)), adders=terms - 1)

    def lut4(self, family: Family) -> float:
        luts = self.cells + self.luts + family.chain_luts * self.adders
        return (
            luts + self.registers * family.lone_registers + self.gates * (not family.gated_adders)
        )

    @property
    def flip_flops(self) -> float:
        return self.cells + self.registers


@dataclass(frozen=True)
class DotShape:
    """The sum of ``taps`` products of an ``input`` and a ``weight``, one sum a clock."""

    input: Format
    weight: Format
    taps: int

    @property
    def gating_bits(self) -> int:
        """In logic, each bit of the narrower operand gates the wider one."""
        return min(self.input.bits, self.weight.bits)

    @property
    def pair_spacing(self) -> int:
        """The distance between two operands that share a multiplier."""
        return self.input.bits + self.weight.bits + 1

    def pairs(self, family: Family) -> bool:
        """Whether one multiplier can give the sum of two products."""
        widest = self.pair_spacing + max(self.input.bits, self.weight.bits)
        suits = self.weight.signed and not self.input.signed
        return suits and self.taps > 1 and widest <= family.multiplier_bits

    @property
    def wants_multipliers(self) -> bool:
        return self.gating_bits > _MOST_GATING_BITS

    @property
    def latency(self) -> int:
        """The same in logic and in multipliers, so the schedule holds on every device."""
        in_logic = 1 + levels(self.taps * self.gating_bits)
        return max(in_logic, self.wants_multipliers * (MULTIPLIER_LATENCY + levels(self.taps)))

    def multipliers(self, family: Family) -> int:
        if self.pairs(family):
            return ceil_div(self.taps, 2)
        signed = self.input.signed or self.weight.signed
        count = self.taps
        for operand in self.input, self.weight:
            count *= ceil_div(
                operand.bits + (signed and not operand.signed), family.multiplier_bits
            )
        return count

    def logic(self, family: Family, *, in_blocks: bool) -> Logic:
        bits = self.input.bits + self.weight.bits
        operands = Logic(registers=self.taps * bits)
        if not in_blocks:
            terms, width = self.taps * self.gating_bits, bits - self.gating_bits
            shifted = Logic(registers=self.gating_bits * (levels(self.gating_bits) + 1) / 2)
            return operands + Logic.tree(terms, width) + Logic(gates=terms * width) + shifted
        if self.pairs(family):
            return operands + Logic.tree(ceil_div(self.taps, 2) + 1, bits + 1)
        # Operands too wide for a multiplier are cut. Each piece's product is a term of the tree,
        # and that takes the clock in which the operands are otherwise copied.
        terms = self.multipliers(family)
        if terms > self.taps:
            return Logic.tree(terms, bits) + Logic(registers=self.taps * bits / 2)
        return operands + Logic.tree(terms, bits)


@dataclass(frozen=True)
class RamShape:
    """A RAM, or a table. Synthesis, not the planner, decides what a ``free`` one is made of.
    A ``smooth`` table holds a function that rises slowly."""

    depth: int
    width: int
    writable: bool = True
    free: bool = False
    smooth: bool = False

    def blocks(self, family: Family) -> int:
        return min(
            ceil_div(self.depth, depth) * ceil_div(self.width, width)
            for depth, width in family.block_shapes
        )

    def logic(self, family: Family, *, in_blocks: bool) -> Logic:
        output = Logic(registers=self.width)
        if self.depth == 1:
            return output * self.writable
        if in_blocks:
            stacked = ceil_div(self.depth, max(depth for depth, _ in family.block_shapes))
            choosing = Logic(luts=LUTS_PER_MULTIPLEXER_INPUT * self.width * (stacked - 1))
            return choosing + output * (not family.ram_registers)
        rows, read = ceil_div(self.depth, _LUT_ROWS), Logic(cells=self.width)
        if not self.writable:
            share = _LUTS_PER_SMOOTH_LUT if self.smooth else _LUTS_PER_TABLE_LUT
            return output + read + Logic(luts=self.width * max(share * rows - 1, 0))
        if family.lut_ram:
            luts = rows * _LUTS_PER_LUT_RAM * ceil_div(self.width, _LUT_RAM_BITS)
            luts += self.width * (rows // 2)
            return output * 2 + Logic(luts=luts)
        bits = self.depth * self.width
        return (
            output + read + Logic(luts=_LUTS_PER_REGISTER_BIT * bits + self.depth, registers=bits)
        )


@dataclass(frozen=True)
class Parts:
    """What one piece of a core is made of."""

    logic: Logic = field(default_factory=Logic)
    dots: Counter[DotShape] = field(default_factory=Counter)
    rams: Counter[RamShape] = field(default_factory=Counter)
    single_port_rams: int = 0

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(*map(add, vars(self).values(), vars(other).values()))

    def price(self, family: Family, scarcity: float = 1) -> float:
        """One figure, in LUTs, by which to compare foldings before the hard blocks are shared.

        ``scarcity`` raises the price of a block RAM.
        """

        def of(logic: Logic) -> float:
            return logic.lut4(family) + logic.flip_flops / _FLIP_FLOPS_PER_LUT

        block = scarcity * (_BLOCK_PRICE_WITH_LUT_RAM if family.lut_ram else _BLOCK_PRICE)

        def of_ram(ram: RamShape) -> float:
            in_blocks = block * ram.blocks(family) + _BLOCK_ROUTING_PRICE
            return min(of(ram.logic(family, in_blocks=False)), in_blocks)

        return (
            of(self.logic)
            + sum(
                count * of(dot.logic(family, in_blocks=False)) for dot, count in self.dots.items()
            )
            + sum(count * of_ram(ram) for ram, count in self.rams.items())
        )
