"""The user's cache of simulators and built designs, safe against interruption and concurrency."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock

from .errors import InputError

_STAMP = ".complete"


def cache_folder() -> Path:
    """The platform's cache folder for Birdwing, or ``BIRDWING_CACHE`` if that is set."""
    return Path(
        os.environ.get("BIRDWING_CACHE") or platformdirs.user_cache_dir("birdwing")
    ).resolve()


def digest(*parts: object) -> str:
    """A name that changes whenever a part does.

    A ``Path`` counts by its name and content, an array by all its values, and anything else by
    its ``repr``.
    """
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                part = (part.name, hashlib.file_digest(file, "sha256").digest())
        elif isinstance(part, np.ndarray):
            values = repr(part.tolist()).encode() if part.dtype.hasobject else part.tobytes()
            part = (part.dtype.str, part.shape, hashlib.sha256(values).digest())
        total.update(repr(part).encode() + b"\0")
    return total.hexdigest()[:24]


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder ``name``, which ``fill`` makes from an empty one on first use.

    It is filled in place, since installed tools cannot be moved, and counts only once it has its
    stamp. The folder's time is that of the last use.
    """
    folder = cache_folder() / name
    stamp = folder / _STAMP
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock").acquire()
    except OSError as error:
        raise InputError(f"cannot use the cache: {error}; BIRDWING_CACHE moves it") from error
    with lock:
        if not stamp.exists():
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            try:
                fill(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            stamp.touch()
        os.utime(folder)
    return folder


def forget_oldest(name: str, keep: int) -> None:
    """Delete all but the ``keep`` most recently used folders under the cache's ``name``."""
    used = {}
    for folder in filter(Path.is_dir, (cache_folder() / name).iterdir()):
        with suppress(FileNotFoundError):  # Another process is deleting it.
            used[folder] = folder.stat().st_mtime
    for folder in sorted(used, key=used.__getitem__)[:-keep]:
        with FileLock(f"{folder}.lock"):
            (folder / _STAMP).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
