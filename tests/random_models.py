"""Untrained models of any shape, for testing everything after training."""

import numpy as np

from birdwing_golden.network.chain import InputQuantiser, Network
from birdwing_golden.network.digit_map import DigitMap
from birdwing_golden.network.fixed_layer import FixedLayer, LayerShape, Scale
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.network.model import Features, Model
from birdwing_golden.network.readout import Readout, ReadoutShape


def random_words(model, count, seed=0):
    """Input words: mostly uniform, but the first rows are zero, both limits and faint."""
    word, rng = model.intake.word, np.random.default_rng(seed)
    words = rng.integers(word.low, word.high + 1, (count + 5, model.features.count))
    words[0], words[1], words[2] = 0, word.high, word.low
    words[3] = rng.choice([word.low, word.high], words.shape[1])
    words[4] //= 32
    return words[:count]


def random_model(
    *,
    features=12,
    shared=((4, 2),),
    planes=(3, 2),
    classes=3,
    members=2,
    functions=2,
    kind="energy",
    activation="relu",
    word=(8, False),
    input_bits=4,
    weight_bits=4,
    output_bits=6,
    extreme=False,
    seed=0,
):
    """``shared`` lists (radix, fanout) and ``planes`` radices; the last plane takes what is left.

    With ``kind=None`` there is no readout, and ``functions`` outputs. With ``extreme``, every
    weight and bias is at a limit.
    """
    rng = np.random.default_rng(seed)
    functions = {"maximum": 1, "centred": functions + 1}.get(kind, functions)
    subspaces = classes * members if kind else 1
    wirings, channels, positions = [], 1, features

    def add(radix, fanout):
        nonlocal channels, positions
        kernels = -(-positions // radix)
        padded = (channels, kernels * radix)
        digit_map = DigitMap((channels, positions), padded, padded, (0, 1))
        wirings.append(Wiring(digit_map, channels, fanout, kernels, radix))
        channels, positions = channels * fanout, kernels

    for radix, fanout in shared:
        add(radix, fanout)
    channels, positions = 1, channels * positions
    for number, radix in enumerate(planes):
        last = number == len(planes) - 1
        add(max(radix, positions) if last else radix, 1 if number else subspaces * functions)

    intake = InputQuantiser(Format(*word), input_bits, word[0] - input_bits)
    format, step = intake.output, 2.0**intake.shift
    layers, scales = [], []
    for number, wiring in enumerate(wirings):
        act = activation if number < len(shared) else "linear"
        blank = Layer(wiring, np.zeros(wiring.weight_shape), activation=act)
        shape = LayerShape.of(blank, format, weight_bits, output_bits)
        typical = format.bits + weight_bits - 1 + (wiring.radix.bit_length() - 1) // 2
        shift = int(np.clip(typical - shape.narrowed.bits + rng.integers(2), 0, shape.max_shift))
        weights = rng.integers(shape.weight.low, shape.weight.high + 1, wiring.weight_shape)
        bias = rng.integers(-(1 << shift), 1 << shift + 1, wiring.weight_shape[:2])
        if extreme:
            weights = np.where(rng.random(weights.shape) < 0.8, shape.weight.low, shape.weight.high)
            bias = rng.choice([shape.bias.low, 0, shape.bias.high], bias.shape)
        target = shape.sigmoid_step if act == "sigmoid" else 1.0
        if kind == "centred" and number == len(wirings) - 1:
            readout = ReadoutShape(kind, functions, shape.output, features, intake.output)
            target = 2.0 ** (intake.shift + readout.length_shift)
        weight_step = target / step / 2**shift
        layers.append(Layer(wiring, weights * weight_step, bias * weight_step * step, act))
        scales.append(Scale(weight_bits, output_bits, weight_step, shift))
        format, step = shape.output, FixedLayer.of(layers[-1], scales[-1], format, step).step

    readout = None
    if kind:
        owners = np.arange(subspaces)
        offsets = rng.random(subspaces) if kind == "centred" else None
        readout = Readout(kind, functions, owners % classes, owners // classes, offsets)
    labels = tuple(range(classes)) if kind else ()
    return Model(
        Features((features,)), Network(tuple(layers), readout), intake, tuple(scales), labels
    )
