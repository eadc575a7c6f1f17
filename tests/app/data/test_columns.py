"""Which column is which, in training and afterwards."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import birdwing
from birdwing import InputError, load_data
from birdwing.data.labels import require_known
from birdwing_golden.network.model import Features
from birdwing_golden.network.schema import Schema
from random_models import random_model

ROWS = 60
RNG = np.random.default_rng(0)
STATE = np.arange(ROWS) // 20
PUMPS = pd.DataFrame(
    {
        "heat": RNG.normal(20 + 5 * STATE, 0.5).round(2),
        "rpm": RNG.integers(600, 1400, ROWS),
        "state": STATE,
    }
)
X = PUMPS[["heat", "rpm"]].to_numpy().tolist()


@pytest.fixture
def saved(tmp_path):
    def saved(frame, header=True):
        frame.to_csv(tmp_path / "table.csv", index=False, header=header)
        return tmp_path / "table.csv"

    return saved


def model_for(data, classes=(0, 1, 2)):
    count = data.x.shape[1]
    features = Features((count,), data.names, np.zeros(count), np.ones(count))
    model = random_model(features=count, shared=(), planes=(count,))
    return replace(model, features=features, schema=data.schema, label=data.label, classes=classes)


def reasons(data):
    return {column.name: column.reason for column in data.schema.columns if column.reason}


@pytest.mark.parametrize("name", ["label", "Class", "TARGET", "y"])
def test_a_label_is_found_by_its_name(saved, name):
    frame = PUMPS[["state", "heat", "rpm"]].rename(columns={"state": name})
    for source in saved(frame), frame:
        data = load_data(source)
        assert (data.label, data.x.tolist(), data.y.tolist()) == (name, X, STATE.tolist())


def test_a_second_candidate_needs_the_users_word():
    frame = PUMPS.assign(label=STATE % 2)[["label", "heat", "state"]]
    with pytest.raises(InputError, match="--label label or --label state"):
        load_data(frame)
    assert load_data(frame, label="state").names == ("label", "heat")
    pixels = frame.set_axis(["label", "pixel1", "pixel2"], axis=1)
    assert load_data(pixels).label == "label"


def test_y_beside_x_is_an_axis():
    frame = PUMPS.assign(y=STATE % 2).rename(columns={"heat": "x", "rpm": "z"})
    assert load_data(frame[["x", "y", "z", "state"]]).names == ("x", "y", "z")


@pytest.mark.parametrize("copies", [1, 40])
def test_a_last_column_of_measurements_is_no_label(saved, copies):
    frame = pd.concat([PUMPS[["state", "heat", "rpm"]]] * copies)
    with pytest.raises(InputError, match="--label: it could be column '1'"):
        load_data(saved(frame, header=False))
    assert load_data(saved(frame, header=False), label=1).x[:ROWS].tolist() == X


def test_many_classes_that_count_up_are_labels():
    frame = pd.DataFrame({"flag": np.arange(900) % 2, "kind": np.arange(900) % 300})
    assert load_data(frame).label == "kind"


def test_labels_that_all_differ_are_refused_before_training():
    with pytest.raises(InputError, match="20,000 samples have 20,000 different labels"):
        birdwing.train((np.ones((20_000, 2)), np.arange(20_000)))


TIMES = pd.date_range("2024-03-01", periods=ROWS, freq="7h")
JITTER = RNG.uniform(0, 0.002, ROWS)
LEFT_OUT = [
    ("n", np.arange(ROWS) + 1, "a row counter"),
    ("n", np.arange(ROWS)[::-1], "a row counter"),
    ("n", np.arange(ROWS) % 30, "a row counter"),
    ("n", RNG.permutation(80)[:ROWS], "a row counter"),
    ("clock", np.arange(ROWS) / 100 + JITTER, "a row counter"),
    ("PatientID", RNG.integers(10**8, size=ROWS), "an identifier"),
    ("time_s", RNG.exponential(size=ROWS).cumsum(), "a time stamp"),
    ("stamp", RNG.integers(1.6e12, 1.7e12, ROWS), "a time stamp"),
    ("when", TIMES, "a time stamp"),
    ("when", TIMES.strftime("%d.%m.%Y %H:%M"), "a time stamp"),
    ("note", [f"visit {n}, as planned" for n in range(ROWS)], "text that seldom repeats"),
    ("site", "north", "the same in every row"),
    ("spare", np.nan, "empty"),
]


@pytest.mark.parametrize(("name", "values", "reason"), LEFT_OUT)
def test_what_is_left_out(saved, name, values, reason):
    frame = PUMPS.copy()
    frame.insert(0, name, values)
    for source in saved(frame), frame:
        data = load_data(source)
        assert (reasons(data), data.x.tolist()) == ({name: reason}, X)


def test_true_features_stay_however_the_rows_are_sorted():
    frame = PUMPS.assign(hour=np.arange(ROWS) % 12, reaction_time=JITTER, room_id=STATE)
    for name in "heat", "rpm":
        ordered = frame.sort_values(name)[[name, *frame.columns.drop(name)]]
        assert not reasons(load_data(ordered, label="state"))
    grid = pd.DataFrame({"a": np.arange(ROWS), "b": JITTER, "value": JITTER})
    assert not reasons(load_data(grid, target="values"))


def test_the_user_keeps_a_counter_or_a_time(saved):
    frame = PUMPS.assign(n=np.arange(ROWS), when=TIMES)
    for source in saved(frame), frame:
        x = load_data(source, label="state", keep=["n", "when"]).x
        assert x[1, 2:].tolist() == [1, 1_709_251_200 + 7 * 3600]


def test_one_name_is_one_column(saved):
    frame = pd.DataFrame(RNG.normal(size=(4, 13)))
    for ignore in "12", 12, [12]:
        assert reasons(load_data(saved(frame, header=False), ignore=ignore)) == {"12": "ignored"}


def test_a_group_is_no_feature():
    data = load_data(PUMPS.assign(pump=["A1", "a1", "B2"] * 20), label="state", group="pump")
    assert (data.x.tolist(), data.take(slice(1, 4)).groups.tolist()) == (X, [0, 1, 0])


def test_a_table_without_a_header_is_read_as_in_training(saved):
    frame = PUMPS.assign(serial=RNG.integers(3000, 4000, ROWS))[["serial", "heat", "rpm", "state"]]
    model = model_for(load_data(saved(frame, header=False), ignore=1))
    for columns, options in [
        (["serial", "heat", "rpm", "state"], {}),
        (["serial", "heat", "rpm", "state"], {"ignore": 1}),
        (["serial", "heat", "rpm"], {}),
        (["serial", "heat", "rpm"], {"ignore": 1}),
        (["heat", "rpm"], {}),
        (["heat", "rpm", "state"], {"label": 3}),
    ]:
        path = saved(frame[columns], header=False)
        data = load_data(path, model=model, **options)
        assert (data.x.tolist(), data.y is None) == (X, "state" not in columns)
    with pytest.raises(InputError, match="two readings: say --label 3 or --ignore 1"):
        load_data(path, model=model)
    assert load_data(frame[["serial", "heat", "rpm"]].to_numpy(), model=model).x.tolist() == X


MIXED = pd.DataFrame(
    {
        "heat": [1.5, np.nan, 9.0, 2.0, 3.0, 4.0],
        "maker": ["West", "Süd", "west ", "West", "Süd", "West"],
        "serviced": [True, False, True, True, False, False],
        "doors": ["2", "4", "5+", "2", "5+", "NA"],
        "state": list("abcabc"),
    }
)
LATER = pd.DataFrame(
    {
        "doors": [4.0, np.nan],
        "Maker": ["SU\u0308D", "North"],
        "heat": ["?", "7.5"],
        "serviced": ["no", "TRUE"],
    }
)
LATER_X = [[3, 1, 0, 0, 0, 0, 1, 0], [7.5, 0, 0, 1, 1, 0, 0, 0]]


def test_categories_booleans_and_gaps_become_features(saved):
    data = load_data(saved(MIXED))
    assert data.names == (
        *("heat", "maker=Süd", "maker=West", "serviced"),
        *("doors=", "doors=2", "doors=4", "doors=5+"),
    )
    assert data.x[1:3].tolist() == [[3, 1, 0, 0, 0, 0, 1, 0], [9, 0, 1, 1, 0, 0, 0, 1]]
    assert load_data(MIXED).schema == data.schema


def test_later_data_takes_the_models_schema_in_any_form(saved):
    model = model_for(load_data(MIXED), ("a", "b", "c"))
    rows = LATER[["heat", "Maker", "serviced", "doors"]].to_numpy().tolist()
    for source in saved(LATER), LATER, LATER.to_dict("records"), rows, np.array(LATER_X):
        assert load_data(source, model=model).x.tolist() == LATER_X


def test_data_that_was_read_without_the_model_is_read_again_by_its_schema():
    whole = load_data(MIXED)
    model = model_for(whole, ("a", "b", "c"))
    for columns in MIXED.columns, MIXED.columns[[4, 3, 0, 2, 1]], MIXED.columns[:-1]:
        data = load_data(
            load_data(MIXED[columns][1:5], label=columns[-1]).take([0, 3]), model=model
        )
        assert data.x.tolist() == whole.x[[1, 4]].tolist()
        assert data.y.tolist() == ["b", "b"] if "state" in columns else data.y is None
    swapped = birdwing.Data(np.array(X)[:, ::-1], STATE, ("rpm", "heat"))
    data = load_data(swapped, model=model_for(load_data(PUMPS)))
    assert (data.x.tolist(), data.y.tolist()) == (X, STATE.tolist())


def test_a_frame_beside_its_labels():
    for frame in PUMPS, PUMPS[["heat", "rpm"]]:
        data = load_data((frame, PUMPS.state))
        assert (data.x.tolist(), data.y.tolist()) == (X, STATE.tolist())
        assert load_data(PUMPS.iloc[:, ::-1], model=model_for(data)).y.tolist() == STATE.tolist()


def test_one_row_is_one_sample():
    model = model_for(load_data(PUMPS))
    for row in X[3], PUMPS.iloc[3, ::-1], PUMPS.iloc[3].to_dict():
        assert load_data(row, model=model).x.tolist() == X[3:4]


def test_columns_that_pandas_numbered_match_by_position():
    numbered = PUMPS.set_axis(range(3), axis=1)
    for trained, given in (PUMPS, numbered), (numbered, PUMPS):
        data = load_data(given, model=model_for(load_data(trained)))
        assert (data.x.tolist(), data.y.tolist()) == (X, STATE.tolist())
    with pytest.raises(InputError, match="needs column '1'"):
        load_data(numbered[[0, 2]], model=model_for(load_data(numbered)))


def test_changes_to_a_datas_arrays_count():
    model, data = model_for(load_data(PUMPS)), load_data(PUMPS[["rpm", "heat", "state"]])
    changed = load_data(replace(data, x=2 * data.x, y=2 - data.y), model=model)
    assert (changed.x[0].tolist(), changed.y[0]) == ([2 * value for value in X[0]], 2)


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("Maker", "", r"row 2, column 2 \(Maker\): an empty cell is a gap, and training had none"),
        ("serviced", "maybe", "'maybe' is neither true nor false"),
        ("heat", "warm", "'warm' is not a number"),
    ],
)
def test_what_training_never_saw_is_refused(name, cell, message):
    later = LATER.copy()
    later.loc[1, name] = cell
    with pytest.raises(InputError, match=message):
        load_data(later, model=model_for(load_data(MIXED)))


def test_arrays_and_rows_have_gaps_and_spellings_too():
    data = load_data((np.array([[1, 2], [np.nan, 4], [1, 6]]), ["Yes", "yes", "Yes"]))
    assert (data.x.tolist(), data.y.tolist()) == ([[1, 2], [1, 4], [1, 6]], ["Yes"] * 3)
    assert load_data([[1.5, "a", "7"], [2.5, "b", "8"]]).y.tolist() == ["7", "8"]


def test_data_with_no_known_label_is_refused():
    require_known(np.array(["TRUE", "other"]), (False, True))
    with pytest.raises(InputError, match=r"none of the labels 'cat'.* classes are '0', '1'"):
        require_known(np.array(["cat"]), (0, 1))


def test_another_unit_or_shape_is_refused():
    images = RNG.integers(256, size=(5, 4, 4, 3))
    model = replace(
        random_model(features=48, shared=(), planes=(48,)), schema=Schema((), True, 0, 255)
    )
    model = replace(model, features=Features((4, 4, 3)))
    for fine in images + 0.25, images.reshape(5, -1), images[..., None]:
        assert load_data(fine, model=model).x.size == images.size
    with pytest.raises(InputError, match="from 0 to 255, and rounding would spoil"):
        load_data(images / 255, model=model)
    with pytest.raises(InputError, match="4 x 4 x 3, but these are 3 x 4 x 4"):
        load_data(images.transpose(0, 3, 1, 2), model=model)
    features = Features((4, 4, 3), None, np.zeros(48), np.full(48, 255.0))
    with pytest.raises(InputError, match="from 0 to 1, but this data holds whole numbers"):
        load_data(images, model=replace(model, features=features, schema=Schema((), True, 0, 1)))


def test_fractions_that_one_column_cannot_keep_are_refused():
    frame = PUMPS.assign(heat=STATE % 2)
    model = model_for(load_data(frame))
    model = replace(model, features=Features((2,), model.features.names))
    assert load_data(frame.assign(rpm=frame.rpm + 0.5), model=model).x[0, 1] % 1 == 0.5
    with pytest.raises(InputError, match="column 'heat' held whole numbers from 0 to 1"):
        load_data(frame.assign(heat=0.4), model=model)


def test_train_says_what_it_took(run, saved, tmp_path):
    frame = PUMPS.assign(Id=np.arange(ROWS), maker=["West", "Süd", None] * 20)
    frame.loc[3, "rpm"] = np.nan
    path = saved(frame[["Id", "heat", "rpm", "maker", "state"]])
    (tmp_path / "quick.toml").write_text(
        "[input]\nscaling = 'standard'\n[committee]\nfunctions = 2\nconstant = true\n"
        "[tuning]\nmin_steps = 150\nrate = 0.03"
    )
    command = "train", path, "-o", tmp_path / "m.bw", "--recipe", tmp_path / "quick.toml"
    told = " ".join(run(*command).out.split())
    assert "label state left out Id (a row counter) categories maker (3) gaps filled rpm" in told
    figures = run(*command, "--json").json
    assert (figures["label"], figures["left_out"]) == ("state", {"Id": "a row counter"})
    model = birdwing.train(frame, tmp_path / "quick.toml", label="state")
    assert birdwing.predict(model, frame.iloc[:, ::-1]).tolist() == STATE.tolist()
    assert run("predict", tmp_path / "m.bw", path).out.split() == list(map(str, STATE))
