"""From labelled data and a recipe to a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from .arrays import Array, Floats, Ints
from .auto.fitting import Shortage
from .auto.frozen import choose_frozen_recipe
from .auto.search import best_seed, choose_recipe
from .auto.tables import table_recipe
from .committee.assembly import train_committee_model
from .errors import InputError
from .frozen.committee import train_frozen_committee
from .network.model import Label, Model
from .perceptron import fit_function, train_perceptron
from .recipe import Recipe, load_recipe
from .training.scaling import fit_scaling

_LEVELS = 8


def train(
    x: Array,
    y: Array,
    recipe: Recipe,
    *,
    seed: int = 0,
    names: Sequence[str] | None = None,
    label: str | None = None,
    groups: Ints | None = None,
    shortage: Shortage | None = None,
) -> Model:
    """Train on ``x[sample, ...]``, where an image keeps its axes, and the user's labels ``y``.

    For a recipe that fits values, ``y`` is real: ``[sample]`` or ``[sample, output]``.
    ``names`` are the features' columns and ``label`` the labels'. Validation keeps each of the
    ``groups`` whole. The same seed gives the same model on any number of threads. Members run
    wherever ``joblib.parallel_config`` says. ``auto`` chooses a model with no ``shortage``.
    """
    x, y = checked_samples(x), np.asarray(y)
    rng = random_source(seed)
    with threadpool_limits(1):
        recipe = table_recipe(recipe, x)
        if recipe.method == "auto":
            within = partial(choose_recipe, shortage=shortage)
            choose = choose_frozen_recipe if recipe.prunes else within
            recipe = choose(x, _classes(x, y)[1], recipe, seed, train, groups)
        if recipe.tuning and recipe.tuning.tries > 1:
            seed = best_seed(x, _classes(x, y)[1], recipe, seed, train)
            rng = random_source(seed)
        settings = recipe.input_for(x.shape[1:])
        names = None if names is None else tuple(names)
        if recipe.fits_values:
            values = _values(y, len(x))
            scaling = fit_scaling(x, settings, names, _levels(values))
            model = fit_function(x, values, scaling, recipe, rng)
        else:
            labels, classes = _classes(x, y)
            scaling = fit_scaling(x, settings, names, classes)
            if recipe.method == "perceptron":
                model = train_perceptron(x, classes, labels, scaling, recipe, rng)
            else:
                name = recipe.tuning and recipe.tuning.teacher
                teacher = train(x, y, load_recipe(name), seed=seed, groups=groups) if name else None
                method = train_frozen_committee if recipe.prunes else train_committee_model
                model = method(x, classes, labels, scaling, recipe, rng, teacher)
    return replace(
        model,
        label=label,
        recipe=recipe.model_dump(mode="json", exclude_none=True),
        interval=recipe.interval,
        device=recipe.device,
        frozen=recipe.frozen,
        latency=recipe.latency,
    )


def checked_samples(x: Array) -> Array:
    """``x`` as an array ``[sample, ...]`` of numbers."""
    x = np.asarray(x)
    if x.ndim < 2 or not x.size or x.dtype.kind not in "biuf":
        raise InputError(f"expected rows of numbers, got {x.dtype} values of shape {x.shape}")
    return x


def random_source(seed: int) -> np.random.Generator:
    """The generator for a user's ``seed``."""
    if seed < 0:
        raise InputError(f"a seed cannot be negative, as {seed} is")
    return np.random.default_rng(seed)


def labelled(
    x: Array, y: Array, known: tuple[Label, ...] = ()
) -> tuple[Array, tuple[Label, ...], Ints]:
    """Checked samples, the ``known`` labels and then the new ones, and each sample's class."""
    x, y = checked_samples(x), np.asarray(y)
    if y.shape != (len(x),):
        raise InputError(f"{len(x)} samples need one label each, not labels of shape {y.shape}")
    given, classes = number_classes(y)
    places = {label: place for place, label in enumerate(dict.fromkeys((*known, *given)))}
    return x, tuple(places), np.array([places[label] for label in given])[classes]


def _classes(x: Array, y: Array) -> tuple[tuple[Label, ...], Ints]:
    _, labels, classes = labelled(x, y)
    if len(labels) < 2:
        raise InputError(f"training needs two classes or more, but there is only one class: {y[0]}")
    return labels, classes


def _values(y: Array, samples: int) -> Floats:
    if y.ndim not in (1, 2) or len(y) != samples or not y.size or y.dtype.kind not in "biuf":
        raise InputError(
            f"{samples} samples need one number or one row of numbers each to fit, "
            f"not {y.dtype} values of shape {y.shape}"
        )
    values = y.reshape(samples, -1).astype(np.float64)
    if len(bad := np.argwhere(~np.isfinite(values))):
        raise InputError(f"sample {bad[0, 0] + 1} has the value {values[tuple(bad[0])]} to fit")
    return values


def _levels(values: Floats) -> Ints:
    """Classes for values to fit: equal steps of each sample's output that lies furthest out."""
    far = np.abs(values - np.median(values, axis=0)) / (np.ptp(values, axis=0) + 1e-300)
    return np.asarray(far.max(axis=1) * _LEVELS, np.intp)


def number_classes(y: Array) -> tuple[tuple[Label, ...], Ints]:
    """The distinct labels in order, numbers before text, and each sample's place among them."""
    given = [label.item() if isinstance(label, np.generic) else label for label in y.tolist()]
    for row, label in enumerate(given):
        if not isinstance(label, Label) or (isinstance(label, float) and not np.isfinite(label)):
            raise InputError(f"sample {row + 1} has the label {label!r}: expected a number or text")
    labels = tuple(sorted(set(given), key=lambda label: (isinstance(label, str), label)))
    places = {label: place for place, label in enumerate(labels)}
    return labels, np.array([places[label] for label in given])
