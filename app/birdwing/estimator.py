"""The committee as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError

from .api.learn import learn, remember
from .api.train import RecipeLike, as_recipe, train
from .data import Data, load_data


class CommitteeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A committee that predicts with its integer model, bit for bit as its core does.

    ``recipe`` is a built-in name, a TOML file or a dictionary. ``members`` and ``functions``
    override its committee's, for a grid search. ``X`` may hold images. After ``fit``, ``model_``
    is what ``birdwing.generate`` and ``birdwing.save_model`` take, and ``base_`` holds the
    samples that ``partial_fit`` remembers.
    """

    def __init__(
        self,
        recipe: RecipeLike = "auto",
        *,
        members: int | None = None,
        functions: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.members = members
        self.functions = functions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new committee."""
        data = self._labelled(X, y, reset=True)
        settings = as_recipe(self.recipe).model_dump(exclude_unset=True)
        for key in "members", "functions":
            if (value := getattr(self, key)) is not None:
                settings.setdefault("committee", {})[key] = value
        if as_recipe(settings).fits_values:
            raise InputError("this recipe fits values, and a classifier needs one for classes")
        seed = self._seed()
        self.model_ = train(data, settings, seed=seed, jobs=self.n_jobs or 1)
        self.base_ = remember(self.model_, data, seed=seed)
        self.classes_ = np.unique(data.labels)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add members for these samples, and leave the earlier ones as they are.

        The first call is ``fit``. New classes may come at any time, so ``classes`` is optional;
        if it is given, other labels are refused.
        """
        if classes is not None and len(others := np.setdiff1d(y, classes)):
            raise InputError(f"the label {others[0]} is not in classes")
        if not hasattr(self, "model_"):
            return self.fit(X, y)
        data = self._labelled(X, y, reset=False)
        known = unique_labels(self.classes_, data.labels)
        learned = learn(self.model_, data, self.base_, seed=self._seed(), jobs=self.n_jobs or 1)
        self.model_, self.base_, self.classes_ = learned.model, learned.base, known
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The label of each sample."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, allow_nd=True)
        return np.array(self.model_.classes, self.classes_.dtype)[self.model_.classify(x)]

    def _labelled(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> Data:
        label = getattr(y, "name", None)
        x, labels = validate_data(self, X, y, reset=reset, allow_nd=True)
        check_classification_targets(labels)
        names = tuple(getattr(self, "feature_names_in_", ())) or None
        label = label if isinstance(label, str) else None
        return replace(load_data((x, labels)), names=names, label=label)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(1 << 31))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
