"""From a fitted scikit-learn perceptron or linear model to a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model

from ..data import Source, load_data
from .dense_chain import DenseChain, ImportedActivation
from .rounding import Widths, check_numbers, rounded_model

_ACTIVATIONS: dict[str, ImportedActivation] = {
    "logistic": "sigmoid",
    "relu": "relu",
    "tanh": "tanh",
}
_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_PROJECTIONS = (PCA, IncrementalPCA, TruncatedSVD)
_LINEAR = (
    linear_model.LogisticRegression,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    linear_model.Perceptron,
    LinearDiscriminantAnalysis,
    svm.LinearSVC,
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.ElasticNet,
    linear_model.SGDRegressor,
    svm.LinearSVR,
)


def import_sklearn(
    estimator: Any,
    x: Source,
    *,
    weight_bits: int | None = None,
    bits: int | None = None,
    input_bits: int | None = None,
) -> Model:
    """Import a perceptron or a linear model, alone or behind scalers and PCA in a pipeline.

    ``x`` holds typical samples, as ``estimator.predict`` takes them, to calibrate on.
    """
    *transformers, last = _steps(estimator)
    if not isinstance(last, (MLPClassifier, MLPRegressor, *_LINEAR)):
        raise InputError(f"expected a perceptron or a linear model, not {type(last).__name__}")
    if not (hasattr(last, "coefs_") or hasattr(last, "coef_")):
        raise InputError(f"the {type(last).__name__} has not been fitted")
    data, first = load_data(x, label=False, keep="*"), [*transformers, last][0]
    check_numbers(data)
    names = tuple(getattr(first, "feature_names_in_", ())) or None
    if names and data.names not in (None, names):
        raise InputError(f"the data's columns must be the estimator's, in order: {list(names)}")
    chain, given = DenseChain.of(first.n_features_in_), data.x[0].size
    if given != chain.width:
        raise InputError(f"the network takes {chain.width} features, but the data has {given}")

    for step in transformers:
        chain = _projected(chain, step) if type(step) in _PROJECTIONS else _scaled(chain, step)
    chain = _linear(chain, last) if isinstance(last, _LINEAR) else _perceptron(chain, last)
    classes = last.classes_.tolist() if hasattr(last, "classes_") else []
    if len(classes) == 1:
        raise InputError(f"the classifier knows only one class: {classes[0]}")
    widths = Widths(weight_bits, bits, input_bits)
    return rounded_model(chain, replace(data, names=names or data.names), classes, widths)


def _steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [] if estimator in (None, "passthrough") else [estimator]
    return [inner for _, step in estimator.steps for inner in _steps(step)]


def _perceptron(chain: DenseChain, mlp: Any) -> DenseChain:
    if mlp.out_activation_ == "exp" or (mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1):
        raise InputError("a Poisson regressor or a multi-label classifier cannot be imported")
    for number, (weights, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        if number and mlp.activation != "identity":
            chain = chain.activated(_ACTIVATIONS[mlp.activation])
        chain = chain.dense(weights.T, bias)
    return chain


def _linear(chain: DenseChain, model: Any) -> DenseChain:
    # Of these models only a ridge classifier takes several labels a sample, and only this tells.
    if getattr(getattr(model, "_label_binarizer", None), "y_type_", "").startswith("multilabel"):
        raise InputError("a multi-label classifier cannot be imported")
    weights = np.atleast_2d(model.coef_)
    return chain.dense(weights, np.broadcast_to(model.intercept_, len(weights)))


def _projected(chain: DenseChain, projection: Any) -> DenseChain:
    weights = projection.components_.astype(np.float64)
    if getattr(projection, "whiten", False):
        weights /= np.sqrt(projection.explained_variance_)[:, None]
    return chain.scaled(1.0, -getattr(projection, "mean_", 0.0)).dense(
        weights, np.zeros(len(weights))
    )


def _scaled(chain: DenseChain, scaler: Any) -> DenseChain:
    """Each of these scalers is ``(x - centre) / scale``, or for MinMax ``x * scale + min``."""
    if type(scaler) not in _SCALERS or getattr(scaler, "clip", False):
        raise InputError(
            f"cannot import the pipeline's {scaler!r}: only "
            f"{', '.join(kind.__name__ for kind in _SCALERS + _PROJECTIONS)} "
            "become layers, and without clipping"
        )
    if isinstance(scaler, MinMaxScaler):
        return chain.scaled(scaler.scale_, scaler.min_)
    centre = getattr(scaler, "center_", None)
    if getattr(scaler, "with_mean", False):
        centre = scaler.mean_
    gain = 1.0 if scaler.scale_ is None else 1 / np.asarray(scaler.scale_, np.float64)
    return chain.scaled(1.0, 0.0 if centre is None else -centre).scaled(gain, 0.0)
