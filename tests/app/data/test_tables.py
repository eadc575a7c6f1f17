import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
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
    "aligned with spaces": 'length "width µm" kind\n 5.1  -3.5 café\n1234.5 \t0.25 NA\n6 7 007 \n',
    "savetxt header": "# " + CLEAN,
    "groups above the header": "size,size,\n" + CLEAN,
    "currency and percent": CLEAN.replace("5.1", "$5.1").replace("0.25", "25%"),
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
    "labels",
    [
        ["007", "7", "07"],
        ["1.50", "2.5", "1e3"],
        ["NA", "None", "null"],
        ["TRUE", "1"],
        ["a", "A", "hid", "hId"],
    ],
)
def test_labels_stay_as_written(read, labels):
    assert read("a,y\n" + "".join(f"1,{label}\n" for label in labels)).y.tolist() == labels


@pytest.mark.parametrize(
    ("written", "read_as"),
    [
        ("1|1.0|1.0e+00|-0|+2", [1, 1, 1, 0, 2]),
        ("1.50|1.5|1.50|x", ["1.50", "1.50", "1.50", "x"]),
        (">50K|>50K.|>50K|\uff1e50K", [">50K"] * 4),
        ("TRUE|true|true |No|no|No", ["true"] * 3 + ["No"] * 3),
        ("caf\u00e9|cafe\u0301|cafe\u0301", ["caf\u00e9"] * 3),
    ],
)
def test_spellings_of_a_label_are_one(read, written, read_as):
    rows = "".join(f"1,{label}\n" for label in written.split("|"))
    assert read("a,y\n" + rows).y.tolist() == read_as


@pytest.mark.parametrize("header", ["0,1,2,3", "4000,3000,2000,label", "900,700,300,grade"])
def test_a_header_of_numbers_over_numbers(read, header):
    rows = [[20.5 + n % 4, 7 - n % 3, 50 + n % 5, n % 2] for n in range(30)]
    data = read("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    assert np.column_stack([data.x, data.y]).tolist() == rows


@pytest.mark.parametrize("first", ["NA,2,a", "?,?,a", ",,a", "1,2,rare"])
def test_an_odd_first_sample_is_no_header_and_no_title(read, first):
    data = read(f"{first}\n3,4,b\n5,6,a\n5,6,a\n")
    assert (len(data), data.names) == (4, None)


@pytest.mark.parametrize("header", ["", "cap,stem,kind\n"])
def test_a_table_of_words_alone(read, header):
    data = read(header + "red,thin,x\nblue,thin,z\nred,thick,z\nblue,thick,x\n")
    assert (data.x[0].tolist(), data.y.tolist()) == ([0, 1, 0, 1], list("xzzx"))


def test_integers_stay_integers(read):
    data = read("a,b,y\n1,-2,3\n4000000000,5,6\n")
    assert data.x.dtype.kind == data.y.dtype.kind == "i"
    assert data.x.tolist() == [[1, -2], [4_000_000_000, 5]]


def test_a_late_decimal_comma_is_seen(read):
    data = read("a\ty\n" + "1\tx\n" * 20_000 + "2,5\tz\n")
    assert (len(data), data.x[-1, 0]) == (20_001, 2.5)


def test_a_very_wide_table(read):
    data = read(",".join(["3.5".ljust(70, "0")] * 2000 + ["a\n"]) * 2)
    assert data.x.shape == (2, 2000)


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
        *[
            ("Title\n\n" + CLEAN.replace("5.1", bad), f"row 4, column 1 .*{bad}")
            for bad in ("inf", "1_0", "five")
        ],
        (CLEAN.replace("\n", "\ncm,µm,\n", 1), "row 2, column 1 .*'cm' is not a number"),
        ("a b y\n1 2 x\n3 z\n4 5 x\n6 7 z\n8 9 z\n", "row 3 has fewer than 3 cells"),
        (CLEAN + "6,7,a\n" * 300 + "1,2,a,3,4\n", "row 305 has more cells"),
        ("400,500,kind\n" + "1,2,a\n3,4,b\n" * 6, "could be a header or a sample"),
        ("0,1,2\n" + "0,2,1\n3,0,2\n2,1,3\n" * 6, "could be a header or a sample"),
        ("x,2,a\n3,4,b\n5,6,7\n", "row 1, column 1: 'x' is not"),
        ("x,2,1,a\n3,4,5,b\n5,6,7,a\n", "row 1, column 1: 'x' is not"),
        (CLEAN.replace("NA", ""), "row 3, column 3 .*empty cell is not a label"),
        (CLEAN.replace("NA", "#N/A"), "row 3, column 3 .*not a label"),
        ("a,y\n1,0\n2,1\n3,NaN\n", "row 4, column 2 .*not a label"),
        (CLEAN[:-7], "row 4, column 3 .*empty cell"),
        (CLEAN.replace("6,7", "6,7,8"), "row 4 has more cells"),
        (CLEAN.replace("NA", '"NA'), "row 3 has an unclosed quote"),
        ("a;b;y\n1,5;2;x\n3,5;2.5;z\n", "row 3, column 2 .*like 1,5"),
        ("a\ty\n12\tx\n1,234\tz\n", "row 3, column 1 .*thousands or decimals"),
        ("a;y\n12;x\n1.234;z\n", "row 3, column 1 .*thousands or decimals"),
        ("a,a,y\n1,2,3\n", "columns 1 and 2 are both named 'a'"),
        ("y\n1\n2\n", "at least one column of features"),
        ("a,b,y\n", "no samples"),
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


FRAME = pd.DataFrame(
    {"heat": [0.1, np.nan, 1 / 3], "maker": ["b", "a", None], "rpm": [7, 9, 8], "state": [1, 0, 1]}
)
ARFF = """% A comment, 1, 2
@relation pumps
@attribute heat numeric
@attribute maker {a,b}
@attribute rpm integer
@attribute state {0,1}
@data
0.1,b,7,1
?,a,9,0
0.3333333333333333,?,8,1
"""
WRITERS = {
    "t.csv": FRAME.to_csv,
    "t.parquet": FRAME.to_parquet,
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "t.arff": lambda path: path.write_text(ARFF),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_samples(tmp_path, name):
    WRITERS[name](tmp_path / name)
    for data in load_data(tmp_path / name), load_data(FRAME):
        assert data.x.tolist() == [[0.1, 0, 0, 1, 7], [0.1, 0, 1, 0, 9], [1 / 3, 1, 0, 0, 8]]
        assert data.names == ("heat", "maker=", "maker=a", "maker=b", "rpm")
        assert (data.y.tolist(), data.label) == ([1, 0, 1], "state")


def test_frames_of_nullable_types():
    frame = FRAME.assign(rpm=[7, None, 8], on=[True, None, True])
    frames = [frame.convert_dtypes(dtype_backend=one) for one in ("numpy_nullable", "pyarrow")]
    for one in frame, *frames:
        data = load_data(one, label="state")
        assert (data.x[1].tolist(), data.y.tolist()) == ([0.1, 0, 1, 0, 7, 1], [1, 0, 1])


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.arff"])
def test_a_cut_file_of_any_format_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match=name):
        load_data(path)


def test_a_workbook_of_two_tables_is_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name in "train", "test":
            FRAME.to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="'train', 'test' each hold a table"):
        load_data(tmp_path / "t.xlsx")


def test_openml(monkeypatch):
    from sklearn import datasets, utils

    asked = []
    frame = pd.DataFrame({"kind": pd.Categorical(["b", "a"]), "v1": [0.1, 1 / 3], "also": [2, 3]})

    def fetch(**options):
        asked.append(options)
        if options.get("name") == "absent":
            raise ValueError("No active dataset absent found.")
        return utils.Bunch(frame=frame, target_names=["kind", "also"])

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    data = load_data("openml:pair")
    assert (data.x.tolist(), data.y.tolist()) == ([[0.1], [1 / 3]], ["b", "a"])
    with pytest.raises(InputError, match="No active dataset"):
        load_data("openml:absent")
    data = load_data("openml:61", label="also")
    assert (data.names, data.y.tolist()) == (("v1",), [2, 3])
    assert (asked[0]["name"], asked[-1]["data_id"]) == ("pair", 61)
