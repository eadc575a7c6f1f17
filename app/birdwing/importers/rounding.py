"""From an imported chain of layers to a model, at the narrowest widths that keep its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from birdwing_golden.arrays import Array, Floats
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.chain import Network
from birdwing_golden.network.fixed_layer import MAX_SIGMOID_BITS
from birdwing_golden.network.layer import Layer
from birdwing_golden.network.model import Label, Model
from birdwing_golden.network.schema import Schema
from birdwing_golden.perceptron import SPARE_BITS, maximum_readout, output_units, with_output_room
from birdwing_golden.recipe import Input
from birdwing_golden.training.quantise import calibrate
from birdwing_golden.training.scaling import Scaling, fit_scaling
from birdwing_golden.transforms.probes import snr_db

from ..data import Data
from .dense_chain import DenseChain

WIDTHS = (8, 10, 12, 14, 16)
LEAST_AGREEMENT = 0.995
LEAST_SNR_DB = 40

_OUTPUT_BITS = 16
_JUDGED_SAMPLES = 4096


@dataclass(frozen=True)
class Widths:
    """The bits of an imported model. Any that is ``None`` is as narrow as keeps its answers."""

    weight_bits: int | None = None
    bits: int | None = None
    input_bits: int | None = None

    def __post_init__(self) -> None:
        for name, least, most in ("weight_bits", 2, 18), ("bits", 2, 18), ("input_bits", 1, 16):
            if (bits := getattr(self, name)) is not None and not least <= bits <= most:
                raise InputError(f"{name.replace('_', ' ')} must be {least} to {most}, not {bits}")


def check_numbers(data: Data) -> None:
    """Refuse words and gaps: nothing says what numbers the network's training made of them."""
    for column in data.schema.inputs if data.schema else ():
        if column.categories or column.fill is not None:
            what = "words" if column.categories else "gaps"
            raise InputError(
                f"column {column.name!r} holds {what}, and a network takes numbers: "
                "encode it as the network's training did, or leave it out"
            )


def rounded_model(chain: DenseChain, data: Data, classes: Sequence[Label], widths: Widths) -> Model:
    """Round ``chain``, with scales from ``data``. With no classes it gives values."""
    units = None
    if classes:
        chain = chain.scores()
    elif (units := output_units(outputs(chain, data.x))) is not None:
        chain = chain.scaled(1 / units, 0)
    model = _narrowest(chain, data.x, classes, widths, data.names)
    schema = replace(data.schema or Schema(), low=float(data.x.min()), high=float(data.x.max()))
    return replace(model, label=data.label, schema=schema, output_units=units)


def outputs(chain: DenseChain, x: Array) -> Floats:
    """What the chain gives for the samples ``x``, as ``[sample, output]``."""
    return Network(chain.finished()).vectors(x.reshape(len(x), -1))


def _narrowest(
    chain: DenseChain,
    x: Array,
    classes: Sequence[Label],
    widths: Widths,
    names: tuple[str, ...] | None,
) -> Model:
    source = Network(chain.finished(), maximum_readout(len(classes)) if classes else None)
    flat = x.reshape(len(x), -1)
    judged = flat[np.random.default_rng(0).permutation(len(x))[:_JUDGED_SAMPLES]]
    given = [bits for bits in vars(widths).values() if bits]
    best = -np.inf
    for width in WIDTHS[: 1 if len(given) == 3 else None]:
        for kind in "none", "standard":
            settings = Input(scaling=kind, bits=widths.input_bits or width)
            bits = widths.weight_bits or width, widths.bits or width
            tried = _rounded(source, fit_scaling(x, settings, names), flat, classes, *bits)
            fidelity = _fidelity(source, tried, judged)
            if fidelity >= (LEAST_AGREEMENT if classes else LEAST_SNR_DB):
                return tried
            if fidelity >= best:
                best, model = fidelity, tried
    if given:
        return model
    found = f"agrees on {best:.1%} of the samples" if classes else f"reaches {best:.0f} dB"
    raise CheckError(
        f"with up to {WIDTHS[-1]} bits, the integer model only {found} against the network: "
        "check that the data is in the units that the network was trained on and has no far "
        "outliers, or give the weight bits to accept the loss"
    )


def _rounded(
    source: Network,
    scaling: Scaling,
    x: Array,
    classes: Sequence[Label],
    weight_bits: int,
    value_bits: int,
) -> Model:
    first, *rest = source.layers
    layers = (*scaling.layers, _behind(scaling, first, x[0]), *rest)
    network = replace(source, layers=layers, word_step=scaling.word_step)
    bits = [(scale.weight_bits, scale.output_bits) for scale in scaling.scales]
    for layer in source.layers:
        if layer.activation == "sigmoid":
            bits.append((weight_bits, min(value_bits, MAX_SIGMOID_BITS)))
        else:
            last = layer is source.layers[-1]
            bits.append((weight_bits, _OUTPUT_BITS - SPARE_BITS if last else value_bits))
    scales = calibrate(network, scaling.intake, scaling.words(x), bits, kept=scaling.scales)
    model = Model(scaling.features, network, scaling.intake, scales, tuple(classes))
    return with_output_room(model)


def _behind(scaling: Scaling, layer: Layer, sample: Array) -> Layer:
    """Make ``layer`` take scaled features. One that scaling drops keeps its value in ``sample``."""
    features = scaling.features
    gain = scaling.word_step * (np.ones(features.count) if features.gain is None else features.gain)
    offset = np.zeros(features.count) if features.offset is None else -features.offset * gain
    for each in scaling.layers:
        gain, offset = gain * each.weights.ravel(), offset * each.weights.ravel()
        offset += np.asarray(each.bias).ravel()
    inverse = np.divide(1, gain, np.zeros_like(gain), where=gain != 0)
    undo = DenseChain.of(len(gain)).scaled(inverse, np.where(gain != 0, -offset * inverse, sample))
    (behind,) = undo.dense(layer.weights[:, 0], np.asarray(layer.bias).ravel()).layers
    return replace(behind, activation=layer.activation, limit=layer.limit)


def _fidelity(source: Network, model: Model, x: Array) -> float:
    """How often the integer model picks the source's class, or its SNR around the mean value."""
    if source.readout:
        return float(np.mean(source.decide(x).classes == model.classify(x)))
    wanted = source.vectors(x)
    mean = wanted.mean(axis=0) if np.ptp(wanted, axis=0).any() else 0
    return snr_db(wanted - mean, model.predict(x) - mean)
