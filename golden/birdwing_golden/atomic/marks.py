"""Telling the files that Birdwing wrote by their first bytes."""

import re
from pathlib import Path
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["model", "base", "image", "report"]
"""The files that stand alone, under any name that the user gives."""

_HEAD_BYTES = 512

_KINDS: dict[Kind, bytes] = {
    "model": rb'PK\x03\x04.{26}header\.json\{"kind": "Birdwing model"',
    "base": rb'PK\x03\x04.{26}header\.json\{"kind": "Birdwing base"',
    "image": rb"BWI\d",
    "report": rb'<!doctype html>.*(<meta name="generator" content="Birdwing">| Birdwing</title>)',
}

_FOLDER_FILES = {
    "core.json": rb'\{\s*"name": "\w+",\s*"verilog": \[',
    "explore.json": rb'\{\s*"found": (true|false),',
    "mismatch.vcd": rb"\s*\$(version|date)\b",
    "*.stamp": rb"[0-9a-f]{16,64}\Z",
}
_BANNER = re.compile(rb"(\w+)[:,`]\s+[Gg]enerated by Birdwing")


def kind_of(file: Path) -> Kind | None:
    """Which of Birdwing's standalone files this is, if any."""
    head = _head(file)
    return next((kind for kind, mark in _KINDS.items() if re.match(mark, head, re.DOTALL)), None)


def is_marked(file: Path) -> bool:
    """Whether ``file`` looks like the one of that name that Birdwing writes into a folder."""
    head = _head(file)
    if banner := _BANNER.search(head):
        name = banner[1].decode()
        return file.name == f"{name}.v" or file.name.startswith(f"{name}_")
    # A plot and a bitstream have no mark of their own, so the file written with them vouches.
    if file.name == "explore.svg":
        return is_marked(file.with_suffix(".json"))
    if file.suffix in (".bit", ".bin"):
        return kind_of(file) == "image" or is_marked(file.with_suffix(".stamp"))
    return any(file.match(name) and re.match(mark, head) for name, mark in _FOLDER_FILES.items())


def _head(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as opened:
        return opened.read(_HEAD_BYTES)
