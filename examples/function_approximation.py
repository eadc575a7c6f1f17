"""Approximate a function of one variable with a deep and a wide perceptron of 10,000 weights each.

    python examples/function_approximation.py [--steps N]

Plots the error of the float network and of the integer model, which a core equals bit for bit.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import birdwing

# Every neuron of a wide layer moves the one output, so each must take smaller steps.
NETWORKS = {
    "1x98x98x1": {"hidden": [98, 98], "steepness": 4, "rate": 0.01},
    "1x3333x1": {"hidden": [3333], "steepness": 12, "rate": 0.003},
}


def function(x: np.ndarray) -> np.ndarray:
    return np.sin(8 * x) * np.exp(-2 * x**2) + 0.3 * x


def recipe(steps: int, hidden: list[int], steepness: float, rate: float) -> dict:
    return {
        "method": "perceptron",
        "input": {"bits": 14},
        "perceptron": {
            "values": True,
            "hidden": hidden,
            "steepness": steepness,
            "weight_bits": 14,
            "hidden_bits": 10,
            "output_bits": 16,
        },
        "tuning": {
            "epochs": 1,
            "min_steps": steps,
            "batch": 64,
            "rate": rate,
            "decay": 0,
            "rounded": 0,
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=8000, help="steps of gradient descent")
    parser.add_argument("--plot", type=Path, default=Path("function_approximation.png"))
    options = parser.parse_args()

    x = np.linspace(-1, 1, 1024)[:, None]
    unseen = np.sort(np.random.default_rng(0).uniform(-1, 1, 1000))[:, None]
    figure = Figure(figsize=(9, 7), layout="constrained")
    top, *panels = figure.subplots(3, sharex=True)
    top.plot(unseen, function(unseen), color="black")
    top.set(title="sin(8x) exp(-2x²) + 0.3x", ylabel="value")

    print(f"{'network':10} {'weights':>8} {'float RMS error':>16} {'fixed RMS error':>16}")
    for panel, (name, settings) in zip(panels, NETWORKS.items(), strict=True):
        model = birdwing.train((x, function(x)), recipe(options.steps, **settings))
        result = birdwing.compare(model, unseen, bits=[])
        fixed, floating = (
            y - function(unseen) for y in (result.fixed_outputs, result.float_outputs)
        )
        weights = sum((a + 1) * b for a, b in pairwise([1, *settings["hidden"], 1]))
        errors = (f"{np.sqrt(np.mean(error**2)):16.5f}" for error in (floating, fixed))
        print(f"{name:10} {weights:8}", *errors)
        panel.plot(unseen, fixed, ".", markersize=3, label="fixed point")
        panel.plot(unseen, floating, label="float")
        panel.set(title=name, ylabel="error")
    panels[-1].set_xlabel("x")
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=2)
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
