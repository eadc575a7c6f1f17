"""Results on standard output, and progress on standard error."""

import csv
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import isfinite
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from birdwing_golden.progress import Advance

from .. import wording

if TYPE_CHECKING:
    from birdwing_golden.arrays import Array

_NAME_WIDTH = 29


def show(summary: Mapping[str, Any], as_json: bool = False) -> None:
    """Print figures as one JSON object, or for a reader. Users' text is never markup."""
    if as_json:
        print(json.dumps(_finite(summary), default=str), flush=True)
        return
    lines = wording.lines(summary)
    width = max(_NAME_WIDTH, *(len(name) for name, _ in lines))
    print("\n".join(f"{name:{width}}  {text}" for name, text in lines), flush=True)
    console = Console(markup=False, emoji=False, highlight=False)
    for rows in filter(wording.is_table, summary.values()):
        heading, cells = wording.table(rows)
        columns = (Column(name, justify="right", overflow="fold") for name in heading)
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in cells:
            table.add_row(*row)
        console.print("", table)


def show_answers(answers: "Array", as_json: bool) -> None:
    """Print a label or a vector for each sample, one a line. A rejected sample's line is empty.

    In JSON a complex value is a pair.
    """
    if as_json:
        if answers.dtype.kind == "c":
            answers = answers[..., None].view(answers.real.dtype)
        show({"samples": len(answers), "predictions": answers.tolist()}, as_json)
    elif answers.ndim == 1:
        sys.stdout.writelines("\n" if one is None else f"{one}\n" for one in answers.tolist())
    else:
        for row in answers:
            print(",".join(str(value).strip("()") for value in row.tolist()))


def show_scores(answers: "Array", classes: Sequence[Any], scores: "Array", as_json: bool) -> None:
    """Print each sample's label and ``scores[sample, class]``, as a CSV table with a header."""
    if as_json:
        table = {"predictions": answers.tolist(), "classes": classes, "scores": scores.tolist()}
        print(json.dumps({"samples": len(answers), **table}), flush=True)
        return
    cells = {label: _csv_text(label) for label in (*classes, None)}
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["prediction", *(cells[label] for label in classes)])
    rows = zip(answers.tolist(), scores.tolist(), strict=True)
    writer.writerows([cells[answer], *row] for answer, row in rows)


def _csv_text(label: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    formula = isinstance(label, str) and re.match(r"[=@\t\r]|[+-](?![\d.]*$)", label)
    return f"'{label}" if formula else label


def _finite(value: Any) -> Any:
    """JSON has no infinity, so an exact result's signal-to-noise ratio becomes null."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not isfinite(value) else value


class ProgressBars:
    """A listener that shows a bar for each running task, or in a log a line as each starts."""

    def __init__(self) -> None:
        self._logged: set[str] = set()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[Advance]:
        bars = self._bars
        if not bars.console.is_terminal:
            if description not in self._logged:
                self._logged.add(description)
                print(f"{description}...", file=sys.stderr, flush=True)
            yield lambda _: None
            return
        task = bars.add_task(description, total=total)
        bars.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()
