"""Files of every released format open whole, and answer as they did. Never rewrite them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from birdwing_golden.learning.base import load_base
from birdwing_golden.learning.learn import learn
from birdwing_golden.network.model_file import load_model, save_model

FOLDER = Path(__file__).parent / "format_1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


def entries(path):
    with zipfile.ZipFile(path) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    return found | {"header.json": json.loads(found["header.json"])["content"]}


def holds(new, old):
    """Whether ``new`` has all of ``old``, and beyond that only more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_answers_as_it_did_and_loses_nothing(name, tmp_path):
    model, answers = load_model(FOLDER / f"{name}.bw"), ANSWERS[name]
    x = np.array(answers["x"])
    assert model.fixed.vectors(model.words(x)).tolist() == answers["vectors"]
    assert model.predict(x).tolist() == answers["predictions"]
    if model.classes:
        assert model.fixed.decide(model.words(x)).scores.tolist() == answers["scores"]
    save_model(model, tmp_path / "again.bw")
    assert holds(entries(tmp_path / "again.bw"), entries(FOLDER / f"{name}.bw"))


def test_a_released_model_learns_from_its_base():
    model = load_model(FOLDER / "tuned.bw")
    x = np.array(ANSWERS["tuned"]["x"])
    learned = learn(model, load_base(model, FOLDER / "tuned.bw"), -x, np.array(["new"] * len(x)))
    assert learned.model.classes == (*model.classes, "new")
