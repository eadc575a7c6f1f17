"""The layer's form against the paper's tuples (1), plane numbers, product formula and rule (2)."""

from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from birdwing_golden.errors import InputError
from birdwing_golden.kernels import butterfly, output_order, planes
from birdwing_golden.network.chain import Network
from birdwing_golden.network.digit_map import DigitMap
from birdwing_golden.network.layer import Layer

bases = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=3)


def number(digits, radices):
    """The paper's <d_last ... d_first>, from digits listed least significant first."""
    return sum(digit * prod(radices[:place]) for place, digit in enumerate(digits))


def matrix_of(layers, output_map=None):
    network = Network(tuple(layers), output_map=output_map)
    return network.vectors(np.eye(network.inputs)).T


@settings(max_examples=40)
@given(bases)
def test_a_plain_network_is_the_papers_product_of_kernels(bases):
    p, g = zip(*bases, strict=True)
    rng, layers, kernels = np.random.default_rng(0), [], []
    for m, wiring in enumerate(butterfly(prod(p), p, g)):
        # The paper's w[z, u, v], with z = <u_{n-1} ... u_{m+1} v_{m-1} ... v_0>.
        kernels.append(rng.normal(size=(prod(p[m + 1 :]) * prod(g[:m]), p[m], g[m])))
        weights = np.empty(wiring.weight_shape)
        for c, v in enumerate(np.ndindex(g[: m + 1])):
            for i in range(wiring.positions):
                weights[c, i] = kernels[m][i * prod(g[:m]) + number(v[:m], g), :, v[m]]
        layers.append(Layer(wiring, weights))
    matrix = matrix_of(layers, output_order(g))
    for u in np.ndindex(p):
        for v in np.ndindex(g):
            entries = [
                kernel[number(v[:m] + u[m + 1 :], g[:m] + p[m + 1 :]), u[m], v[m]]
                for m, kernel in enumerate(kernels)
            ]
            assert matrix[number(v, g), number(u, p)] == pytest.approx(prod(entries))


@settings(max_examples=40)
@given(bases)
def test_planes_fill_the_papers_network_with_extra_planes_exactly_once(bases):
    p, g = zip(*bases, strict=True)
    matrix = np.random.default_rng(0).normal(size=(prod(g), prod(p)))
    layers, slots = planes(matrix, p), {}
    for m, layer in enumerate(layers):
        for k, i, u in np.ndindex(layer.weights.shape):
            plane, earlier = divmod(k, prod(g[: m + 1]))
            v, below = divmod(earlier, prod(g[:m]))
            slots[m, plane, i * prod(g[:m]) + below, u, v] = layer.weights[k, i, u]
        kernels_in_a_plane = prod(p[m + 1 :]) * prod(g[:m])
        assert layer.wiring.macs == prod(g[m + 1 :]) * kernels_in_a_plane * p[m] * g[m]
        assert layer.wiring.switch.tolist() == [k if m else 0 for k in range(prod(g))]
    for u in np.ndindex(p):
        for v in np.ndindex(g):
            entries = [
                slots[
                    m,
                    number(v[m + 1 :], g[m + 1 :]),
                    number(v[:m] + u[m + 1 :], g[:m] + p[m + 1 :]),
                    u[m],
                    v[m],
                ]
                for m in range(len(p))
            ]
            assert matrix[number(v, g), number(u, p)] == pytest.approx(prod(entries))


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.floats(0, 1), st.floats(0, 1))
def test_planes_equal_any_matrix_with_padding_and_zero_blocks(radices, fill, density):
    rng, inputs = np.random.default_rng(0), max(round(fill * prod(radices)), 1)
    matrix = rng.normal(size=(4, inputs)) * (rng.random((4, inputs)) < density)
    matrix[0], matrix[1, : radices[0]] = 0, 0
    layers = planes(matrix, radices)
    assert np.allclose(matrix_of(layers), matrix, rtol=1e-13, atol=0)
    assert all(np.abs(layer.weights).max() <= 1 for layer in layers[:-1])


def test_planes_in_tile_order_still_take_the_image_in_its_own():
    matrix = np.random.default_rng(0).normal(size=(3, 35))
    layers = planes(matrix, (4, 4, 3), DigitMap.tiles((5, 7), (2, 2)))
    assert np.allclose(matrix_of(layers), matrix)
    tile = matrix[:, [0, 1, 7, 8]]
    assert np.allclose(layers[0].weights[:, 0], tile / np.abs(tile).max(axis=1, keepdims=True))


def test_adding_a_function_changes_no_other_pyramid():
    matrix = np.random.default_rng(0).normal(size=(5, 12))
    for before, after in zip(planes(matrix[:4], (3, 4)), planes(matrix, (3, 4)), strict=True):
        assert np.array_equal(before.weights, after.weights[:4])


@pytest.mark.parametrize("radices", [(), (2, 5), (0, 12)])
def test_radices_must_cover_the_inputs(radices):
    with pytest.raises(InputError, match="radices"):
        planes(np.ones((2, 12)), radices)
