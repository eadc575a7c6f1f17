"""Where a table lies in a text: its delimiter, its header and its first row of samples."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_high
from typing import NamedTuple

import numpy as np

from birdwing_golden.errors import InputError

from .cells import any_number, folded, is_word

LABEL_NAMES = ("label", "class", "target", "y")

_DELIMITERS = "\t;,| "
_HEAD_ROWS, _HEAD_CELLS = 200, 20_000
_ENOUGH_ROWS = _ENOUGH_COLUMNS = 8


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


@dataclass(frozen=True)
class Layout:
    """``head`` holds the first few rows of samples. A space as ``delimiter`` means any run."""

    delimiter: str
    header: list[str] | None
    head: list[Row]


def find_layout(content: bytes, hints: Hints) -> Layout:
    heads = {delimiter: _head(content, delimiter) for delimiter in _DELIMITERS}
    merits = {delimiter: _merit(head) for delimiter, head in heads.items()}
    spaced = (cell for row in heads[" "][-10:] for cell in row.cells if is_word(cell))
    if merits["\t"][0] or any(re.search("[,;|]", cell) for cell in spaced):
        del merits[" "]
    delimiter = max(merits, key=merits.__getitem__)
    if not (head := heads[delimiter]):
        raise InputError("it is empty")

    # Titles and export details are narrower than the table, and start with a word.
    filled = [sum(map(bool, row.cells)) for row in head]
    usual = median_high(filled[len(head) // 2 :])
    headers = []
    for index, (_, _, cells) in enumerate(head):
        if 2 * filled[index] + (not cells[0]) > usual:
            below = [row.cells for row in head[index + 1 :] if row.cells != cells]
            if _is_header(cells, below, hints):
                headers.append(index)
            elif filled[index] >= usual or headers or not is_word(next(filter(None, cells))):
                break
    if not headers:
        titles = (one for one in range(index) if _is_title(head[one].cells, head[index].cells))
        return Layout(delimiter, None, head[max(titles, default=-1) + 1 :])
    # Of a row of groups, a header and a row of units, the header has the most different cells.
    index = max(headers, key=lambda one: len(set(head[one].cells) - {""}))
    if index + 1 == len(head):
        raise InputError("it has a header, but no samples")
    return Layout(delimiter, head[index].cells, head[index + 1 :])


def _is_title(cells: list[str], sample: list[str]) -> bool:
    """With no header, a row of mostly gaps is still a sample if it is as wide and as typed."""
    pairs = zip(cells, sample, strict=False)
    return len(cells) < len(sample) or any(is_word(one) > is_word(other) for one, other in pairs)


def _head(content: bytes, delimiter: str) -> list[Row]:
    # NumPy's savetxt writes its header as a comment.
    lines = (line.decode().removeprefix("# ") for line in io.BytesIO(content))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    head: list[Row] = []
    size = line = 0
    with suppress(csv.Error):  # A wrong delimiter makes a wide row one overlong cell.
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in cells]):
                head.append(Row(number, line, cells))
                size += len(cells)
            line = reader.line_num
            if len(head) == _HEAD_ROWS or (size > _HEAD_CELLS and len(head) > _ENOUGH_ROWS):
                break
    return head


def _merit(head: list[Row]) -> tuple[bool, int, float]:
    """A wrong delimiter gives rows of one cell or of uneven widths, and leaves numbers stuck."""
    widths = [len(row.cells) for row in head] or [1]
    width, count = Counter(widths[len(widths) // 2 :]).most_common(1)[0]
    steady = width > 1 and count == len(widths) - len(widths) // 2
    numbers = sum(any_number(cell) is not None for row in head[-3:] for cell in row.cells[:999])
    return steady, numbers, (width > 1) * widths.count(width) / len(widths)


def _is_header(cells: list[str], below: list[list[str]], hints: Hints) -> bool:
    """Whether a row names the columns of the rows ``below`` it."""
    names, words = set(map(folded, hints.names)), hints.words
    if len(names) > 1 and set(map(folded, cells)).issuperset(names):
        return True
    if not below:
        return all(is_word(cell) and cell not in words for cell in cells if cell)
    over_numbers, lone, recurring, values, ranges = [], [], 0, [], []
    for cell, column in zip(cells, zip_longest(*below, fillvalue=""), strict=False):
        lower = set(column[len(column) // 2 :])
        numbers = [value for value in map(any_number, lower) if value is not None]
        numeric = len(numbers) > sum(map(is_word, lower))
        if (value := any_number(cell)) is not None and numeric:
            values.append(value)
            ranges.append((min(numbers), max(numbers)))
        elif cell in words or (cell and cell in column):
            recurring += 1
        elif is_word(cell) and numeric:
            over_numbers.append(cell)
        elif is_word(cell) and (len(set(column)) < len(column) or folded(cell) in LABEL_NAMES):
            lone.append(cell)
    names.update(LABEL_NAMES[:3], [folded(hints.label)])
    if any(folded(cell) in names for cell in over_numbers + lone):
        return True
    if not values or len(over_numbers) > 2 * len(values):
        return bool(over_numbers) or len(lone) > recurring

    # Numbers can be names too: wavelengths, or the 0, 1, 2 of an unnamed data frame.
    steps, (low, high) = np.diff(values), np.array(ranges).T
    if len(values) < 3 or recurring or not ((steps > 0).all() or (steps < 0).all()):
        return False
    counting, many = values[0] in (0, 1) and (steps == 1).all(), len(values) >= _ENOUGH_COLUMNS
    judged = len(below) >= _ENOUGH_ROWS
    strange = judged and 2 * np.sum((values < low) | (values > high)) >= len(values)
    if over_numbers or lone:
        return bool(over_numbers or counting or many or strange)
    if not (counting and values[0] == 0):
        return bool(strange and len(values) > 3 and np.ptp(steps) == 0)
    if judged and not (many or strange):
        raise InputError(
            f"its first row, {','.join(cells)}, could be a header or a sample: put names in its "
            "place if it is a header, or above it if it is a sample"
        )
    return bool(many or strange)
