"""The typed table, which files, data frames and lists of rows all become."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from reprlib import repr as shortened
from typing import Any

import numpy as np

from birdwing_golden.arrays import Array, Floats, Ints
from birdwing_golden.errors import InputError

from .cells import decimal_mark, folded, lacks_number, number


@dataclass(frozen=True, eq=False)
class Cells:
    """Column ``number``, counted from 1. Its ``values`` are numbers, booleans or times.

    In a column of text they index its distinct ``words``, so that each is interpreted once.
    ``objects`` are those words as a data frame held them, and ``nominal`` ones were declared to
    be categories.
    """

    name: str
    number: int
    values: Array
    words: list[str] | None = None
    objects: list[Any] | None = None
    nominal: bool = False

    @classmethod
    def of(cls, name: str, number: int, series: Any, mark: str = ".") -> "Cells":
        """From a pandas Series."""
        kind = series.dtype.kind
        if kind in "iuf" or series.dtype == bool:
            return cls(name, number, np.asarray(series))
        if kind in "Mm":
            return cls(name, number, series.to_numpy(f"{kind}8[us]"))
        try:
            codes, found = series.factorize()
        except TypeError as error:
            raise InputError(f"column {name} holds more than one value in a cell") from error
        objects = [*found.tolist(), ""]
        words = [
            one.strip() if isinstance(one, str) else str(one).replace(".", mark) for one in objects
        ]
        return cls(name, number, codes % len(words), words, objects, series.dtype == "category")

    @cached_property
    def text(self) -> tuple[Ints, list[str]]:
        """Any column as indices into words, all of which occur."""
        if self.words is None:
            found, codes = np.unique(self.values, return_inverse=True)
            return codes, ["" if one != one else str(one).removesuffix(".0") for one in found]
        occurs = np.bincount(self.values, minlength=len(self.words)) > 0
        words = [word for word, used in zip(self.words, occurs.tolist(), strict=True) if used]
        return (np.cumsum(occurs) - 1)[self.values], words

    def holds(self, word: str) -> Array:
        """Which cells hold exactly ``word``."""
        if self.words is not None:
            return np.array([one == word for one in self.words])[self.values]
        if not word:
            return np.asarray(self.values != self.values)
        return np.asarray(
            self.values == (np.nan if (value := number(word, ".")) is None else value)
        )


@dataclass(frozen=True, eq=False)
class Table:
    """``rows`` numbers each row as its source does. Without a ``header``, names are numbers.

    ``mark`` is the decimal mark, or just the likelier one unless ``settled``. In a ``typed``
    table, text that looks like a number was meant as text. ``targets`` are declared labels.
    """

    columns: list[Cells]
    rows: Ints
    header: bool = True
    mark: str = "."
    settled: bool = False
    typed: bool = False
    targets: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: Any, *, header: bool = True, typed: bool = True) -> "Table":
        """From a pandas DataFrame, without its index."""
        if not frame.size:
            raise InputError(f"there are no samples with features: their shape is {frame.shape}")
        columns = [
            Cells.of(str(name if header else place).strip(), place, series)
            for place, (name, series) in enumerate(frame.items(), 1)
        ]
        return cls(columns, np.arange(1, len(frame) + 1), header, typed=typed)

    def take(self, rows: slice | Array) -> "Table":
        columns = [replace(cells, values=cells.values[rows]) for cells in self.columns]
        return replace(self, columns=columns, rows=self.rows[rows])

    @cached_property
    def _by_name(self) -> dict[str, list[Cells]]:
        found = defaultdict(list)
        for cells in self.columns if self.header else ():
            found[folded(cells.name)].append(cells)
        return found

    @cached_property
    def _by_number(self) -> dict[str, Cells]:
        return {str(cells.number): cells for cells in self.columns}

    def named(self, name: str) -> Cells | None:
        """The column of this name, or else of this name in another case."""
        alike = self._by_name.get(folded(name), [])
        found = [cells for cells in alike if cells.name == name] or alike
        if len(found) > 1:
            first, second = found[0].number, found[1].number
            raise InputError(f"columns {first} and {second} are both named {name!r}")
        return found[0] if found else None

    def find(self, name: str) -> Cells:
        """The column that a user means: by its name, or by its number from 1."""
        if found := self.named(name) or self._by_number.get(name):
            return found
        if self.header:
            raise InputError(f"it has no column {name!r}; the header has {self.heading}")
        last = self.columns[-1].number
        raise InputError(f"it has no header, so give {name!r} as a number from 1 to {last}")

    @property
    def heading(self) -> str:
        return listed(cells.name for cells in self.columns)

    def numbers(self, cells: Cells) -> Floats:
        """A column's values, with NaN for each gap."""
        if cells not in self._numbers:
            self._numbers[cells] = self._parsed(cells)
        return self._numbers[cells]

    @cached_property
    def _numbers(self) -> dict[Cells, Floats]:
        return {}

    def _parsed(self, cells: Cells) -> Floats:
        if cells.words is None:
            if cells.values.dtype.kind in "Mm":
                start = np.zeros((), cells.values.dtype)
                return np.asarray((cells.values - start) / np.timedelta64(1, "s"))
            if (infinite := np.isinf(cells.values)).any():
                raise self.fault(cells, infinite, "is not a number")
            return cells.values
        codes, words = cells.text
        found = self.mark if self.settled else decimal_mark(words)
        mark = found or self.mark
        other = "," if mark == "." else "."
        values = np.array([number(word, mark) for word in words], np.float64)
        unread = np.flatnonzero(np.isnan(values)).tolist()
        if strays := [code for code in unread if not lacks_number(words[code])]:
            advice = "" if number(words[strays[0]], other) is None else f" like 1{mark}5"
            raise self.fault(cells, np.isin(codes, strays), f"is not a number{advice}")
        if not found and (grouped := np.array([other in word[1:] for word in words])).any():
            word = words[grouped.argmax()]
            fix = f"Write {word}{mark}0 for thousands or {word}0 for decimals"
            raise self.fault(
                cells, codes == grouped.argmax(), f"could be thousands or decimals. {fix}"
            )
        return values[codes]

    def fault(self, cells: Cells, where: Array, complaint: str) -> InputError:
        """An error about the first cell that the mask ``where`` marks."""
        row, (codes, words) = where.argmax(), cells.text
        name = f" ({cells.name})" if self.header else ""
        cell = shortened(words[codes[row]]) if words[codes[row]] else "an empty cell"
        return InputError(f"row {self.rows[row]}, column {cells.number}{name}: {cell} {complaint}")


def listed(names: Iterable[str]) -> str:
    shown = [repr(name) for name in names if name]
    return ", ".join(shown[:8]) + (f" and {len(shown) - 8:,} more" if len(shown) > 8 else "")
