"""From a table and its schema to samples."""

from dataclasses import replace

import numpy as np

from birdwing_golden.arrays import Array, Floats
from birdwing_golden.network.schema import GAP, Column, Schema

from .cells import indices, is_gap
from .labels import read_labels
from .samples import Data, Target, check_size
from .table import Cells, Table

BOOLEANS = {"false": 0, "true": 1, "no": 0, "yes": 1, "f": 0, "t": 1, "n": 0, "y": 1}

_BLOCK_VALUES = 1 << 16


def to_data(
    table: Table, schema: Schema, inputs: list[Cells], label: Cells | None, target: Target
) -> Data:
    """``inputs`` are the table's columns for those of the ``schema``."""
    check_size(8 * len(table.rows) * len(schema.feature_names))
    values = []
    for column, cells in zip(schema.inputs, inputs, strict=True):
        values.append(read_values(table, cells, column))
        if column.fill is None and (gaps := np.isnan(values[-1])).any():
            raise table.fault(cells, gaps, "is a gap, and training had none in this column")
    y = None
    if label and target == "classes":
        y = read_labels(table, label)
    elif label and target == "values":
        y = table.numbers(label).astype(np.float64)
        if np.isnan(y).any():
            raise table.fault(label, np.isnan(y), "is not a value to fit")

    plain = {cells for column, cells in zip(schema.inputs, inputs, strict=True) if column.is_plain}
    rest = [cells for cells in table.columns if cells not in plain]
    return Data(
        _features(schema, values),
        y,
        schema.feature_names if schema.header else None,
        schema.label.name if schema.header and schema.label else None,
        schema,
        rest=replace(table, columns=rest, targets=(label.name,) if label else ()),
    )


def read_values(table: Table, cells: Cells, column: Column) -> Floats:
    """The value of each cell, as ``Column`` defines it, with NaN for a gap."""
    if column.kind == "category":
        codes, words = cells.text
        places = indices(words, [category for category in column.categories if category != GAP])
        first = GAP in column.categories
        return np.array(
            [
                np.nan if is_gap(word) else place + first * (place >= 0)
                for word, place in zip(words, places, strict=True)
            ]
        )[codes]
    if column.kind == "boolean":
        codes, words = cells.text
        truths = BOOLEANS | {"0": 0, "1": 1}
        values = np.array([np.nan if is_gap(one) else truths.get(one.lower(), -1) for one in words])
        if (values < 0).any():
            raise table.fault(cells, values[codes] < 0, "is neither true nor false")
        return values[codes]
    if column.kind == "time" and cells.words is not None:
        import pandas as pd

        codes, words = cells.text
        times = pd.to_datetime(words, format="ISO8601", utc=True, errors="coerce")
        if (unread := times.isna() & ~np.array(list(map(is_gap, words)))).any():
            raise table.fault(cells, unread[codes], "is not a time like 2024-01-31 14:05:00")
        cells = Cells(cells.name, cells.number, times.to_numpy("M8[us]")[codes])
    return table.numbers(cells)


def _features(schema: Schema, values: list[Floats]) -> Array:
    """Integers, such as raw ADC words, stay integers, so that the core takes them as they are."""
    whole = all(
        (column.fill or 0) % 1 == 0 and is_whole(own)
        for column, own in zip(schema.inputs, values, strict=True)
    )
    x = np.empty((len(values[0]), len(schema.feature_names)), np.int64 if whole else np.float64)
    rows = max(_BLOCK_VALUES // x.shape[1], 1024)
    for start in range(0, len(x), rows):
        block = np.array([own[start : start + rows] for own in values], np.float64)
        x[start : start + rows] = schema.encode(block.T)
    return x


def is_whole(values: Array) -> bool:
    """Whether all values but the gaps are integers that a float holds exactly."""
    if values.dtype.kind == "f" and (np.floor(values) < values).any():
        return False
    return not (np.abs(values) > 2**53).any()
