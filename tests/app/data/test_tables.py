import gzip
from dataclasses import replace

import numpy as np
import pytest

from birdwing import load_data
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Features
from random_models import random_model

CLEAN = "length,width µm,kind\n5.1,-3.5,café\n1234.5,0.25,NA\n6,7,007\n"
X = [[5.1, -3.5], [1234.5, 0.25], [6, 7]]
LABELS = ["café", "NA", "007"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_data(path, **options)

    return read


def model_of(names=("length", "width µm"), label="kind", classes=tuple(LABELS)):
    model = random_model(features=2, shared=(), planes=(2,))
    return replace(model, features=Features((2,), names), label=label, classes=classes)


HABITS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "semicolons and points": CLEAN.replace(",", ";"),
    "quoted decimal commas": 'length,width µm,kind\n"5,1","-3,5",café\n"1234,5","0,25",NA\n6,7,007',
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands by points": GERMAN.replace("1234", "1.234"),
    "thousands by spaces": GERMAN.replace("1234", "1\u00a0234"),
    "typeset minus": CLEAN.replace("-", "\u2212"),
    "exponents": CLEAN.replace("0.25", "2.5E-01"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Flowers, 2024\nRate,1000,\n\n" + CLEAN,
    "padded title": "Flowers;;\n;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "margins": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "row index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "joined files": CLEAN.replace("6,7", "length,width µm,kind\n6,7"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_saved_table_reads_like_a_clean_one(read, habit):
    for model in None, model_of():
        data = read(HABITS[habit], model=model)
        assert (data.x.tolist(), data.y.tolist()) == (X, LABELS)
        assert (data.names, data.label) == (("length", "width µm"), "kind")


def test_gzip(read):
    assert read(gzip.compress(CLEAN.encode()), "t.csv.gz").x.tolist() == X


@pytest.mark.parametrize("title", ["", "Flowers\n\n"])
def test_no_header(read, title):
    data = read(title + CLEAN.split("\n", 1)[1])
    assert (data.x.tolist(), data.y.tolist(), data.names) == (X, LABELS, None)


@pytest.mark.parametrize(
    "header", ["0,1,2,label", "0,1,2,variety", "400,450.5,500,class", "a,b,3,kind"]
)
def test_numbers_as_column_names(read, header):
    data = read(f"{header}\n9,8,7,1\n6,5,4,2\n")
    assert (data.x.tolist(), data.label) == ([[9, 8, 7], [6, 5, 4]], header.split(",")[-1])


@pytest.mark.parametrize(
    "labels", [["007", "7", "07"], ["1.50", "1.5", "1e3"], ["NA", "None", "null"], ["TRUE", "1"]]
)
def test_labels_stay_as_written(read, labels):
    assert read("a,y\n" + "".join(f"1,{label}\n" for label in labels)).y.tolist() == labels


def test_integers_stay_integers(read):
    data = read("a,b,y\n1,-2,3\n4000000000,5,6\n")
    assert data.x.dtype.kind == data.y.dtype.kind == "i"
    assert data.x.tolist() == [[1, -2], [4_000_000_000, 5]]


def test_a_late_decimal_comma_is_seen(read):
    data = read("a\ty\n" + "1\tx\n" * 20_000 + "2,5\tz\n")
    assert (len(data), data.x[-1, 0]) == (20_001, 2.5)


def test_a_very_wide_table(read):
    data = read(",".join(["3.5"] * 65_536 + ["a\n"]) * 2)
    assert data.x.shape == (2, 65_536)


def test_named_label_and_ignored_columns(read):
    data = read("kind,when,a\ncat,noon,1\ndog,dusk,2\n", label="Kind", ignore=["when"])
    assert (data.x.tolist(), data.y.tolist(), data.label) == ([[1], [2]], ["cat", "dog"], "kind")


def test_columns_match_by_name_and_the_label_may_be_absent(read):
    data = read("note,WIDTH µm,length\nhello,1,2\n", model=model_of())
    assert (data.x.tolist(), data.y) == ([[2, 1]], None)
    with pytest.raises(InputError, match="no column 'kind'"):
        _ = data.labels
    assert read("1,2\n3,4\n", model=model_of()).x.tolist() == [[1, 2], [3, 4]]
    assert read("length,width µm,kind\n1,2,\n", model=model_of(), target="none").y is None


def test_a_label_given_by_number_is_found_again(read):
    text = "2,5,6\n1,7,8\n"
    assert read(text, label="1").label == "1"
    assert read(text, model=model_of(None, "1", (0, 1, 2))).x.tolist() == [[5, 6], [7, 8]]
    with pytest.raises(InputError, match="--label 1 or --label 3"):
        read(text, model=model_of(classes=(0, 1, 2)))


def test_labels_take_the_spelling_of_the_models_classes(read):
    text = "length,width µm,kind\n1,2,1\n3,4,5\n"
    assert read(text, model=model_of(classes=("1", "b", "c"))).y.tolist() == ["1", "5"]
    assert read(text.replace("1\n", "1.0\n"), model=model_of(classes=(0, 1, 2))).y[0] == 1


def test_values_as_targets(read):
    assert read("a;y\n1;2,5\n2;3\n", target="values").y.tolist() == [2.5, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.25", ""), r"row 3, column 2 \(width µm\): a number is missing"),
        *[
            ("Title\n\n" + CLEAN.replace("5.1", bad), f"row 4, column 1 .*{bad}")
            for bad in ("NaN", "inf", "1e999", "1_0", "five", "#DIV/0!")
        ],
        ("NA,2,a\n3,4,b\n5,6,a\n", "row 1, column 1: 'NA' is not"),
        ("NA,NA,a\n3,4,b\n5,6,a\n", "row 1, column 1: 'NA' is not"),
        ("x,2,a\n3,4,b\n5,6,7\n", "row 1, column 1: 'x' is not"),
        ("x,2,1,a\n3,4,5,b\n5,6,7,a\n", "row 1, column 1: 'x' is not"),
        (CLEAN.replace("NA", ""), "row 3, column 3 .*label is missing"),
        (CLEAN.replace("NA", "#N/A"), "row 3, column 3 .*not a label"),
        ("a,y\n1,0\n2,1\n3,NaN\n", "row 4, column 2 .*not a label"),
        (CLEAN[:-7], "row 4, column 2 .*missing"),
        (CLEAN.replace("6,7", "6,7,8"), "row 4 has more cells"),
        (CLEAN.replace("NA", '"NA'), "row 3 cannot be split"),
        ("a;b;y\n1,5;2;x\n3,5;2.5;z\n", "row 3, column 2 .*like 1,5"),
        ("a\ty\n12\tx\n1,234\tz\n", "row 3, column 1 .*thousands or decimals"),
        ("a;y\n12;x\n1.234;z\n", "row 3, column 1 .*thousands or decimals"),
        ("kind,a\ncat,1\ndog,2\n", "--label"),
        ("a,a,y\n1,2,3\n", "columns 1 and 2 are both named 'a'"),
        ("y\n1\n2\n", "at least one column of features"),
        ("a,b,y\n", "no rows of numbers"),
        ("", "empty"),
        (b"PK\x03\x04\x00\x00", "not a text table"),
    ],
)
def test_faults_are_named_with_their_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_table_that_does_not_suit_the_model(read):
    with pytest.raises(InputError, match="needs column 'width µm'"):
        read("length,height\n1,2\n", model=model_of())
    with pytest.raises(InputError, match=r"takes 2 features.* 4 columns"):
        read("1,2,3,4\n4,3,2,1\n", model=model_of())


def test_openml(monkeypatch):
    import pandas as pd
    from sklearn import datasets, utils

    asked = []
    frame = pd.DataFrame({"class": pd.Categorical(["b", "a"]), "v1": [0.1, 1 / 3], "v2": [2, 3]})

    def fetch(**options):
        asked.append(options)
        if options.get("name") == "absent":
            raise ValueError("No active dataset absent found.")
        return utils.Bunch(frame=frame, target_names=["class"])

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    data = load_data("openml:pair")
    assert (data.x.tolist(), data.y.tolist()) == ([[0.1, 2], [1 / 3, 3]], ["b", "a"])
    assert data.names == ("v1", "v2")
    with pytest.raises(InputError, match="No active dataset"):
        load_data("openml:absent")
    frame.loc[1, "v1"] = np.nan
    with pytest.raises(InputError, match=r"column 2 \(v1\): a number is missing"):
        load_data("openml:61")
    assert (asked[0]["name"], asked[-1]["data_id"]) == ("pair", 61)
