"""Later data against a model's schema: its columns, its shape and its range."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Label, Model
from birdwing_golden.network.schema import Column, Schema

from .cells import folded, indices
from .columns import GROUP, INDEX, Roles, groups_of, in_use, is_index
from .features import read_values, to_data
from .layout import LABEL_NAMES
from .samples import Data, Target
from .table import Cells, Table, listed

Reading: TypeAlias = list[tuple[Cells, Column]]
"""One way to lay a schema's columns over a table's."""

_JUDGED_ROWS, _JUDGED_COLUMNS = 200, 16
_CLEARLY_BETTER = 0.5
_LEAST_VALUES = 16
_SPOILT = 0.1
"""The rounding error that spoils data, as a share of its own size."""
_FAR = 4


def schema_of(model: Model) -> Schema:
    """The model's schema. One that has no columns gets a column of numbers for each feature."""
    if (schema := model.schema) and schema.columns:
        if schema.label or not model.label or model.label in schema.feature_names:
            return schema
        return replace(schema, columns=(*schema.columns, Column(model.label, "label")))
    names, count = model.features.names, model.features.count
    if model.front:
        names, count = None, model.front.channels
    columns = [Column(name) for name in names or map(str, range(1, count + 1))]
    numbered = not names and model.label and model.label.isdecimal()
    place = int(model.label or 0) - 1 if numbered else count
    columns.insert(place, Column(model.label or "", "label"))
    return Schema(tuple(columns), header=bool(names))


def matched_data(
    table: Table, schema: Schema, classes: tuple[Label, ...], roles: Roles, target: Target
) -> Data:
    """Read ``table`` as ``schema`` says: by name if both have names, and else by position."""
    ignored = set(map(table.find, roles.ignore))
    group = table.find(roles.group) if roles.group else None
    label = table.find(roles.label) if roles.label else None
    grouping = next((column for column in schema.columns if column.reason == GROUP), None)
    names = [column.name for column in schema.inputs]
    absent = [name for name in names if not table.named(name)] if table.header else names
    wanted = schema.label.name if schema.label else ""
    if roles.label is None and wanted and (schema.header or not wanted.isdecimal()):
        label = table.named(wanted)
    unnamed = absent == names and (_counts(table.columns) or _counts(schema.columns))
    if schema.header and not absent:
        inputs = list(map(table.find, names))
        group = group or (table.named(grouping.name) if grouping else None)
    elif schema.header and table.header and not unnamed:
        raise InputError(f"the model needs column {listed(absent)}; the header has {table.heading}")
    else:
        if label is None and roles.label is None and table.header:
            label = next(
                (one for one in table.columns if folded(one.name) in LABEL_NAMES[:3]), None
            )
        known = label is not None or roles.label is False
        readings = _readings(table, schema, ignored | {label, group}, known, bool(ignored))
        reading = _chosen(table, readings, classes)
        inputs = [cells for cells, column in reading if column.is_input]
        label = label or next((cells for cells, one in reading if one.kind == "label"), None)
        group = group or next((cells for cells, one in reading if one is grouping), None)
    if label and label.holds("").all():
        label = None
    data = to_data(table, schema, inputs, label, target)
    return replace(data, groups=groups_of(group), label=roles.label or data.label)


def _counts(columns: Sequence[Cells | Column]) -> bool:
    """Whether the names are just the 0, 1, 2 that pandas gives to columns without any."""
    return all(column.name == str(place) for place, column in enumerate(columns))


def _readings(
    table: Table, schema: Schema, taken: set[Cells | None], label_known: bool, trimmed: bool
) -> list[Reading]:
    """Each layout that is as wide as the table, the likeliest first."""
    label = [schema.label or Column("", "label")]
    unlabelled = [column for column in schema.columns if column.kind != "label"]
    inputs, used = list(schema.inputs), [one for one in schema.columns if one.kind != "unused"]
    whole, bare = [unlabelled], [inputs]
    if not label_known:
        whole = [list(schema.columns), *whole]
        bare = [used, *bare, inputs + label, label + inputs]
    layouts = bare + whole if trimmed else whole + bare
    filled = in_use(table)
    index = filled[0] if is_index(table, filled[0]) else None
    choices = filled, [cells for cells in filled if cells is not index], table.columns
    tables = [[cells for cells in columns if cells not in taken] for columns in choices]
    if index and not any(column.reason == INDEX for column in schema.columns):
        tables = tables[1:2]
    readings: list[Reading] = []
    for columns in tables:
        for layout in layouts:
            if len(layout) == len(columns):
                reading = list(zip(columns, layout, strict=True))
                readings += [reading] * (reading not in readings)
    if not readings:
        more = f", beside {len(unlabelled) - len(inputs)} left out" * (unlabelled != inputs)
        more += "" if label_known else ", and perhaps a label"
        raise InputError(
            f"the model takes {len(inputs):,} features{more}, "
            f"but the table has {len(tables[0]):,} columns" + " more" * bool(taken - {None})
        )
    return readings


def _chosen(table: Table, readings: list[Reading], classes: tuple[Label, ...]) -> Reading:
    """The first reading, unless the cells clearly suit another better."""
    if len(readings) == 1:
        return readings[0]

    def suits(cells: Cells, column: Column) -> float:
        cells = replace(cells, values=cells.values[:_JUDGED_ROWS])
        if column.kind == "label" and classes:
            places = indices(cells.text[1], list(map(str, classes)))
            return 0 if min(places) < 0 else len(places) / min(len(classes), len(cells.values))
        if not column.is_input:
            return 1
        try:
            values = read_values(table, cells, column)
        except InputError:
            return 0
        if column.low is None or column.high is None:
            return float(np.mean(values >= 0)) if column.categories else 1
        return float(np.mean((values >= column.low) & (values <= column.high)))

    def merit(reading: Reading) -> float:
        ends = reading[:_JUDGED_COLUMNS] + reading[_JUDGED_COLUMNS:][-_JUDGED_COLUMNS:]
        return sum(suits(*pair) for pair in ends)

    first, best = readings[0], max(readings, key=merit)
    if merit(best) > merit(first) + _CLEARLY_BETTER:
        raise InputError(
            f"its columns have two readings: say {_options(best)} or {_options(first)}. "
            "Its values suit the first, and the training table had the second"
        )
    return first


def _options(reading: Reading) -> str:
    flags = {"label": "--label", "unused": "--ignore"}
    options = [f"{flags[one.kind]} {cells.number}" for cells, one in reading if not one.is_input]
    return " ".join(options) or "which columns to --ignore"


def check_samples(model: Model, x: Array) -> None:
    """Refuse samples in another shape or unit than the model's."""
    shapes = [
        tuple(size for size in shape if size > 1) for shape in (x.shape[1:], model.features.shape)
    ]
    if min(map(len, shapes)) > 1 and shapes[0] != shapes[1]:
        given, wanted = (" x ".join(map(str, one)) for one in (x.shape[1:], model.features.shape))
        raise InputError(f"the model takes samples of {wanted}, but these are {given}")
    model.features.scale(x[:1])
    values = x[:: max(x.size >> 20, 1)].astype(np.float64)
    if values.size < _LEAST_VALUES:
        return
    errors, schema = values - np.round(values), model.schema
    peak = np.abs(values).max()
    if model.features.gain is None:
        if np.linalg.norm(errors) > _SPOILT * np.linalg.norm(values):
            raise InputError(
                f"the model takes whole numbers{_range(schema)}, and rounding would spoil this "
                f"data, which peaks at {peak:g}: scale it as the training data was"
            )
        for column, own in _whole_columns(schema, errors):
            if np.sqrt(np.mean(own**2)) > _SPOILT * ((column.high or 0) - (column.low or 0) or 1e9):
                raise InputError(
                    f"column {column.name!r} held whole numbers{_range(column)} in training, "
                    "and rounding would spoil its fractions"
                )
    elif schema and schema.high and schema.low is not None and not errors.any():
        far = np.abs(values) > _FAR * max(schema.high, -schema.low)
        if schema.high <= 1 and 2 * far.sum() > np.count_nonzero(values):
            raise InputError(
                f"the model takes values{_range(schema)}, but this data holds whole numbers up to "
                f"{peak:g}: scale it as the training data was"
            )


def _whole_columns(schema: Schema | None, features: Array) -> list[tuple[Column, Array]]:
    if not (schema and schema.inputs and features.any()):
        return []
    owners = [column for column in schema.inputs for _ in column.feature_names]
    return list(zip(owners, features.reshape(-1, len(owners)).T, strict=True))


def _range(seen: Schema | Column | None) -> str:
    return f" from {seen.low:g} to {seen.high:g}" if seen and seen.high is not None else ""
