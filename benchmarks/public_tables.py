"""Public classification files, exactly as they are stored, against a scikit-learn pipeline.

    python benchmarks/public_tables.py FOLDER [FILE ...] [--seed N]

FOLDER holds the files that docs/data.md lists. Birdwing gets each file and at most its label's
name. The pipeline of imputer, one-hot encoder, scaler and MLP gets what a careful user would give
it: the separator, the mark for a gap, and the columns to drop. Both train on the same rows. Small
files are cross-validated, so that every row is scored once. The first fold's core is simulated.
"""

import argparse
import csv
import warnings
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import birdwing

FOLDS = 5
ENOUGH_SCORED = 1000
SIMULATED = 200


@dataclass(frozen=True)
class File:
    """``label`` is given to Birdwing. Columns without a header are numbered from 1."""

    label: str | None = None
    header: bool = True
    drop: tuple[str, ...] = ()
    separator: str = ","


FILES = {
    "adult-train.csv": File(header=False),
    "titanic.csv": File("survived", drop=("name", "ticket", "cabin")),
    "penguins.csv": File("species"),
    "mpg.csv": File("origin", drop=("name",)),
    "credit.csv": File("default"),
    "wisc_bc_data.csv": File("diagnosis", drop=("id",)),
    "breast-cancer-wisconsin.data": File(header=False, drop=("1",)),
    "glass.data": File(header=False, drop=("1",)),
    "ecoli.data": File(header=False, drop=("1",), separator=r"\s+"),
    "horse-colic.data": File("24", header=False, drop=("3",), separator=r"\s+"),
    "hypothyroid.arff": File(),
}


def split_lines(path: Path, file: File) -> tuple[list[str], list[str]]:
    """The lines above the samples, and those of the samples."""
    lines = [line for line in path.read_text().splitlines(keepends=True) if line.strip()]
    start = int(file.header)
    if path.suffix == ".arff":
        lines = [line for line in lines if not line.startswith("%")]
        start = [line.strip().lower() for line in lines].index("@data") + 1
    return lines[:start], lines[start:]


def peer_table(rows: list[str], head: list[str], file: File) -> tuple[pd.DataFrame, pd.Series]:
    text = StringIO("".join(rows))
    frame = pd.read_csv(text, sep=file.separator, header=None, na_values="?", skipinitialspace=True)
    names = next(csv.reader(head)) if len(head) == 1 else range(1, frame.shape[1] + 1)
    frame.columns = list(map(str, names))
    labels = frame.pop(file.label or frame.columns[-1]).astype(str)
    return frame.drop(columns=list(file.drop)).dropna(axis=1, how="all"), labels


def peer(seed: int) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (words, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, MLPClassifier(random_state=seed))


def measure(path: Path, scratch: Path, seed: int, simulate: bool) -> str:
    file = FILES[path.name]
    head, rows = split_lines(path, file)
    x, y = peer_table(rows, head, file)
    parts = scratch / f"train{path.suffix}", scratch / f"test{path.suffix}"
    right, seconds, scored, mismatches = np.zeros(2), np.zeros(2), [], None
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(x, y):
        # Birdwing refuses a gap in a column that had none in training. Such a row counts as wrong.
        refused = (x.iloc[test].isna() & x.iloc[train].notna().all()).any(axis=1).to_numpy()
        for part, chosen in zip(parts, (train, test[~refused]), strict=True):
            part.write_text("".join(head + [rows[row] for row in chosen]))
        start = process_time()
        model = birdwing.train(parts[0], label=file.label, seed=seed, jobs=1)
        between = process_time()
        fitted = peer(seed).fit(x.iloc[train], y.iloc[train])
        seconds += between - start, process_time() - between
        answers = birdwing.predict(model, parts[1]).astype(str), fitted.predict(x.iloc[test])
        wanted = y.iloc[test].to_numpy()
        right += np.sum(answers[0] == wanted[~refused]), np.sum(answers[1] == wanted)
        if simulate and mismatches is None:
            core = birdwing.generate(model, scratch / "core")
            mismatches = birdwing.simulate(core, parts[1], samples=SIMULATED).mismatches
        scored.append(len(test))
        if sum(scored) >= ENOUGH_SCORED:
            break
    ours, theirs = 100 * right / sum(scored)
    times = " | ".join(f"{each / len(scored):.1f}" for each in seconds)
    option = f"`--label {file.label}`" if file.label else ""
    return (
        f"{option} | {len(rows):,} | {sum(scored):,} | {ours:.1f} | {theirs:.1f} "
        f"| {ours - theirs:+.1f} | {mismatches} | {times}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", nargs="*", default=FILES, help="only these of the files")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-simulate", action="store_true")
    options = parser.parse_args()
    print("| file | options | rows | scored | Birdwing, % | pipeline, % | difference ", end="")
    print("| mismatches | Birdwing, s | pipeline, s |\n" + "| --- " * 10 + "|")
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "The least populated class")
    for name in options.files:
        with TemporaryDirectory() as scratch, threadpool_limits(1):
            row = measure(
                options.folder / name, Path(scratch), options.seed, not options.no_simulate
            )
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
