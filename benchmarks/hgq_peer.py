"""The peer on tables: a dense network trained by HGQ2, and traced into a circuit by da4ml.

    python benchmarks/hgq_peer.py FOLDER

It reads ``data.npz`` in the folder, and writes ``circuit.json`` and ``peer.npz`` there. It
imports nothing of Birdwing, because it needs an environment of its own:

    pip install hgq2==0.2.0 "keras==3.15.*" jax da4ml==0.6.0

As HGQ2 intends, one long run raises the price of a bit operation (EBOP) step by step, and so
passes from large networks to small ones. Validation accuracy then chooses among them.
"""

import argparse
import os
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np
from da4ml.converter import trace_model
from da4ml.trace import comb_trace
from hgq.config import LayerConfigScope, QuantizerConfigScope
from hgq.layers import QDense
from hgq.utils import trace_minmax
from hgq.utils.sugar import BetaScheduler, FreeEBOPs

BATCH = 256
STEPS_PER_EPOCH = 200
EPOCHS_PER_RESTART = 20
TOLERANCE = 0.005
"""The smallest network whose validation accuracy is within this of the best is chosen."""


def network(features: int, hidden: list[int], classes: int) -> keras.Model:
    with (
        QuantizerConfigScope(place=("weight", "bias"), b0=5, i0=1),
        QuantizerConfigScope(place="datalane", f0=4),
        LayerConfigScope(enable_ebops=True),
    ):
        values = inputs = keras.Input((features,))
        for units in hidden:
            values = QDense(units, activation="relu")(values)
        return keras.Model(inputs, QDense(classes)(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hidden", type=int, nargs="+", default=[64, 32])
    parser.add_argument("--epochs", type=int, default=300)
    parser.add_argument("--rate", type=float, default=1e-2)
    parser.add_argument("--noise", type=float, default=0.1, help="on the standardised features")
    parser.add_argument("--prices", type=float, nargs=2, default=[2e-6, 2e-4])
    options = parser.parse_args()
    data = dict(np.load(options.folder / "data.npz"))
    x, y = data["train_x"], data["train_y"]
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)

    model = network(x.shape[1], options.hidden, int(y.max()) + 1)
    rate = keras.optimizers.schedules.CosineDecayRestarts(
        options.rate, EPOCHS_PER_RESTART * STEPS_PER_EPOCH, t_mul=1.0, alpha=0.003
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(rate), loss, steps_per_execution=STEPS_PER_EPOCH)
    prices = np.geomspace(*options.prices, options.epochs)
    checkpoints = []

    def keep(epoch: int, logs: dict[str, float]) -> None:
        if epoch % EPOCHS_PER_RESTART >= EPOCHS_PER_RESTART - 3:
            checkpoints.append(model.get_weights())

    drawn = rng.integers(len(x), size=BATCH * STEPS_PER_EPOCH)
    noisy = x[drawn] + options.noise * rng.standard_normal(x[drawn].shape, np.float32)
    callbacks = [
        BetaScheduler(lambda epoch: prices[epoch]),
        FreeEBOPs(),
        keras.callbacks.LambdaCallback(on_epoch_end=keep),
    ]
    model.fit(noisy, y[drawn], BATCH, options.epochs, verbose=0, callbacks=callbacks)

    def restore(weights: list[np.ndarray]) -> int:
        """Load a checkpoint, size its values on the training samples, and give its EBOPs."""
        model.set_weights(weights)
        return int(trace_minmax(model, x, batch_size=len(x)))

    def scores(part: str) -> np.ndarray:
        return np.asarray(model(data[f"{part}_x"]))

    front = np.array(
        [
            (restore(weights), np.mean(scores("validation").argmax(axis=1) == data["validation_y"]))
            for weights in checkpoints
        ]
    )
    ebops, accuracy = front.T
    chosen = np.where(accuracy >= accuracy.max() - TOLERANCE, ebops, np.inf).argmin()
    restore(checkpoints[chosen])
    comb_trace(*trace_model(model, solver_options={"hard_dc": 2})).save(
        options.folder / "circuit.json"
    )
    np.savez(options.folder / "peer.npz", front=front, chosen=chosen, test_scores=scores("test"))


if __name__ == "__main__":
    main()
