import json
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import birdwing
from birdwing.api.explore import routing, sizing, trials
from birdwing.api.explore.candidates import candidates, frozen_candidates
from birdwing.api.explore.design import Design, Request
from birdwing.api.train import as_recipe
from birdwing_golden.atomic import claim_folder
from birdwing_golden.errors import CheckError, InputError
from birdwing_hw.devices import DEVICES
from birdwing_hw.plan.estimate import Resources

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
    log = SimpleNamespace(intervals=[], latencies=[], failing=set(), lut4=lambda core: 1)

    def build(core, device, speed):
        log.intervals.append(core.info.clocks_per_sample)
        log.latencies.append(core.info.latency_clocks)
        if core.info.clocks_per_sample in log.failing:
            raise CheckError("it does not route")
        claim_folder(core.path / "build" / device)
        counts = {field.name: 0 for field in fields(Resources)} | {"lut4": log.lut4(core)}
        return SimpleNamespace(fmax_mhz=20.0, **counts)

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


def test_a_design_that_can_no_longer_win_is_not_routed(data, tmp_path, fake_routes):
    assert explore(data, tmp_path, routes=3).chosen.accuracy == 1
    assert len(fake_routes.intervals) == 1


def test_a_failed_route_is_tried_again_at_a_longer_interval(data, tmp_path, fake_routes):
    fake_routes.failing = {1}
    assert explore(data, tmp_path, min_accuracy=0.9, routes=2).chosen.interval == 2


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"min_accuracy": 0.9, "recipes": [POOR]}, "the best that fits scores"),
        ({"min_rate": 1e9}, "not routed"),
        ({"min_rate": 30e6}, "20,000,000 samples a second, routed"),
        ({"max_lut": 5}, "no candidate fits in 5 LUT4"),
        ({"recipes": [TUNED | {"frozen": True, "max_lut": 5}]}, "no candidate fits"),
        ({"max_latency_ns": 0.1}, "the least latency .* ns, not routed"),
        ({"max_latency_ns": 49}, "the least latency .* ns, (not )?routed"),
    ],
)
def test_nothing_meets_the_request(data, tmp_path, fake_routes, options, reason):
    with pytest.raises(birdwing.NothingFitsError, match=reason) as caught:
        explore(data, tmp_path, **options)
    assert caught.value.exploration.summary()["found"] is False
    assert (tmp_path / "explore.svg").exists()
    assert not (tmp_path / "core.json").exists()


def test_a_short_latency_takes_a_frozen_core_with_fewer_registers(data, tmp_path, fake_routes):
    result = explore(data, tmp_path, min_accuracy=0.9, max_latency_ns=210, routes=3)
    assert result.core.info.frozen and result.core.info.latency_clocks <= 4
    assert result.summary()["latency_ns"] == 50 * result.core.info.latency_clocks
    assert {design.frozen for design in result.designs if design.interval} == {False, True}
    plot = result.plot.read_text()
    assert "reloadable, estimated" in plot and "frozen, routed" in plot
    with pytest.raises(birdwing.NothingFitsError, match="least latency"):
        explore(data, tmp_path / "reloadable", max_latency_ns=210, frozen=False)


def test_frozen_cores_compete_only_when_asked_for(data, tmp_path, fake_routes):
    assert not any(design.frozen for design in explore(data, tmp_path).designs)
    assert any(design.frozen for design in explore(data, tmp_path, frozen=True).designs)


def test_a_core_that_turns_out_too_large_is_folded_further(data, tmp_path, fake_routes):
    fake_routes.lut4 = lambda core: 3001 if core.info.clocks_per_sample == 1 else 3000
    result = explore(data, tmp_path, min_accuracy=0.9, max_lut=3000, frozen=False, routes=2)
    assert (fake_routes.intervals, result.summary()["lut4"]) == ([1, 2], 3000)


@pytest.mark.parametrize("limit", ["min_rate", "max_latency_ns", "max_lut"])
@pytest.mark.parametrize("value", [0, -1, float("nan")])
def test_a_limit_must_be_positive(data, tmp_path, limit, value):
    with pytest.raises(InputError, match="is a positive number"):
        explore(data, tmp_path, **{limit: value})


def test_the_users_own_file_stops_a_search_before_it_trains(data, tmp_path):
    (tmp_path / "birdwing_core.v").write_text("module mine; endmodule")
    with pytest.raises(InputError, match=r"birdwing_core\.v"):
        explore(data, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["birdwing_core.v"]


def recordings(count=40, rows=25):
    """Each has a place and a label of its own, so that no row says anything of another one."""
    rng, recording = np.random.default_rng(0), np.repeat(np.arange(count), rows)
    x = rng.normal(size=(count, 6))[recording] + rng.normal(0, 0.01, (len(recording), 6))
    return x, rng.permutation(count)[recording] % 2, recording


def test_validation_keeps_a_logs_neighbouring_rows_together():
    x, y, _ = recordings()
    training, validation = trials.split(birdwing.load_data((x, y)), 0)
    distances = np.linalg.norm(validation.x[:, None] - training.x, axis=2)
    assert len(validation) > 100 and distances.min() > 0.2


def test_validation_keeps_a_named_group_together(run, tmp_path, fake_routes, monkeypatch):
    x, y, recording = recordings()
    table = pd.DataFrame(x, columns=list("abcdef")).assign(who=recording, label=y)
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", index=False)
    seen, split = [], trials.split
    monkeypatch.setattr(trials, "split", lambda *given: seen.append(split(*given)) or seen[0])
    command = "explore", tmp_path / "log.csv", "-o", tmp_path / "core", "--device", DEVICE
    (tmp_path / "small.toml").write_text("committee.functions = 1")
    run(*command, "--group", "who", "--recipe", tmp_path / "small.toml", "--jobs", 1)
    ((training, validation),) = seen
    assert training.names == tuple("abcdef")
    assert np.linalg.norm(validation.x[:, None] - training.x, axis=2).min() > 0.2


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


def test_a_dask_cluster_trains_the_same_models_and_one_is_routed(data, tmp_path):
    from distributed import Client, LocalCluster

    images = np.repeat(data[0], 3, axis=1).reshape(-1, 3, 3), data[1]
    recipes = [TUNED, GOOD | {"frozen": True}]
    options = {"recipes": recipes, "min_accuracy": 0.9, "max_latency_ns": 300}
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=1, **settings) as cluster, Client(cluster) as client:
        address = cluster.scheduler_address

        def tasks_run():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        remote = explore(images, tmp_path / "remote", scheduler=address, **options)
        after_trials = tasks_run()
        model = birdwing.train(data, TUNED, scheduler=address)
        assert 2 <= after_trials < tasks_run()
    training, _ = trials.split(birdwing.load_data(images), 0)
    local = trials.trained(training, list(map(as_recipe, recipes)), 0, tmp_path / "local")
    for file in local:
        assert file.read_bytes() == (tmp_path / "remote" / "search" / file.name).read_bytes()
    built = birdwing.build(remote.core, DEVICE)
    assert remote.core.info.frozen and built.latency_ns == remote.chosen.latency_ns <= 300
    assert birdwing.simulate(remote.core, images, simulator="icarus").accuracy >= 0.9
    for name, one in ("remote.bw", model), ("local.bw", birdwing.train(data, TUNED)):
        birdwing.save_model(one, tmp_path / name)
    assert (tmp_path / "remote.bw").read_bytes() == (tmp_path / "local.bw").read_bytes()


def test_sizing_finds_about_the_fastest_interval_that_fits(digits_model, tmp_path):
    design, device = Design(tmp_path, digits_model, 1.0), DEVICES["ecp5-25k"]
    found = sizing.sized(design, device, Request())
    assert not found.resources.shortage(device)
    twice = birdwing.estimate(digits_model, interval=found.interval // 2, device=device.name)
    assert twice["estimated_lut4"] > 0.7 * device.lut4 or twice["estimated_block_rams"] > 56
    assert sizing.sized(design, device, Request(max_lut=300)).interval is None


@pytest.mark.parametrize("shape", [(1,), (131,), (8, 8), (12, 12, 3), (3, 50)])
def test_the_usual_candidates_suit_any_shape(shape):
    x, y = np.random.default_rng(0).normal(size=(12, *shape)), np.arange(12) % 2
    usual = candidates(shape)
    assert bool(usual[-1].tuning.distortion) == (shape == (12, 12, 3))
    for recipe in [usual[0], usual[-1], *frozen_candidates(shape, 2, 12, 4000)[:1]]:
        settings = recipe.model_dump()
        settings["tuning"] |= {"epochs": 1, "min_steps": 60 if recipe.frozen else 2}
        assert birdwing.train((x, y), settings, jobs=1).features.shape == shape
