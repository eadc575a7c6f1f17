"""How the time to generate and to simulate grows with the design and with the samples.

    python benchmarks/scaling.py

Times are CPU seconds, with those of child processes. The models are untrained.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import time_ns

from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from birdwing_sim.simulate import simulate

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from random_models import random_model, random_words


def seconds(job, *arguments):
    before = sum(os.times()[:4])
    job(*arguments)
    return sum(os.times()[:4]) - before


def measure(members, folder):
    """Seconds for each step, for a core with 192 lanes a member."""
    # New weights each run, so that no earlier build is found in the cache.
    shape = {"features": 96, "shared": (), "planes": (96,), "classes": 10, "functions": 4}
    model = random_model(**shape, members=members, seed=time_ns())
    few, many = random_words(model, 20_000), random_words(model, 200_000)
    run = partial(simulate, folder, processes=1)
    return {
        "generate": seconds(generate, model, folder, CoreOptions(20)),
        "first simulation, 1 sample": seconds(run, few[:1]),
        "the same again": seconds(run, few[:1]),
        "20,000 samples": seconds(run, few),
        "200,000 samples": seconds(run, many),
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        generate(random_model(), Path(scratch, "warm-up"))
        small, large = (measure(members, Path(scratch, str(members))) for members in (1, 10))
    print(f"{'':28}{'192 lanes':>12}{'1,920 lanes':>14}{'ratio':>8}")
    for step in small:
        print(f"{step:28}{small[step]:12.2f}{large[step]:14.2f}{large[step] / small[step]:8.1f}")
    show_help = partial(subprocess.run, check=True, capture_output=True)
    command = [sys.executable, "-m", "birdwing", "--help"]
    print(f"birdwing --help: {min(seconds(show_help, command) for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
