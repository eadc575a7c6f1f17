"""Accuracy against routed rate on MNIST: writes docs/results.md and docs/results.svg.

    python benchmarks/mnist.py MNIST_FOLDER [--work FOLDER] [--only NAME ...]

A whole run takes about three hours of one core. Each design's figures are kept in the work
folder, so an interrupted run resumes; use a new folder after any change to Birdwing.
"""

import argparse
import json
import re
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from stock_route import stock_route
from threadpoolctl import threadpool_limits

import birdwing
from birdwing import Data, Model

DOCS = Path(__file__).parent.parent / "docs"
RECIPES = ("frozen", "fastest", "fast", "accurate", "compact", "tiny", "perceptron")
STOCK = "fast, stock flow"
DESIGNS = (*RECIPES[:3], STOCK, *RECIPES[3:], "da4ml")
OPTIONS = {"frozen": {"packed": True}, "compact": {"spare_members": 2}}
SEEDS = (0, 1, 2)
PUBLISHED = {"FINN": (12.3e6, 0.958)}
"""From the abstract of arXiv 1612.07119."""

Row = dict[str, Any]


def kept(path: Path, measure: Callable[[], Row]) -> Row:
    if not path.exists():
        path.write_text(json.dumps(measure(), indent=2))
    return dict(json.loads(path.read_text()))


def train_once(recipe: str, seed: int, train: Data, test: Data, path: Path) -> Row:
    """Times are CPU seconds on one thread."""
    start = time.process_time()
    model = birdwing.train(train, recipe, seed=seed, jobs=1)
    seconds = time.process_time() - start
    birdwing.save_model(model, path)
    accuracy = np.mean(model.predict(test.x) == test.y)
    in_float = np.mean(model.predict(test.x, fixed=False) == test.y)
    return {"accuracy": accuracy, "float": in_float, "seconds": seconds}


def route(model: Model, test: Data, folder: Path) -> Row:
    start = time.process_time()
    model.predict(test.x)
    rate = len(test.x) / (time.process_time() - start)
    options = OPTIONS.get(folder.name, {})
    core = birdwing.generate(model, folder, **options)
    run = birdwing.simulate(core, test)
    built = asdict(birdwing.build(core, str(model.device)))
    del built["netlist"]
    return {
        **built,
        "estimate": birdwing.estimate(model, **options),
        "clocks_per_sample": run.clocks_per_sample,
        "mismatches": run.mismatches,
        "macs": model.network.macs,
        "cpu_rate": rate,
        "reloadable": not core.info.frozen,
    }


def through_stock_flow(row: Row, folder: Path) -> Row:
    """The same Verilog, through plain synth_ecp5 and nextpnr."""
    core = birdwing.CoreFolder.open(folder)
    used = kept(folder.with_name("stock.json"), lambda: stock_route(core))
    mhz = used["routed_mhz"]
    rates = {
        "samples_per_second": 1e6 * mhz / core.info.clocks_per_sample,
        "latency_ns": 1e3 * core.info.latency_clocks / mhz,
    }
    return row | used | rates | {"fmax_mhz": mhz, "estimate": None}


def measure(name: str, train: Data, test: Data, work: Path) -> Row:
    if name == "da4ml":
        from da4ml_peer import measure as measure_peer

        peer = kept(work / "da4ml.json", lambda: measure_peer(train, test, work / "da4ml"))
        return {"device": "ecp5-85k", "reloadable": False, **peer}
    if name == STOCK:
        return through_stock_flow(measure("fast", train, test, work), work / "fast")
    seeds = [
        kept(path.with_suffix(".json"), lambda s=seed, p=path: train_once(name, s, train, test, p))
        for seed in SEEDS
        for path in [work / f"{name}-{seed}.bw"]
    ]
    model = birdwing.load_model(work / f"{name}-{SEEDS[0]}.bw")
    row = kept(work / f"{name}.json", lambda: route(model, test, work / name))
    means = {key: np.mean([seed[key] for seed in seeds]) for key in seeds[0]}
    return {**row, **means, "seeds": [seed["accuracy"] for seed in seeds]}


def table(rows: dict[str, Row], columns: dict[str, Callable[[Row], str]]) -> str:
    lines = [["Design", *columns], ["---"] * (len(columns) + 1)]
    lines += [
        [re.sub(r"^\w+", r"`\g<0>`", name), *(cell(row) for cell in columns.values())]
        for name, row in rows.items()
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def page(rows: dict[str, Row]) -> str:
    ours = {name: row for name, row in rows.items() if name in RECIPES}

    def with_estimate(key: str) -> Callable[[Row], str]:
        return lambda r: (
            f"{r[key]:,}"
            + (f" ({r['estimate'][f'estimated_{key}']:,})" if r.get("estimate") else "")
        )

    def clock(r: Row) -> str:
        capped = r.get("routed_mhz", 0) > r["fmax_mhz"]
        return f"{r['fmax_mhz']:.1f}" + (
            f" (our cap; routed {r['routed_mhz']:.1f})" if capped else ""
        )

    rates = {
        "Device": lambda r: r["device"],
        "Test accuracy": lambda r: f"{r['accuracy']:.2%}",
        "Images a second": lambda r: f"{r['samples_per_second']:,.0f}",
        "MHz": clock,
        "Clocks an image": lambda r: str(r["clocks_per_sample"]),
        "Latency, µs": lambda r: f"{r['latency_ns'] / 1000:.3g}",
        "Mismatches": lambda r: str(r["mismatches"]),
        "Reloadable": lambda r: "yes" if r["reloadable"] else "no",
    }
    names = ("LUT4", "Flip-flops", "Multipliers", "Block RAMs")
    keys = ("lut4", "flip_flops", "multipliers", "block_rams")
    areas = {name: with_estimate(key) for name, key in zip(names, keys, strict=True)}
    models = {
        "Seeds 0, 1, 2": lambda r: ", ".join(f"{seed:.2%}" for seed in r["seeds"]),
        "Float": lambda r: f"{r['float']:.2%}",
        "Training, s": lambda r: f"{r['seconds']:.0f}",
        "MACs an image": lambda r: f"{r['macs']:,}",
        "Golden model, images a second": lambda r: f"{r['cpu_rate']:,.0f}",
        "Core over golden model": lambda r: f"{r['samples_per_second'] / r['cpu_rate']:.1f}x",
    }
    peer = f"\n\nThe peer is {rows['da4ml']['description']}." if "da4ml" in rows else ""
    return f"""# MNIST results

`benchmarks/mnist.py` writes this page. [Benchmarks](benchmarks.md) gives the method.

![Test accuracy against images a second](results.svg)

{table(rows, rates)}{peer}

## Resources

The estimate that `generate` prints is in brackets.

{table(rows, areas)}

## Models

{table(ours, models)}
"""


def plot(rows: dict[str, Row], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    points = {name: (row["samples_per_second"], row["accuracy"]) for name, row in rows.items()}
    reloadable = {k: v for k, v in points.items() if rows[k]["reloadable"] and k != STOCK}
    groups = (
        ("Birdwing, reloadable", "o", reloadable),
        ("Birdwing, constant weights", "D", {"frozen": points["frozen"]}),
        ("Peer in the same flow, constant weights", "s", {"da4ml": points["da4ml"]}),
        ("Published, on a Xilinx ZC706", "x", PUBLISHED),
    )
    for label, marker, group in groups:
        rates, accuracies = np.reshape(list(group.values()), (-1, 2)).T
        axes.scatter(rates, 100 * accuracies, marker=marker, label=label)
        for name, (rate, accuracy) in group.items():
            axes.annotate(
                name, (rate, 100 * accuracy), (0, 6), textcoords="offset points", ha="center"
            )
    axes.set(xscale="log", xlabel="images a second", ylabel="MNIST test accuracy, %")
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mnist", type=Path)
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"))
    parser.add_argument("--only", nargs="+", choices=DESIGNS, help="write no page")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    train, test = (birdwing.load_data(options.mnist, split) for split in ("train", "test"))
    with threadpool_limits(1):
        rows = {name: measure(name, train, test, options.work) for name in options.only or DESIGNS}
    if options.only:
        print(json.dumps(rows, indent=2))
    else:
        (DOCS / "results.md").write_text(page(rows), encoding="utf-8")
        plot(rows, DOCS / "results.svg")


if __name__ == "__main__":
    main()
