"""Turns a large RAM's initial rows into data, which Verilator need not compile.

Verilator makes a C++ statement of each row. For a core with millions of weights, those statements
would be nearly all of the build.
"""

import os
import re
from itertools import count
from pathlib import Path

LEAST_ROWS = 64

_ROW = re.compile(rb" *(\w+|\\\S+ )\[(\d+)\] = (\d+)'(h[0-9a-f]+|d\d+);\n")
_BLOCK = re.compile(rb"^ *initial begin\n((?:%s)+) *end$" % _ROW.pattern, re.M)


def with_rows_as_data(source: Path, data: Path, copy: Path) -> Path:
    """``source``, or a ``copy`` that means the same and reads rows from files in ``data``.

    Only a block that plainly fills one RAM, from row 0 and in order, becomes a ``$readmemh``.
    Every line keeps its number.
    """
    numbers = count()

    def convert(block: re.Match[bytes]) -> bytes:
        names, rows, widths, literals = zip(*_ROW.findall(block[1]), strict=True)
        words = [int(text[1:], 16 if text.startswith(b"h") else 10) for text in literals]
        if (
            len(rows) < LEAST_ROWS
            or len(set(names)) + len(set(widths)) > 2
            or list(map(int, rows)) != list(range(len(rows)))
            or max(words).bit_length() > int(widths[0])
        ):
            return block[0]
        file = data / f"{copy.stem}-{next(numbers)}.hex"
        file.write_bytes(b"".join(b"%x\n" % word for word in words))
        path = b"".join(b"\\%03o" % byte for byte in os.fsencode(file))
        call = b'initial $readmemh("%s", %s, 0, %d);' % (path, names[0], len(rows) - 1)
        return call + b"\n" * (len(rows) + 1)

    text = source.read_bytes()
    converted = _BLOCK.sub(convert, text)
    if converted == text:
        return source
    copy.write_bytes(converted)
    return copy
