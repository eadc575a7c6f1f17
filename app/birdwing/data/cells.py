"""What the text in a cell means: a number, a gap, or one spelling of a word."""

import re
from collections.abc import Iterable, Sequence
from math import isfinite
from unicodedata import normalize

GAPS = ("", "?", "na", "n/a", "nan", "null", "#n/a", "#nv")
_GAP = re.compile("|".join([*map(re.escape, GAPS), "#[a-z/0]+[!?]"]), re.IGNORECASE)
_NO_NUMBER = frozenset({"-", "--", ".", "none", "missing", "unknown"})
_CODE = 3
_GROUPING, _CURRENCIES = " \u00a0\u202f'\u2019", "$€£¥ \u00a0"
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+(?:[{mark}]\d*)?"
        rf"|(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?)"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", other + _GROUPING) for mark, other in (".,", ",.")}
# Codes such as 007, and serial numbers too long for a float, are not plain.
_PLAIN = re.compile(r"[-+]?(0|[1-9]\d{0,14})(\.\d*|,(?!\d{3}$)\d+)?([eE][-+]?\d\d?)?")


def number(cell: str, mark: str) -> float | None:
    """The finite value of ``cell``, if it has one when ``mark`` stands before the decimals."""
    text = cell.replace("\u2212", "-").removesuffix("%").strip(_CURRENCIES)
    if not _NUMBERS[mark].fullmatch(text):
        return None
    value = float(
        text.translate(_TO_PYTHON[mark]) + "e-2" * (cell[-1] == "%" and "e" not in text.lower())
    )
    return value if isfinite(value) else None


def any_number(cell: str) -> float | None:
    """The value of ``cell`` with either decimal mark."""
    value = number(cell, ".")
    return number(cell, ",") if value is None else value


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that is a number with only one of the two."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if number(cell, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def is_gap(cell: str) -> bool:
    """Whether ``cell`` stands for a missing value in any column, as a spreadsheet error does."""
    return bool(_GAP.fullmatch(cell))


def lacks_number(cell: str) -> bool:
    """Whether ``cell`` is a gap among numbers. Among words, ``none`` is a word like any other."""
    return is_gap(cell) or cell.lower() in _NO_NUMBER


def is_word(cell: str) -> bool:
    """Whether ``cell`` is text: neither a number nor the lack of one."""
    return any_number(cell) is None and not lacks_number(cell)


def meaning(word: str) -> str | float:
    """What all spellings of a label or a category share.

    Case counts in a single letter, and in a short code such as ``hId``, which no habit would write.
    """
    word = " ".join(normalize("NFKC", word).split())
    if _PLAIN.fullmatch(word):
        return float(word.replace(",", "."))
    word = word.removesuffix(".") or word
    habitual = word in (word.lower(), word.upper(), word.title())
    return word.casefold() if len(word) > _CODE or (len(word) > 1 and habitual) else word


def indices(words: Iterable[str], known: Sequence[str]) -> list[int]:
    """The place in ``known`` of each word in any spelling, or -1.

    Spreadsheets turn 007 into 7, so a number that matches nothing else matches by its value.
    """
    places = {any_number(word): place for place, word in enumerate(known)}
    places.pop(None, None)
    meanings = {meaning(word.lower()): place for place, word in enumerate(known) if len(word) > 1}
    meanings |= {meaning(word): place for place, word in enumerate(known)}
    exact = {word: place for place, word in enumerate(known)}
    return [
        exact.get(word, meanings.get(meaning(word), places.get(any_number(word), -1)))
        for word in words
    ]


def folded(name: str) -> str:
    """A column's name without the differences of case and spacing."""
    return " ".join(normalize("NFKC", name).casefold().split())
