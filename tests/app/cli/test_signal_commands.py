"""From recordings and logs to a checked core, through the command line."""

import json

import numpy as np
import pytest
import soundfile

import birdwing
from synthetic_signals import RATE, chirps, hum, hums, joined

RECIPE = """method = "auto"
[signal]
points = 16
bands = 6
copies = 2
[tuning]
epochs = 1
min_steps = 150
"""


def write_clips(folder, clips, words):
    for number, (clip, word) in enumerate(zip(clips, words, strict=True)):
        (folder / word).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / word / f"{number}.wav", clip, RATE)


@pytest.fixture
def figures(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quick.toml").write_text(RECIPE)
    return lambda *words: json.loads(run(*words, "--json").out)


def test_a_folder_of_clips_gives_a_core_that_learns_a_word(figures, run, tmp_path):
    clips, words = chirps(18)
    known = np.flatnonzero(words != "up")
    write_clips(tmp_path / "clips/train", [clips[n] for n in known], words[known])
    write_clips(tmp_path / "clips/test", *chirps(2, seed=1))
    write_clips(tmp_path / "more", clips[2::3], words[2::3])
    figures("train", "clips", "-o", "m.bw", "--recipe", "quick.toml", "--device", "ice40-up5k")
    assert figures("predict", "m.bw", "clips")["predictions"] == ["down", "flat"]
    compared = figures("compare", "m.bw", "clips", "--html", "page.html")
    assert compared["float_accuracy"] == compared["fixed_accuracy"] == 1

    figures("learn", "m.bw", "more", "-o", "grown.bw")
    soundfile.write(tmp_path / "stream.wav", joined(chirps(3, seed=2)[0]), RATE)
    heard = figures("predict", "grown.bw", "stream.wav")
    assert heard["predictions"] == ["down", "flat", "up"]
    assert run("predict", "grown.bw", "stream.wav").out.startswith(
        f"{heard['times'][0] / RATE:.3f}\tdown\n"
    )
    soundfile.write(tmp_path / "quiet.wav", np.zeros(2000), RATE)
    assert figures("predict", "m.bw", "quiet.wav")["predictions"] == []

    assert figures("generate", "m.bw", "-o", "core", "--spare-members", "1")["events"]
    simulated = figures("simulate", "core", "stream.wav", "--load", "grown.bw")
    assert (simulated["samples"], simulated["mismatches"]) == (3, 0)
    assert simulated["load"]["kept_rate"]


def write_log(path, people, seed, columns=("ax", "az", "person", "state")):
    rng = np.random.default_rng(seed)
    rows = [
        {"ax": f"{ax:.3f}", "az": f"{az:.3f}", "person": person, "state": f"s{kind}"}
        for kind in range(3)
        for person in people
        for ax, az in hum(kind, 70, rng)
    ]
    lines = [columns, *([row[column] for column in columns] for row in rows)]
    path.write_text("\n".join(map(",".join, lines)))


def test_a_log_gives_an_answer_for_each_window_or_at_each_hop(figures, tmp_path):
    write_log(tmp_path / "train.csv", ["ann", "bo", "cy"], 0)
    write_log(tmp_path / "test.csv", ["di", "ed"], 1, ("state", "az", "person", "ax"))
    write_log(tmp_path / "live.csv", ["di"], 2, ("ax", "az"))
    cutting = "--window", "32", "--hop", "16", "--group", "person"
    trained = figures("train", "train.csv", "-o", "m.bw", "--recipe", "quick.toml", *cutting)
    assert trained["samples"] == 27
    answers = figures("predict", "m.bw", "test.csv")["predictions"]
    assert answers == ["s0"] * 6 + ["s1"] * 6 + ["s2"] * 6
    assert figures("predict", "m.bw", "live.csv")["times"] == list(range(32, 211, 16))
    figures("generate", "m.bw", "-o", "core")
    assert birdwing.CoreFolder.open("core").info.feature_names == ["ax", "az"]
    simulated = figures("simulate", "core", "test.csv", "--samples", "3", "--simulator", "icarus")
    assert (simulated["mismatches"], simulated["accuracy"]) == (0, 1)


@pytest.mark.parametrize("shape", [(9, 32, 2), (9, 64)])
def test_arrays_of_windows_are_signals_with_the_recipe(shape, figures, tmp_path):
    x, y = hums(9)
    np.savez(tmp_path / "w.npz", x=x.reshape(shape), y=y)
    figures("train", "w.npz", "-o", "m.bw", "--recipe", "quick.toml")
    assert birdwing.load_model("m.bw").front.window == shape[1]
    assert figures("predict", "m.bw", "w.npz")["predictions"] == y.tolist()
