"""Each operation on every input of a narrow number."""

from itertools import product
from math import isqrt

import numpy as np
import pytest

from birdwing_golden.network.fixed_point import Format, narrow
from birdwing_hw.frozen.arithmetic import Number, Sum, signed_digits, square_root
from birdwing_hw.frozen.netlist import Netlist
from netlists import evaluate, every_input


def test_signed_digits_are_the_fewest():
    for value in range(-300, 300):
        digits = signed_digits(value)
        assert sum(sign << shift for sign, shift in digits) == value
        # The weight of the non-adjacent form, which is minimal.
        assert len(digits) == (3 * abs(value) ^ abs(value)).bit_count()


@pytest.mark.parametrize(
    "formats", [[Format(10, True)], [Format(3, False)], [Format(4, True), Format(5, False)]]
)
def test_narrowing_matches(formats):
    targets = [Format(1, False), Format(3, False), Format(1, True), Format(4, True)]
    for weight, bias, shift, to in product((1, -2, 5), (-70, 0, 3, 41), (0, 1, 4), targets):
        netlist = Netlist()
        inputs, numbers, values = every_input(netlist, formats)
        total = Sum(netlist, bias)
        for number in numbers:
            total.add(number, weight)
        result = total.narrow(shift, to)
        (got,) = evaluate(netlist.cells, inputs, values, [result]).T
        expected = narrow(bias + weight * values.sum(axis=0), shift, to)
        np.testing.assert_array_equal(got, expected)
        assert (result.low, result.high) == (expected.min(), expected.max())


@pytest.mark.parametrize(("bits", "signed"), list(product((1, 4, 5, 7), (False, True))))
def test_squares_and_products_match(bits, signed):
    netlist = Netlist()
    inputs, (a, b), (x, y) = every_input(netlist, [Format(bits, signed), Format(3, True)])
    results = [Sum(netlist).add_square(a).floor(), Sum(netlist).add_product(a, b).floor()]
    got = evaluate(netlist.cells, inputs, [x, y], results)
    np.testing.assert_array_equal(got.T, [x * x, x * y])


@pytest.mark.parametrize("bits", [1, 2, 7, 10])
def test_square_root_matches(bits):
    netlist = Netlist()
    inputs, _, values = every_input(netlist, [Format(bits, False)])
    root = square_root(netlist, inputs[0])
    got = evaluate(netlist.cells, inputs, values, [Number(root, 0, 0, 1 << len(root))])
    assert got[:, 0].tolist() == list(map(isqrt, values[0]))
