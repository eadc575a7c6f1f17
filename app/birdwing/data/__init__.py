"""Data files: from what a user names to samples and labels."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import TypeAlias, get_args

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.transforms.probes import as_samples, white_noise
from birdwing_golden.transforms.transform import Transform

from .idx import read_folder
from .labels import as_classes
from .npz import read_npy, read_npz
from .openml import fetch_table
from .samples import Data, Split, Target, from_arrays
from .table import read_table, read_text

__all__ = ["Data", "Source", "Split", "load_data"]

Source: TypeAlias = str | Path | Data | Array | tuple[Array, Array]

_DAMAGE = (
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
_DIGITS_SPLITS = {"train": slice(1347), "test": slice(1347, None), "all": slice(None)}


def load_data(
    source: Source,
    split: Split = "train",
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    model: Model | None = None,
    target: Target | None = None,
) -> Data:
    """Read ``digits``, ``openml:NAME``, ``noise``, a folder of IDX files, a NumPy file or a table.

    ``x`` or ``(x, y)`` as arrays go through the same checks.
    Data with no splits is read whole. A table's ``label`` is its last column unless named, and
    the columns in ``ignore`` are left out. With a ``model``, columns are matched to its features
    by name, and the label may be absent. ``target`` reads the labels as ``classes``, as real
    ``values``, or not at all (``none``); it follows the model if there is one.
    """
    if split not in get_args(Split):
        raise InputError(f"the split must be train, test or all, not {split!r}")
    target = target or ("values" if model and not model.classes else "classes")
    name = source if isinstance(source, str | Path) else "the data"
    try:
        return _checked(_read(source, split, label, ignore, model, target), model, target)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise InputError(f"{name} is cut short, damaged or of another kind ({error})") from error


def _checked(data: Data, model: Model | None, target: Target) -> Data:
    """Lay the samples out for ``model``, and spell the labels as its classes."""
    x, y = data.x, None if target == "none" else data.y
    if model:
        if Transform.of(model) and x.shape[1:] == (1,) and model.features.shape[0] > 1:
            x = x.T
        x = as_samples(model, x)
        model.features.scale(x[:1])
    elif x.dtype.kind == "c":
        raise InputError("only a transform takes complex samples")
    if y is not None and target == "classes":
        if y.ndim > 1:
            raise InputError(f"a sample has one label, but y has shape {y.shape}")
        y = as_classes(y, model.classes) if model else y
    return replace(data, x=x, y=y)


def _read(
    source: Source,
    split: Split,
    label: str | None,
    ignore: Sequence[str],
    model: Model | None,
    target: Target,
) -> Data:
    if isinstance(source, Data):
        return source
    if isinstance(source, tuple):
        return from_arrays(*map(np.asarray, source))
    if isinstance(source, np.ndarray):
        return from_arrays(source)
    path = Path(source)
    if isinstance(source, str) and source.startswith("openml:"):
        text, usual_label = fetch_table(source.removeprefix("openml:"))
        return read_table(text, label or usual_label, ignore, model, target)
    suffix = path.suffix.lower()
    if source not in ("digits", "noise") and not path.is_dir() and suffix not in (".npz", ".npy"):
        return read_table(read_text(path), label, ignore, model, target)
    if label is not None or ignore:
        raise InputError("only a table has columns to name")
    if source == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Data(digits.images.astype(np.uint8), digits.target).take(_DIGITS_SPLITS[split])
    if source == "noise":
        if not model:
            raise InputError("it has no labels, so it can only test a model")
        return Data(white_noise(model))
    if path.is_dir():
        return read_folder(path, split)
    return read_npy(path) if suffix == ".npy" else read_npz(path, split)
