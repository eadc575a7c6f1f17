"""Bagging and AdaBoost against the re-entry committee, all on the same subspace members.

    python examples/ensembles.py
    python examples/ensembles.py --data FOLDER_WITH_MNIST --functions 30 --members 1 4 12

Bagging and AdaBoost are scikit-learn's, and join their members by a vote. The committee gives each
member a region of the data, trains it by re-entry, and lets the highest score win. To show what
re-entry itself adds, "regions" is that committee with each member fitted once to its whole region.
"""

import argparse
import time
from pathlib import Path
from typing import Self

import numpy as np
from matplotlib.figure import Figure
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.preprocessing import normalize

from birdwing import CommitteeClassifier, load_data


class Member(ClassifierMixin, BaseEstimator):
    """One PCA subspace for each class, fitted once to weighted samples of unit length."""

    def __init__(self, functions: int) -> None:
        self.functions = functions

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weights = np.ones(len(x)) if sample_weight is None else sample_weight
        self.classes_, self.subspaces_ = np.unique(y[weights > 0]), []
        for label in self.classes_:
            own = (y == label) & (weights > 0)
            samples, shares = (
                normalize(x[own].astype(np.float32)),
                weights[own] / weights[own].sum(),
            )
            mean = shares @ samples
            rows = ((samples - mean) * np.sqrt(shares)[:, None]).astype(np.float32)
            leading = (x.shape[1] - self.functions, x.shape[1] - 1)
            self.subspaces_.append((mean, eigh(rows.T @ rows, subset_by_index=leading)[1]))
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The class whose subspace is nearest."""
        samples = normalize(x.astype(np.float32))
        distances = [
            mean @ mean - 2 * samples @ mean - ((samples @ basis - mean @ basis) ** 2).sum(axis=1)
            for mean, basis in self.subspaces_
        ]
        return self.classes_[np.argmin(distances, axis=0)]


def committee(**settings: float) -> CommitteeClassifier:
    """Birdwing's committee of such members, with widths at which rounding hardly matters."""
    recipe = {
        "committee": {"subspace": "pca", **settings},
        "planes": [{"weight_bits": 16, "output_bits": 20}],
        "remember": 0,
    }
    return CommitteeClassifier(recipe, probability=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="digits", help="any DATA with a test split")
    parser.add_argument("--functions", type=int, default=4, help="the size of a subspace")
    parser.add_argument("--members", type=int, nargs="+", default=[1, 2, 4, 8, 12])
    parser.add_argument("--plot", type=Path, default=Path("ensembles.png"))
    options = parser.parse_args()

    train, test = (load_data(options.data, split=split) for split in ("train", "test"))
    x, test_x = (data.x.reshape(len(data.x), -1) for data in (train, test))
    member, functions = Member(options.functions), options.functions
    ensembles = {
        "bagging": lambda size: BaggingClassifier(member, n_estimators=size, random_state=0),
        "AdaBoost": lambda size: AdaBoostClassifier(member, n_estimators=size, random_state=0),
        "regions": lambda size: committee(members=size, functions=functions, base=1, max_steps=1),
        "re-entry": lambda size: committee(members=size, functions=functions),
    }

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    print(f"{'method':10} {'members':>7} {'training':>9} {'test':>7} {'CPU seconds':>12}")
    for name, make in ensembles.items():
        accuracies = []
        for size in options.members:
            start = time.process_time()
            fitted = make(size).fit(x, train.y)
            seconds = time.process_time() - start
            seen, unseen = fitted.score(x, train.y), fitted.score(test_x, test.y)
            print(f"{name:10} {size:7} {seen:9.2%} {unseen:7.2%} {seconds:12.2f}")
            accuracies.append((100 * seen, 100 * unseen))
        for panel, curve in zip(panels, np.transpose(accuracies), strict=True):
            panel.plot(options.members, curve, "o-", label=name)
    for panel, title in zip(panels, ("Training set", "Test set"), strict=True):
        panel.set(title=title, xlabel="members", xticks=options.members)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("accuracy, %")
    panels[1].legend()
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
