"""Calling a core's C driver from Python."""

import ctypes
import zlib
from pathlib import Path

from birdwing_sim.simulators.tools import find_verilator, run_tool

OK, BUS_ERROR, OTHER_CORE, BAD_IMAGE, OTHER_MODEL, STALLED, NOT_FINITE = range(7)
RELEASED = Path(__file__).parent / "golden" / "format_1" / "core"

_STRICT = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror -O2"


def compiled(library, *sources):
    """The sources as strict C99, in one shared library."""
    folders = [f"-I{source.parent}" for source in sources]
    flags = *_STRICT.split(), "-shared", "-fPIC", *folders, "-o", library
    run_tool(find_verilator().compiler, *flags, *(p for file in sources for p in ("-xc", file)))
    return ctypes.CDLL(library)


def opened(function, content):
    """The status of a driver's ``open_image``, and the image."""
    image = ctypes.create_string_buffer(64)
    image.content = content
    return function(image, content, ctypes.c_size_t(len(content))), image


def sealed(content):
    """An image with its CRC mended."""
    return bytes(content[:-4]) + zlib.crc32(content[:-4]).to_bytes(4, "little")
