"""Two small cores with their drivers, for the tests of drivers and boards."""

from dataclasses import replace

import numpy as np

import birdwing
from birdwing_golden.network.model import Features
from birdwing_sim.benches.variants import first_subspaces
from random_models import random_model

LABELS = ('*/ "é" \\ ??/ %s\n`x` | <b>', "$finish; `define ``", "www.example.com [a](b) \\|")
NAMES = tuple(f"{n} {LABELS[n % 3]}" for n in range(11))


def scaled(model, seed):
    """``model`` with real-valued, named features, and labels that look like code."""
    rng = np.random.default_rng(seed)
    features = Features((11,), NAMES, rng.normal(size=11), rng.uniform(20, 90, 11))
    return replace(model, features=features, classes=LABELS)


def grown():
    """Three members, of which the classifier starts with two."""
    return scaled(random_model(features=11, members=3, word=(8, True), seed=1), seed=0)


def classifier(folder, name="dut"):
    options = {"interval": 9, "bus_bytes": 3, "spare_members": 1, "spare_classes": 0}
    return birdwing.generate(first_subspaces(grown(), 6), folder, name=name, **options)


def vector_core(folder, name="dut"):
    """No readout: signed 24-bit words in, and results of several beats."""
    shape = {"features": 5, "kind": None, "shared": (), "planes": (2, 3), "functions": 7}
    model = random_model(**shape, word=(24, True), output_bits=11)
    return birdwing.generate(model, folder, name=name, interval=7)
