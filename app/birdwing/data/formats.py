"""Tables from text, Excel, Parquet and ARFF files and from OpenML, through pandas and SciPy."""

import html
import io
import json
import re
import warnings
import zipfile
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from birdwing_golden.errors import InputError

from .cells import decimal_mark, folded, is_word
from .layout import LABEL_NAMES, Hints, find_layout
from .samples import check_size, open_bytes
from .table import Cells, Table, listed

_MANY = 150


def read_table(path: Path, hints: Hints) -> Table:
    """Read a file by its suffix. Any but those of the other formats is delimited text."""
    check_size(path.stat().st_size)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        from pyarrow.parquet import read_metadata

        sizes = read_metadata(path)
        check_size(8 * sizes.num_rows * sizes.num_columns)
        return Table.of(pd.read_parquet(path))
    if suffix == ".arff":
        return _read_arff(_text(path))
    text = _sheet(path) if suffix in (".xlsx", ".xlsm") else _text(path)
    return _read_delimited(text.encode(), hints)


def fetch_table(name: str) -> Table:
    """The OpenML data set of this name or number, which scikit-learn downloads and caches."""
    from sklearn import datasets

    which = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        found = datasets.fetch_openml(**which, as_frame=True)
    except (OSError, ValueError) as error:
        raise InputError(f"OpenML did not give it ({error})") from error
    return replace(Table.of(found.frame, typed=False), targets=tuple(found.target_names))


def _text(path: Path) -> str:
    content = bytearray()
    with open_bytes(path) as file:
        while block := file.read(1 << 24):
            content += block
            check_size(len(content))
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")  # What Excel on Windows saves.
    if "\0" in text:
        raise InputError("it is not a text table: save it as CSV, or give it its format's suffix")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _sheet(path: Path) -> str:
    """A workbook's table as CSV, since a sheet too may have a title, margins or no header."""
    with zipfile.ZipFile(path) as listing:
        check_size(sum(entry.file_size for entry in listing.infolist()))
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    tables = [name for name, sheet in sheets.items() if min(sheet.shape) > 1]
    if len(tables) > 1:
        raise InputError(f"its sheets {listed(tables)} each hold a table: save one by itself")
    sheet = sheets[tables[0]] if tables else max(sheets.values(), key=len)
    return str(sheet.to_csv(header=False, index=False, sep="\t", lineterminator="\n"))


def _read_arff(text: str) -> Table:
    from scipy.io import arff

    # SciPy takes only ASCII, and keeps some of the spaces around a comma.
    plain = re.sub(r"[ \t]*,[ \t]*", ",", text).encode("ascii", "xmlcharrefreplace").decode()
    try:
        rows, _ = arff.loadarff(io.StringIO(plain))
    except (arff.ArffError, NotImplementedError, ValueError, IndexError, StopIteration) as error:
        raise InputError(f"SciPy cannot read this ARFF ({error}): save it as CSV") from error
    frame = pd.DataFrame(rows).rename(columns=html.unescape)
    for name in frame.select_dtypes(object):
        words = frame[name].astype("category").map(lambda word: html.unescape(word.decode()))
        frame[name] = words.mask(words == "?")
    return Table.of(frame, typed=False)


def _read_delimited(content: bytes, hints: Hints) -> Table:
    delimiter, header, head = find_layout(content, hints)
    heads = list(zip_longest(*(row.cells for row in head), fillvalue=""))
    found = decimal_mark(chain(*heads))
    mark = found or ("," if delimiter == ";" else ".")
    width = len(header) if header else max(len(row.cells) for row in head[:3])
    names = header or [str(place) for place in range(1, width + 1)]
    # A column that may be the label is read as text, since 007 and 1.50 must keep their spelling.
    labels = {*LABEL_NAMES, folded(hints.label), folded(names[-1])}
    texts = {
        place: str
        for place, (name, cells) in enumerate(zip(names, heads, strict=False))
        if is_word(cells[0])
        or (labels & {folded(name), str(place + 1)} and len(set(cells)) < _MANY)
    }
    too_long = f"has more cells than the table's {width} columns"
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(content.split(b"\n", head[0].line)[-1]),
                sep=r"\s+" if delimiter == " " else delimiter,
                decimal=mark if mark != delimiter else ".",
                names=range(max(width, len(heads)) + 1),
                dtype=texts,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
            )
    except pd.errors.ParserError as error:
        if not (place := re.search(r"in line (\d+)|starting at row (\d+)", str(error))):
            raise
        row = head[0].number + (int(place[1]) - 1 if place[1] else int(place[2]))
        raise InputError(
            f"row {row} {too_long if place[1] else 'has an unclosed quote'}"
        ) from error

    rows = np.arange(len(frame)) + head[0].number
    if (
        extra := frame.iloc[:, width:].replace(r"^\s+$", None, regex=True).notna().any(axis=1)
    ).any():
        raise InputError(f"row {rows[extra.argmax()]} {too_long}")
    columns = [Cells.of(name, place + 1, frame[place], mark) for place, name in enumerate(names)]
    reals = (cells.values for cells in columns if cells.values.dtype.kind == "f")
    settled = bool(found) or any(np.nansum(values % 1) for values in reals)
    table = _without(Table(columns, rows, bool(header), mark, settled), [""] * width)
    if delimiter == " " and (short := table.columns[-1].holds("")).any():
        raise InputError(f"row {table.rows[short.argmax()]} has fewer than {width} cells")
    return _without(table, header) if header else table  # Joined files repeat their header.


def _without(table: Table, row: list[str]) -> Table:
    """Drop the rows that hold exactly these cells."""
    same = np.ones(len(table.rows), bool)
    for cells, word in zip(table.columns, row, strict=True):
        same &= cells.holds(word)
        if not same.any():
            return table
    return table.take(~same)
