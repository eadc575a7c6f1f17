"""The folder that ``generate`` writes, and building it."""

import json
import shutil
from pathlib import Path

import pytest

from birdwing_golden.errors import InputError
from birdwing_golden.network.model_file import save_model
from birdwing_hw.folder import CoreFolder
from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from random_models import random_model

RELEASED = Path(__file__).parents[1] / "golden" / "format_1" / "core"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_model_gives_the_same_files_anywhere(tmp_path):
    for name in "a", "b c":
        generate(random_model(), tmp_path / name, CoreOptions(6))
    assert contents(tmp_path / "a") == contents(tmp_path / "b c")
    assert b".py" not in contents(tmp_path / "a")["birdwing_core.v"]


@pytest.mark.parametrize(
    "name", ["", "9lives", "a b", "../x", "module", "logic", "bool", "a\n", "é"]
)
def test_a_bad_name_is_refused_and_the_folder_stays(tmp_path, name):
    (tmp_path / "core.json").write_text("earlier")
    with pytest.raises(InputError, match="cannot name a core"):
        generate(random_model(), tmp_path, name=name)
    assert contents(tmp_path) == {"core.json": b"earlier"}


def test_a_folder_reopens_with_its_plan_and_names_what_is_damaged(tmp_path):
    made = generate(random_model(), tmp_path, CoreOptions(6, spare_members=1))
    opened = CoreFolder.open(tmp_path)
    assert (opened.plan.latency, opened.plan.tail.capacity) == (made.info.latency_clocks, 11)
    save_model(random_model(weight_bits=5), tmp_path / "other.bw")
    (tmp_path / "other.bw").replace(tmp_path / "model.bw")
    with pytest.raises(InputError, match="does not match its core"):
        _ = CoreFolder.open(tmp_path).plan
    made.verilog[0].unlink()
    with pytest.raises(InputError, match=r"lacks its Verilog file birdwing_core\.v"):
        CoreFolder.open(tmp_path)
    (tmp_path / "core.json").write_text(json.dumps({"name": "x"}))
    with pytest.raises(InputError, match=r"core\.json is damaged: verilog"):
        CoreFolder.open(tmp_path)


@pytest.mark.parametrize(
    "edit",
    [
        {"feature_bytes": 1},
        {"feature_signed": False},
        {"features": 11},
        {"classes": [2, 1, 0]},
        {"classes": []},
        {"score_bytes": 5},
        {"beats_per_sample": 9},
        {"output_beats": 2},
    ],
    ids=str,
)
def test_an_edited_description_is_refused_by_the_name_of_its_key(tmp_path, edit):
    made = CoreFolder.open(shutil.copytree(RELEASED, tmp_path / "core"))
    file = made.path / "core.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | edit))
    (key,) = edit
    with pytest.raises(InputError, match=f"the key {key} of core.json"):
        _ = CoreFolder.open(made.path).model


def test_a_core_is_generated_beside_its_own_model_but_never_over_the_users_files(tmp_path):
    save_model(random_model(), tmp_path / "model.bw")
    (tmp_path / "top.v").write_text("module top; endmodule")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"top\.v: Birdwing did not write"):
        generate(random_model(), tmp_path, name="top")
    with pytest.raises(InputError, match="only copy"):
        generate(random_model(seed=1), tmp_path)
    assert contents(tmp_path) == before
    assert generate(random_model(), tmp_path, CoreOptions(40)).model.classes == (0, 1, 2)
    with pytest.raises(InputError, match="only copy"):
        generate(random_model(seed=1), tmp_path)


@pytest.mark.parametrize(("kind", "interval"), [("energy", 1), (None, 2), ("centred", 3)])
def test_no_wire_has_zero_bits(tmp_path, kind, interval):
    """Yosys writes one as ``[-1:0]``, which is two bits wide and stops Verilator's lint."""
    model = random_model(features=4, shared=(), planes=(4,), members=1, classes=2, kind=kind)
    assert "[-1:0]" not in generate(model, tmp_path, CoreOptions(interval)).verilog[0].read_text()
