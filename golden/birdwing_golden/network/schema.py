"""What a model's training data looked like, and how a table's columns become its features."""

from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Floats
from ..errors import InputError

Kind: TypeAlias = Literal["number", "boolean", "time", "category", "label", "unused"]

GAP = ""
"""The category of an empty cell, in a column that had some in training."""


@dataclass(frozen=True)
class Column:
    """One column of the training table. Without a header, its ``name`` is its number from 1.

    Each cell of an input column has a value: a number is itself, a boolean is 0 or 1, a time is
    seconds since 1970 in UTC, and a category is its index in ``categories``, or -1 if it is none.
    ``fill`` is the value that stands in for a gap. Where it is ``None``, a gap is refused.
    ``low`` and ``high`` are the extremes in training. ``reason`` says why a column is unused.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    fill: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    def __post_init__(self) -> None:
        if (self.kind == "category") != bool(self.categories):
            raise InputError(f"column {self.name!r} has categories only if it is of that kind")
        if not all(isfinite(value or 0) for value in (self.fill, self.low, self.high)):
            raise InputError(f"column {self.name!r} needs a finite fill value and range")

    @property
    def is_input(self) -> bool:
        return self.kind not in ("label", "unused")

    @property
    def is_plain(self) -> bool:
        """Whether its cells are its feature, as they are."""
        return self.kind == "number" and self.fill is None

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={category}" for category in self.categories] or [self.name]


@dataclass(frozen=True)
class Schema:
    """Every column of the training table, in its order. Arrays, such as images, have none.

    ``header`` says whether the columns had names. ``low`` and ``high`` are the extremes of all
    features in training.
    """

    columns: tuple[Column, ...] = ()
    header: bool = True
    low: float | None = None
    high: float | None = None

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that become features."""
        return tuple(column for column in self.columns if column.is_input)

    @cached_property
    def label(self) -> Column | None:
        return next((column for column in self.columns if column.kind == "label"), None)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.inputs for name in column.feature_names)

    def encode(self, values: Floats) -> Floats:
        """The features for ``values[sample, input column]``, in which NaN is a gap.

        A gap becomes the column's fill. Then a column of categories gives one feature for each:
        1 for the category whose index the value is, and 0 for the others, so that an unseen one
        gives all zeros. Any other column gives its value.
        """
        if (gaps := np.isnan(values)).any():
            fills = np.array([column.fill for column in self.inputs], np.float64)
            values = np.where(gaps, fills, values)
            if len(unfilled := np.argwhere(np.isnan(values))):
                sample, place = unfilled[0]
                raise InputError(
                    f"sample {sample + 1} has a gap in column {self.inputs[place].name!r}, "
                    "which had none in training"
                )
        if not any(column.categories for column in self.inputs):
            return values
        features = [
            own[:, None] == np.arange(len(column.categories)) if column.categories else own[:, None]
            for column, own in zip(self.inputs, values.T, strict=True)
        ]
        return np.concatenate(features, axis=1, dtype=np.float64)
