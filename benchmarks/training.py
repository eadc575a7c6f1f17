"""Training and inference speed of the golden model, as ratios from one run.

    python benchmarks/training.py MNIST_FOLDER [MODEL ...]

Both trainers run re-entry for the ``paper`` recipe's committee on one thread. Birdwing's time
also covers setting the kernels and quantising. Times are CPU seconds.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from birdwing import load_data
from birdwing_golden.arrays import Array
from birdwing_golden.network.model import Model
from birdwing_golden.network.model_file import load_model
from birdwing_golden.recipe import Committee, load_recipe
from birdwing_golden.train import train

T = TypeVar("T")


def timed(job: Callable[..., T], *args: Any, **options: Any) -> tuple[T, float]:
    start = time.process_time()
    return job(*args, **options), time.process_time() - start


def unit_rows(x: Array) -> Array:
    """In single precision, as Birdwing has them."""
    return np.asarray(normalize(x.reshape(len(x), -1).astype(np.float32)))


def distances(member: list[PCA], x: Array) -> Array:
    """The squared distances ``[class, sample]`` of unit samples from a member's subspaces."""
    return np.array(
        [
            1 - 2 * x @ pca.mean_ + pca.mean_ @ pca.mean_ - (pca.transform(x) ** 2).sum(axis=1)
            for pca in member
        ]
    )


def scikit_learn_committee(x: Array, y: Array, settings: Committee) -> list[list[PCA]]:
    """Re-entry as a plain loop: fit every class, score the region, add the errors to the base."""
    members = []
    for region in np.array_split(np.arange(len(x)), settings.members):
        samples, truth = unit_rows(x[region]), y[region]
        base = np.arange(round(settings.base * len(region)))
        for _ in range(settings.max_steps):
            member = [
                PCA(settings.functions, random_state=0).fit(samples[base[truth[base] == label]])
                for label in np.unique(y)
            ]
            wrong = np.flatnonzero(distances(member, samples).argmin(axis=0) != truth)
            if not len(wrong):
                break
            base = np.concatenate([base, wrong])
        members.append(member)
    return members


def compare_inference(name: str, model: Model, x: Array, y: Array) -> None:
    exact, float_seconds = timed(model.predict, x, fixed=False)
    rounded, fixed_seconds = timed(model.predict, x)
    print(
        f"{name}: float {(exact == y).mean():.2%} in {float_seconds:.3f} s, "
        f"integer {(rounded == y).mean():.2%} in {fixed_seconds:.3f} s, "
        f"time ratio {fixed_seconds / float_seconds:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with MNIST's four IDX files")
    parser.add_argument("models", type=Path, nargs="*", help="more models to time on its test set")
    arguments = parser.parse_args()
    training, test = (load_data(arguments.data, split=split) for split in ("train", "test"))
    x, y, recipe = training.x, training.y, load_recipe("paper")
    if y is None or test.y is None:
        parser.error("the data needs labels")

    with threadpool_limits(1):
        model, ours = timed(train, x, y, recipe)
        members, theirs = timed(scikit_learn_committee, x, y, recipe.committee)
        samples = unit_rows(test.x)
        nearest = np.min([distances(member, samples) for member in members], axis=0).argmin(axis=0)
        print(f"scikit-learn loop: {theirs:.1f} s, test accuracy {(nearest == test.y).mean():.2%}")
        print(f"Birdwing: {ours:.1f} s, {theirs / ours:.1f} times as fast")
        compare_inference("paper", model, test.x, test.y)
        for path in arguments.models:
            compare_inference(path.stem, load_model(path), test.x, test.y)


if __name__ == "__main__":
    main()
