"""Integer formats, and the one rule by which a value loses bits."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from ..errors import InputError

MAX_BITS = 62
"""The widest value anywhere in the integer model, which leaves int64 room to round."""


@dataclass(frozen=True)
class Format:
    """A two's complement or unsigned integer of ``bits`` bits."""

    bits: int
    signed: bool

    def __post_init__(self) -> None:
        if not 1 <= self.bits <= MAX_BITS:
            raise InputError(f"a value must have 1 to {MAX_BITS} bits, not {self.bits}")

    @classmethod
    def holding(cls, low: int, high: int) -> "Format":
        """The narrowest format that holds ``low`` to ``high``."""
        if low >= 0:
            return cls(max(high.bit_length(), 1), signed=False)
        return cls(max((~low).bit_length(), max(high, 0).bit_length()) + 1, signed=True)

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return (1 << self.bits - self.signed) - 1

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    @property
    def bytes(self) -> int:
        return -(-self.bits // 8)

    def sum_of_products(self, other: "Format", terms: int) -> "Format":
        """The format of any sum of ``terms`` products of this format and ``other``."""
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Format.holding(terms * min(corners), terms * max(corners))

    def saturate(self, values: Array) -> Array:
        """Clamp ``values`` to the format's range, in place."""
        return np.clip(values, self.low, self.high, out=values)

    def round(self, values: Floats) -> Floats:
        """The nearest value of the format, halves going up, still as floats."""
        return self.saturate(np.floor(values + 0.5))


def narrow(values: Array, shift: int, to: Format) -> Array:
    """Divide integers by ``2**shift``, round halves up, and saturate, in place.

    The integers may be held in floats where ``exact_dtype`` proves that safe.
    """
    if shift:
        values += 1 << shift - 1
        if values.dtype.kind == "f":
            values *= 2.0**-shift
            np.floor(values, out=values)
        else:
            values >>= shift
    return to.saturate(values)


def exact_dtype(magnitude: int) -> type[np.float32 | np.float64 | np.int64]:
    """The fastest type that holds every integer up to ``magnitude`` exactly."""
    if magnitude <= 1 << 24:
        return np.float32
    return np.float64 if magnitude <= 1 << 53 else np.int64
