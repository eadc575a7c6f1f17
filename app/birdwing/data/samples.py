"""Samples and their labels, as every reader returns them."""

import gzip
import io
from dataclasses import dataclass, field, replace
from itertools import count
from math import prod
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.front_end import Sampling
from birdwing_golden.network.model import MAX_FEATURES
from birdwing_golden.network.schema import Schema

from .table import Cells, Table

Split: TypeAlias = Literal["train", "test", "all"]
Target: TypeAlias = Literal["classes", "values", "none"]
"""What a table's label column is read as."""

MAX_BYTES = 2 << 30
"""The most that a data file may unpack to."""


@dataclass(frozen=True, eq=False)
class Data:
    """Samples ``x[sample, ...]``, and their labels ``y`` if they have any.

    A table also gives the ``names`` of its features, the name of its ``label`` column, and the
    ``schema`` by which its columns became features. Validation never parts the samples of one of
    the ``groups``. ``rest`` holds the columns that ``x`` does not hold as they were, so that a
    model with another schema can read them. ``sampling`` says how signals were cut into samples.
    """

    x: Array
    y: Array | None = None
    names: tuple[str, ...] | None = None
    label: str | None = None
    schema: Schema | None = field(default=None, repr=False)
    groups: Ints | None = None
    sampling: Sampling | None = None
    rest: Table | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        x, y = self.x, self.y
        if x.dtype.kind not in "iufc":
            raise InputError(f"the samples must be numbers, not {x.dtype}")
        if x.ndim < 2 or not x.size:
            raise InputError(f"there are no samples with features: their shape is {x.shape}")
        if (features := prod(x.shape[1:])) > MAX_FEATURES and not self.sampling:
            raise InputError(f"{features:,} features are over the limit of {MAX_FEATURES:,}")
        if y is not None and y.shape[:1] != x.shape[:1]:
            raise InputError(f"there are {len(x):,} samples, but the labels have shape {y.shape}")
        if self.groups is not None and self.groups.shape != x.shape[:1]:
            raise InputError(f"there are {len(x):,} samples, but {len(self.groups):,} groups")
        # A copy with other features, or other rows, has outgrown what its table said.
        names = self.schema.feature_names if self.schema else ()
        if len(names) not in (features, x.shape[-1]) or self.names not in (None, names):
            object.__setattr__(self, "schema", None)
        if self.rest and not (self.schema and x.shape == (len(self.rest.rows), len(names))):
            object.__setattr__(self, "rest", None)
        for values, what in (x, "column"), (y, "label column"):
            if values is not None and values.dtype.kind in "fc" and not np.isfinite(values).all():
                flat = values.reshape(len(x), -1)
                row, column = np.argwhere(~np.isfinite(flat))[0]
                raise InputError(
                    f"row {row + 1}, {what} {column + 1} is {flat[row, column]}, not a number"
                )

    def __len__(self) -> int:
        return len(self.x)

    @property
    def labels(self) -> Array:
        """``y``, for a job that cannot do without it."""
        if self.y is None:
            column = f": it has no column {self.label!r}" if self.label else ""
            raise InputError(f"this needs labels, and the data has none{column}")
        return self.y

    def take(self, rows: slice | Array) -> "Data":
        """Some of the samples."""
        y, groups = (None if each is None else each[rows] for each in (self.y, self.groups))
        return replace(
            self, x=self.x[rows], y=y, groups=groups, rest=self.rest and self.rest.take(rows)
        )

    def table(self) -> Table:
        """The columns that the samples came from, or else one for each feature."""
        x = self.x.reshape(len(self), -1)
        if not (self.schema and self.rest):
            names = self.names or map(str, range(1, x.shape[1] + 1))
            columns = [Cells(name, place + 1, x[:, place]) for place, name in enumerate(names)]
            return Table(columns, np.arange(1, len(x) + 1), bool(self.names))
        columns, place = list(self.rest.columns), 0
        taken = {cells.number for cells in columns}
        numbers = (number for number in count(1) if number not in taken)
        for column in self.schema.inputs:
            if column.is_plain:
                columns.append(Cells(column.name, next(numbers), x[:, place]))
            place += len(column.feature_names)
        return replace(self.rest, columns=sorted(columns, key=lambda cells: cells.number))


def from_arrays(x: Array, y: Array | None = None) -> Data:
    """Accept arrays as people keep them: one feature as a vector, labels as a column or bytes."""
    if x.dtype.kind == "b":
        x = x.astype(np.uint8)
    if y is not None and y.shape[1:] == (1,):
        y = y[:, 0]
    if y is not None and y.dtype.kind == "S":
        y = np.char.decode(y, "utf-8")
    return Data(x[:, None] if x.ndim == 1 else x, y)


def joined(parts: list[Data]) -> Data:
    """The samples of all ``parts``, in order."""
    if len(parts) == 1:
        return parts[0]
    if len({(part.x.shape[1:], part.y is None) for part in parts}) > 1:
        raise InputError("its splits differ in their features or labels, so they cannot be joined")
    y = None if parts[0].y is None else np.concatenate([part.labels for part in parts])
    return Data(np.concatenate([part.x for part in parts]), y)


def chosen(split: Split, present: list[str]) -> list[str]:
    """Which of the splits ``present`` to read. Data with only one split gives that for any."""
    return [split] if split in present else present


def open_bytes(path: Path) -> io.BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
