"""Cores of random shapes through Yosys's own scripts, each netlist against the core's test bench.

    python benchmarks/netlists.py [--seed N] [--designs N] [--flows N] [--kinds ...] [--core ...]

The second Yosys is BIRDWING_OTHER_YOSYS, or else the one on PATH. A failure exits with 1.
"""

import argparse
import sys
import tempfile
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

import birdwing

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from stock_flows import FLOWS, KINDS, YOSYSES, check_core, drawn_core, is_sound


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=10)
    parser.add_argument("--designs", type=int, default=12)
    parser.add_argument("--flows", type=int, help="only so many for each core, taken in turn")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--core", nargs="+", type=Path, help="these cores, not drawn ones")
    arguments = parser.parse_args()
    pairs = [pair for pair in product(FLOWS, YOSYSES) if is_sound(*pair)]
    turns, rng, verdicts = cycle(pairs), np.random.default_rng(arguments.seed), []
    for number, given in enumerate(arguments.core or [None] * arguments.designs):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            if given:
                core = birdwing.CoreFolder.open(given)
            else:
                kind = arguments.kinds[number % len(arguments.kinds)]
                scale = 1 + number % 3 if kind == "folded" else 1
                core = drawn_core(rng, scratch / "core", kind, scale)
            label = f"{given or f'{number}, {kind}'}, for {core.info.device or 'no device'}"
            for flow, yosys in islice(turns, arguments.flows or len(pairs)):
                verdicts.append(check_core(core, flow, yosys, scratch / "work"))
                print(f"{label}: {flow}, {yosys} Yosys: {verdicts[-1]}", flush=True)
    passed = sum(verdict.startswith("PASS") for verdict in verdicts)
    print(f"{passed} of {len(verdicts)} netlists pass")
    sys.exit(passed < len(verdicts))


if __name__ == "__main__":
    main()
