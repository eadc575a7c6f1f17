"""What a training column holds: numbers, booleans, categories, or nothing to learn from."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from birdwing_golden.network.schema import GAP, Column, Kind

from .cells import any_number, is_gap, is_word, meaning
from .features import BOOLEANS, is_whole, read_values
from .labels import usual_spellings
from .table import Cells, Table

MAX_CATEGORIES = 128
"""Only a column's commonest categories get a feature. The others count as unseen."""

_LETTERS = {"t", "f"}, {"y", "n"}
_JUDGED_WORDS = 2000
_FEW = 12
_LEAST_COUNTED, _LEAST_SHUFFLED = 8, 30
_NEARLY_ALL = 0.9
_EPOCH = 6e8, 4e9
"""Seconds since 1970, from about 1990 to 2100."""

_TIME = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.]\d\d?[-/.]|[- ][a-z]{3}[- ])\d{2,4})([t ,].*)?"
    r"|\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?",
    re.IGNORECASE,
)
_ID_NAME = re.compile(
    r"(^|[\W_])(id|idx|uid|serial)($|[\W_])|(?-i:[a-z]I[dD])$"
    r"|^(#|nr|no\.?|index|(row|sample|record|serial|case)([\W_]?(names?|no\.?|num|number))?)$",
    re.IGNORECASE,
)
_TIME_NAME = re.compile(r"time|date|stamp|epoch|^(t|ts|secs?|seconds|ms|millis)\b", re.IGNORECASE)


def describe(table: Table, cells: Cells, keep: bool) -> Column:
    """The column as a feature, or with the reason to leave it out unless told to ``keep`` it."""
    kind = _kind(cells)
    if kind == "category":
        return _categories(cells, keep)
    if kind == "time" and not keep:
        return Column(cells.name, "unused", reason="a time stamp")
    column = Column(cells.name, kind)
    values = read_values(table, cells, column)
    seen = values[~np.isnan(values)] if values.dtype.kind == "f" else values
    if not len(seen):
        return Column(cells.name, "unused", reason="empty")
    # The median is one of the values, so whole numbers stay whole.
    fill = float(np.quantile(seen, 0.5, method="lower")) if len(seen) < len(values) else None
    return replace(column, fill=fill, low=float(seen.min()), high=float(seen.max()))


def _kind(cells: Cells) -> Kind:
    if cells.words is None:
        kinds: dict[str, Kind] = {"b": "boolean", "M": "time", "m": "time"}
        return kinds.get(cells.values.dtype.kind, "number")
    codes, words = cells.text
    stride = len(words) // _JUDGED_WORDS + 1
    counted = zip(words[::stride], np.bincount(codes)[::stride].tolist(), strict=True)
    counts = {word: count for word, count in counted if not is_gap(word)}
    if counts and (
        {word.lower() for word in counts} in _LETTERS
        or all(word.lower() in BOOLEANS and len(word) > 1 for word in counts)
    ):
        return "boolean"
    if cells.nominal and len(counts) > 2:
        return "category"
    numbers = [count for word, count in counts.items() if any_number(word) is not None]
    texts = [count for word, count in counts.items() if is_word(word)]
    if not texts:
        return "number"
    if sum(bool(_TIME.fullmatch(word)) for word in counts) > _NEARLY_ALL * len(texts):
        return "time"
    # A few words among numbers are slips, to be refused. The 5+ among 1, 2, 3 and 4 is a category.
    if len(numbers) > _FEW:
        slips = len(texts) <= _FEW and len(texts) < len(numbers) / 4
    else:
        slips = max(texts) == 1 and (len(texts) == 1 or 4 * len(texts) < sum(numbers))
    return "number" if slips and sum(numbers) > 1 else "category"


def _categories(cells: Cells, keep: bool) -> Column:
    codes, words = cells.text
    counts = np.bincount(codes)
    free_text = Column(cells.name, "unused", reason="text that seldom repeats")
    if not keep and len(words) > max(_NEARLY_ALL * len(codes), _JUDGED_WORDS):
        return free_text
    totals: Counter[str] = Counter()
    for word, count in zip(usual_spellings(words, counts), counts.tolist(), strict=True):
        totals[GAP if is_gap(word) else word] += count
    gaps = totals.pop(GAP, 0)
    # Sorting by meaning keeps the features' order whatever the spelling and the order of the rows.
    ordered = sorted(totals, key=lambda word: str(meaning(word)))
    common = set(sorted(ordered, key=totals.__getitem__, reverse=True)[:MAX_CATEGORIES])
    covered = sum(totals[word] for word in common)
    if not keep and (len(totals) > max(totals.total() / 2, 4) or 2 * covered < totals.total()):
        return free_text
    if not keep and len(totals) == 1 and not gaps:
        return Column(cells.name, "unused", reason="the same in every row")
    categories = (GAP,) * bool(gaps) + tuple(word for word in ordered if word in common)
    return Column(cells.name, "category", categories, 0.0 if gaps else None)


def counts_rows(table: Table, cells: Cells, first: bool, on_grid: bool) -> str | None:
    """The reason to take a column of numbers for a counter, an identifier or a time, if any.

    A table may be sorted by a true feature, so a column that only rises is not enough. Nor are
    even steps, where the samples may lie ``on_grid``, as those of a function do.
    """
    name, values = cells.name, table.numbers(cells)
    rows, head = len(values), values[:_JUDGED_WORDS].astype(np.float64)
    if rows < _LEAST_COUNTED or np.isnan(head).any():
        return None
    whole = is_whole(head)
    if _TIME_NAME.search(name) or first:
        seconds = head / 1000.0 ** max(np.log10(np.abs(head).max() / _EPOCH[0] + 1) // 3, 0)
        signs = [
            bool(_TIME_NAME.search(name)),
            (np.diff(values.astype(np.float64)) >= 0).all() and len(np.unique(values)) > _FEW,
            _EPOCH[0] < seconds.min() and seconds.max() < _EPOCH[1],
        ]
        if sum(signs) > 1 and (signs[2] or not on_grid):
            return "a time stamp"
    if not (first or whole) or (on_grid and not _ID_NAME.search(name)):
        return None
    if (different := len(np.unique(head)) / len(head)) < 1 / 4:
        return None
    steps = np.diff(head)
    # A logger's first column may count in any step, with some jitter.
    step, jitter = float(np.median(steps)), 0.5 * first
    even = np.mean(np.abs(steps - step) <= jitter * abs(step)) > _NEARLY_ALL
    if even and step and (first or (whole and abs(step) == 1)):
        return "a row counter"
    if whole and _ID_NAME.search(name) and different > 1 / 2:
        return "an identifier"
    dense = whole and different == 1 and np.ptp(values) < 2 * rows
    return "a row counter" if dense and rows >= _LEAST_SHUFFLED else None
