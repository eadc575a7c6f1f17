"""Dot products, in logic or in hard multipliers. All take ``DotShape.latency`` clocks."""

from amaranth import Cat, Const, Module, Mux, Value

from ..plan.estimate import Allotment
from ..plan.parts import MULTIPLIER_LATENCY, DotShape, levels
from ..plan.readout import Squares
from .adder_tree import Term, add_up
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
    sums, tap_sum = [], None
    for number, weights in enumerate(rows):
        m = submodule(parent, f"{name}_row{number}")
        copies: list[Value] = [
            register(m, tap, f"tap{u}", copy=len(rows) > 1) for u, tap in enumerate(taps)
        ]
        if not allotment.take(shape):
            total, clocks = _in_logic(m, shape, copies, weights)
        elif shape.pairs(allotment.family):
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
    product = shape.input.sum_of_products(shape.weight, 1)
    terms = [
        Term.of(_multiply(m, tap, weight, f"product{u}"), product)
        for u, (tap, weight) in enumerate(zip(taps, _registered(m, weights), strict=True))
    ]
    return add_up(m, terms, "sum"), MULTIPLIER_LATENCY + levels(len(terms))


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
    total = add_up(m, [add_up(m, terms, "sum"), tap_sum], "corrected")
    return total, MULTIPLIER_LATENCY + levels(len(terms)) + 1
