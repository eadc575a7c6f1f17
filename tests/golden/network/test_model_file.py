import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from birdwing_golden.errors import InputError
from birdwing_golden.network.model_file import load_model, save_model
from random_models import random_model, random_words


@pytest.fixture
def path(tmp_path):
    save_model(random_model(), tmp_path / "model.bw")
    return tmp_path / "model.bw"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(entries["header.json"])
    change(header)
    entries["header.json"] = json.dumps(header)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)


@pytest.mark.parametrize("kind", ["maximum", "energy", "centred", None])
def test_a_model_survives_the_file_bit_for_bit(kind, tmp_path):
    model, first, second = random_model(kind=kind), tmp_path / "a.bw", tmp_path / "b.bw"
    save_model(model, first)
    loaded = load_model(first)
    save_model(loaded, second)
    words = random_words(model, 20)
    assert first.read_bytes() == second.read_bytes()
    assert np.array_equal(loaded.fixed.vectors(words), model.fixed.vectors(words))
    assert np.array_equal(loaded.predict(words, fixed=False), model.predict(words, fixed=False))


@pytest.mark.parametrize(
    "labels", [("1", "007", "é"), (1, 2, 1 << 70), (1.0, 2.5, "x"), (True, 2, 3)]
)
def test_labels_keep_their_types(labels, path):
    save_model(replace(random_model(), classes=labels), path)
    assert repr(load_model(path).classes) == repr(labels)


def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"model\.bw"):
            load_model(path)


def test_a_flipped_byte_is_refused_or_changes_nothing(path, tmp_path):
    whole, refused = path.read_bytes(), 0
    for place in [*range(0, len(whole) - 600, 211), *range(len(whole) - 600, len(whole), 5)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            save_model(load_model(path), tmp_path / "again.bw")
        except InputError:
            refused += 1
        else:
            assert (tmp_path / "again.bw").read_bytes() == whole
    assert refused > 50


def layer(header):
    return header["content"]["network"]["layers"][0]


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header.update(version=99),
        lambda header: header.update(kind="something else"),
        lambda header: header.update(content=[]),
        lambda header: header["content"].update(classes=[0]),
        lambda header: header["content"]["scales"].pop(),
        lambda header: header["content"]["scales"][0].update(shift=10**9),
        lambda header: header["content"]["scales"][0].update(shift=60),
        lambda header: header["content"]["scales"][0].update(weight_step=float("nan")),
        lambda header: header["content"]["intake"]["word"].update(bits=10**9),
        lambda header: header["content"]["features"].update(shape=[1 << 40]),
        lambda header: layer(header)["weights"].update(dtype="|O"),
        lambda header: layer(header)["weights"].update(shape=[1 << 40, 1, 1]),
        lambda header: layer(header).update(bias=layer(header)["weights"]),
        lambda header: layer(header).update(activation="os.system"),
        lambda header: layer(header)["wiring"].update(fanout=1 << 40),
        lambda header: layer(header)["wiring"]["digit_map"].update(shape=[1, 1 << 40]),
    ],
)
def test_a_hostile_header_is_refused(change, path):
    rewrite(path, change)
    with pytest.raises(InputError):
        load_model(path).predict(np.zeros((1, 12)))


def test_a_compressed_archive_is_not_unpacked(path):
    rewrite(path, lambda header: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="compressed"):
        load_model(path)


def test_a_deeply_nested_header_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", "[" * 200_000)
    with pytest.raises(InputError):
        load_model(path)


def test_a_pickle_is_not_run(path, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path.write_bytes(pickle.dumps(Payload()))
    with pytest.raises(InputError):
        load_model(path)
    assert not (tmp_path / "ran").exists()
