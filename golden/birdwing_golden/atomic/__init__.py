"""The one way to write a user's files: all or none, and only in place of Birdwing's own.

A model, base, image or report replaces only another of its kind. Any other file belongs to a
folder, such as a core's, whose ``LEDGER`` holds the digest of each file as Birdwing wrote it.

``replacing`` and ``replacing_in`` apply the rule themselves. ``check_file`` and ``check_folder``
give the same refusal before any long work.
"""

import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from .marks import Kind, is_marked, kind_of

LEDGER = ".birdwing.json"

_WORK_MARK = ".birdwing-work"
_CORE_INFO, _CORE_MODEL = "core.json", "model.bw"
_UNKNOWN = ""
"""The digest of the model in a core's folder that had no ledger: a copy, or the user's own."""

_log = logging.getLogger(__name__)


@contextmanager
def replacing_in(folder: Path) -> Iterator[Path]:
    """Yield an empty scratch folder, whose files move into ``folder`` if all goes well.

    A replaced file's mode stays. So does a link, and the file that it names is replaced.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".birdwing-") as name:
        scratch = Path(name)
        yield scratch
        kinds = {file.name: kind_of(file) for file in scratch.iterdir()}
        if all(kinds.values()):
            for file, kind in kinds.items():
                _check_alone(folder / file, kind)
        else:
            _prepare_folder(folder, scratch)
        for new in sorted(scratch.iterdir(), reverse=True):
            _move(new, (folder / new.name).resolve())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces ``path`` if all goes well."""
    _check_place(path)
    target = path.resolve() if path.is_symlink() else path
    with replacing_in(target.parent) as scratch:
        yield scratch / target.name


def check_file(path: Path, kind: Kind) -> None:
    """Refuse now what writing a file of this ``kind`` to ``path`` would refuse later."""
    _check_alone(path, kind)
    if kind == "model" and (base := _base_of(path)).exists():
        _check_alone(base, "base")


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse now what writing the files ``names`` into ``folder`` would refuse later."""
    ledger = _read_ledger(folder)
    for name in names:
        _needs_backup(folder / name, ledger)


def claim_folder(folder: Path) -> None:
    """Make ``folder`` one for a tool's working files, in which anything may be overwritten."""
    _check_place(folder / _WORK_MARK)
    if not _is_work_folder(folder) and folder.exists() and any(folder.iterdir()):
        raise InputError(f"cannot work in {folder}: it holds files that Birdwing did not write")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _WORK_MARK).touch()


def _is_work_folder(folder: Path) -> bool:
    """Version 0.1 left no mark, but began by copying the core's Verilog there."""
    return (folder / _WORK_MARK).exists() or (folder / "core0.v").exists()


def _check_place(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a device or a pipe, not a plain file")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"cannot write {path}: {nearest} is not a folder that you may write to")


def _is_vacant(path: Path) -> bool:
    """An empty file, such as ``mktemp`` makes, holds nothing to lose."""
    _check_place(path)
    return not (path.exists() and path.stat().st_size)


def _check_alone(path: Path, kind: Kind | None) -> None:
    if _is_vacant(path):
        return
    if kind_of(path) != kind:
        raise _refusal(path, f"the file there is not a Birdwing {kind}")
    real = path.resolve()
    if real.name == _CORE_MODEL and _read_ledger(real.parent).get(real.name) == _digest(real):
        raise InputError(
            f"cannot write {path}: it is the model that the core beside it was generated "
            "from. Write to another name"
        )


def _needs_backup(path: Path, ledger: dict[str, str]) -> bool:
    """Refuse a folder's file that is the user's. One that is partly theirs needs a backup."""
    if _is_vacant(path) or _is_work_folder(path.parent):
        return False
    written = ledger.get(path.name)
    intact = written == _digest(path)
    if kind_of(path) == "model":
        if path.is_symlink() or _base_of(path).exists() or not (intact or written == _UNKNOWN):
            raise _refusal(path, "the model there may be your only copy of another")
        return not intact
    if not (intact or is_marked(path)):
        raise _refusal(path, "Birdwing did not write the file there")
    return not intact and written is not None


def _prepare_folder(folder: Path, scratch: Path) -> None:
    """Check each file in ``scratch``, then add any backups and the new ledger to it."""
    ledger, files = _read_ledger(folder), sorted(scratch.iterdir())
    for old in [folder / new.name for new in files if _needs_backup(folder / new.name, ledger)]:
        backup = f"{old.name}.{_digest(old)[:8]}.old"
        shutil.copy2(old, scratch / backup)
        _log.warning("%s may hold your own work, so it is kept as %s", old, backup)
    ledger |= {new.name: _digest(new) for new in files}
    (scratch / LEDGER).write_text(json.dumps(ledger, indent=2, sort_keys=True) + "\n")


def _read_ledger(folder: Path) -> dict[str, str]:
    """A ledger that is missing or damaged vouches for nothing, which leaves the files' marks."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / LEDGER).read_bytes()))
    return {_CORE_MODEL: _UNKNOWN} if is_marked(folder / _CORE_INFO) else {}


def _move(new: Path, target: Path) -> None:
    if target.exists():
        # The mode's group bits must go on meaning the same people.
        with suppress(OSError, LookupError):
            shutil.chown(new, group=target.stat().st_gid)
        shutil.copymode(target, new)
    shutil.move(new, target)


def _base_of(model: Path) -> Path:
    return model.with_name(f"{model.name}.base")


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _refusal(path: Path, reason: str) -> InputError:
    return InputError(f"cannot write {path}: {reason}. Move it away, or write elsewhere")
