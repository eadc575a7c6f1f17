import csv
import io
from dataclasses import replace

import numpy as np

import birdwing


def test_scores_are_each_classs_best_and_agree_with_the_result(digits_model):
    x = birdwing.load_data("digits", "test").x
    scores = birdwing.predict(digits_model, x, scores=True)
    decisions, ranked = digits_model.fixed.decide(digits_model.words(x)), np.sort(scores)
    assert np.array_equal(scores.argmax(axis=1), decisions.classes)
    assert np.array_equal(ranked[:, -1], decisions.scores)
    assert np.array_equal(ranked[:, -1] - ranked[:, -2], decisions.margins)


def test_the_command_prints_a_table_in_which_labels_stay_text(digits_model, run, tmp_path):
    model = replace(digits_model, classes=('a,"b"', "=1+1", "-1", *"3456789"))
    birdwing.save_model(model, tmp_path / "m")
    command = "predict", tmp_path / "m", "digits", "--scores"
    header, *rows = csv.reader(io.StringIO(run(*command).out))
    printed = run(*command, "--json").json
    assert header[:4] == ["prediction", 'a,"b"', "'=1+1", "-1"]
    assert printed["classes"] == list(model.classes)
    assert printed["scores"] == birdwing.predict(model, "digits", scores=True).tolist()
    assert [list(map(int, row[1:])) for row in rows] == printed["scores"]
    assert [row[0].lstrip("'") for row in rows] == printed["predictions"]
