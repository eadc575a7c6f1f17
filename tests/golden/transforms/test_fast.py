from math import prod

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from birdwing_golden.errors import InputError
from birdwing_golden.network.model_file import load_model, save_model
from birdwing_golden.transforms.fast import fft, walsh_hadamard
from birdwing_golden.transforms.probes import as_samples, as_values, snr_db, white_noise
from birdwing_golden.transforms.transform import Precision
from worst_case import assert_nothing_saturates


def run(model, x, fixed=True):
    return as_values(model, model.predict(as_samples(model, x), fixed=fixed))


def noise(model, count=8):
    x = white_noise(model, count)
    return x @ [1, 1j] if x.ndim == 3 else x


RADICES = st.lists(st.integers(2, 7), min_size=1, max_size=3)


@given(RADICES, st.booleans(), st.booleans())
@settings(max_examples=40)
def test_any_radices_give_scipys_fft_in_natural_order(radices, inverse, real_input):
    model = fft(prod(radices), radices=radices, inverse=inverse, real_input=real_input)
    x = noise(model)
    expected = scipy.fft.ifft(x, norm="forward") if inverse else scipy.fft.fft(x)
    assert snr_db(expected, run(model, x, fixed=False)) > 250
    assert snr_db(expected, run(model, x)) > 65


@pytest.mark.parametrize("real_input", [False, True])
def test_256_points_of_16_bits_reach_60_db_within_the_multipliers_width(real_input):
    model = fft(256, real_input=real_input)
    tone = np.round(32767 * np.exp(2j * np.pi * 37.3 * np.arange(256) / 256))
    for x in noise(model, 32), noise(model, 32).real // 4, tone.real if real_input else tone:
        assert snr_db(scipy.fft.fft(x), run(model, x)) >= 60
    assert model.intake.word.bits == 16
    assert all(max(scale.weight_bits, scale.output_bits) <= 18 for scale in model.scales)
    assert model.fixed.layers[-1].step == 128


@pytest.mark.parametrize("exponent", [4, 9, 12])
def test_the_cost_is_n_log_n(exponent):
    size = 2**exponent
    assert fft(size).network.macs == 8 * size * exponent
    assert walsh_hadamard(size).network.macs == 2 * size * exponent


@pytest.mark.parametrize(
    ("size", "radices"), [(2, None), (8, None), (64, (8, 2, 4)), (64, (64,)), (512, None)]
)
def test_walsh_hadamard_equals_scipys_exactly(size, radices):
    model = walsh_hadamard(size, radices=radices)
    matrix = scipy.linalg.hadamard(size)
    x = np.concatenate([noise(model), np.where(matrix > 0, 32767, -32768), [[-32768] * size]])
    assert np.array_equal(model.fixed.vectors(x), x @ matrix.T)
    assert model.scales[-1].output_bits == 16 + np.log2(size)
    assert {scale.weight_bits for scale in model.scales} == {2}


PRECISIONS = st.builds(
    Precision, st.integers(2, 20), st.integers(2, 18), st.integers(4, 20), st.booleans()
)


@given(RADICES, st.booleans(), PRECISIONS)
@settings(max_examples=40)
def test_no_input_saturates_an_fft(radices, real_input, precision):
    model = fft(prod(radices), radices=radices, real_input=real_input, precision=precision)
    assert_nothing_saturates(model)
    assert max(scale.output_bits for scale in model.scales) <= precision.bits


@given(st.integers(1, 7), PRECISIONS)
@settings(max_examples=25)
def test_no_input_saturates_a_narrowed_walsh_hadamard_transform(exponent, precision):
    assert_nothing_saturates(walsh_hadamard(2**exponent, precision=precision))


def test_real_samples_need_a_full_scale_and_keep_it_in_the_file(tmp_path):
    x = np.cos(2 * np.pi * 5 * np.arange(64) / 64)
    with pytest.raises(InputError, match="rounding would spoil"):
        run(fft(64), x)
    save_model(fft(64, precision=Precision(full_scale=1.0)), tmp_path / "fft.bw")
    model = load_model(tmp_path / "fft.bw")
    assert snr_db(scipy.fft.fft(x), run(model, x)) > 70
    assert np.abs(white_noise(model)).max() == pytest.approx(1, abs=1e-3)
    with pytest.raises(InputError, match=r"sample 1 holds 1\.5, but the transform takes -1 to 1"):
        run(model, 1.5 * x)


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (fft(8), np.ones((3, 7)), "takes 8 points a sample, but the data has 7"),
        (fft(8), np.ones((3, 16), complex), "takes 8 points a sample, but the data has 16"),
        (fft(8), np.full((3, 8), 32768j), "sample 1 holds 32768"),
        (fft(8), np.full((3, 8), np.nan), "sample 1, feature 1 is nan"),
        (fft(8, precision=Precision(input_bits=12)), np.full(8, 2048), "-2048 to 2047"),
        (walsh_hadamard(8), np.ones((3, 8), complex), "the data is complex"),
    ],
)
def test_data_that_a_transform_cannot_take_is_refused(model, x, message):
    with pytest.raises(InputError, match=message):
        as_samples(model, x)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fft(1), "2 to 262,144 points"),
        (lambda: fft(1 << 40), "2 to 262,144 points"),
        (lambda: fft(65537), "smaller factors"),
        (lambda: fft(12, radices=(4, 4)), "multiply to 12"),
        (lambda: fft(12, radices=(-3, -4)), "at least 2"),
        (lambda: walsh_hadamard(12), "power of two"),
        (lambda: Precision(weight_bits=1), "weights take 2 to 32 bits"),
        (lambda: Precision(full_scale=float("nan")), "full scale"),
        (lambda: fft(8, precision=Precision(32, 32, 32)), "62 bits"),
    ],
)
def test_impossible_transforms_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_snr_is_energy_over_error_energy():
    reference = np.array([[30000, -30000]], np.int16)
    assert snr_db(reference, reference * 1.001) == pytest.approx(60)
    assert snr_db(reference, -reference) == pytest.approx(-6.0206)
    assert snr_db(reference, reference) == np.inf
