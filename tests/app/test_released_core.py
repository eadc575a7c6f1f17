"""A released core's folder takes new models in every later version. Never rewrite its files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import birdwing
from simulated_board import SimulatedBoard, simulator

RELEASED = Path(__file__).parents[1] / "golden" / "format_1"
LEARNED = RELEASED / "learned.bw"


@pytest.fixture
def core(tmp_path):
    return shutil.copytree(RELEASED / "core", tmp_path / "core")


@pytest.fixture
def samples(tmp_path):
    x = np.array(json.loads((RELEASED / "answers.json").read_text())["tuned"]["x"])
    np.savez(tmp_path / "samples.npz", x=np.concatenate([x, -x]))
    return tmp_path / "samples.npz"


def test_it_simulates_and_takes_a_member_at_the_full_rate(run, core, samples):
    result = run("simulate", core, samples, "--load", LEARNED, "--simulator", "icarus", "--json")
    figures = result.json
    assert (figures["mismatches"], figures["latency_clocks"]) == (0, 114)
    assert figures["load"]["kept_rate"]


def test_its_images_keep_their_bytes(run, core, tmp_path):
    for model, image in (LEARNED, "learned.bin"), (core / "model.bw", "core/released_image.bin"):
        run("export", core, model, "-o", tmp_path / "image.bin")
        assert (tmp_path / "image.bin").read_bytes() == (RELEASED / image).read_bytes()


def test_a_board_that_holds_it_takes_a_member(run, core, samples):
    with SimulatedBoard(*simulator(birdwing.CoreFolder.open(core), "icebreaker")) as board:
        figures = run("board", core, samples, "--port", board.port, "--load", LEARNED, "--json")
    assert (figures.json["words_loaded"], figures.json["mismatches"]) == (28, 0)
