"""Tables and transforms on a small chip.

    python benchmarks/small_chips.py [TABLE ...] [--fft N ...] [--device NAME] [--route NAME ...]

Each table is split four to one. `train --device` and scikit-learn's MLPClassifier, on standardised
features, train on the same rows and are scored on the rest. A table's core is the one that
`generate` picks; a transform's is fully folded. The resources are estimates, except for the cores
named after --route, such as `fft:256` or a table's file name without its ending.
"""

import argparse
import sys
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import birdwing
from birdwing_golden.transforms.probes import as_samples, as_values, snr_db, white_noise

RESOURCES = "lut4", "multipliers", "block_rams", "single_port_rams"


def table(path, device, seed):
    data = birdwing.load_data(path, "all")
    x, held_x, y, held_y = train_test_split(
        data.x, data.labels, test_size=0.2, random_state=seed, stratify=data.labels
    )
    model = birdwing.train((x, y), device=device, seed=seed, jobs=1)
    peer = make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)).fit(x, y)
    ours, theirs = (100 * np.mean(one.predict(held_x) == held_y) for one in (model, peer))
    return model, f"{len(model.classes)} classes: {ours:.2f}%, MLP {theirs:.2f}%"


def transform(points):
    model = birdwing.fft(points)
    x = white_noise(model, 16) @ [1, 1j]
    snr = snr_db(np.fft.fft(x), as_values(model, model.predict(as_samples(model, x))))
    return model, f"{snr:.1f} dB"


def row(name, model, quality, routed, **options):
    figures = birdwing.estimate(model, **options)
    counts = [f"{figures[f'estimated_{key}']:,}" for key in RESOURCES]
    clock = ""
    if routed:
        with tempfile.TemporaryDirectory() as folder:
            core = birdwing.generate(model, folder, **options)
            built = asdict(birdwing.build(core, options["device"]))
        counts = [f"{built[key]:,} ({count})" for key, count in zip(RESOURCES, counts, strict=True)]
        clock = f"{built['fmax_mhz']:.1f}"
    bits = sum(layer.weights.size * layer.shape.weight.bits for layer in model.fixed.layers)
    cells = name, quality, f"{bits / 1024:.0f}", f"{figures['clocks_per_sample']:,}", *counts, clock
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", type=Path, help="files with the label last")
    parser.add_argument("--fft", nargs="*", type=int, default=[], metavar="N")
    parser.add_argument("--device", default="ice40-up5k")
    parser.add_argument("--route", nargs="*", default=[], metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| model | quality | weights, kbit | interval | LUT4 | multipliers | block RAMs ", end="")
    print("| single-port RAMs | MHz |\n" + "| --- " * 9 + "|")
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for path in options.tables:
            trained = table(path, options.device, options.seed)
            row(path.stem, *trained, path.stem in options.route, device=options.device)
    for points in options.fft:
        name, folded = f"fft:{points}", {"device": options.device, "interval": sys.maxsize}
        row(name, *transform(points), name in options.route, **folded)


if __name__ == "__main__":
    main()
