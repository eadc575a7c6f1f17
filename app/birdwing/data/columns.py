"""Which of a table's columns are the features, and which is the label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.transforms.transform import Transform

from .layout import Layout

_INDEX_NAMES = ("", "Unnamed: 0")


@dataclass(frozen=True)
class Columns:
    """Positions in a row, and the names that a model keeps for them."""

    features: list[int]
    label: int | None
    names: tuple[str, ...] | None
    label_name: str | None


def choose_columns(
    layout: Layout, label: str | None, ignore: Sequence[str], model: Model | None
) -> Columns:
    """With no model, every column is in use. With one, its features are sought by name."""
    header = layout.header
    finder = _Finder(layout)
    ignored = {finder.find(name) for name in ignore}
    columns = [column for column in _in_use(layout) if column not in ignored]
    position = None if label is None else finder.find(label)

    if model and Transform.of(model):
        return Columns(columns, None, None, None)
    if model and model.features.names and header:
        names = model.features.names
        if absent := [name for name in names if not finder.matches(name)]:
            raise InputError(
                f"the model needs column {_listed(absent)}; the header has {_listed(header)}"
            )
        if position is None and model.label and finder.matches(model.label):
            position = finder.find(model.label)
        return Columns([finder.find(name) for name in names], position, names, label or model.label)

    if position is None and columns and not (model and len(columns) == model.features.count):
        position = _label_for(model, layout, columns) if model else columns[-1]
    features = [column for column in columns if column != position]
    if not features:
        raise InputError("it needs at least one column of features beside the label")
    if model and len(features) != model.features.count:
        raise InputError(
            f"the model takes {model.features.count:,} features and perhaps a label, "
            f"but the table has {len(columns):,} columns"
        )
    if not header:
        return Columns(features, position, None, label)
    if not model:
        for column in columns:
            if not header[column]:
                raise InputError(f"column {column + 1} has values, but no name in the header")
            finder.find(header[column])
    names = tuple(header[column] for column in features)
    return Columns(features, position, names, None if position is None else header[position])


def _in_use(layout: Layout) -> list[int]:
    """All but empty margins, and the unnamed row index that pandas and R write first."""
    header = layout.header
    columns = [
        column
        for column in range(layout.width)
        if (header and header[column]) or any(layout.cells(column))
    ]
    return columns[1:] if header and header[columns[0]] in _INDEX_NAMES else columns


def _label_for(model: Model, layout: Layout, columns: list[int]) -> int:
    """The label's place where names cannot tell it: as in training, or else last."""
    if model.label and model.label.isdecimal() and not model.features.names:
        return int(model.label) - 1
    classes = set(map(str, model.classes))

    def classes_in(column: int) -> int:
        cells = set(layout.cells(column))
        return len(cells) if cells <= classes else 0

    if classes_in(columns[0]) > max(classes_in(columns[-1]), 1):
        raise InputError(
            "its first column looks more like the label than its last: "
            f"say which with --label {columns[0] + 1} or --label {columns[-1] + 1}"
        )
    return columns[-1]


class _Finder:
    """Finds a column by its name, by its name in another case, or by its number from 1."""

    def __init__(self, layout: Layout) -> None:
        self.header, self.width = layout.header or [], layout.width
        self.columns: dict[str, list[int]] = defaultdict(list)
        for column, name in enumerate(self.header):
            self.columns[_folded(name)].append(column)

    def matches(self, name: str) -> list[int]:
        alike = self.columns.get(_folded(name), [])
        return [column for column in alike if self.header[column] == name] or alike

    def find(self, name: str) -> int:
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(f"columns {found[0] + 1} and {found[1] + 1} are both named {name!r}")
        if found:
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        if self.header:
            raise InputError(f"it has no column {name!r}; the header has {_listed(self.header)}")
        raise InputError(f"it has no header, so give {name!r} as a number from 1 to {self.width}")


def _folded(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name) for name in names if name]
    return ", ".join(shown[:8]) + (f" and {len(shown) - 8:,} more" if len(shown) > 8 else "")
