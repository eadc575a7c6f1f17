import os
import subprocess
import sys

import numpy as np
import pytest

import birdwing

LABELS = ["[bold]007[/]", "[/red] :smile:", "größe " + "x" * 90]


@pytest.fixture
def table(tmp_path):
    classes = np.arange(60) % 3
    x = np.eye(3)[classes] + np.random.default_rng(0).uniform(0, 0.2, (60, 3))
    rows = [f"{LABELS[one]};{a};{b};{c}" for one, (a, b, c) in zip(classes, x, strict=True)]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["[/kind];a;b;c", *rows]).replace(".", ","), encoding="cp1252")
    (tmp_path / "one.toml").write_text("[committee]\nfunctions = 1")
    return path


def test_from_a_table_to_its_labels(run, table, tmp_path):
    model, recipe = tmp_path / "[red]model", tmp_path / "one.toml"
    command = "train", table, "-o", model, "--recipe", recipe, "--label", "[/kind]"
    trained = run(*command, "--json").json
    assert (trained["members"], trained["macs_per_sample"], trained["train_accuracy"]) == (1, 9, 1)
    assert str(model) in run(*command).out
    assert run("predict", model, table).out.splitlines() == LABELS * 20
    (tmp_path / "new.csv").write_text("c,b,a\n1,0,0\n0,0,1\n")
    answers = run("predict", model, tmp_path / "new.csv", "--json").json["predictions"]
    assert answers == [LABELS[2], LABELS[0]]
    compared = run("compare", model, table, "--bits", "3,8", "--json").json
    assert [compared[key] for key in ("samples", "float_accuracy", "fixed_accuracy")] == [60, 1, 1]
    assert [width["bits"] for width in compared["widths"]] == [3, 8]


def test_learning_and_the_base_beside_the_model(run, tmp_path):
    digits, model, base = birdwing.load_data("digits"), tmp_path / "m.bw", tmp_path / "m.bw.base"
    old = digits.y < 8
    np.savez(tmp_path / "old.npz", x=digits.x[old], y=digits.y[old])
    np.savez(tmp_path / "new.npz", x=digits.x[~old], y=digits.y[~old].astype(str))
    train = "train", tmp_path / "old.npz", "-o", model, "--recipe", "demo", "--json"
    assert run(*train, "--remember", 80).json["base"] == str(base)
    learned = run("learn", model, tmp_path / "new.npz", "-o", model, "--json").json
    assert (learned["members"], learned["class_count"], learned["accuracy_before"]) == (3, 10, 0)
    assert learned["train_accuracy"] > 0.8
    assert len(birdwing.load_base(birdwing.load_model(model), model).words) == 80
    assert run(*train, "--remember", 0).json["base"] is None
    assert not base.exists()


def test_evolving(run, model_file):
    evolved = run("learn", model_file, "digits", "-o", model_file, "--evolve", "--json").json
    assert evolved["members"] == 2
    assert evolved["accuracy_before"] < evolved["train_accuracy"] == 1 - evolved["errors"] / 1347


def test_splits(run, model_file):
    for split, count in ([], 450), (["--split", "train"], 1347), (["--split", "all"], 1797):
        assert len(run("predict", model_file, "digits", *split).out.split()) == count


def test_a_transform(run, tmp_path):
    rng, model = np.random.default_rng(0), tmp_path / "model"
    matrix, x = rng.normal(size=(5, 6)), rng.integers(-30_000, 30_000, (4, 6))
    for name, array in ("first", matrix[:3]), ("more", matrix[3:]), ("x", x):
        np.save(tmp_path / name, array)
    assert run("transform", tmp_path / "first.npy", "-o", model, "--json").json["outputs"] == 3
    run("transform", tmp_path / "more.npy", "-o", model, "--add-to", model)
    printed = run("predict", model, tmp_path / "x.npy").out.splitlines()
    assert np.allclose(np.loadtxt(printed, delimiter=","), x @ matrix.T, atol=5)
    assert run("compare", model, "noise", "--json").json["snr_db"] > 70

    run("transform", "fft:6", "-o", model, "--real-input")
    printed = run("predict", model, tmp_path / "x.npy").out.splitlines()
    assert np.allclose(np.loadtxt(printed, complex, delimiter=","), np.fft.fft(x), atol=10)
    parts = np.array(run("predict", model, tmp_path / "x.npy", "--json").json["predictions"])
    assert np.allclose(parts @ [1, 1j], np.fft.fft(x), atol=10)
    assert run("transform", "hadamard:8", "-o", model, "--json").json["snr_db"] is None


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_import(run, tmp_path):
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier

    data = birdwing.load_data("digits")
    x = data.x.reshape(len(data), -1).astype(np.float32) / 16
    network = MLPClassifier([8], max_iter=20, learning_rate_init=0.02, random_state=0)
    (tmp_path / "n.onnx").write_bytes(to_onnx(network.fit(x, data.y), x).SerializeToString())
    command = "import", tmp_path / "n.onnx", "digits", "-o", tmp_path / "model", "--divisor", 16
    accuracy = run(*command, "--json").json["fixed_accuracy"]
    assert accuracy == pytest.approx(network.score(x, data.y), abs=0.01)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.csv -o digits.bw", "absent.csv: No such file"),
        ("train table.csv -o digits.bw", "it could be column '[/kind]'"),
        ("train table.csv -o table.csv", "cannot write table.csv"),
        ("train digits -o .", "it is a folder"),
        ("train digits -o digits.bw/inside", "not a folder"),
        ("train digits -o digits.bw --recipe [/x]", "recipe [/x]"),
        ("train digits -o digits.bw --label kind", "only a table"),
        ("train noise -o digits.bw", "no labels"),
        ("predict cut.bw digits", "cut short"),
        ("predict table.csv digits", "not a Birdwing model"),
        ("predict digits.bw table.csv", "takes 64 features"),
        ("predict digits.bw digits.bw", "not a text table"),
        ("compare digits.bw digits --bits 3,four", "whole numbers"),
        ("compare digits.bw digits --bits 1", "2 to 32 bits"),
        ("compare digits.bw digits --max-loss 5", "fraction"),
        ("compare digits.bw digits --html digits.bw", "cannot write digits.bw"),
        ("transform hadamard:6 -o digits.bw", "power of two"),
        ("transform fft:8 -o digits.bw --add-to digits.bw", "--add-to takes"),
        ("import cut.bw digits -o digits.bw", "cut.bw"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(
    run, model_file, table, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.bw").write_bytes(model_file.read_bytes()[:-30])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(*command.split(), status=2)
    assert (result.out, len(result.err.splitlines())) == ("", 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_pipe_or_a_link_to_one_is_never_replaced(run, model_file, tmp_path):
    pipe, link = tmp_path / "pipe", tmp_path / "link"
    os.mkfifo(pipe)
    link.symlink_to(pipe)
    for path in pipe, link:
        assert "plain file" in run("compare", model_file, "digits", "--html", path, status=2).err
    assert pipe.is_fifo()
    assert link.is_symlink()


def test_measurements_are_not_taken_for_classes():
    x = np.arange(100.0)
    with pytest.raises(birdwing.InputError, match="--recipe function"):
        birdwing.train((x, np.sin(x)), "demo")
    assert len(birdwing.train((x, x % 25 / 2), "demo").classes) == 25


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "birdwing", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "predict" in result.stdout
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "amaranth", "sklearn", "matplotlib"}


def test_every_export_is_the_thing_and_not_its_module():
    for name in birdwing.__all__ * 2:
        assert getattr(birdwing, name).__name__ == name
