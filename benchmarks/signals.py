"""Signal models for an iCE40UP5K on three public recordings, none of which is in this project.

    python benchmarks/signals.py [--spoken DIR] [--watch FILE] [--bearings DIR] [--cores DIR]

--spoken    the Free Spoken Digit Dataset as train/DIGIT/*.wav and test/DIGIT/*.wav, whose own
            split tests on takes 0 to 4. The test clips are also joined into streams.
--watch     seglearn/data/watch_dataset.npy of the seglearn package: seven shoulder exercises.
            Each pair of its ten people is held out in turn. It is a pickle: trust its source.
--bearings  the Data folder of github.com/srigas/CWRU_Bearing_NumPy: Case Western Reserve
            University's 15 drive-end faults at 12 kHz. The slowest of four speeds is held out.
--cores     also generate each kind's last core there, simulate it on test data, and route it
            behind the iCEBreaker's UART bridge.

The peers are scikit-learn's MLP and random forest on float band energies. Times are CPU seconds.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from time import process_time

import numpy as np
import scipy.signal
import soundfile
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import birdwing
from birdwing.data import Data, load_data
from birdwing_golden.arrays import Array

DEVICE = "ice40-up5k"
GAP_SECONDS = 0.3, 1.0
NOISE_SPREADS = 3, 10, 30
"""In units of a sample. The quietest of the clips has a spread of 70."""

LATE_SECONDS = 0.5
SIMULATED, SIMULATED_SECONDS = 100, 30
"""About how many windows, and how much of the stream, go through a core."""


def trained(data: Data, seed: int) -> tuple[birdwing.Model, float]:
    start = process_time()
    model = birdwing.train(data, device=DEVICE, seed=seed, jobs=1)
    return model, process_time() - start


def spoken(folder: Path, seed: int, cores: Path | None) -> None:
    model, seconds = trained(load_data(folder), seed)
    test = load_data(folder, "test", model=model)
    fixed, exact = (np.mean(model.predict(test.x, fixed=f) == test.y) for f in (True, False))
    print(f"spoken: {fixed:.2%} ({exact:.2%} in float), trained in {seconds:.0f} s", flush=True)
    files, rng = sorted(folder.glob("test/*/*.wav")), np.random.default_rng(0)
    files = [files[number] for number in rng.permutation(len(files))]
    clips, rates = zip(*(soundfile.read(file, dtype="int16") for file in files), strict=True)
    gaps = (rng.uniform(*GAP_SECONDS, len(clips)) * rates[0]).astype(int)
    parts = [np.pad(clip, (gap, 0)) for clip, gap in zip(clips, gaps, strict=True)]
    ends = np.cumsum(list(map(len, parts)))
    starts, clean = ends - list(map(len, clips)), np.concatenate([*parts, np.zeros(rates[0])])
    labels = np.array([int(file.parent.name) for file in files])
    for spread in NOISE_SPREADS:
        stream = np.rint(clean + rng.normal(0, spread, len(clean))).clip(-32768, 32767)
        times, answers = birdwing.follow(model, stream)
        owners = np.searchsorted(starts, times) - 1
        timely = (owners >= 0) & (times <= ends[owners] + LATE_SECONDS * rates[0])
        reports = np.bincount(owners[timely], minlength=len(clips))
        right = timely & (reports[owners] == 1) & (answers == labels[owners])
        false = len(times) - np.count_nonzero(reports)
        share = right.sum() / len(clips)
        print(f"  stream in noise of {spread}: {share:.2%} once and right, {false} false reports")
    if cores:
        check_core(model, cores / "spoken", test, stream[: SIMULATED_SECONDS * rates[0], None])


def check_core(model: birdwing.Model, folder: Path, *tests: Data | Array) -> None:
    core = birdwing.generate(model, folder)
    for test in tests:
        run = birdwing.simulate(core, test)
        print(f"  simulated {run.samples} results, with {run.mismatches} mismatches", flush=True)
    print(f"  {run.clocks_per_sample} clocks a sample; {birdwing.build_board(core, 'icebreaker')}")


def windows(recordings: Iterator[tuple[Array, object, int]], window: int) -> Data:
    """Each ``(signal, label, group)``, as rows of one log, cut into half-overlapping windows."""
    signals, labels, groups = zip(*recordings, strict=True)
    lengths = list(map(len, signals))
    y, owners = np.repeat(labels, lengths), np.repeat(groups, lengths)
    return load_data(Data(np.concatenate(signals), y, groups=owners), window=window)


def watch(file: Path) -> Data:
    data = np.load(file, allow_pickle=True).item()
    # The rest of the people come between two recordings of one, so that each is a run of its own.
    order = np.lexsort((data["subject"], data["y"], data["side"]))
    return windows(((data["X"][n], data["y"][n], data["subject"][n] - 1) for n in order), 128)


def bearings(folder: Path) -> Data:
    files = sorted(folder.glob("*/*_DE12.npz"))
    speeds = sorted({file.parent for file in files})
    found = ((np.load(f)["DE"], f.stem.partition("_")[2], speeds.index(f.parent)) for f in files)
    return windows(found, 1024)


def band_energies(x: Array, points: int, edges: Array, means: bool) -> Array:
    power = scipy.signal.welch(x, nperseg=points, axis=1, detrend=False)[1]
    levels = np.log(np.add.reduceat(power, edges, axis=1) + 1e-12).reshape(len(x), -1)
    return np.hstack([levels, x.mean(axis=1)]) if means else levels


def held_out(
    name: str, data: Data, folds: list[Array], bands: Array, seed: int, cores: Path | None
) -> None:
    peers: dict[str, Callable[[], RandomForestClassifier]] = {
        "MLP": lambda: make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)),
        "forest": lambda: RandomForestClassifier(random_state=seed),
    }
    right, y = dict.fromkeys(("Birdwing", *peers), 0), data.labels
    for held in folds:
        model, seconds = trained(data.take(~held), seed)
        answers = {"Birdwing": model.predict(data.x[held])}
        for peer, make in peers.items():
            answers[peer] = make().fit(bands[~held], y[~held]).predict(bands[held])
        shares = {key: np.mean(answer == y[held]) for key, answer in answers.items()}
        right = {
            key: right[key] + share * held.sum() / np.sum(folds) for key, share in shares.items()
        }
        print(f"  {_listed(shares)}; {model.features.shape} features, {seconds:.0f} s", flush=True)
    print(f"{name}, {np.sum(folds):,} test windows: {_listed(right)}", flush=True)
    if cores:
        check_core(
            model, cores / name, data.take(held).take(slice(None, None, held.sum() // SIMULATED))
        )


def _listed(shares: dict[str, float]) -> str:
    return ", ".join(f"{key} {share:.2%}" for key, share in shares.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option in "--spoken", "--watch", "--bearings", "--cores":
        parser.add_argument(option, type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    threadpool_limits(1)
    if options.spoken:
        spoken(options.spoken, options.seed, options.cores)
    if options.watch:
        data = watch(options.watch)
        edges = np.unique(np.geomspace(1, 64, 16).astype(int))[:13]
        bands = band_energies(data.x, 128, edges, means=True)
        held_out(
            "watch",
            data,
            [data.groups // 2 == n for n in range(5)],
            bands,
            options.seed,
            options.cores,
        )
    if options.bearings:
        data = bearings(options.bearings)
        bands = band_energies(data.x, 256, np.arange(0, 128, 4), means=False)
        held_out("bearings", data, [data.groups == 0], bands, options.seed, options.cores)


if __name__ == "__main__":
    main()
