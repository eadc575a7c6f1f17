"""Where a table lies in a text: its delimiter, its header and its first row of samples."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import zip_longest
from statistics import median_high, mode
from typing import NamedTuple

import numpy as np

from birdwing_golden.errors import InputError

from .cells import any_number, folded, is_word

LABEL_NAMES = ("label", "class", "target", "y")

_HEAD_ROWS, _HEAD_CELLS, _END_COLUMNS = 200, 20_000, 100
_ENOUGH = 8


class Hints(NamedTuple):
    """What the header is likely to hold, as ``label`` and ``names``, and the rows as ``words``."""

    label: str
    names: Collection[str]
    words: Collection[str]


class Row(NamedTuple):
    """``number`` counts rows as a spreadsheet does, and ``line`` the lines of text before it."""

    number: int
    line: int
    cells: list[str]


def find_layout(content: bytes, hints: Hints) -> tuple[str, list[str] | None, list[Row]]:
    """The delimiter, where a space means any run of them; the header; and the first samples."""
    heads = {delimiter: _head(content, delimiter) for delimiter in "\t;,| "}
    spaced = (cell for row in heads[" "][-10:] for cell in row.cells if is_word(cell))
    if _merit(heads["\t"])[0] or any(re.search("[,;|]", cell) for cell in spaced):
        del heads[" "]
    delimiter = max(heads, key=lambda one: _merit(heads[one]))
    if not (head := heads[delimiter]):
        raise InputError("it is empty")

    # Titles and export details are narrower than the table, and start with a word.
    filled = [sum(map(bool, row.cells)) for row in head]
    usual, headers = median_high(filled[len(head) // 2 :]), []
    for index, (_, _, cells) in enumerate(head):
        if 2 * filled[index] + (not cells[0]) > usual:
            below = [row.cells for row in head[index:] if row.cells != cells]
            if verdict := _is_header(cells, below, hints):
                headers.append(index)
            elif verdict is None and not headers:
                raise InputError(
                    f"row {head[index].number} could be a header or a sample: put words in its "
                    "place if it is a header, or above it if it is a sample"
                )
            elif filled[index] >= usual or headers or not is_word(next(filter(None, cells))):
                break
    if headers:
        # Of a row of groups, a header and a row of units, the header has the most different cells.
        index = max(headers, key=lambda one: len(set(head[one].cells) - {""}))
        if index + 1 == len(head):
            raise InputError("it has a header, but no samples")
        return delimiter, head[index].cells, head[index + 1 :]
    # A row of mostly gaps is still a sample if it is as wide as one, with words in the same places.
    while index and len(above := head[index - 1].cells) == len(cells):
        if any(is_word(one) > is_word(other) for one, other in zip(above, cells, strict=True)):
            break
        index -= 1
    return delimiter, None, head[index:]


def _head(content: bytes, delimiter: str) -> list[Row]:
    # NumPy's savetxt writes its header as a comment.
    lines = (line.decode().removeprefix("# ") for line in io.BytesIO(content))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    head, line = list[Row](), 0
    with suppress(csv.Error):  # A wrong delimiter makes a wide row one overlong cell.
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in cells]):
                head.append(Row(number, line, cells))
            line = reader.line_num
            if len(head) > min(_HEAD_ROWS, _ENOUGH + _HEAD_CELLS // (len(cells) or 1)):
                break
    return head


def _merit(head: list[Row]) -> tuple[bool, int, float]:
    """A wrong delimiter gives rows of one cell or of uneven widths, and leaves numbers stuck."""
    widths = [len(row.cells) for row in head] or [1]
    width = mode(lower := widths[len(widths) // 2 :])
    numbers = sum(any_number(cell) is not None for row in head[-3:] for cell in row.cells[:999])
    steady = width > 1 and set(lower) == {width}
    return steady, numbers, (width > 1) * widths.count(width) / len(widths)


def _is_header(cells: list[str], below: list[list[str]], hints: Hints) -> bool | None:
    """Whether a row names the columns of the rows ``below`` it, or ``None`` if it may."""
    names = set(map(folded, hints.names))
    if len(names) > 1 and names <= set(map(folded, cells)):
        return True
    if not below:
        return all(is_word(cell) and cell not in hints.words for cell in cells if cell)
    pairs = list(zip(cells, zip_longest(*below, fillvalue=""), strict=False))
    del pairs[_END_COLUMNS:-_END_COLUMNS]
    over_numbers, lone, values, recurring, outside = [], [], [], 0, 0
    for cell, column in pairs:
        lower = set(column[len(column) // 2 :])
        numbers = [value for value in map(any_number, lower) if value is not None]
        numeric = len(numbers) > sum(map(is_word, lower))
        if numeric and (value := any_number(cell)) is not None:
            values.append(value)
            seen = [one for one in map(any_number, set(column)) if one is not None]
            outside += len(below) >= _ENOUGH and not min(seen) <= value <= max(seen)
        elif cell in hints.words or (cell and cell in column):
            recurring += 1
        elif is_word(cell) and numeric:
            over_numbers.append(cell)
        elif is_word(cell) and (len(set(column)) < len(column) or folded(cell) in LABEL_NAMES):
            lone.append(cell)
    if {*names, *LABEL_NAMES[:3], folded(hints.label)} & set(map(folded, over_numbers + lone)):
        return True
    if not values or len(over_numbers) > 2 * len(values):
        return bool(over_numbers) or len(lone) > recurring

    # Numbers can be names too: wavelengths, or the 0, 1, 2 of an unnamed data frame.
    steps, strange, many = np.diff(values), 2 * outside >= len(values), len(values) >= _ENOUGH
    ordered = len(values) > 2 and ((steps > 0).all() or (steps < 0).all())
    counting = ordered and values[:_END_COLUMNS] == list(range(len(values[:_END_COLUMNS])))
    if ordered and (over_numbers or lone or counting) and (over_numbers or many or strange):
        return not recurring
    if (counting and lone) or (strange and len(values) > 3 and steps[0] and not np.ptp(steps)):
        return not recurring
    doubt = (counting and len(below) >= _ENOUGH) or (lone and outside == len(values))
    return None if doubt and not recurring else False
