"""What all linear transforms share: their description, and scales that no input can saturate."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import ceil, log2, sqrt
from typing import Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ..arrays import Floats
from ..errors import InputError
from ..network.chain import InputQuantiser, Network
from ..network.digit_map import DigitMap
from ..network.fixed_layer import Scale
from ..network.fixed_point import Format
from ..network.layer import Layer
from ..network.model import Features, Model

MULTIPLIER_BITS = 18
WIDEST = 32

REACH = 1e30
"""Real numbers from the user stay within this factor of one, so that no product overflows."""


@dataclass(frozen=True)
class Precision:
    """The widths of a transform. Each layer takes fewer bits where that loses nothing.

    ``bits`` bounds the values between layers and the outputs. By default that is a multiplier's
    18, but the Walsh-Hadamard transform, which multiplies nothing, keeps up to 32. Samples are
    integers of ``input_bits`` or, with ``full_scale``, real numbers up to that size.
    """

    input_bits: int = 16
    weight_bits: int = MULTIPLIER_BITS
    bits: int | None = None
    unsigned: bool = False
    full_scale: float | None = None

    def __post_init__(self) -> None:
        for name, bits, least in (
            ("inputs", self.input_bits, 2),
            ("weights", self.weight_bits, 2),
            ("values", self.bits, 4),
        ):
            if bits is not None and not least <= bits <= WIDEST:
                raise InputError(f"a transform's {name} take {least} to {WIDEST} bits, not {bits}")
        if self.full_scale is not None and not 1 / REACH <= self.full_scale <= REACH:
            raise InputError(
                f"the full scale must be from {1 / REACH:g} to {REACH:g}, not {self.full_scale}"
            )

    @property
    def intake(self) -> InputQuantiser:
        word = Format(8 * Format(self.input_bits, True).bytes, not self.unsigned)
        return InputQuantiser(word, self.input_bits)

    @property
    def word_step(self) -> float:
        if self.full_scale is None:
            return 1.0
        return self.full_scale / (1 << self.input_bits - (not self.unsigned))


@dataclass(frozen=True)
class Transform:
    """What a model computes. A complex value is two neighbours: real part, imaginary part."""

    kind: Literal["matrix", "fft", "ifft", "hadamard"]
    complex_input: bool
    complex_output: bool
    precision: Precision

    @classmethod
    def of(cls, model: Model) -> "Transform | None":
        """The description kept in ``model``, if it is a transform."""
        if "transform" not in model.recipe:
            return None
        try:
            return TypeAdapter(cls).validate_python(model.recipe["transform"])
        except ValidationError as error:
            raise InputError("the model's description of its transform is damaged") from error

    def model(
        self,
        layers: Sequence[Layer],
        output_map: DigitMap | None = None,
        kept: Sequence[Scale] = (),
    ) -> Model:
        """Round ``layers``. With ``kept`` scales, steps and shifts stay and only widths grow."""
        network = Network(tuple(layers), None, output_map, self.precision.word_step)
        count = network.inputs
        shape = (count // 2, 2) if self.complex_input else (count,)
        features = Features(shape)
        if self.precision.full_scale is not None:
            features = Features(shape, None, np.zeros(count), np.full(count, 1 / network.word_step))
        return Model(
            features,
            network,
            self.precision.intake,
            self._scales(layers, kept),
            recipe={"transform": asdict(self)},
        )

    def _scales(self, layers: Sequence[Layer], kept: Sequence[Scale]) -> tuple[Scale, ...]:
        """Follow every value's range, as a centre and a radius, through the rounded weights.

        One path joins each input to each output, so the ranges are tight. In an FFT that holds for
        complex values only, so there the range is a disc: a box would grow at each rotation.
        """
        word = self.precision.intake.output
        discs = self.kind in ("fft", "ifft")
        diagonal = sqrt(2) if discs else 1.0
        bits = self.precision.bits or (WIDEST if self.kind == "hadamard" else MULTIPLIER_BITS)
        centre = np.full((layers[0].wiring.inputs, 1), (word.low + word.high) / 2)
        radius = np.full_like(centre, (word.high - word.low) / 2)
        if self.complex_input:
            radius *= diagonal
        scales = []
        for number, layer in enumerate(layers):
            step = kept[number].weight_step if kept else self._weight_step(layer.weights)
            weights, wiring = np.floor(layer.weights / step + 0.5), layer.wiring
            gains = np.abs(weights)
            if discs:
                gains = _disc_gains(weights, paired=self.complex_input or number > 0)
            centre = wiring.sums(weights, wiring.taps(centre))
            radius = wiring.sums(gains, wiring.taps(radius))
            low, high = int(np.floor(centre - radius).min()), int(np.ceil(centre + radius).max())
            shift = kept[number].shift if kept else 0
            while not kept and _signed_bits(low, high, shift) > bits:
                shift += 1
            weight_bits = _signed_bits(int(weights.min()), int(weights.max()))
            output_bits = _signed_bits(low, high, shift)
            if self.kind == "matrix" and not kept:
                weight_bits = self.precision.weight_bits
            if kept:
                weight_bits = max(weight_bits, kept[number].weight_bits)
                if (needed := max(weight_bits, output_bits)) > WIDEST:
                    raise InputError(
                        f"beside the earlier outputs, the new ones need {needed} bits, and the "
                        f"limit is {WIDEST}: scale them down, or make the whole transform anew"
                    )
            scales.append(Scale(weight_bits, output_bits, step, shift))
            if shift:
                centre, radius = centre / 2**shift, radius / 2**shift + diagonal / 2
        return tuple(scales)

    def _weight_step(self, weights: Floats) -> float:
        """A power of two. Whole weights stay whole, unless finer ones may be added later."""
        largest = Format(self.precision.weight_bits, signed=True).high
        if self.kind != "matrix" and np.abs(weights - np.round(weights)).max() < 1e-12:
            return 1.0
        return float(2.0 ** ceil(log2(np.abs(weights).max() / largest)))


def _signed_bits(low: int, high: int, shift: int = 0) -> int:
    """The width that holds ``low`` to ``high`` once they are narrowed by ``shift``."""
    half = 1 << shift >> 1
    return Format.holding(min(low + half >> shift, -2), high + half >> shift).bits


def _disc_gains(weights: Floats, *, paired: bool) -> Floats:
    """The most that each complex weight stretches a disc, shared out among its real weights."""
    _, positions, radix = weights.shape
    parts = 1 + paired
    blocks = weights.reshape(-1, 2, positions, radix // parts, parts)
    columns = blocks[:, 0] + 1j * blocks[:, 1]
    real, imaginary = columns[..., 0], columns[..., 1] if paired else 0
    # The larger singular value of a 2 by 2 block. Rounding may leave it short of a pure rotation.
    stretch = (np.abs(real - 1j * imaginary) + np.abs(real + 1j * imaginary)) / 2
    return np.broadcast_to(stretch[:, None, ..., None] / parts, blocks.shape).reshape(weights.shape)
