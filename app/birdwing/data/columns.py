"""A training table's schema: which column is the label, and which are features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import Literal

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.schema import Column, Schema

from .cells import any_number, folded, meaning
from .features import to_data
from .kinds import counts_rows, describe
from .labels import FEW_CLASSES
from .layout import LABEL_NAMES
from .samples import Data, Target
from .table import Cells, Table, listed

IGNORED, GROUP, INDEX = "ignored", "the group", "the row index"

_MANY_CLASSES = 100
_LEAST_JUDGED = 10


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. A ``label`` of ``False`` means that there is none."""

    label: str | Literal[False] | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    group: str | None = None


def training_data(table: Table, roles: Roles, target: Target) -> Data:
    """Infer the table's schema, and read its samples by that."""
    reasons = {table.find(name): IGNORED for name in roles.ignore}
    group = table.find(roles.group) if roles.group else None
    if group:
        reasons[group] = GROUP
    columns = in_use(table)
    kept = set(columns) if "*" in roles.keep else set(map(table.find, roles.keep))
    if is_index(table, columns[0]):
        reasons.setdefault(columns[0], INDEX)
    label = None
    if roles.label is not False:
        named = roles.label or next(iter(table.targets), None)
        free = [cells for cells in columns if cells not in reasons]
        label = table.find(named) if named else _likely_label(table, free, target)
    reasons |= {table.find(name): "another target" for name in table.targets}

    described = {}
    for cells in columns:
        if cells is label:
            described[cells] = Column(cells.name, "label")
        elif cells in reasons:
            described[cells] = Column(cells.name, "unused", reason=reasons[cells])
        elif not cells.name:
            raise InputError(f"column {cells.number} has values, but no name in the header")
        else:
            described[table.find(cells.name)] = describe(table, cells, cells in kept)
    counters = {
        cells: Column(cells.name, "unused", reason=reason)
        for cells, column in described.items()
        if column.kind == "number"
        and cells not in kept
        and (reason := counts_rows(table, cells, cells is columns[0], target == "values"))
    }
    if len(counters) < sum(column.is_input for column in described.values()):
        described |= counters
    schema = Schema(tuple(described.values()), table.header)
    if not schema.inputs:
        left = "".join(f"; {one.name!r} is {one.reason}" for one in schema.columns if one.reason)
        raise InputError(f"it needs at least one column of features beside the label{left}")
    inputs = [cells for cells, column in described.items() if column.is_input]
    data = to_data(table, schema, inputs, label, target)
    return replace(data, groups=groups_of(group), label=data.label or roles.label or None)


def groups_of(cells: Cells | None) -> Ints | None:
    """The same number for all rows whose cells mean the same."""
    if cells is None:
        return None
    codes, words = cells.text
    return np.unique([str(meaning(word)) for word in words], return_inverse=True)[1][codes]


def in_use(table: Table) -> list[Cells]:
    """All columns but the empty ones without a name, such as margins."""
    columns = [
        cells
        for cells in table.columns
        if (table.header and cells.name) or not cells.holds("").all()
    ]
    if not columns:
        raise InputError("it is empty")
    return columns


def is_index(table: Table, first: Cells) -> bool:
    """Whether the first column is the unnamed row index that pandas and R write."""
    return table.header and first.name in ("", "Unnamed: 0")


def _likely_label(table: Table, columns: list[Cells], target: Target) -> Cells | None:
    """The column with a label's name, or else the last. Doubt is refused."""
    columns = [cells for cells in columns if not cells.holds("").all()]
    if not columns:
        return None
    last, names = columns[-1], {folded(cells.name) for cells in columns}
    axes = {"y"} if names & {"x", "z"} else set()

    def could_be(cells: Cells) -> bool:
        return _has_classes(cells) if target != "values" else cells.words is None or _numeric(cells)

    named = [
        cells
        for cells in columns
        if folded(cells.name) in set(LABEL_NAMES) - axes
        and (folded(cells.name) != "y" or could_be(cells))
    ]
    if named:
        # The last of pixel1, pixel2 and so on is no label, whatever it holds.
        stems = [re.sub(r"\d+", "0", cells.name) for cells in columns[-2:]]
        if last not in named and stems[0] != stems[-1] and could_be(last):
            named.append(last)
        if len(named) > 1:
            options = " or ".join(f"--label {cells.name}" for cells in named)
            raise InputError(f"more than one column could be the label: say {options}")
        return named[0]
    if target != "classes" or len(table.rows) < _LEAST_JUDGED or _may_have_classes(last):
        return last
    if others := [cells.name for cells in columns[:-1] if _has_classes(cells)]:
        raise InputError(
            f"the last column has {len(last.text[1]):,} different values in {len(table.rows):,} "
            f"rows, so it is hardly the label. Name that with --label: it could be column "
            f"{listed(others)}. To fit the values, use --recipe function"
        )
    return last


def _numeric(cells: Cells) -> bool:
    return any(any_number(word) is not None for word in cells.text[1])


def _has_classes(cells: Cells) -> bool:
    """Whether a column has a few values that repeat, with no gaps and no fractions."""
    rows = len(cells.values)
    most = min(max(isqrt(rows), FEW_CLASSES), _MANY_CLASSES, max(rows // 2, 2))
    if len(np.unique(cells.values[: 10 * _MANY_CLASSES])) > _MANY_CLASSES:
        return False
    words = cells.text[1]
    whole = all((any_number(word) or 0) % 1 == 0 for word in words[:most])
    return 1 < len(words) <= most and whole and "" not in words


def _may_have_classes(cells: Cells) -> bool:
    """Whether a column's values repeat, and are few, or are words, or count from 0 or 1."""
    words = cells.text[1]
    if 2 * len(words) > len(cells.values):
        return False
    if len(words) <= min(max(isqrt(len(cells.values)), FEW_CLASSES), _MANY_CLASSES):
        return True
    values = [any_number(word) for word in words]
    return None in values or set(values) <= set(range(len(words) + len(words) // 10 + 1))
