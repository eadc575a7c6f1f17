"""Bagging and AdaBoost against the re-entry committee, all on the same subspace members.

    python examples/ensembles.py
    python examples/ensembles.py --data FOLDER_WITH_MNIST --functions 30 --members 1 4 12

Bagging and AdaBoost are scikit-learn's, and join their members by a vote. The committee gives each
member a region of the data, trains it by re-entry, and lets the highest score win. To show what
re-entry itself adds, "regions" is that committee with each member fitted once to its whole region.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier

from birdwing import load_data
from birdwing_golden.arrays import Array
from birdwing_golden.committee.member import score
from birdwing_golden.committee.regions import train_committee
from birdwing_golden.committee.subspace import Subspace, unit_energy
from birdwing_golden.recipe import Committee


class Member(ClassifierMixin, BaseEstimator):
    """One PCA subspace for each class, fitted once to weighted samples."""

    def __init__(self, functions: int) -> None:
        self.functions = functions

    def fit(self, x: Array, y: Array, sample_weight: Array | None = None) -> Self:
        weights = np.ones(len(x)) if sample_weight is None else sample_weight
        self.classes_ = self.owners_ = np.unique(y[weights > 0])
        owned = [(y == label) & (weights > 0) for label in self.owners_]
        self.subspaces_ = [
            Subspace.fit(unit_energy(x[own]), weights[own], self.functions, centred=True)
            for own in owned
        ]
        return self

    def predict(self, x: Array) -> Array:
        return self.owners_[score(self.subspaces_, unit_energy(x)).argmax(axis=0)]


class ReentryCommittee(ClassifierMixin, BaseEstimator):
    """The subspaces of all members, under the same maximum rule as one member's."""

    def __init__(self, settings: Committee) -> None:
        self.settings = settings

    def fit(self, x: Array, y: Array) -> Self:
        self.classes_, classes = np.unique(y, return_inverse=True)
        members, _ = train_committee(x, classes, self.settings, np.random.default_rng(0))
        self.subspaces_ = [subspace for member in members for subspace in member.subspaces]
        self.owners_ = self.classes_[np.concatenate([member.classes for member in members])]
        return self

    predict = Member.predict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="digits", help="any DATA with a test split")
    parser.add_argument("--functions", type=int, default=4, help="the size of a subspace")
    parser.add_argument("--members", type=int, nargs="+", default=[1, 2, 4, 8, 12])
    parser.add_argument("--plot", type=Path, default=Path("ensembles.png"))
    options = parser.parse_args()

    train, test = (load_data(options.data, split=split) for split in ("train", "test"))
    x, test_x = (data.x.reshape(len(data.x), -1) for data in (train, test))
    member = Member(options.functions)
    committee = partial(Committee, subspace="pca", functions=options.functions)
    ensembles = {
        "bagging": lambda size: BaggingClassifier(member, n_estimators=size, random_state=0),
        "AdaBoost": lambda size: AdaBoostClassifier(member, n_estimators=size, random_state=0),
        "regions": lambda size: ReentryCommittee(committee(members=size, base=1, max_steps=1)),
        "re-entry": lambda size: ReentryCommittee(committee(members=size)),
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
