"""The committee as a scikit-learn classifier."""

import io
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    assert_all_finite,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from birdwing_golden.arrays import Array, Floats
from birdwing_golden.errors import InputError
from birdwing_golden.learning.base import BASE_FILE, Base
from birdwing_golden.network.guarded import guard_of
from birdwing_golden.network.model import Model
from birdwing_golden.network.model_file import MODEL_FILE, archive_bytes, read_archive
from birdwing_golden.recipe import Recipe

from .api.learn import learn, remember
from .api.probabilities import fit_temperature, logits
from .api.train import RecipeLike, as_recipe, train
from .data import Data, load_data
from .data.labels import class_indices

_ARCHIVES = {"model_": (Model, MODEL_FILE), "base_": (Base, BASE_FILE)}


class CommitteeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A committee that predicts with its integer model, bit for bit as its core does.

    ``recipe`` is a built-in name, a TOML file or a dictionary. ``members`` and ``functions``
    override its committee's, for a grid search. With ``probability``, ``fit`` also calibrates
    ``predict_proba``. ``X`` may hold images, or be a data frame with words and gaps.

    After ``fit``, ``model_`` is what ``birdwing.generate`` and ``birdwing.save_model`` take, and
    ``base_`` holds the samples that ``partial_fit`` remembers.
    """

    def __init__(
        self,
        recipe: RecipeLike = "auto",
        *,
        members: int | None = None,
        functions: int | None = None,
        probability: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.members = members
        self.functions = functions
        self.probability = probability
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new committee."""
        data, labels = self._labelled(X, y, None)
        settings = as_recipe(self.recipe).model_dump(exclude_unset=True)
        for key in "members", "functions":
            if (value := getattr(self, key)) is not None:
                settings.setdefault("committee", {})[key] = value
        if as_recipe(settings).fits_values:
            raise InputError("this recipe fits values, and a classifier needs one for classes")
        seed, jobs = self._seed(), self.n_jobs or 1
        self.model_ = train(data, settings, seed=seed, jobs=jobs)
        self.base_ = remember(self.model_, data, seed=seed)
        self.classes_ = np.unique(labels)
        self.temperature_ = None
        if self.probability:
            self.temperature_ = fit_temperature(self.model_, data, seed=seed, jobs=jobs)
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
        data, labels = self._labelled(X, y, self.model_)
        known = unique_labels(self.classes_, labels)
        learned = learn(self.model_, data, self.base_, seed=self._seed(), jobs=self.n_jobs or 1)
        self.model_, self.base_, self.classes_ = learned.model, learned.base, known
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The label of each sample, or ``None`` for one that the recipe's guard rejects."""
        x = self._features(X)
        classes = self.model_.classify(x)
        # Spellings of one label are one class, which the first of them stands for.
        labels = self.classes_[np.unique(self._columns(), return_index=True)[1]]
        if guard_of(self.model_):
            return np.array([*labels.tolist(), None], object)[np.minimum(classes, len(labels))]
        return np.asarray(labels[classes])

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each class's logit, from its best integer score, in the order of ``classes_``.

        With two classes it is the second's lead over the first.
        """
        x = self._features(X)
        values = logits(self.model_, x)[:, self._columns()]
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, calibrated by cross-validation on the training data."""
        x = self._features(X)
        if self.temperature_ is None:
            raise InputError("probabilities need a fit with probability=True")
        shares, columns = softmax(logits(self.model_, x) / self.temperature_, 1), self._columns()
        return np.asarray((shares / np.bincount(columns))[:, columns])

    def _columns(self) -> Array:
        """The model's class index for each of ``classes_``."""
        return class_indices(self.classes_, self.model_.classes)

    def _features(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._read(X, self.model_).x

    def _read(self, X: Any, model: Model | None) -> Data:
        """A data frame goes in as a table does. Anything else must be numbers, as is usual."""
        if not hasattr(X, "columns"):
            x = validate_data(self, X, reset=model is None, allow_nd=True)
            return load_data(x, model=model)
        if model is None or not all(isinstance(name, str) for name in X.columns):
            validate_data(self, X, reset=model is None, skip_check_array=True)
        return load_data(X, label=False, model=model)

    def _labelled(self, X: ArrayLike, y: ArrayLike, model: Model | None) -> tuple[Data, Array]:
        if y is None:
            raise InputError("a classifier requires y to be passed, but the target y is None")
        name, labels = getattr(y, "name", None), column_or_1d(y, warn=True)
        data = self._read(X, model)
        check_consistent_length(data.x, labels)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        data = replace(data, y=labels, label=name if isinstance(name, str) else None)
        return load_data(data, model=model), labels

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(1 << 31))

    def __getstate__(self) -> dict[str, Any]:
        """The model and its base are pickled as their files' bytes, which later versions open."""
        state = dict(super().__getstate__())
        if isinstance(self.recipe, Recipe):
            state["recipe"] = self.recipe.model_dump(exclude_unset=True)
        for name, (_, kind) in _ARCHIVES.items():
            if state.get(name) is not None:
                state[name] = archive_bytes(state[name], kind)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, (type, kind) in _ARCHIVES.items():
            if state.get(name) is not None:
                state[name] = read_archive(type, kind, io.BytesIO(state[name]))
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
