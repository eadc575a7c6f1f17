"""Running the integer model on any data source."""

from birdwing_golden.arrays import Array
from birdwing_golden.network.model import Model
from birdwing_golden.transforms.probes import as_values

from ..data import Data, Source, load_data
from ..data.labels import accuracy, rms_error


def predict(model: Model, data: Source) -> Array:
    """The integer model's label for each sample or, with no classes, its output vector."""
    outputs = model.predict(load_data(data, "test", model=model, target="none").x)
    return outputs if model.classes else as_values(model, outputs)


def scored(model: Model, data: Data, key: str) -> dict[str, float | None]:
    """The integer model's ``accuracy`` or ``rms_error``, under that name filled into ``key``."""
    if data.y is None:
        return {}
    if model.classes:
        return {key.format("accuracy"): accuracy(model.classify(data.x), data.y, model.classes)}
    return {key.format("rms_error"): rms_error(model.predict(data.x), data.y)}
