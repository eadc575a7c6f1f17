"""Digit maps, narrowing and the integer model, against plain Python integers."""

from fractions import Fraction
from math import floor, isqrt, prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from birdwing_golden.errors import InputError
from birdwing_golden.network.digit_map import PADDING, DigitMap
from birdwing_golden.network.fixed_point import Format, exact_dtype, narrow
from birdwing_golden.network.readout import Readout
from random_models import random_model, random_words


@st.composite
def digit_maps(draw):
    resized = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    shape = [draw(st.integers(1, 5)) for _ in resized]
    digits = draw(st.permutations(resized))
    order = draw(st.permutations(range(len(digits))))
    return DigitMap(tuple(shape), tuple(resized), tuple(digits), tuple(order))


@given(digit_maps())
def test_a_digit_map_moves_each_value_where_its_digits_say(digit_map):
    wanted = np.full(digit_map.outputs, PADDING)
    for source, index in enumerate(np.ndindex(digit_map.shape)):
        if all(i < size for i, size in zip(index, digit_map.resized, strict=True)):
            flat = np.ravel_multi_index(index, digit_map.resized)
            digits, target = np.unravel_index(flat, digit_map.digits), 0
            for axis in digit_map.order:
                target = target * digit_map.digits[axis] + digits[axis]
            wanted[target] = source
    assert digit_map.sources.tolist() == wanted.tolist()
    forward = digit_map.apply(np.eye(digit_map.inputs))
    assert np.array_equal(forward, wanted[:, None] == np.arange(digit_map.inputs))
    assert np.array_equal(digit_map.apply_transposed(np.eye(digit_map.outputs)), forward.T)


def test_tiles_keep_colours_together_and_pad_the_edges():
    image = np.arange(18).reshape(3, 3, 2)
    tiles = DigitMap.tiles(image.shape, (2, 2)).sources.reshape(4, 2, 2, 2)
    assert np.array_equal(tiles[0], image[:2, :2])
    assert np.array_equal(tiles[1, :, 0], image[:2, 2])
    assert (tiles[1, :, 1] == PADDING).all()


@pytest.mark.parametrize(
    "axes",
    [((4,), (4,), (3,), (0,)), ((4,), (4,), (2, 2), (0, 0)), ((0,), (1,), (1,), (0,))],
)
def test_a_digit_map_with_disagreeing_axes_is_refused(axes):
    with pytest.raises(InputError):
        DigitMap(*axes)


def narrowed(value, shift, format):
    return min(max(floor(Fraction(value, 1 << shift) + Fraction(1, 2)), format.low), format.high)


@given(st.integers(0, 30), st.integers(1, 30), st.booleans(), st.integers(-(1 << 20), 1 << 20))
def test_narrowing_rounds_halves_up_and_saturates_in_every_type(shift, bits, signed, whole):
    format = Format(bits, signed)
    centres = (0, -1, whole, format.low - 1, format.low, format.high)
    values = [(c << shift) + (1 << shift >> 1) + off for c in centres for off in (-1, 0, 1)]
    for value in values:
        for dtype in exact_dtype(abs(value) + (1 << shift)), np.int64:
            got = narrow(np.array([value], dtype), shift, format)
            assert got.tolist() == [np.array(narrowed(value, shift, format), dtype).item()]


@given(st.integers(-(1 << 40), 1 << 40), st.integers(0, 1 << 40))
def test_holding_is_the_narrowest_format(low, span):
    format = Format.holding(low, low + span)
    assert format.low <= low and low + span <= format.high
    if format.bits > 1:
        less = Format(format.bits - 1, format.signed)
        assert low < less.low or low + span > less.high


def by_hand(fixed, words):
    """One sample through the layer's formula and the readout's, in unbounded integers."""
    x = first = [narrowed(word, fixed.intake.shift, fixed.intake.output) for word in words]
    for layer in fixed.layers:
        shape, y = layer.shape, []
        sources, switch = shape.wiring.sources, shape.wiring.switch
        for c, i in np.ndindex(layer.bias.shape):
            taps = [0 if source == PADDING else x[source] for source in sources[switch[c], i]]
            total = int(layer.bias[c, i]) + sum(
                map(prod, zip(layer.weights[c, i].tolist(), taps, strict=True))
            )
            value = narrowed(total, layer.shift, shape.narrowed)
            if shape.activation == "sigmoid":
                value = int(shape.sigmoid_table[value - shape.narrowed.low])
            y.append(value)
        x = y
    shape, scores = fixed.readout.shape, []
    unit = Fraction(4) ** shape.length_shift if shape.kind == "centred" else 1
    length = isqrt(floor(sum(v * v for v in first) / unit))
    for number, offset in enumerate(fixed.readout.offsets.tolist()):
        *inner, last = x[number * shape.functions :][: shape.functions]
        energy = sum(v * v for v in inner)
        centring = length * (2 * last - (length * offset >> shape.offset.bits))
        scores.append(
            {"maximum": last, "energy": energy + last**2, "centred": energy + centring}[shape.kind]
        )
    return scores


@settings(max_examples=60)
@given(
    st.sampled_from(["maximum", "energy", "centred"]),
    st.sampled_from(["linear", "relu", "sigmoid"]),
    st.sampled_from([((8, False), 4), ((8, True), 8), ((16, True), 12), ((32, True), 32)]),
    st.sampled_from([(2, 3), (4, 6), (12, 12), (18, 14), (24, 14)]),
    st.booleans(),
    st.integers(0, 100),
)
def test_the_integer_model_equals_its_formula(kind, activation, intake, bits, extreme, seed):
    model = random_model(
        features=11,
        kind=kind,
        activation=activation,
        word=intake[0],
        input_bits=min(intake[1], 12) if kind == "centred" else intake[1],
        weight_bits=bits[0],
        output_bits=bits[1],
        extreme=extreme,
        seed=seed,
    )
    words, readout = random_words(model, 7, seed), model.network.readout
    decisions = model.fixed.decide(words)
    for number, sample in enumerate(words.tolist()):
        scores = by_hand(model.fixed, sample)
        entries = list(zip(scores, readout.classes, readout.members, strict=True))
        score, winner, member = min(entries, key=lambda entry: (-entry[0], *entry[1:]))
        margin = score - max(other for other, owner, _ in entries if owner != winner)
        assert [field[number] for field in decisions] == [winner, member, score, margin]


def test_ties_go_to_the_lowest_class_then_the_lowest_member():
    readout = Readout("energy", 1, np.array([2, 1, 1, 0]), np.array([0, 2, 1, 3]))
    decisions = readout.decide(np.array([[5, 5, 5, 5], [5, 5, 5, 4], [1, 7, 7, 2]]).T)
    assert decisions.classes.tolist() == [0, 1, 1]
    assert decisions.members.tolist() == [3, 1, 1]
    assert decisions.margins.tolist() == [0, 0, 5]


@pytest.mark.parametrize("fixed", [False, True])
def test_planes_run_in_slices_equal_the_whole_trace(fixed):
    model = random_model(features=1500, shared=(), planes=(2, 30, 25), functions=35, kind=None)
    network, words = model.fixed if fixed else model.network, random_words(model, 9)
    assert len(network._slices[1]) == 3
    np.testing.assert_allclose(network.vectors(words), network.trace(words)[-1].T, rtol=1e-9)
