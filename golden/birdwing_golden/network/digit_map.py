"""Digit maps: the reshape and transpose that stands before each layer."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..arrays import Array, Ints
from ..errors import InputError

MAX_VALUES = 1 << 24
"""The longest vector between two layers."""

PADDING = -1
"""The source of a value that is always zero."""


@dataclass(frozen=True)
class DigitMap:
    """Reorders a vector: view it as ``shape``, resize each axis to ``resized`` by appending
    zeros or cutting its end off, view that as ``digits``, and transpose by ``order``."""

    shape: tuple[int, ...]
    resized: tuple[int, ...]
    digits: tuple[int, ...]
    order: tuple[int, ...]

    def __post_init__(self) -> None:
        sizes = (self.shape, self.resized, self.digits)
        if (
            not all(0 < len(axes) <= 32 and min(axes) >= 1 for axes in sizes)
            or len(self.shape) != len(self.resized)
            or prod(self.resized) != prod(self.digits)
            or sorted(self.order) != list(range(len(self.digits)))
        ):
            raise InputError(f"the axes of a digit map disagree: {self}")
        if (longest := max(self.inputs, self.outputs)) > MAX_VALUES:
            raise InputError(f"a vector of {longest:,} values is over the limit of {MAX_VALUES:,}")

    @classmethod
    def resize(cls, inputs: int, outputs: int) -> "DigitMap":
        """Keep the order, and pad or cut the end."""
        return cls((inputs,), (outputs,), (outputs,), (0,))

    @classmethod
    def transpose(cls, digits: tuple[int, ...], order: tuple[int, ...]) -> "DigitMap":
        """Reorder the digits of the index, which are listed most significant first."""
        return cls(digits, digits, digits, order)

    @classmethod
    def tiles(cls, image: tuple[int, ...], tile: tuple[int, int]) -> "DigitMap":
        """Cut an image of rows, columns and maybe colours into tiles, row by row."""
        height, width, colours = image[0], image[1], prod(image[2:])
        down, across = -(-height // tile[0]), -(-width // tile[1])
        return cls(
            (height, width, colours),
            (down * tile[0], across * tile[1], colours),
            (down, tile[0], across, tile[1] * colours),
            (0, 2, 1, 3),
        )

    @property
    def inputs(self) -> int:
        return prod(self.shape)

    @property
    def outputs(self) -> int:
        return prod(self.digits)

    @cached_property
    def sources(self) -> Ints:
        """For each output, the index of the input that it copies, or ``PADDING``."""
        return self._reorder(np.arange(self.inputs)[:, None], PADDING)[:, 0]

    def apply(self, values: Array) -> Array:
        """Map ``values[input, sample]`` to ``[output, sample]``."""
        return self._reorder(values, 0)

    def apply_transposed(self, values: Array) -> Array:
        """Map ``values[output, sample]`` back to ``[input, sample]``, as a gradient goes."""
        digits = values.reshape(*(self.digits[axis] for axis in self.order), -1)
        restored = digits.transpose(*np.argsort(self.order), -1).reshape(*self.resized, -1)
        return _resize(restored, self.shape, 0).reshape(self.inputs, -1)

    def _reorder(self, values: Array, fill: int) -> Array:
        resized = _resize(values.reshape(*self.shape, -1), self.resized, fill)
        return (
            resized.reshape(*self.digits, -1).transpose(*self.order, -1).reshape(self.outputs, -1)
        )


def _resize(values: Array, shape: tuple[int, ...], fill: int) -> Array:
    if values.shape[:-1] == shape:
        return values
    kept = tuple(slice(min(pair)) for pair in zip(values.shape[:-1], shape, strict=True))
    resized = np.full((*shape, values.shape[-1]), fill, values.dtype)
    resized[kept] = values[kept]
    return resized
