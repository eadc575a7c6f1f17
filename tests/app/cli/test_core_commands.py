import json
import re
from dataclasses import replace

import numpy as np
import pytest
from amaranth import Fragment

import birdwing
from random_models import random_model, random_words

ICARUS = "--simulator", "icarus"


def small_model(**options):
    model = random_model(shared=(), planes=(4, 3), **options)
    return replace(model, classes=("a", "[b]", "c")[: len(model.classes)])


@pytest.fixture
def core(run, tmp_path):
    model = small_model()
    x = random_words(model, 12)
    y = model.predict(x)
    y[:3] = "new"
    birdwing.save_model(model, tmp_path / "model")
    np.savez(tmp_path / "data.npz", x=x, y=y)
    run("generate", tmp_path / "model", "-o", tmp_path / "core", "--interval", 12, "--name", "mine")
    return tmp_path / "core"


def test_the_printed_timing_is_the_simulated_one(run, core, tmp_path):
    command = "generate", tmp_path / "model", "-o", core, "--interval", 8, "--bus-bytes", 5
    printed = run(*command, "--json").json
    result = run("simulate", core, tmp_path / "data.npz", *ICARUS, "--samples", 10, "--json").json
    assert result == {
        "samples": 10,
        "mismatches": 0,
        "accuracy": 0.7,
        "clocks_per_sample": 8,
        "latency_clocks": printed["latency_clocks"],
    }
    assert printed["input_bytes_per_clock"] == 3 * 5 / 8
    assert re.search(rf"LUT4, estimated +{printed['estimated_lut4']:,}\n", run(*command).out)


def test_the_estimate_comes_before_the_verilog(tmp_path):
    seen, model = [], small_model()
    core = birdwing.generate(
        model, tmp_path, announce=lambda figures: seen.append((figures, list(tmp_path.iterdir())))
    )
    assert seen == [(birdwing.estimate(model), [])]
    component = birdwing.component(model)
    Fragment.get(component, None)
    assert len(component.i.payload.data) == 8 * core.info.input_bytes_per_beat


def test_a_mismatch_exits_1_and_still_prints_the_figures(run, core, tmp_path):
    other = birdwing.generate(small_model(seed=1), tmp_path / "other", name="mine", interval=12)
    (core / "mine.v").write_bytes(other.verilog[0].read_bytes())
    failed = run("simulate", core, tmp_path / "data.npz", *ICARUS, "--json", status=1)
    assert failed.json["mismatches"] > 0
    assert f"sample {failed.json['first_mismatch']}" in failed.err


def test_a_loaded_model_answers(run, core, tmp_path):
    other, data = small_model(seed=1), birdwing.load_data(tmp_path / "data.npz")
    birdwing.save_model(other, tmp_path / "other")
    command = "simulate", core, tmp_path / "data.npz", *ICARUS, "--load", tmp_path / "other"
    result = run(*command, "--json").json
    assert result["accuracy"] == np.mean(other.predict(data.x) == data.y) != 0.75
    assert (result["mismatches"], result["load"]["kept_rate"]) == (0, False)


def test_a_model_with_no_classes(run, tmp_path):
    model = birdwing.walsh_hadamard(4)
    x = np.arange(12).reshape(3, 4)
    np.savez(tmp_path / "data.npz", x=x, y=model.predict(x) + 2)
    birdwing.generate(model, tmp_path)
    result = run("simulate", tmp_path, tmp_path / "data.npz", *ICARUS, "--json").json
    assert (result["mismatches"], result["accuracy"], result["rms_error"]) == (0, None, 2)


def test_soak(run, core):
    assert run("soak", core, *ICARUS, "--samples", 50, "--json").json["samples"] >= 50


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("generate model -o core --name 2fast", 2, "cannot name a core"),
        ("generate model -o core --interval 0", 2, "at least 1"),
        ("generate model -o core --device z80", 2, "unknown device"),
        ("generate model -o data.npz", 2, "not a folder"),
        ("generate digits.bw -o core --interval 16 --device ice40-up5k --json", 1, "does not fit"),
        ("build core", 2, "either --device"),
        ("build core --board icebreaker --speed 8", 2, "either --device"),
        ("build core --device xc7 --speed 8", 2, "no speed grade"),
        ("build core --device ecp5-25k --speed 9", 2, "9"),
        ("explore data.npz -o core --device ice40-up5k --min-accuracy 95", 2, "fraction"),
        ("simulate . data.npz", 2, "not a core's folder"),
        ("simulate core digits", 2, "takes 12 features"),
        ("simulate core data.npz --samples 0", 2, "at least one sample"),
        ("simulate core digits --load digits.bw --simulator icarus", 2, "core"),
    ],
)
def test_a_refusal_leaves_the_core_intact(
    run, core, model_file, tmp_path, monkeypatch, command, status, message
):
    monkeypatch.chdir(tmp_path)
    before = {path: path.read_bytes() for path in core.iterdir()}
    result = run(*command.split(), status=status)
    assert (result.out, len(result.err.splitlines())) == ("", 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in core.iterdir()} == before
    assert json.loads((core / "core.json").read_text())["classes"] == ["a", "[b]", "c"]
