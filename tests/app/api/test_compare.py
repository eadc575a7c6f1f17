import base64
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, recall_score

import birdwing
from birdwing.api.report import exhibits
from birdwing_golden.network.chain import InputQuantiser, Network
from birdwing_golden.network.fixed_layer import Scale
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.network.model import Features, Model
from birdwing_golden.training.quantise import with_weight_bits
from random_models import random_model, random_words


@pytest.fixture(scope="module")
def comparison(digits_model):
    return birdwing.compare(digits_model, "digits", bits=[12, 2, 6], max_loss=0.1)


def test_figures_are_those_of_the_test_split(comparison, digits_model):
    data = birdwing.load_data("digits", "test")
    exact, rounded = digits_model.predict(data.x, fixed=False), digits_model.predict(data.x)
    assert comparison.float_accuracy == np.mean(exact == data.y)
    assert comparison.fixed_accuracy == np.mean(rounded == data.y)
    assert comparison.agreement == np.mean(exact == rounded)
    narrow = with_weight_bits(digits_model, 2).predict(data.x)
    assert [width.bits for width in comparison.widths] == [2, 6, 12]
    assert comparison.widths[0].accuracy == np.mean(narrow == data.y) < 0.85
    assert comparison.narrowest_bits == 6


def test_with_no_labels_the_loss_is_in_agreement(digits_model):
    result = birdwing.compare(digits_model, birdwing.load_data("digits").x, bits=[2])
    assert (result.float_accuracy, result.narrowest_bits) == (None, None)
    assert result.widths[0].agreement < result.agreement


@pytest.mark.parametrize(("activation", "clipped"), [("linear", 2 / 4), ("relu", 1 / 4)])
def test_error_and_saturation_of_a_known_layer(activation, clipped):
    layer = Layer(Wiring.dense(1, 1), np.ones((1, 1, 1)), activation=activation)
    intake = InputQuantiser(Format(8, True), 8)
    model = Model(Features((1,)), Network((layer,)), intake, (Scale(4, 4, 1.0, 0),))
    x = np.array([[3], [-3], [200], [-20]])
    result = birdwing.compare(model, x, bits=[])
    exact, got = model.predict(x, fixed=False), model.predict(x)
    error = np.linalg.norm(got - exact) / np.linalg.norm(exact)
    assert [row.saturation for row in result.layers] == [1 / 4, clipped]
    assert result.layers[1].error == pytest.approx(error)
    assert result.snr_db == pytest.approx(-20 * np.log10(error))


def test_each_class_has_its_recall(comparison):
    rows, y = comparison.summary()["recalls"], comparison.data.y
    assert [(row["label"], row["samples"]) for row in rows] == list(enumerate(np.bincount(y)))
    for kind in "float", "fixed":
        wanted = recall_score(y, getattr(comparison, f"{kind}_outputs"), average=None)
        assert [row[f"{kind}_recall"] for row in rows] == pytest.approx(wanted)


@pytest.mark.parametrize("unit", [0.37, 1])
def test_inputs_far_outside_the_training_range_are_counted(unit):
    x = np.random.default_rng(0).integers(1000, 1100, (80, 3)) * unit
    recipe = {"input": {"scaling": "standard"}, "committee": {"functions": 1, "constant": True}}
    model = birdwing.train((x, x[:, 0] > x[:, 1]), recipe)
    x[5, :2], x[9, 2] = 1500 * unit, 600 * unit
    result = birdwing.compare(model, x, bits=[])
    assert (result.clipped_inputs, result.clipped_samples) == (3, 2)


def test_data_with_no_known_label_is_refused(digits_model):
    data = birdwing.load_data("digits", "test")
    with pytest.raises(birdwing.InputError, match="label"):
        birdwing.compare(digits_model, (data.x, data.y + 10))


def test_a_large_jobs_widths_are_estimated_from_its_closest_calls(digits_model, monkeypatch):
    exact = birdwing.compare(digits_model, birdwing.load_data("digits", "all"))
    module = sys.modules["birdwing.api.compare"]
    monkeypatch.setattr(module, "_WIDTH_MACS", 0)
    monkeypatch.setattr(module, "_LEAST_WIDTH_SAMPLES", 450)
    estimated = birdwing.compare(digits_model, exact.data)
    assert (exact.width_samples, estimated.width_samples) == (1797, 450)
    for one, other in zip(estimated.widths[4:], exact.widths[4:], strict=True):
        assert (one.accuracy, one.agreement) == pytest.approx((other.accuracy, other.agreement))
    assert estimated.widths[0].accuracy == pytest.approx(exact.widths[0].accuracy, abs=0.08)
    assert birdwing.compare(digits_model, exact.data, bits=[2]).widths == exact.widths[:1]


def test_outputs_in_different_units_keep_their_precision_and_the_worst_is_reported():
    x = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    y = np.c_[3e4 * x[:, 0], 2e-3 * x[:, 1] ** 2 + 0.01]
    recipe = {"method": "perceptron", "perceptron": {"values": True, "hidden": [16]}}
    recipe |= {"input": {"scaling": "standard"}, "tuning": {"rate": 0.03, "decay": 0}}
    result = birdwing.compare(birdwing.train((x, y), recipe), (x, y), bits=[])
    errors = np.sqrt(np.mean((result.fixed_outputs - y) ** 2, axis=0))
    assert (errors < 0.1 * y.std(axis=0)).all()
    assert [row.fixed_rms_error for row in result.outputs] == pytest.approx(errors)
    assert result.snr_db == min(row.snr_db for row in result.outputs)


def test_confusions(comparison):
    shown = exhibits.confusions(comparison)["Fixed point"].counts
    assert shown == confusion_matrix(comparison.data.y, comparison.fixed_outputs).tolist()


def test_reference_functions_are_the_rows_of_a_linear_network(digits_model, monkeypatch):
    monkeypatch.setattr(exhibits, "picture", lambda values, signed: values)
    network = digits_model.network
    matrix = network.vectors(np.eye(64) / network.word_step).T
    label, functions = exhibits.reference_functions(digits_model, np.ones((1, 8, 8)))[3]
    assert label == "3"
    assert np.allclose(functions[1].ravel(), matrix[3 * network.readout.functions + 1], atol=1e-6)


class Page(HTMLParser):
    def __init__(self, comparison, folder, **options):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        birdwing.write_report(comparison, folder / "page.html", **options)
        self.feed((folder / "page.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_everything_itself(comparison, tmp_path):
    page = Page(comparison, tmp_path)
    for part in "Confusion", "Re-entry", "Reference functions", "Disputed", "switch", "LUT4":
        assert part in page.text
    assert f"{comparison.fixed_accuracy:.2%}" in page.text
    disputed = np.count_nonzero(comparison.float_outputs != comparison.fixed_outputs)
    assert len(page.addresses) == 3 + 10 * 4 + disputed
    for address in page.addresses:
        assert address.startswith("data:image/")
        assert base64.b64decode(address.split(",")[1]).startswith((b"\x89PNG", b"<?xml"))


def test_labels_stay_text_on_the_page(tmp_path):
    hostile = '"><script>alert(1)</script> $\\x$'
    labels = (hostile, *map(str, range(19)))
    model = replace(random_model(classes=20, members=1, kind="centred"), classes=labels)
    data = random_words(model, 60), np.resize(labels, 60)
    page = Page(birdwing.compare(model, data, bits=[3]), tmp_path, title=hostile)
    assert "script" not in page.tags
    assert page.text.count(hostile) >= 3


def test_a_transform_has_a_page_too(tmp_path):
    result = birdwing.compare(birdwing.walsh_hadamard(8), "noise", bits=[4])
    assert "exact" in Page(result, tmp_path).text


def test_the_command_prints_no_recalls_without_labels(run, model_file):
    command = "compare", model_file, "noise", "--bits", 4
    assert run(*command, "--json").json["recalls"] is None
    assert "recall" not in run(*command).out
