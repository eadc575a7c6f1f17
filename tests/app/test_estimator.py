import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import birdwing
from birdwing import CommitteeClassifier

QUICK = {
    "input": {"scaling": "standard"},
    "committee": {"functions": 1, "constant": True, "max_steps": 3},
    "tuning": {"epochs": 1, "min_steps": 30, "rate": 0.03},
}


@parametrize_with_checks([CommitteeClassifier(QUICK)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline():
    x, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), CommitteeClassifier(QUICK))
    search = GridSearchCV(pipeline, {"committeeclassifier__members": [2, 3]}, cv=2).fit(x, y)
    best = search.best_estimator_[-1]
    assert best.model_.members == best.members
    assert search.best_score_ > 0.8


def test_a_frames_names_and_labels_reach_the_model(tmp_path):
    iris = load_iris(as_frame=True)
    frame = iris.data.assign(species=iris.target_names[iris.target])
    fitted = CommitteeClassifier(QUICK).fit(iris.data, frame["species"])
    frame.iloc[:, ::-1].to_csv(tmp_path / "reversed.csv")
    from_file = birdwing.predict(fitted.model_, tmp_path / "reversed.csv")
    assert np.array_equal(from_file, fitted.predict(iris.data))
    assert fitted.model_.label == "species"


def test_images_of_another_shape_are_refused():
    data = birdwing.load_data("digits")
    fitted = CommitteeClassifier("demo").fit(data.x, data.y)
    assert fitted.model_.features.shape == (8, 8)
    with pytest.raises(ValueError, match="8 x 8, but these are 8 x 4"):
        fitted.predict(data.x[:, :, :4])


def test_partial_fit_adds_a_class_and_keeps_the_earlier_weights():
    x, y = load_iris(return_X_y=True)
    labels = np.array(["a longer one", "b", "c"])[y]
    fitted = CommitteeClassifier({**QUICK, "tuning": {"min_steps": 300}}, functions=2).partial_fit(
        x[50:], labels[50:]
    )
    before = fitted.model_.fixed.layers[-1].weights
    fitted.partial_fit(x[:50], labels[:50])
    assert np.array_equal(fitted.model_.fixed.layers[-1].weights[: len(before)], before)
    assert fitted.classes_.tolist() == ["a longer one", "b", "c"]
    assert fitted.score(x, labels) > 0.8


def test_a_frame_may_hold_words_and_gaps_and_come_in_any_order():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=200), "colour": rng.choice(["red", "blue"], 200)})
    y = np.where(frame["colour"] == "red", "stop", "go")
    frame.loc[::9, "size"] = np.nan
    fitted = CommitteeClassifier({**QUICK, "tuning": {"min_steps": 100}}).fit(frame, y)
    assert fitted.feature_names_in_.tolist() == ["size", "colour"]
    assert np.array_equal(fitted.predict(frame[["colour", "size"]]), y)
    with pytest.raises(ValueError, match="colour"):
        fitted.predict(frame[["size"]])


def test_scores_follow_the_order_of_classes_after_a_new_one():
    x, y = load_iris(return_X_y=True)
    fitted = CommitteeClassifier({**QUICK, "tuning": {"min_steps": 200}}, functions=2)
    fitted.fit(x[50:], y[50:]).partial_fit(x[:50], y[:50])
    scores = fitted.decision_function(x)
    whole = birdwing.predict(fitted.model_, x, scores=True)
    assert fitted.model_.classes == (1, 2, 0)
    assert np.array_equal(scores[:, [1, 2, 0]], np.sqrt(whole))
    for each in scores, fitted.predict_proba(x):
        assert np.array_equal(each[np.arange(150), fitted.predict(x)], each.max(axis=1))


def test_probabilities_are_near_the_true_ones_though_the_model_overfits():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(0, 0.3, (3, 30)), np.arange(3300) % 3
    x = centres[y] + rng.normal(size=(3300, 30))
    recipe = {**QUICK, "shared": [{"fanout": 32}], "tuning": {"min_steps": 200}}
    fitted = CommitteeClassifier(recipe).fit(x[:300], y[:300])
    shares, accuracy = fitted.predict_proba(x[300:]), fitted.score(x[300:], y[300:])
    assert fitted.score(x[:300], y[:300]) > accuracy + 0.15
    assert shares.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
    true = softmax(x[300:] @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
    assert np.abs(shares - true).mean() < 0.15


def test_a_pickle_names_no_class_but_the_estimator():
    x, y = load_iris(return_X_y=True)
    fitted = CommitteeClassifier(birdwing.Recipe.of(QUICK)).fit(x, y)
    saved = pickle.dumps(fitted)
    names = {arg for _, arg, _ in pickletools.genops(saved) if isinstance(arg, str)}
    assert {name for name in names if name.startswith("birdwing")} == {"birdwing.estimator"}
    again = pickle.loads(saved)
    assert np.array_equal(again.predict_proba(x), fitted.predict_proba(x))
    assert again.partial_fit(x, y).model_.members == fitted.model_.members + 1
