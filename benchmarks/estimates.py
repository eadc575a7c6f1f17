"""The resource estimate against synthesis, on cores of random shapes.

    python benchmarks/estimates.py [--seed N] [--designs N] [--serial]

The estimate's constants were fitted to the designs of seeds 0 and 1.
"""

import argparse
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from birdwing_hw.flow.build import synthesise_core
from birdwing_hw.generate import generate
from birdwing_hw.plan.estimate import estimate
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from random_models import random_model


def designs(rng, serial):
    """Yield random models with options, for ever, leaving out those that do not fit."""
    while True:
        device = rng.choice(["ecp5-85k", "ecp5-25k", "ice40-up5k"])
        kind = rng.choice(["energy", "energy", "centred", "maximum", None])
        shared = (int(rng.integers(4, 17)), int(rng.integers(2, 9)))
        model = random_model(
            features=int(rng.integers(16, 300)),
            shared=[shared] * int(rng.integers(2)),
            planes=[8] * int(rng.integers(1, 3)),
            classes=int(rng.integers(2, 11)),
            members=int(rng.integers(1, 4)),
            functions=int(rng.integers(2, 9)),
            kind=kind,
            activation=rng.choice(["relu", "linear", "sigmoid"]),
            input_bits=int(rng.integers(1, 9)),
            weight_bits=int(rng.integers(3, 9)),
            output_bits=int(rng.integers(4, 11)),
        )
        lanes = int(rng.integers(4, 24 if device == "ice40-up5k" else 200))
        interval = sys.maxsize if serial else -(-model.network.macs // lanes)
        options = CoreOptions(interval, device=str(device))
        plan = plan_core(model, options)
        if not estimate(plan).shortage(plan.device):
            yield model, options


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--designs", type=int, default=12)
    parser.add_argument("--serial", action="store_true", help="fold each core fully")
    arguments = parser.parse_args()
    errors = []
    drawn = designs(np.random.default_rng(arguments.seed), arguments.serial)
    for _, (model, options) in zip(range(arguments.designs), drawn, strict=False):
        with tempfile.TemporaryDirectory() as scratch:
            folder = generate(model, scratch, options)
            estimated = asdict(estimate(folder.plan))
            measured = asdict(synthesise_core(folder, options.device))
        errors.append([(estimated[key] - n) / max(n, 1) for key, n in measured.items()])
        counts = ", ".join(f"{key} {estimated[key]} for {n}" for key, n in measured.items())
        print(f"{options.device}, {folder.plan.mac_lanes} lanes: {counts}", flush=True)
    for key, error in zip(measured, np.abs(errors).T, strict=True):
        print(f"{key}: mean error {error.mean():.1%}, worst {error.max():.1%}")


if __name__ == "__main__":
    main()
