"""CSV and TSV tables, as spreadsheets and programs save them."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from operator import itemgetter
from pathlib import Path
from reprlib import repr as shortened

import numpy as np
from bs4.dammit import UnicodeDammit

from birdwing_golden.arrays import Array, Floats
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model

from . import labels
from .cells import is_word, number, numbers
from .columns import choose_columns
from .layout import Layout, Row, find_layout, rows
from .samples import Data, Target, check_size, open_bytes, whole_if_exact

_BLOCK_CELLS = 1 << 14


def read_table(
    text: io.StringIO, label: str | None, ignore: Sequence[str], model: Model | None, target: Target
) -> Data:
    expected = (model and model.features.names) or ([label] if label else [])
    layout = find_layout(text, expected)
    columns = choose_columns(layout, label, ignore, model)
    position = None if target == "none" else columns.label
    table = _Table(text, layout)

    y: Array | None = None
    if position is not None and target == "values":
        values, _ = table.read([*columns.features, position], None)
        x, y = values[:, :-1], values[:, -1]
    else:
        x, cells = table.read(columns.features, position)
        if position is not None:
            if (missing := labels.first_missing(cells)) is not None:
                row = next(islice(table.rows(), missing, None))[0]
                raise table.fault(row, position, cells[missing], "a label")
            y = labels.from_text(cells)
    return Data(whole_if_exact(x), y, columns.names, columns.label_name)


def read_text(path: Path) -> io.StringIO:
    check_size(path.stat().st_size)
    content = io.BytesIO()
    with open_bytes(path) as file:
        while block := file.read(1 << 24):
            content.write(block)
            check_size(content.tell())
    text = (
        UnicodeDammit(content.getvalue(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
        or ""
    )
    if "\0" in text:
        raise InputError(
            "it is not a text table. Save it as CSV, or name it .npz or .gz if it is one"
        )
    return io.StringIO(text, newline="")


class _CellError(InputError):
    def __init__(self, message: str, row: int, column: int) -> None:
        super().__init__(message)
        self.place = row, column


@dataclass(frozen=True)
class _Table:
    text: io.StringIO
    layout: Layout

    def rows(self) -> Iterator[Row]:
        """The rows of samples, each as wide as the table. Joined files repeat their header."""
        first, width, header = self.layout.head[0][0], self.layout.width, self.layout.header
        for row in dropwhile(lambda row: row[0] < first, rows(self.text, self.layout.delimiter)):
            cells = row[1]
            if len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"row {row[0]} has more cells than the table's {width} columns"
                    )
                cells[:] = (cells + [""] * width)[:width]
            if cells != header:
                yield row

    def read(self, columns: list[int], label: int | None) -> tuple[Floats, list[str]]:
        """The numbers in ``columns`` and the text in ``label``, by the file's own decimal mark."""
        likely, other = ",." if self.layout.delimiter == ";" else ".,"
        with suppress(ValueError):
            return self._read_clean(columns, label, likely)
        try:
            x, cells, grouped = self._read(columns, label, likely)
        except _CellError as first:
            try:
                return self._read(columns, label, other)[:2]
            except _CellError as second:
                raise max(first, second, key=lambda error: error.place) from None
        if grouped:
            try:
                self._read(columns, label, other)
            except _CellError:
                return x, cells
            raise grouped
        return x, cells

    def _read_clean(
        self, columns: list[int], label: int | None, mark: str
    ) -> tuple[Floats, list[str]]:
        """Twice as fast as ``_read``, but raises ``ValueError`` at anything irregular."""
        self.text.seek(0)
        lines = list(islice(self.text, self.layout.head[0][0] - 1, None))
        if any('"' in line for line in lines):
            raise ValueError("quoted cells")
        swap = str.maketrans(",.", ".,")
        used = set(columns)
        row = [(f"{n}", np.float64 if n in used else object) for n in range(self.layout.width)]
        table = np.loadtxt(
            lines if mark == "." else (line.translate(swap) for line in lines),
            row,
            delimiter=self.layout.delimiter,
            comments=None,
            ndmin=1,
        )
        x = np.empty((len(table), len(columns)))
        for place, column in enumerate(columns):
            x[:, place] = table[f"{column}"]
        if not np.isfinite(x).all():
            raise ValueError("cells that are not finite")
        cells = [] if label is None else list(map(str.strip, table[f"{label}"]))
        return x, cells if mark == "." else [cell.translate(swap) for cell in cells]

    def _read(
        self, columns: list[int], label: int | None, mark: str
    ) -> tuple[Floats, list[str], InputError | None]:
        """Also gives the error to raise should the other mark, read as grouping, fit as well."""
        other = "," if mark == "." else "."
        # A repeated first column keeps a single one from being picked as a bare string.
        pick = itemgetter(*columns, columns[0])
        blocks, texts, grouped = [], [], None
        source = self.rows()
        while block := list(islice(source, _BLOCK_CELLS // len(columns) + 1)):
            cells = list(chain.from_iterable([pick(row)[:-1] for _, row in block]))
            values = numbers(cells, mark)
            if not (finite := np.isfinite(values)).all():
                row, column = divmod(bad := int(finite.argmin()), len(columns))
                wanted = (
                    "a number" if number(cells[bad], other) is None else f"a number like 1{mark}5"
                )
                raise self.fault(block[row][0], columns[column], cells[bad], wanted)
            if not grouped and other in "".join(cells):
                index = next(index for index, cell in enumerate(cells) if other in cell)
                row, column = divmod(index, len(columns))
                cell = cells[index].strip()
                grouped = InputError(
                    f"{self._place(block[row][0], columns[column])}: {cell!r} could be thousands "
                    f"or decimals. Write {cell}{mark}0 for thousands or {cell}0 for decimals"
                )
            blocks.append(values)
            if label is not None:
                texts += [row[label].strip() for _, row in block]
        return np.concatenate(blocks or [np.empty(0)]).reshape(-1, len(columns)), texts, grouped

    def fault(self, row: int, column: int, cell: str, wanted: str) -> InputError:
        found = f"{shortened(cell)} is not {wanted}" if cell.strip() else f"{wanted} is missing"
        if wanted == "a number" and all(map(is_word, self.layout.cells(column))):
            found += ". Name a column of text with --label, or leave it out with --ignore"
        return _CellError(f"{self._place(row, column)}: {found}", row, column)

    def _place(self, row: int, column: int) -> str:
        name = f" ({self.layout.header[column]})" if self.layout.header else ""
        return f"row {row}, column {column + 1}{name}"
