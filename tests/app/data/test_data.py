import gzip

import numpy as np
import pytest

from birdwing import load_data
from birdwing.data import samples
from birdwing_golden.errors import InputError
from birdwing_golden.transforms.fast import fft
from random_models import random_model

X = np.arange(24, dtype=np.int16).reshape(4, 2, 3) * 300 - 1000
Y = np.array([3, 1, 4, 1], np.uint8)


def idx(array):
    code = {"u1": 0x08, "i2": 0x0B}[array.dtype.str[1:]]
    shape = np.array(array.shape, ">u4").tobytes()
    values = array.astype(array.dtype.newbyteorder(">")).tobytes()
    return bytes([0, 0, code, array.ndim]) + shape + values


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(X[:3])))
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(Y[:3])))
    (tmp_path / "t10k-images.idx3-ubyte").write_bytes(idx(X[3:]))
    (tmp_path / "t10k-labels.idx1-ubyte").write_bytes(idx(Y[3:]))
    np.savez(tmp_path / "keras.npz", x_train=X[:3], y_train=Y[:3, None], x_test=X[3:], y_test=Y[3:])
    return tmp_path


@pytest.mark.parametrize("name", [".", "keras.npz"])
def test_splits(folder, name):
    for split, rows in ("train", slice(3)), ("test", slice(3, 4)), ("all", slice(4)):
        data = load_data(folder / name, split)
        assert (data.x.tolist(), data.y.tolist()) == (X[rows].tolist(), Y[rows].tolist())


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        ("x y x_test y_test", ([0, 1], [2, 3])),
        ("x_train y_train x_val y_val", ([0, 1], [2, 3])),
        ("test_X test_y train_X train_y", ([2, 3], [0, 1])),
    ],
)
def test_other_names_of_splits(tmp_path, names, rows):
    arrays = dict(zip(names.split(), [X[:2], Y[:2], X[2:], Y[2:]], strict=True))
    np.savez(tmp_path / "a.npz", **arrays)
    for split, wanted in zip(("train", "test"), rows, strict=True):
        assert load_data(tmp_path / "a.npz", split).x.tolist() == X[wanted].tolist()


def test_a_test_split_comes_before_a_validation_split(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=X[:1], x_val=X[1:3], x_test=X[3:])
    assert [len(load_data(tmp_path / "a.npz", split)) for split in ("test", "all")] == [1, 4]


def test_digits_keep_a_test_split_apart():
    train, test, whole = (load_data("digits", split) for split in ("train", "test", "all"))
    assert (train.x.shape, test.x.shape) == ((1347, 8, 8), (450, 8, 8))
    assert np.array_equal(np.concatenate([train.x, test.x]), whole.x)


def test_mnist(mnist_folder):
    data = load_data(mnist_folder, "test")
    assert (data.x.shape, data.y[:4].tolist()) == ((10_000, 28, 28), [7, 2, 1, 0])


@pytest.mark.parametrize(
    "name", ["train-images-idx3-ubyte.gz", "t10k-images.idx3-ubyte", "keras.npz"]
)
def test_a_file_cut_anywhere_is_refused(folder, name):
    whole = (folder / name).read_bytes()
    for length in range(0, len(whole), 3):
        (folder / name).write_bytes(whole[:length])
        with pytest.raises(InputError):
            load_data(folder / name if name.endswith("npz") else folder, "all")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": X}, "holds images"),
        ({"x": X, "y": Y[:2]}, "4 samples"),
        ({"x": X, "y": np.eye(4)}, "one label"),
        ({"x": X, "y": Y.astype(object)}, "allow_pickle"),
        ({"x": [[[1.0, 2.0]], [[3.0, np.nan]]], "y": [0, 1]}, "row 2, column 2 is nan"),
        ({"x": X, "y": [0, 1, np.nan, 1]}, "row 3, label"),
        ({"x": X * 1j, "y": Y}, "complex"),
        ({"x": X[:0], "y": Y[:0]}, "no samples"),
    ],
)
def test_bad_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_data(tmp_path / "bad.npz")


def test_the_size_limit_counts_unpacked_bytes(folder, monkeypatch):
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1000))
    np.savez_compressed(folder / "bomb.npz", x=np.zeros((100, 100)))
    (folder / "t10k-images.idx3-ubyte").write_bytes(idx(X)[:4] + b"\0\0\1\0" * 3)
    monkeypatch.setattr(samples, "MAX_BYTES", 1000)
    for name in "bomb.csv.gz", "bomb.npz", ".":
        with pytest.raises(InputError, match="limit"):
            load_data(folder / name, "test")


def test_a_model_checks_the_number_of_features():
    with pytest.raises(InputError, match="takes 12 features a sample, but the data has 64"):
        load_data("digits", model=random_model())


def test_signals_for_a_transform(tmp_path):
    np.save(tmp_path / "one.npy", np.array([1, 2j, 3, 4]))
    (tmp_path / "real.csv").write_text("1,2,3,4\n")
    assert load_data(tmp_path / "one.npy", model=fft(4)).x.tolist() == [
        [[1, 0], [0, 2], [3, 0], [4, 0]]
    ]
    assert load_data(tmp_path / "real.csv", model=fft(4)).x[0, :, 0].tolist() == [1, 2, 3, 4]
