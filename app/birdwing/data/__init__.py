"""Data: from what a user names or passes to samples and labels.

Anything with columns first becomes a ``Table``. Training infers a schema from it (``columns``),
and later commands match it to the model's (``matching``).
"""

import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal, Protocol, TypeAlias, get_args

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.network.schema import Schema
from birdwing_golden.transforms.probes import as_samples, white_noise
from birdwing_golden.transforms.transform import Transform

from .columns import Roles
from .idx import read_folder
from .labels import as_classes
from .layout import Hints
from .matching import check_samples, schema_of
from .npz import read_npy, read_npz
from .samples import Data, Split, Target
from .signals import is_signal, read_signals
from .sources import as_data

__all__ = ["Columns", "Data", "Name", "Source", "Split", "load_data"]


class _ArrayLike(Protocol):
    """An array or a data frame."""

    def __array__(self) -> Array: ...


_Samples: TypeAlias = _ArrayLike | list[Any] | dict[str, Any]
Source: TypeAlias = str | Path | Data | _Samples | tuple[_Samples, Any]
Name: TypeAlias = str | int
"""A column's name, or its number from 1."""
Columns: TypeAlias = Name | Iterable[Name]

_DAMAGE = (
    EOFError,
    KeyError,
    ValueError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
_DIGITS_SPLITS = {"train": slice(1347), "test": slice(1347, None), "all": slice(None)}


def load_data(
    source: Source,
    split: Split = "train",
    *,
    label: Name | Literal[False] | None = None,
    ignore: Columns = (),
    keep: Columns = (),
    group: Name | None = None,
    window: int | None = None,
    hop: int | None = None,
    model: Model | None = None,
    target: Target | None = None,
) -> Data:
    """Read ``digits``, ``openml:NAME``, ``noise``, a folder of IDX files, a NumPy file or a table.

    A data frame or a list of rows is a table too, and ``x`` or ``(x, y)`` go through the same
    checks. Data with no splits is read whole.

    A table's ``label`` is found unless it is named; ``False`` says that there is none. Columns in
    ``ignore`` are left out, and so are counters, times and free text unless they are in ``keep``
    (``"*"`` keeps all). Validation keeps together the rows that share a value of ``group``.
    WAV files are signals, and so is a table that is cut into a ``window`` at each ``hop``.

    With a ``model``, the data is read by its schema, and the label may be absent. ``target``
    reads the labels as ``classes``, as real ``values``, or not at all (``none``); it follows the
    model if there is one.
    """
    if split not in get_args(Split):
        raise InputError(f"the split must be train, test or all, not {split!r}")
    target = target or ("values" if model and not model.classes else "classes")
    roles = Roles(
        label if label is None or label is False else str(label),
        _names(ignore),
        _names(keep),
        None if group is None else str(group),
    )
    name = source if isinstance(source, str | Path) else "the data"

    def read(target: Target) -> Data:
        found = _read(source, split, roles, model) if name is source else source
        return as_data(found, roles, model, target)

    try:
        if not is_signal(source, window, hop, model):
            return _labelled(_laid_out(read(target), model), model, target)
        if model and not model.front:
            raise InputError("it is a signal, but the model was not trained on signals")
        front = model.front if model else None
        rows = partial(read, "classes")
        data = read_signals(source, split, rows, window=window, hop=hop, front=front)
        return _labelled(data, model, target)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise InputError(f"{name} is cut short, damaged or of another kind ({error})") from error


def _names(columns: Columns) -> list[str]:
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return list(map(str, columns if several else [columns]))  # type: ignore[arg-type]


def _read(source: Any, split: Split, roles: Roles, model: Model | None) -> Any:
    """A ``Table``, a ``Data``, or arrays."""
    path = Path(source)
    if source == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Data(digits.images.astype(np.uint8), digits.target).take(_DIGITS_SPLITS[split])
    if source == "noise":
        if not model:
            raise InputError("it has no labels, so it can only test a model")
        return Data(white_noise(model), names=model.features.names)
    if path.is_dir():
        return read_folder(path, split)
    if path.suffix.lower() in (".npz", ".npy"):
        return read_npy(path) if path.suffix.lower() == ".npy" else read_npz(path, split)

    from . import formats

    if isinstance(source, str) and source.startswith("openml:"):
        return formats.fetch_table(source.removeprefix("openml:"))
    schema = schema_of(model) if model else Schema()
    words = {str(one) for one in (model.classes if model else ())}
    words.update(*(column.categories for column in schema.inputs))
    names = [column.name for column in schema.inputs if schema.header]
    return formats.read_table(
        path, Hints(roles.label or (model and model.label) or "", names, words)
    )


def _laid_out(data: Data, model: Model | None) -> Data:
    """The samples as ``model`` takes them."""
    x = data.x
    if not model:
        if x.dtype.kind == "c":
            raise InputError("only a transform takes complex samples")
        return data
    if not Transform.of(model):
        check_samples(model, as_samples(model, x))
        return data
    signal = x.shape[1:] == (1,) and model.features.shape[0] > 1
    return replace(data, x=as_samples(model, x.T if signal else x))


def _labelled(data: Data, model: Model | None, target: Target) -> Data:
    """The labels that ``target`` wants, spelled as the model's classes."""
    if data.y is None or target == "values":
        return data
    if target == "none":
        return replace(data, y=None)
    if data.y.ndim > 1:
        raise InputError(f"a sample has one label, but y has shape {data.y.shape}")
    return replace(data, y=as_classes(data.y, model.classes)) if model else data
