"""From a fitted scikit-learn perceptron to a model."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.train import checked_samples

from .dense_chain import DenseChain, ImportedActivation, Widths

_ACTIVATIONS: dict[str, ImportedActivation] = {
    "logistic": "sigmoid",
    "relu": "relu",
    "tanh": "tanh",
}
_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)


def import_sklearn(
    estimator: Any,
    x: Array,
    *,
    weight_bits: int | None = None,
    bits: int | None = None,
    input_bits: int | None = None,
) -> Model:
    """Import an ``MLPClassifier`` or ``MLPRegressor``, or a pipeline of scalers and one of those.

    ``x`` holds typical samples, as ``estimator.predict`` takes them, to calibrate on.
    """
    steps = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    *scalers, mlp = [step for step in steps if step not in (None, "passthrough")]
    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        raise InputError(f"expected an MLPClassifier or an MLPRegressor, not {type(mlp).__name__}")
    if not hasattr(mlp, "coefs_"):
        raise InputError(f"the {type(mlp).__name__} has not been fitted")
    if mlp.out_activation_ == "exp" or (mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1):
        raise InputError("a Poisson regressor or a multi-label classifier cannot be imported")
    names = getattr(estimator, "feature_names_in_", None)
    if names is not None and list(getattr(x, "columns", names)) != list(names):
        raise InputError(f"the data's columns must be the estimator's, in order: {list(names)}")
    x, chain = checked_samples(x), DenseChain.of(mlp.n_features_in_)
    if x[0].size != chain.width:
        raise InputError(f"the network takes {chain.width} features, but the data has {x[0].size}")

    for scaler in scalers:
        chain = _scaled(chain, scaler)
    for number, (weights, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        if number and mlp.activation != "identity":
            chain = chain.activated(_ACTIVATIONS[mlp.activation])
        chain = chain.dense(weights.T, bias)
    classes = mlp.classes_.tolist() if isinstance(mlp, MLPClassifier) else []
    if len(classes) == 1:
        raise InputError(f"the classifier knows only one class: {classes[0]}")
    widths = Widths(weight_bits, bits, input_bits)
    return (chain.scores() if classes else chain).model(x, classes, widths, names)


def _scaled(chain: DenseChain, scaler: Any) -> DenseChain:
    """Each of these scalers is ``(x - centre) / scale``, or for MinMax ``x * scale + min``."""
    if type(scaler) not in _SCALERS or getattr(scaler, "clip", False):
        raise InputError(
            f"cannot import the pipeline's {scaler!r}: only "
            f"{', '.join(kind.__name__ for kind in _SCALERS)} fold into a layer, without clipping"
        )
    if isinstance(scaler, MinMaxScaler):
        return chain.scaled(scaler.scale_, scaler.min_)
    centre = getattr(scaler, "center_", None)
    if getattr(scaler, "with_mean", False):
        centre = scaler.mean_
    gain = 1.0 if scaler.scale_ is None else 1 / np.asarray(scaler.scale_, np.float64)
    return chain.scaled(1.0, 0.0 if centre is None else -centre).scaled(gain, 0.0)
