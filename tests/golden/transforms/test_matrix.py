import numpy as np
import pytest
import scipy.fft
from hypothesis import given, settings
from hypothesis import strategies as st

from birdwing_golden.errors import InputError
from birdwing_golden.network.model_file import load_model, save_model
from birdwing_golden.transforms.fast import fft
from birdwing_golden.transforms.matrix import add_outputs, matrix_transform, read_matrix
from birdwing_golden.transforms.probes import as_samples, as_values, snr_db, white_noise
from birdwing_golden.transforms.transform import Precision
from worst_case import assert_nothing_saturates


def random_matrix(rows, columns, is_complex, seed=0):
    parts = np.random.default_rng(seed).normal(size=(2, rows, columns))
    return parts[0] + 1j * parts[1] if is_complex else parts[0]


@given(st.integers(1, 9), st.integers(1, 70), st.booleans(), st.booleans(), st.integers(-20, 20))
@settings(max_examples=40)
def test_the_network_equals_its_matrix(rows, columns, is_complex, real_input, exponent):
    matrix = random_matrix(rows, columns, is_complex) * 10.0**exponent
    model = matrix_transform(matrix, real_input=real_input)
    x = white_noise(model, 16)
    x = x @ [1, 1j] if x.ndim == 3 else x
    assert np.iscomplexobj(x) == (is_complex and not real_input)
    for fixed, least in (False, 250), (True, 75):
        got = as_values(model, model.predict(as_samples(model, x), fixed=fixed))
        assert snr_db(x @ matrix.T, got) > least


def test_a_dct_with_zero_blocks_runs_on_three_layers_of_planes():
    matrix = scipy.fft.dct(np.eye(60), axis=0)
    matrix[3], matrix[4, :32] = 0, 0
    model = matrix_transform(matrix, radices=(4, 4, 4))
    x = white_noise(model)
    assert [wiring.fanout for wiring in model.network.wirings] == [60, 1, 1]
    assert snr_db(x @ matrix.T, model.predict(x)) > 80
    assert not model.predict(x)[:, 3].any()


@given(
    st.builds(Precision, st.integers(2, 20), st.integers(2, 18), st.integers(4, 20), st.booleans()),
    st.booleans(),
    st.sampled_from([1e-3, 0.9, 1, 50]),
    st.sampled_from([None, (3, 2, 9)]),
)
@settings(max_examples=40)
def test_added_outputs_change_no_earlier_bit_and_nothing_saturates(
    precision, is_complex, gain, radices
):
    old = matrix_transform(random_matrix(3, 21, is_complex), radices=radices, precision=precision)
    new = add_outputs(old, gain * np.sign(random_matrix(2, 21, is_complex, seed=1)))
    words = old.words(white_noise(old, 32))
    count = old.network.outputs
    assert np.array_equal(new.fixed.vectors(words)[:, :count], old.fixed.vectors(words))
    assert new.fixed.layers[-1].step == old.fixed.layers[-1].step
    for before, after in zip(old.fixed.layers, new.fixed.layers, strict=True):
        assert np.array_equal(after.weights[:count], before.weights)
    assert_nothing_saturates(old)
    assert_nothing_saturates(new)


def test_fine_rows_can_join_a_saved_transform_of_whole_numbers(tmp_path):
    save_model(matrix_transform(np.ones((1, 40), np.int8)), tmp_path / "sum.bw")
    rows = random_matrix(3, 40, False)
    model = add_outputs(load_model(tmp_path / "sum.bw"), rows)
    x = white_noise(model)
    assert snr_db(x @ rows.T, model.predict(x)[:, 1:]) > 80


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: matrix_transform(np.zeros((2, 2))), "all zeros"),
        (lambda: matrix_transform(np.ones((0, 2))), r"shape \(0, 2\)"),
        (lambda: matrix_transform(np.ones((2, 2, 2))), "a row for each output"),
        (lambda: matrix_transform(np.array([["a"]])), "matrix of numbers"),
        (lambda: matrix_transform(np.array([[1, 2], [np.nan, 4]])), "row 2, column 1 .* nan"),
        (lambda: matrix_transform(np.array([[1, 1e300j]])), "row 1, column 2"),
        (lambda: matrix_transform(np.full((1, 2), 1e-300)), "scale it up"),
        (lambda: matrix_transform(np.broadcast_to(1.0, (1 << 15, 1 << 13))), "over the limit"),
        (lambda: matrix_transform(np.eye(9), radices=(2, 4)), "do not cover 9 inputs"),
        (lambda: add_outputs(fft(4), np.ones(4)), "made from a matrix"),
        (lambda: add_outputs(matrix_transform(np.eye(4)), np.ones(5)), "4 columns, but .* 5"),
        (lambda: add_outputs(matrix_transform(np.eye(4)), np.full(4, 1j)), "complex rows"),
        (lambda: add_outputs(matrix_transform(np.eye(4)), np.full(4, 1e9)), "limit is 32"),
    ],
)
def test_bad_matrices_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("dtype", [">f4", "<f2", "i1", "u8", "?", "c8"])
def test_a_file_of_any_number_type_and_order_reads_alike(dtype, tmp_path):
    matrix = np.triu(np.ones((3, 5)))
    np.save(tmp_path / "m.npy", np.asfortranarray(matrix.astype(dtype)))
    model = matrix_transform(read_matrix(tmp_path / "m.npy"), real_input=True)
    x = white_noise(model)
    assert snr_db(x @ matrix.T, as_values(model, model.predict(x))) > 90


def test_bad_files_are_refused(tmp_path):
    path = tmp_path / "m.npy"
    with pytest.raises(InputError, match="No such file"):
        read_matrix(path)
    np.save(path, np.array([[{}]], object))
    pickled = path.read_bytes()
    np.savez(tmp_path / "m.npz", np.eye(9))
    np.save(path, np.eye(9))
    whole = path.read_bytes()
    archive = (tmp_path / "m.npz").read_bytes()
    for content in pickled, archive, whole[:-8], whole[:30], whole.replace(b"}", b" "), b"", b"1,2":
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"not a matrix saved by numpy\.save"):
            read_matrix(path)
