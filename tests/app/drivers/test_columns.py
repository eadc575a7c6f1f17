"""A C sender gets the same input words, frames and output values as ``predict`` does."""

import ctypes
import math
from dataclasses import replace

import numpy as np
import pytest

import birdwing
from birdwing.data.cells import indices, is_gap
from birdwing_golden.network.model import Features
from birdwing_golden.network.schema import Column, Schema
from c_driver import BAD_IMAGE, NOT_FINITE, OK, RELEASED, compiled, opened, sealed
from random_models import random_model, random_words

SCHEMA = Schema(
    (
        Column("id", "unused", reason="it counts the rows"),
        Column("maker", "category", ("", "NA", "a", "A", 'West "é"'), fill=0),
        Column("load", fill=2.5, low=0, high=9),
        Column("speed", low=0, high=9),
        Column("state", "label"),
    )
)


def with_schema(model, schema, seed=0):
    rng, names = np.random.default_rng(seed), schema.feature_names
    scaling = rng.normal(size=len(names)), rng.uniform(9, 40, len(names))
    return replace(model, features=Features((len(names),), names, *scaling), schema=schema)


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    model = with_schema(random_model(features=7, word=(8, True)), SCHEMA)
    return birdwing.generate(model, tmp_path_factory.mktemp("core"), name="dut", interval=30)


@pytest.fixture(scope="module")
def library(core):
    library = compiled(core.path / "dut.so", core.path / "dut_driver.c")
    library.dut_category.restype = ctypes.c_double
    library.dut_column_name.restype = ctypes.c_char_p
    return library


def scale(library, image, values):
    words = (ctypes.c_int8 * 7)()
    return library.dut_scale(image, (ctypes.c_double * len(values))(*values), words), list(words)


@pytest.mark.parametrize(
    ("cell", "value"),
    [('West "é"', 4), (' wEST "é"\t', 4), ("a", 2), ("A", 3), ("NA", 1), ("East", -1), (" ", 0)],
)
def test_a_cell_is_its_categorys_index(library, cell, value):
    assert library.dut_category(None, 0, cell.encode()) == value


def test_c_reads_cells_as_predict_does(core, library, tmp_path):
    known = ("0", "7", "70", "2.5", "high")
    schema = Schema((Column("grade", "category", known, fill=0), Column("x"), Column("y")))
    birdwing.export_image(core, with_schema(core.model, schema), tmp_path / "image")
    content = (tmp_path / "image").read_bytes()
    _, image = opened(library.dut_open_image, content)
    cells = ["007", "7.0", "7.", "70.00", "700", "00", "0.0", "2.50", "25", "High.", ".", "#7"]
    cells += ["#N/A", "#DIV/0!", "#NAME?", "NULL"]
    places = zip(cells, indices(cells, known), strict=True)
    np.testing.assert_array_equal(
        [library.dut_category(image, 0, cell.encode()) for cell in cells],
        [np.nan if is_gap(cell) else place for cell, place in places],
    )


def test_gaps_and_unseen_categories_give_the_models_words(core, library):
    assert math.isnan(library.dut_category(None, 0, b"N/A"))
    rows = np.array([[4, 1.25, 3], [-1, np.nan, 0], [np.nan, 7, 90]])
    expected = core.model.words(SCHEMA.encode(rows)).tolist()
    assert [scale(library, None, row) for row in rows] == [(OK, words) for words in expected]
    assert scale(library, None, [0, 0, np.nan])[0] == NOT_FINITE


def test_an_image_brings_its_own_columns(core, library, tmp_path):
    schema = Schema((Column("shift", "category", tuple("uvwxyz")), Column("on", "boolean", fill=1)))
    other = with_schema(core.model, schema, seed=1)
    birdwing.export_image(core, other, tmp_path / "image")
    content = (tmp_path / "image").read_bytes()
    status, image = opened(library.dut_open_image, content)
    assert (status, library.dut_columns(image), library.dut_columns(None)) == (OK, 2, 3)
    assert [library.dut_column_name(image, n) for n in range(3)] == [b"shift", b"on", None]
    row = [library.dut_category(image, 0, b"x"), np.nan]
    words = other.words(np.array([[0, 0, 0, 1, 0, 0, 1]]))[0].tolist()
    assert scale(library, image, row) == (OK, words)

    table = int.from_bytes(content[-12:-8], "little")
    for place in table, table + 7, table + 8, table + 15, len(content) - 9:
        damaged = bytearray(content)
        damaged[place] ^= 0x40
        assert opened(library.dut_open_image, sealed(damaged))[0] == BAD_IMAGE


def test_a_released_driver_opens_an_image_with_columns(tmp_path):
    schema = Schema((Column("maker", "category", ("a", "b", "c")), Column("load", fill=1)))
    core = birdwing.CoreFolder.open(RELEASED)
    birdwing.export_image(core, with_schema(core.model, schema), tmp_path / "image")
    library = compiled(tmp_path / "released.so", RELEASED / "released_driver.c")
    assert opened(library.released_open_image, (tmp_path / "image").read_bytes())[0] == OK


def test_the_description_and_the_data_sheet_carry_the_columns(core):
    assert birdwing.CoreFolder.open(core.path).info.schema == SCHEMA
    sheet = (core.path / "dut_datasheet.md").read_text(encoding="utf-8")
    assert "| `load` | number | 0 to 9 | 2.5 |" in sheet
    assert "| `speed` | number | 0 to 9 | an error |" in sheet
    assert "it counts the rows" in sheet


@pytest.mark.parametrize(("word", "bits"), [((8, False), 2), ((16, True), 5), ((32, True), 1)])
def test_the_driver_packs_a_packed_frame_as_the_benches_do(tmp_path, word, bits):
    model = random_model(features=5, shared=(), planes=(5,), word=word, input_bits=bits)
    core = birdwing.generate(model, tmp_path, name="dut", packed=True, bus_bytes=3)
    library, words = (
        compiled(tmp_path / "dut.so", tmp_path / "dut_driver.c"),
        random_words(model, 20),
    )
    features = words.astype(f"{'i' if word[1] else 'u'}{word[0] // 8}")
    for row, expected in zip(features, core.info.pack_samples(words), strict=True):
        frame = ctypes.create_string_buffer(b"\xff" * expected.size, expected.size)
        library.dut_pack(row.tobytes(), frame)
        assert frame.raw == expected.tobytes()


def test_each_output_keeps_its_own_unit(tmp_path):
    plain = random_model(features=4, shared=(), planes=(4,), kind=None)
    own, other = (replace(plain, output_units=np.array([1, unit])) for unit in (1e-7, 1e5))
    core = birdwing.generate(own, tmp_path, name="dut")
    library = compiled(tmp_path / "dut.so", tmp_path / "dut_driver.c")
    library.dut_output_value.restype = library.dut_output_step.restype = ctypes.c_double
    assert core.info.output_step is None and math.isnan(library.dut_output_step(None))
    x = random_words(plain, 6)[5:]
    result = plain.fixed.vectors(x).astype(np.int32).tobytes()
    for model in None, other, plain:
        image = None
        if model:
            birdwing.export_image(core, model, tmp_path / "image")
            _, image = opened(library.dut_open_image, (tmp_path / "image").read_bytes())
        values = [library.dut_output_value(image, result, n) for n in range(2)]
        assert values == pytest.approx((model or own).predict(x)[0], rel=1e-12)
        assert all(values)
