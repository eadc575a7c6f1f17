"""The one way in: tables, data frames, lists, arrays and earlier ``Data`` all become ``Data``."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.network.schema import Column, Schema
from birdwing_golden.transforms.transform import Transform

from .columns import IGNORED, Roles, in_use, is_index, training_data
from .features import to_data
from .labels import one_spelling
from .matching import matched_data, schema_of
from .samples import Data, Target, from_arrays
from .table import Table


def as_data(source: Any, roles: Roles, model: Model | None, target: Target) -> Data:
    """Read ``source`` by the schema of ``model`` or, with none, by a schema of its own."""
    if isinstance(source, tuple) and len(source) != 2:
        raise InputError(f"a tuple is (x, y), but this one has {len(source)} parts")
    x, y = source if isinstance(source, tuple) else (source, None)
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) else None
    if model and y is None and _is_one_sample(x, model):
        x = [dict(x) if hasattr(x, "keys") else x]
    # Rows may hold their label, but an array is features alone.
    is_array = isinstance(x, np.ndarray) and x.dtype.kind in "biufc"
    labelled = y is None and not is_array
    if isinstance(x, Data):
        data = _again(x, roles, model, target)
    elif table := _table(x, model, labelled):
        # A frame that is given beside one of its own columns must not learn from that.
        given = (
            roles
            if labelled
            else replace(roles, label=name if name and table.named(name) else False)
        )
        data = _from_table(table, replace(given, keep=["*"]) if is_array else given, model, target)
        if y is None:
            return data
    else:
        data = _again(from_arrays(np.asarray(x)), roles, model, target)
    if y is not None:
        data = replace(data, y=from_arrays(data.x, np.asarray(y)).y, label=name or data.label)
    if target == "classes" and data.y is not None and data.y.ndim == 1:
        return replace(data, y=one_spelling(data.y))
    return data


def _is_one_sample(x: Any, model: Model) -> bool:
    """Whether ``x`` is a single row: a list, a dictionary or a pandas Series of cells."""
    if model.front or Transform.of(model) or model.features.count == 1:
        return False
    cells = list(x.values()) if isinstance(x, dict) else x
    if isinstance(cells, list):
        return bool(cells) and (cells[0] is None or np.isscalar(cells[0]))
    return hasattr(x, "keys") and np.ndim(x) == 1


def _table(x: Any, model: Model | None, labelled: bool) -> Table | None:
    """``x`` as a table, or ``None`` if it is an array of features already."""
    if isinstance(x, Table):
        return x
    records = isinstance(x, list) and bool(x) and isinstance(x[0], dict)
    named = records or isinstance(x, dict) or hasattr(x, "columns")
    if not named:
        try:
            array = np.asarray(x)
        except ValueError as error:
            raise InputError("its rows differ in length") from error
        if array.ndim != 2 or array.dtype.kind == "c":
            return None
        if array.dtype.kind in "biuf":
            if model and (model.front or Transform.of(model)):
                return None
            columns = bool(model and model.schema and model.schema.columns)
            whole = array.shape[1] == model.features.count if model else not labelled
            if not np.isnan(array).any() and (whole or not (labelled or columns)):
                return None
    import pandas as pd

    return Table.of(pd.DataFrame(x).infer_objects(), header=named)


def _from_table(table: Table, roles: Roles, model: Model | None, target: Target) -> Data:
    if not model:
        return training_data(table, roles, target)
    if not Transform.of(model):
        return matched_data(table, schema_of(model), model.classes, roles, target)
    columns, ignored = in_use(table), set(map(table.find, roles.ignore))
    points = [one for one in columns[is_index(table, columns[0]) :] if one not in ignored]
    schema = Schema(tuple(Column(cells.name) for cells in points), header=False)
    return Data(to_data(table, schema, points, None, target).x)


def _again(data: Data, roles: Roles, model: Model | None, target: Target) -> Data:
    """Samples that are read already, for other roles or by a model's schema."""
    if roles.label or roles.ignore or roles.group or (roles.keep and data.rest):
        if not (data.names or data.rest):
            raise InputError("only a table has columns to name")
    elif not model or _suits(data, model):
        return data
    table = data.table()
    columns = data.schema.columns if data.schema and data.rest else ()
    ignore = [*roles.ignore, *(column.name for column in columns if column.reason == IGNORED)]
    by_name = bool(model and table.header and schema_of(model).header)
    own: str | Literal[False] | None = (
        None if by_name else table.targets[0] if table.targets else False
    )
    found = _from_table(
        table, replace(roles, label=roles.label or own, ignore=ignore), model, target
    )
    found = replace(found, groups=data.groups if found.groups is None else found.groups)
    # A file that was read without the model may have had one of its features taken for the label.
    inputs = {column.name for column in found.schema.inputs} if found.schema else set()
    if roles.label or (by_name and found.rest and found.rest.targets not in ((), table.targets)):
        return found
    return found if data.label in inputs and table.header else replace(found, y=data.y)


def _suits(data: Data, model: Model) -> bool:
    """Whether the features of ``data`` are the model's as they stand."""
    if Transform.of(model):
        return True
    if data.rest and data.schema:
        return data.schema.columns in (
            schema_of(model).columns,
            model.schema and model.schema.columns,
        )
    names = schema_of(model).feature_names if data.names and schema_of(model).header else None
    return names is None or data.names == names or bool(model.front and data.x.ndim > 2)
