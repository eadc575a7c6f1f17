"""Running the integer model on any data source.

What only signals or training need is imported late, so that ``predict`` starts quickly.
"""

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.network.guarded import guard_of, with_guard
from birdwing_golden.network.model import Model
from birdwing_golden.transforms.probes import as_values

from ..data import Data, Source, load_data
from ..data.labels import accuracy, rms_error


def predict(model: Model, data: Source, *, scores: bool = False) -> Array:
    """The integer model's label for each sample or, with no classes, its output vector.

    A sample that a guard rejects gets ``None``. With ``scores``, the result is each class's best
    score, as ``[sample, class]`` in the order of ``model.classes``.
    """
    data = load_data(data, "test", model=model, target="none")
    if scores:
        return model.fixed.class_scores(model.words(data.x))
    if model.front:
        from .signals import follow, is_stream

        if is_stream(model, data):
            return follow(model, data).predictions
    return model.predict(data.x) if model.classes else as_values(model, model.predict(data.x))


def scored(model: Model, data: Data, key: str) -> dict[str, float | None]:
    """The integer model's ``accuracy`` or ``rms_error``, under that name filled into ``key``.

    The accuracy is before any guard. Of several outputs, the worst one's error is given too, as
    a share of that output's standard deviation.
    """
    if data.y is None:
        return {}
    if model.classes:
        words = model.words(data.x)
        answers = with_guard(model, None).fixed.decide(words).classes
        figures = {key.format("accuracy"): accuracy(answers, data.y, model.classes)}
        if guard := guard_of(model):
            from birdwing_golden.learning.guarding import noise_rejected

            figures |= {"accept": guard.accept, "held_out": len(guard.held)}
            figures["noise_rejected"] = noise_rejected(model, words)
        return {**figures}
    outputs = model.predict(data.x)
    errors = {key.format("rms_error"): rms_error(outputs, data.y)}
    if outputs.shape[1] > 1:
        wanted = data.y.reshape(outputs.shape).astype(np.float64)
        spreads, each = wanted.std(axis=0), np.sqrt(np.square(outputs - wanted).mean(axis=0))
        shares = each[spreads > 0] / spreads[spreads > 0]
        errors[key.format("worst_output_error")] = float(shares.max(initial=0))
    return errors
