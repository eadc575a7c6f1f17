"""NumPy's files: an .npz of ``x`` and ``y`` for each split, or an .npy of ``x``."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap
from numpy.lib.npyio import NpzFile

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError

from .samples import Split, check_size

_TRAINING, _TEST, _VALIDATION = ("train", ""), ("test",), ("val", "valid", "validation", "dev")


def read_npy(path: Path) -> Array:
    check_size(path.stat().st_size)
    return np.array(open_memmap(path, "r"))


def read_npz(path: Path, split: Split) -> tuple[Array, Array | None]:
    """Where there is no test split, the validation split stands in for it."""
    with zipfile.ZipFile(path) as listing:
        check_size(sum(entry.file_size for entry in listing.infolist()))
    with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        # The words of a name may come in either order: x_train or train_x.
        names = {frozenset([*name.lower().split("_"), ""]): name for name in archive.files}

        def name(array: str, part: str) -> str | None:
            return names.get(frozenset([array, part, ""]))

        training, test, validation = (
            [part for part in parts if name("x", part)][:1]
            for parts in (_TRAINING, _TEST, _VALIDATION)
        )
        if not (present := training + validation + test):
            raise InputError(
                "it needs the arrays x and y, or x_train, y_train, x_test and y_test, "
                f"but it holds {', '.join(archive.files) or 'none'}"
            )
        parts = {"train": training, "test": test or validation, "all": present}[split] or present
        x, y = (
            [archive[key] for part in parts if (key := name(array, part))] for array in ("x", "y")
        )
    if len(x) == 1:
        return x[0], y[0] if y else None
    y = [part[:, 0] if part.shape[1:] == (1,) else part for part in y]
    if len({part.shape[1:] for part in x}) > 1 or (y and list(map(len, y)) != list(map(len, x))):
        raise InputError("its splits differ in their features or labels, so they cannot be joined")
    return np.concatenate(x), np.concatenate(y) if y else None
