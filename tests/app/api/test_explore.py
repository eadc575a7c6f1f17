import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import birdwing
from birdwing.api.explore import routing, sizing, trials
from birdwing.api.explore.candidates import candidates
from birdwing.api.explore.design import Design
from birdwing_golden.errors import CheckError
from birdwing_hw.devices import DEVICES

DEVICE = "ice40-up5k"
GOOD = {
    "input": {"bits": 3},
    "committee": {"functions": 1},
    "planes": [{"weight_bits": 4, "output_bits": 6}],
}
TUNED = {**GOOD, "committee": {"functions": 1, "members": 2}, "tuning": {"min_steps": 20}}
# Each class's subspace is the whole space, so the two cannot be told apart.
POOR = {**GOOD, "committee": {"functions": 3, "max_steps": 1, "base": 1}, "input": {"bits": 1}}


@pytest.fixture
def data():
    y = np.arange(100) % 2
    centres = np.array([[90, 250, 160], [250, 90, 160]])
    return (centres[y] - np.random.default_rng(0).integers(20, size=(100, 3))).astype("u1"), y


@pytest.fixture
def fake_routes(monkeypatch):
    """Stands in for nextpnr: every core routes at 20 MHz, but for the intervals that fail."""
    log = SimpleNamespace(intervals=[], failing=set())

    def build(core, device, speed):
        log.intervals.append(core.info.clocks_per_sample)
        if core.info.clocks_per_sample in log.failing:
            raise CheckError("it does not route")
        (core.path / "build").mkdir(exist_ok=True)
        return SimpleNamespace(fmax_mhz=20.0, lut4=1, flip_flops=1, multipliers=0, block_rams=0)

    monkeypatch.setattr(routing, "build", build)
    return log


def explore(data, folder, **options):
    options = {"recipes": [POOR, GOOD], "routes": 1, "jobs": 1, **options}
    return birdwing.explore(data, folder, device=DEVICE, **options)


def test_the_chosen_core_is_routed_and_ready(run, data, tmp_path):
    np.savez(tmp_path / "data.npz", x=data[0], y=data[1])
    (tmp_path / "good.toml").write_text(
        "input.bits = 3\ncommittee.functions = 1\n[[planes]]\nweight_bits = 4\noutput_bits = 6"
    )
    folder, limits = tmp_path / "core", ("--min-accuracy", 0.9, "--min-rate", 1e6)
    command = "explore", tmp_path / "data.npz", "-o", folder, "--device", DEVICE, *limits
    found = run(*command, "--recipe", tmp_path / "good.toml", "--jobs", 1, "--json").json
    assert found == json.loads((folder / "explore.json").read_text())
    assert found["samples_per_second"] >= 1e6
    assert found["validation_accuracy"] >= 0.9
    assert b"<svg" in (folder / "explore.svg").read_bytes()
    built = run("build", folder, "--device", DEVICE, "--json").json
    for key in "fmax_mhz", "samples_per_second", "lut4", "flip_flops", "multipliers", "block_rams":
        assert built[key] == found[key]
    assert birdwing.simulate(folder, data, simulator="icarus", samples=10).accuracy >= 0.9


def test_a_slow_route_is_tried_again_at_a_shorter_interval(data, tmp_path, fake_routes):
    result = explore(data, tmp_path, min_rate=6e6, min_accuracy=0.9, routes=2)
    assert fake_routes.intervals == [6, 3]
    assert result.core.info.clocks_per_sample == 3
    assert result.chosen.rate() == 20e6 / 3


def test_a_failed_route_is_tried_again_at_a_longer_interval(data, tmp_path, fake_routes):
    fake_routes.failing = {1}
    assert explore(data, tmp_path, min_accuracy=0.9, routes=2).chosen.interval == 2


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"min_accuracy": 0.9, "recipes": [POOR]}, "the best that fits scores"),
        ({"min_rate": 1e9}, "not routed"),
        ({"min_rate": 30e6}, "20,000,000 samples a second, routed"),
    ],
)
def test_nothing_meets_the_request(data, tmp_path, fake_routes, options, reason):
    with pytest.raises(birdwing.NothingFitsError, match=reason) as caught:
        explore(data, tmp_path, **options)
    assert caught.value.exploration.summary()["found"] is False
    assert (tmp_path / "explore.svg").exists()
    assert not (tmp_path / "core.json").exists()


def test_an_interrupted_search_resumes(data, tmp_path, fake_routes, monkeypatch):
    started = []

    def train(*arguments, **options):
        started.append(arguments[1].input.bits)
        if len(started) == 2:
            raise KeyboardInterrupt
        return birdwing.train(*arguments, **options)

    monkeypatch.setattr(trials, "train", train)
    with pytest.raises(KeyboardInterrupt):
        explore(data, tmp_path)
    assert explore(data, tmp_path).chosen.accuracy == 1
    assert started == [1, 3, 3]
    explore((data[0], 1 - data[1]), tmp_path)
    assert started[3:] == [1, 3]


def test_a_dask_cluster_gives_the_same_results(data, tmp_path, fake_routes):
    from distributed import Client, LocalCluster

    options = {"recipes": [POOR, TUNED], "min_rate": 1e6}
    local = explore(data, tmp_path / "local", **options)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=1, **settings) as cluster, Client(cluster) as client:
        address = cluster.scheduler_address

        def tasks_run():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        remote = explore(data, tmp_path / "remote", scheduler=address, **options)
        after_trials = tasks_run()
        model = birdwing.train(data, TUNED, scheduler=address)
        assert 2 <= after_trials < tasks_run()
    assert remote.summary()["designs"] == local.summary()["designs"]
    assert remote.core.verilog[0].read_bytes() == local.core.verilog[0].read_bytes()
    for name, one in ("remote.bw", model), ("local.bw", birdwing.train(data, TUNED)):
        birdwing.save_model(one, tmp_path / name)
    assert (tmp_path / "remote.bw").read_bytes() == (tmp_path / "local.bw").read_bytes()


def test_sizing_finds_about_the_fastest_interval_that_fits(digits_model, tmp_path):
    design, device = Design(tmp_path, digits_model, 1.0), DEVICES["ecp5-25k"]
    found = sizing.placed(design, device, 1)
    assert not found.resources.shortage(device)
    twice = birdwing.estimate(digits_model, interval=found.interval // 2, device=device.name)
    assert twice["estimated_lut4"] > 0.7 * device.lut4 or twice["estimated_block_rams"] > 56
    assert sizing.placed(design, replace(device, lut4=300), 1).interval is None


@pytest.mark.parametrize("shape", [(1,), (131,), (8, 8), (12, 12, 3), (3, 50)])
def test_the_usual_candidates_suit_any_shape(shape):
    x, y = np.random.default_rng(0).normal(size=(12, *shape)), np.arange(12) % 2
    for recipe in candidates(shape)[::11]:
        settings = recipe.model_dump()
        settings["tuning"] |= {"epochs": 1, "min_steps": 2}
        assert birdwing.train((x, y), settings, jobs=1).features.shape == shape
