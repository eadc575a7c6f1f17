"""Frozen cores beside da4ml and HGQ2, all routed on ecp5-85k at grade 8: docs/frozen.md's tables.

    python benchmarks/frozen.py import
    python benchmarks/frozen.py tables HGQ_PYTHON TABLE ...
    python benchmarks/frozen.py growth

A table is a file of comma-separated numbers with the label last. HGQ_PYTHON is the interpreter
of the environment that hgq_peer.py describes. Each figure is kept in the ``--work`` folder, so an
interrupted run resumes; use a new folder after any change to Birdwing.
"""

import argparse
import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import da4ml_peer as peer
import numpy as np
from da4ml.types import CombLogic
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import birdwing
from birdwing import Data, Model
from birdwing_golden.network.chain import InputQuantiser, Network
from birdwing_golden.network.fixed_layer import Scale
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.network.model import Features
from birdwing_hw.flow.build import synthesise_core

Row = dict[str, Any]

FROZEN = {"frozen": True, "packed": True, "device": peer.DEVICE.name}

CHAINS_PER_STAGE = 3
"""How the peer is pipelined. Our core is then given as many clocks as it has stages."""

SHARES = (0.55,)
"""Our budgets on a table, as shares of the peer's LUT4. ``max_lut`` allows for a quantiser and a
longer pipeline than these cores have, so this comes to about half."""


def accuracy(model: Model, data: Data) -> float:
    return float(np.mean(model.predict(data.x) == data.y))


def trained(path: Path, train: Callable[[], Model]) -> Model:
    if not path.exists():
        birdwing.save_model(train(), path)
    return birdwing.load_model(path)


def routed(model: Model, test: Data, folder: Path, **options: Any) -> Row:
    """Our whole core on quantised features, as the peers take them. A mismatch raises."""

    # On a small test set, Icarus is done before Verilator has compiled.
    simulator = "icarus" if test.x.size < 200_000 else "verilator"

    def measure() -> Row:
        core = birdwing.generate(model, folder, **FROZEN, **options)
        run = birdwing.simulate(core, test, simulator=simulator)
        built = birdwing.build(core, peer.DEVICE.name, speed=peer.SPEED)
        return {
            **{key: getattr(run, key) for key in ("accuracy", "mismatches", "latency_clocks")},
            **{
                key: getattr(built, key) for key in ("fmax_mhz", "latency_ns", "lut4", "flip_flops")
            },
        }

    return dict(peer.cached(folder.with_suffix(".json"), measure))


def imported(options: argparse.Namespace) -> Iterator[Row]:
    """A 16-24-5 network from scikit-learn, with inputs, weights and values of ``--bits`` each."""
    x, y = make_classification(8000, 16, n_informative=12, n_classes=5, random_state=0)
    train, test = Data(x[:6000], y[:6000]), Data(x[6000:], y[6000:])
    mlp = MLPClassifier((24,), max_iter=1000, random_state=0).fit(train.x, train.y)
    for bits in options.bits:
        model = birdwing.import_sklearn(mlp, train.x, weight_bits=bits, bits=bits, input_bits=bits)
        work, name = options.work / f"import{bits}", f"{bits} bits"
        pipeline = peer.pipelined(peer.circuit_of(model.fixed), CHAINS_PER_STAGE)
        theirs = peer.checked(pipeline, model, test, work / "da4ml") | peer.built(pipeline, work)
        yield {"work": name, "design": "da4ml", **theirs}
        ours = routed(model, test, work / "core", latency=theirs["latency_clocks"])
        yield {"work": name, "design": "Birdwing", **ours}


def split(path: Path) -> dict[str, Data]:
    """64%, 16% and 20% of a table, standardised on the first part."""
    table = np.loadtxt(path, str, delimiter=",")
    x, y = table[:, :-1].astype(float), np.unique(np.char.strip(table[:, -1]), True, True)[2]
    rest, test = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
    train, validation = train_test_split(rest, test_size=0.2, stratify=y[rest], random_state=0)
    spread = x[train].std(axis=0)
    x = ((x - x[train].mean(axis=0)) / np.where(spread, spread, 1)).astype(np.float32)
    parts = {"train": train, "validation": validation, "test": test}
    return {name: Data(x[rows], y[rows]) for name, rows in parts.items()}


def hgq(python: Path, data: dict[str, Data], work: Path) -> Row:
    """``mismatches`` counts the test samples with any score that differs from Keras's."""
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "peer.npz").exists():
        arrays = {f"{name}_{key}": getattr(data[name], key) for name in data for key in "xy"}
        np.savez(work / "data.npz", **arrays)
        subprocess.run([python, Path(__file__).with_name("hgq_peer.py"), work], check=True)
    result, test = np.load(work / "peer.npz"), data["test"]
    pipeline = peer.pipelined(CombLogic.load(work / "circuit.json"), CHAINS_PER_STAGE)
    scores = peer.simulate(pipeline, test.x, work / "da4ml")
    return {
        "validation": float(result["front"][result["chosen"], 1]),
        "accuracy": float(np.mean(scores.argmax(axis=1) == test.y)),
        "mismatches": int((scores != result["test_scores"]).any(axis=1).sum()),
        **peer.built(pipeline, work),
    }


def tables(options: argparse.Namespace) -> Iterator[Row]:
    for path in options.tables:
        data, work = split(path), options.work / path.stem
        theirs = peer.cached(work / "hgq.json", partial(hgq, options.python, data, work / "hgq"))
        yield {"work": path.stem, "design": "HGQ2", **theirs}
        for size in (round(share * theirs["lut4"]) for share in options.shares):
            recipe = {"method": "auto", "frozen": True, "max_lut": size}
            model = trained(work / f"{size}.bw", partial(birdwing.train, data["train"], recipe))
            ours = routed(
                model, data["test"], work / f"core{size}", latency=theirs["latency_clocks"]
            )
            validation = accuracy(model, data["validation"])
            yield {"work": path.stem, "design": f"max_lut {size}", "validation": validation, **ours}


def growth(options: argparse.Namespace) -> Iterator[Row]:
    """CPU seconds for a layer of 32 inputs and 4-bit weights, with ten times the outputs."""
    for outputs in 8, 80:
        wiring = Wiring.dense(32, outputs)
        weights = np.random.default_rng(0).integers(-8, 8, wiring.weight_shape).astype(float)
        model = Model(
            Features((32,)),
            Network((Layer(wiring, weights, activation="relu"),)),
            InputQuantiser(Format(8, signed=False), 4),
            (Scale(4, 4, 1.0, 5),),
        )
        start = sum(os.times()[:4])
        core = birdwing.generate(model, options.work / f"growth{outputs}", **FROZEN)
        generated = sum(os.times()[:4])
        lut4 = synthesise_core(core, peer.DEVICE.name).lut4
        seconds = {"generate_s": generated - start, "synthesise_s": sum(os.times()[:4]) - generated}
        yield {"work": "growth", "weights": weights.size, "lut4": lut4, **seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/frozen"))
    commands = parser.add_subparsers(required=True)

    def command(name: str, run: Callable[..., Iterator[Row]]) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    command("import", imported).add_argument("--bits", type=int, nargs="+", default=[6])
    on_tables = command("tables", tables)
    on_tables.add_argument("python", type=Path)
    on_tables.add_argument("tables", type=Path, nargs="+")
    on_tables.add_argument("--shares", type=float, nargs="+", default=SHARES)
    command("growth", growth)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for row in options.run(options):
        cells = (f"{k} {v:.5g}" if isinstance(v, float) else f"{k} {v}" for k, v in row.items())
        print(", ".join(cells), flush=True)


if __name__ == "__main__":
    main()
