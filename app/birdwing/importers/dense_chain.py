"""A network from another library, as dense layers, and its way to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from birdwing_golden.arrays import Array, Floats
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.chain import Network
from birdwing_golden.network.fixed_layer import MAX_SIGMOID_BITS
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.network.model import Label, Model
from birdwing_golden.perceptron import SPARE_BITS, maximum_readout, with_output_room
from birdwing_golden.recipe import Input
from birdwing_golden.training.quantise import calibrate
from birdwing_golden.training.scaling import Scaling, fit_scaling
from birdwing_golden.training.shaping import within_limit
from birdwing_golden.transforms.probes import snr_db

ImportedActivation: TypeAlias = Literal["relu", "sigmoid", "tanh"]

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


@dataclass(frozen=True, eq=False)
class DenseChain:
    """``layers``, and then ``gain * y + offset``, which waits to be folded into a layer."""

    layers: tuple[Layer, ...]
    gain: Floats
    offset: Floats

    @classmethod
    def of(cls, width: int, layers: Sequence[Layer] = ()) -> "DenseChain":
        return cls(tuple(layers), np.ones(width), np.zeros(width))

    @property
    def width(self) -> int:
        return len(self.gain)

    def scaled(self, gain: Array | float, offset: Array | float) -> "DenseChain":
        return replace(self, gain=self.gain * gain, offset=self.offset * gain + offset)

    def dense(self, weights: Array, bias: Array) -> "DenseChain":
        """Append ``weights[output, input] @ y + bias``."""
        if weights.shape[1] != self.width:
            raise InputError(f"a layer takes {weights.shape[1]} values, but gets {self.width}")
        layer = Layer(
            self._wiring(len(weights)),
            (weights * self.gain)[:, None],
            (bias + weights @ self.offset)[:, None],
        )
        return self.of(len(weights), (*self.layers, layer))

    def activated(self, activation: ImportedActivation) -> "DenseChain":
        """Append an activation. ``tanh(z)`` is ``2 sigmoid(2 z) - 1``."""
        if activation == "tanh":
            return self.scaled(2, 0).activated("sigmoid").scaled(2, -1)
        *earlier, last = self._folded()
        return self.of(self.width, (*earlier, replace(last, activation=activation)))

    def complements(self, other: "DenseChain") -> bool:
        """Whether ``other`` gives one probability, and this chain one minus that."""
        return (
            self.layers is other.layers
            and other._ends_in("sigmoid")
            and (self.gain.tolist(), self.offset.tolist()) == ([-1], [1])
        )

    def scores(self) -> "DenseChain":
        """One value for each class, the highest for the winner.

        A last sigmoid changes no ranking, and would round clear winners into ties, so it goes.
        A lone logit ``z`` becomes ``-z`` and ``z``.
        """
        chain = self
        if self._ends_in("sigmoid"):
            *earlier, last = self.layers
            chain = self.of(self.width, (*earlier, replace(last, activation="linear")))
        if self.width > 1:
            return chain
        *earlier, last = chain._folded()
        before = self.of(last.wiring.inputs, earlier)
        signs = np.array([[-1.0], [1.0]])
        return before.dense(signs * last.weights[0], (signs * last.bias).ravel())

    def model(
        self,
        x: Array,
        classes: Sequence[Label],
        widths: Widths,
        names: Sequence[str] | None = None,
    ) -> Model:
        """Round the chain, with scales from the samples ``x``. With no classes it gives values."""
        layers = self.layers if self.layers and self._is_folded else self._folded()
        source = Network(layers, maximum_readout(len(classes)) if classes else None)
        names = None if names is None else tuple(names)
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

    @property
    def _is_folded(self) -> bool:
        return bool((self.gain == 1).all() and not self.offset.any())

    def _ends_in(self, activation: str) -> bool:
        return self._is_folded and bool(self.layers) and self.layers[-1].activation == activation

    def _wiring(self, outputs: int) -> Wiring:
        wirings = [layer.wiring for layer in self.layers]
        return within_limit([*wirings, Wiring.dense(self.width, outputs)])[-1]

    def _folded(self) -> tuple[Layer, ...]:
        """The same function, as layers of which the last is linear."""
        if not self.layers or self.layers[-1].activation != "linear":
            self._wiring(self.width)
            return self.dense(np.eye(self.width), np.zeros(self.width)).layers
        *earlier, last = self.layers
        weights = last.weights * self.gain[:, None, None]
        bias = self.gain[:, None] * np.asarray(last.bias) + self.offset[:, None]
        return (*earlier, replace(last, weights=weights, bias=bias))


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
    undo = DenseChain((), inverse, np.where(gain != 0, -offset * inverse, sample))
    (behind,) = undo.dense(layer.weights[:, 0], np.asarray(layer.bias).ravel()).layers
    return replace(behind, activation=layer.activation)


def _fidelity(source: Network, model: Model, x: Array) -> float:
    """How often the integer model picks the source's class, or its SNR around the mean value."""
    if source.readout:
        return float(np.mean(source.decide(x).classes == model.classify(x)))
    wanted = source.vectors(x)
    mean = wanted.mean(axis=0) if np.ptp(wanted, axis=0).any() else 0
    return snr_db(wanted - mean, model.predict(x) - mean)
