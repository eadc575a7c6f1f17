"""The model file: a zip archive of ``header.json`` and raw little-endian arrays.

Nothing in it is code, and reading it takes no more memory than ``MAX_BYTES`` allows.
"""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..arrays import Array
from ..atomic import replacing
from ..errors import InputError
from .model import Model

MAX_BYTES = 2 << 30
MAX_HEADER_BYTES = 32 << 20

_HEADER = "header.json"
_DTYPES = ("|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<i8", "<f4", "<f8")

T = TypeVar("T")


@dataclass(frozen=True)
class FileKind:
    """What a file of this layout holds, and the newest version of that which can be read."""

    name: str
    version: int


MODEL_FILE = FileKind("Birdwing model", 2)


def save_model(model: Model, path: Path) -> None:
    """Write ``model`` atomically. The same model always gives the same bytes."""
    write_archive(model, MODEL_FILE, path)


def load_model(path: Path) -> Model:
    """Read a model, or raise ``InputError`` saying what is wrong with the file."""
    return read_archive(Model, MODEL_FILE, path)


def write_archive(content: object, kind: FileKind, path: Path) -> None:
    """Write ``archive_bytes`` atomically."""
    with replacing(path) as scratch:
        scratch.write_bytes(archive_bytes(content, kind))


def archive_bytes(content: object, kind: FileKind) -> bytes:
    """The file for a tree of dataclasses, arrays and plain values. Its ``kind`` comes first."""
    arrays: list[Array] = []

    def encode(node: Any) -> dict[str, Any]:
        if not isinstance(node, np.ndarray):
            return {field.name: getattr(node, field.name) for field in fields(node)}
        arrays.append(node.astype(node.dtype.newbyteorder("<"), copy=False))
        return {"$array": len(arrays) - 1, "dtype": arrays[-1].dtype.str, "shape": node.shape}

    header = {"kind": kind.name, "version": kind.version, "content": content}
    text = json.dumps(header, default=encode, allow_nan=False)
    if len(text) > MAX_HEADER_BYTES or len(text) + sum(a.nbytes for a in arrays) > MAX_BYTES:
        raise InputError(f"the file would be over the size limit of a {kind.name}")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for number, array in enumerate(arrays):
            archive.writestr(zipfile.ZipInfo(f"{number}.bin"), array.tobytes())
    return file.getvalue()


def read_archive(type: type[T], kind: FileKind, path: Path | BinaryIO) -> T:
    """Read what ``write_archive`` wrote, checking every field against ``type``."""
    try:
        with zipfile.ZipFile(path) as archive:
            content = _read_content(archive, kind)
        adapter = TypeAdapter(list[type], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
        return adapter.validate_python([content])[0]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][1:]))
        raise InputError(f"{path} is damaged at {where or 'its root'}: {first['msg']}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
    ) as error:
        raise InputError(f"{path} is cut short, damaged or not a {kind.name} ({error})") from error


def _read_content(archive: zipfile.ZipFile, kind: FileKind) -> Any:
    entries = {entry.filename: entry for entry in archive.infolist()}
    if sum(entry.file_size for entry in entries.values()) > MAX_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries.values()):
        raise InputError(f"it is a compressed archive, which a {kind.name} never is")
    if entries[_HEADER].file_size > MAX_HEADER_BYTES:
        raise InputError(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MiB")

    def decode(node: dict[str, Any]) -> Any:
        if "$array" not in node:
            return node
        if node["dtype"] not in _DTYPES:
            raise InputError(f"it holds an array of the unknown type {node['dtype']!r}")
        # Popping lets each entry be read once, so a header cannot multiply the memory taken.
        data = archive.read(entries.pop(f"{node['$array']}.bin"))
        return np.frombuffer(data, node["dtype"]).reshape(node["shape"])

    header = json.loads(archive.read(_HEADER), object_hook=decode)
    if header["kind"] != kind.name:
        raise InputError(f"it is a {header['kind']}, not a {kind.name}")
    if header["version"] not in range(1, kind.version + 1):
        raise InputError(
            f"it has format version {header['version']}, and this Birdwing reads up to "
            f"{kind.version}: upgrade Birdwing"
        )
    return header["content"]
