"""The guard on MNIST without two of its digits.

    python benchmarks/guard.py FOLDER_WITH_MNIST [--recipe auto] [--without 35 47]

Trains with ``accept = 0.95``, and prints a row of figures on the test set for each pair of digits.
"""

import argparse

import numpy as np

import birdwing

ACCEPT = 0.95
NOISE_IMAGES = 2000


def rejected(model: birdwing.Model, images: np.ndarray) -> float:
    return float(np.mean([label is None for label in birdwing.predict(model, images)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mnist")
    parser.add_argument("--recipe", default="auto")
    parser.add_argument("--without", nargs="+", default=["35", "47", "28", "09", "16"])
    options = parser.parse_args()

    train, test = (birdwing.load_data(options.mnist, split) for split in ("train", "test"))
    noise = np.random.default_rng(0).integers(0, 256, (NOISE_IMAGES, 28, 28), np.uint8)
    blanks = np.stack([np.full((28, 28), level, np.uint8) for level in (0, 128, 255)])
    print("| Without | Accuracy | Known pass | Of those, right | Unseen rejected | Noise | Blank |")
    print("| --- " * 7 + "|")
    for pair in options.without:
        known = train.take(~np.isin(train.labels, list(map(int, pair))))
        model = birdwing.train(known, options.recipe, accept=ACCEPT)
        found = birdwing.compare(model, test, bits=[])
        shares = found.fixed_accuracy, found.accepted, found.accepted_accuracy
        shares += found.strangers_rejected, rejected(model, noise), rejected(model, blanks)
        print(f"| {' and '.join(pair)} |", *(f"{share:.1%} |" for share in shares), flush=True)


if __name__ == "__main__":
    main()
