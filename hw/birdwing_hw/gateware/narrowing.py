"""Losing bits, as ``birdwing_golden.fixed_point.narrow`` does."""

from amaranth import Cat, Const, Module, Mux, Value

from birdwing_golden.network.fixed_point import Format

from .pipeline import delay, register, shape_of


def saturate(value: Value, to: Format) -> Value:
    """Clamp ``value`` to ``to``, as raw bits. An unsigned value needs an unsigned format."""
    kept = to.bits - to.signed
    if not value.shape().signed:
        return Mux(value[kept:].any(), to.high, value[:kept])
    sign = value[-1]
    fits = ~_differs(value[kept:-1], sign)
    if not to.signed:
        return Mux(sign, 0, Mux(fits, value[:-1][:kept], to.high))
    return Mux(fits, value, Mux(sign, to.low, to.high))[: to.bits]


def shift_and_saturate(m: Module, total: Value, shift: Value, to: Format, name: str) -> Value:
    """``saturate(total >> shift)``, ``NARROWING_LATENCY`` clocks later.

    The first clock shifts by fours. The second shifts only the bits that can still matter, with
    one more that says whether any above them differs from the sign.
    """
    coarse = register(m, total >> Cat(Const(0, 2), shift[2:]), f"{name}_coarse")
    kept, sign = to.bits + 3, coarse[-1]
    short: Value = coarse
    if len(coarse) > kept + 2:
        short = Cat(coarse[:kept], sign ^ _differs(coarse[kept:-1], sign), sign).as_signed()
    fine = register(m, short >> delay(m, shift[:2], 1, f"{name}_shift"), f"{name}_fine")
    return register(m, saturate(fine, to), name, shape_of(to))


def _differs(bits: Value, sign: Value) -> Value:
    return Mux(sign, ~bits.all(), bits.any()) if len(bits) else Const(0)
