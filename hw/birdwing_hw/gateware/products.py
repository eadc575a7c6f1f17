"""Dot products, in logic or in hard multipliers. All take ``DotShape.latency`` clocks."""

from itertools import product

from amaranth import Cat, Const, Module, Mux, Value

from birdwing_golden.network.fixed_point import Format

from ..devices import Family
from ..plan.estimate import Allotment
from ..plan.parts import MULTIPLIER_LATENCY, DotShape, levels
from ..plan.readout import Squares
from .adder_tree import Term, add_up
from .barrier import barrier
from .pipeline import delay, flip_sign, register, submodule
from .ram import look_up


def kernel(
    parent: Module,
    allotment: Allotment,
    shape: DotShape,
    taps: list[Value],
    rows: list[list[Value]],
    name: str,
) -> list[Value]:
    """``rows @ taps``. Each row has its own copy of the taps, so no tap drives far and wide."""
    sums, tap_sum, family = [], None, allotment.family
    for number, weights in enumerate(rows):
        m = submodule(parent, f"{name}_row{number}")
        in_blocks = allotment.take(shape)
        if in_blocks and shape.multipliers(family) > shape.taps:
            total, clocks = _in_pieces(m, shape, taps, weights, family)
        else:
            copies: list[Value] = [
                register(m, tap, f"tap{u}", copy=len(rows) > 1) for u, tap in enumerate(taps)
            ]
            if not in_blocks:
                total, clocks = _in_logic(m, shape, copies, weights)
            elif shape.pairs(family):
                tap_sum = tap_sum or _tap_sum(parent, shape, taps, name)
                total, clocks = _in_pairs(m, shape, copies, weights, tap_sum)
            else:
                total, clocks = _in_multipliers(m, shape, copies, weights)
        value = -total.value if total.negative else total.value
        sums.append(delay(m, value, shape.latency - clocks, "sum"))
    return sums


def sum_of_squares(
    m: Module, allotment: Allotment, plan: Squares, values: list[Value], name: str
) -> Value:
    """The sum, ``plan.latency`` clocks later."""
    if not plan.table:
        return kernel(m, allotment, plan.dot, values, [values], name)[0]
    squares = [value**2 for value in range(plan.value.low, plan.value.high + 1)]
    terms = [
        Term(look_up(m, allotment, plan.table, value, squares, f"{name}{n}"), 0, max(squares))
        for n, value in enumerate(values)
    ]
    return add_up(m, terms, f"{name}_sum").value


def _registered(m: Module, weights: list[Value]) -> list[Value]:
    return [register(m, weight, f"weight{u}") for u, weight in enumerate(weights)]


def _in_logic(
    m: Module, shape: DotShape, taps: list[Value], weights: list[Value]
) -> tuple[Term, int]:
    """Each bit of the narrower operand gates the wider one; bits of one rank are added first."""
    operands = [(_registered(m, weights), shape.weight), (taps, shape.input)]
    (gates, gate), (values, value) = sorted(operands, key=lambda operand: operand[1].bits)
    zero = Const(0, values[0].shape())
    terms = [
        Term.of(Mux(bits[rank], gated, zero), value, rank, gate.signed and rank == gate.bits - 1)
        for rank in range(gate.bits)
        for bits, gated in zip(gates, values, strict=True)
    ]
    return add_up(m, terms, "sum"), 1 + levels(len(terms))


def _multiply(m: Module, a: Value, b: Value, name: str) -> Value:
    """A multiplier with the registers that a hard one has of its own."""
    return register(m, register(m, a, f"{name}_a") * register(m, b, f"{name}_b"), name)


def _in_multipliers(
    m: Module, shape: DotShape, taps: list[Value], weights: list[Value]
) -> tuple[Term, int]:
    format = shape.input.sum_of_products(shape.weight, 1)
    terms = [
        Term.of(_multiply(m, tap, weight, f"product{u}"), format)
        for u, (tap, weight) in enumerate(zip(taps, _registered(m, weights), strict=True))
    ]
    return _add_products(m, terms), MULTIPLIER_LATENCY + levels(len(terms))


def _in_pieces(
    m: Module, shape: DotShape, taps: list[Value], weights: list[Value], family: Family
) -> tuple[Term, int]:
    """Operands too wide for a multiplier are cut here, so that each piece's product has its own
    register. The clock that adding them takes is saved on the copies of the operands."""
    signed = shape.input.signed or shape.weight.signed
    terms = []
    for u, (tap, weight) in enumerate(zip(taps, weights, strict=True)):
        lefts, rights = (_cut(one, family.multiplier_bits, signed) for one in (tap, weight))
        for n, (a, b) in enumerate(product(lefts, rights)):
            corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
            value = _multiply(m, a.value, b.value, f"product{u}_{n}")
            terms.append(Term(value, min(corners), max(corners), a.shift + b.shift))
    terms.sort(key=lambda term: term.shift)
    return _add_products(m, terms), MULTIPLIER_LATENCY - 1 + levels(len(terms))


def _cut(operand: Value, bits: int, signed: bool) -> list[Term]:
    """Pieces that fit a multiplier. In a ``signed`` one, an unsigned piece needs a spare bit."""
    format, unsigned_bits = Format(len(operand), operand.shape().signed), bits - signed
    if format.bits <= (bits if format.signed else unsigned_bits):
        return [Term.of(operand, format)]
    # Halves, since synthesis would leave the product of a tiny piece in logic.
    low = min(format.bits // 2, unsigned_bits)
    rest = _cut(operand.shift_right(low), bits, signed)
    first = Term.of(operand[:low], Format(low, False))
    return [first, *(term._replace(shift=term.shift + low) for term in rest)]


def _add_products(m: Module, products: list[Term]) -> Term:
    """``synth_ice40 -dsp`` would take a product's register into two multipliers, as one's output
    and the other's addend, and lose the product. The barrier keeps adders out of multipliers."""
    terms = [
        term._replace(value=barrier(m, [term.value], f"term{n}")[0])
        for n, term in enumerate(products)
    ]
    return add_up(m, terms, "sum")


def _tap_sum(m: Module, shape: DotShape, taps: list[Value], name: str) -> Term:
    """What offsetting every weight by half its range adds to a row, as a negative term."""
    total = add_up(m, [Term.of(tap, shape.input) for tap in taps], f"{name}_taps")
    value = delay(m, total.value, MULTIPLIER_LATENCY - 1, f"{name}_tap_sum")
    return Term(value, total.low, total.high, shape.weight.bits - 1, negative=True)


def _in_pairs(
    m: Module, shape: DotShape, taps: list[Value], weights: list[Value], tap_sum: Term
) -> tuple[Term, int]:
    """The middle field of ``(x0 + x1 * 2**s) * (w1 + w0 * 2**s)`` is ``x0 w0 + x1 w1``.

    The weights are offset to be unsigned, so no field borrows from its neighbour.
    """
    spacing = shape.pair_spacing
    offset = _registered(m, [flip_sign(weight) for weight in weights])
    largest = shape.input.high * (shape.weight.high - shape.weight.low)

    def pack(low: Value, high: Value) -> Value:
        return Cat(low, Const(0, spacing - len(low)), high)

    terms = []
    for u in range(0, len(taps) - 1, 2):
        both = _multiply(m, pack(taps[u], taps[u + 1]), pack(offset[u + 1], offset[u]), f"pair{u}")
        terms.append(Term(both[spacing : 2 * spacing], 0, 2 * largest))
    if len(taps) % 2:
        terms.append(Term(_multiply(m, taps[-1], offset[-1], "product"), 0, largest))
    total = add_up(m, [_add_products(m, terms), tap_sum], "corrected")
    return total, MULTIPLIER_LATENCY + levels(len(terms)) + 1
