import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_friedman1
from sklearn.decomposition import PCA, KernelPCA
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC

from birdwing.importers.onnx_import import import_onnx
from birdwing.importers.sklearn_import import import_sklearn
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.model_file import load_model, save_model
from birdwing_golden.transforms.probes import snr_db

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 6)).astype(np.float32)


def mlp(kind, activation, hidden=(12, 8)):
    return kind(
        hidden_layer_sizes=hidden,
        activation=activation,
        learning_rate_init=0.02,
        max_iter=40,
        random_state=0,
    )


def runtime(path, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: x.astype(np.float32)})[0]


def exported(estimator, x, folder, **options):
    path = folder / "net.onnx"
    onnx.save(to_onnx(estimator, x[:1].astype(np.float32), **options), path)
    return path


def graph(folder, nodes, shape=("n", 6), outputs=("y",), **constants):
    """``nodes`` are (operator, inputs, output, attributes); the input is called x."""
    model = helper.make_model(
        helper.make_graph(
            [
                helper.make_node(operator, inputs.split(), [output], **attributes)
                for operator, inputs, output, attributes in nodes
            ],
            "net",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        ),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=9,
    )
    onnx.save(model, folder / "net.onnx")
    return folder / "net.onnx"


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    ("data", "scalers", "activation", "labels", "options"),
    [
        (load_digits, [], "logistic", None, {}),
        (load_digits, [MaxAbsScaler()], "relu", None, {"options": {"zipmap": False}}),
        (load_wine, [StandardScaler()], "tanh", ["red", "rosé", "white"], {}),
        (load_wine, [RobustScaler()], "identity", [-5, 70, 3], {}),
        (load_breast_cancer, [MinMaxScaler()], "relu", ["ill", "well"], {}),
        (load_breast_cancer, [StandardScaler()], "logistic", None, {"target_opset": 12}),
    ],
)
def test_a_classifier_answers_as_its_source_does(
    data, scalers, activation, labels, options, tmp_path
):
    x, y = data(return_X_y=True)
    y = np.array(labels)[y] if labels else y
    estimator = make_pipeline(*scalers, mlp(MLPClassifier, activation)).fit(x[::2], y[::2])
    path = exported(estimator, x, tmp_path, **options)
    assert len(set(estimator.predict(x))) == len(set(y))
    for model, expected in (
        (import_sklearn(estimator, x[::2]), estimator.predict(x)),
        (import_onnx(path, x[::2]), runtime(path, x)),
    ):
        save_model(model, tmp_path / "model.bw")
        model = load_model(tmp_path / "model.bw")
        assert np.array_equal(model.predict(x, fixed=False), expected)
        assert np.mean(model.predict(x) == expected) >= 0.985


@pytest.mark.parametrize("activation", ["logistic", "relu", "tanh"])
@pytest.mark.parametrize("outputs", [1, 2])
def test_a_regressor_gives_its_sources_values(activation, outputs, tmp_path):
    x, y = make_friedman1(400, random_state=0)
    x = x * np.logspace(-3, 3, 10) + np.logspace(-3, 3, 10)
    y = np.c_[y, -y / 2] if outputs == 2 else y
    scaler = StandardScaler(with_mean=activation != "relu")
    estimator = make_pipeline(scaler, mlp(MLPRegressor, activation, 16)).fit(x, y / 10)
    path = exported(estimator, x, tmp_path)
    for model, expected in (
        (import_sklearn(estimator, x[:300]), estimator.predict(x)),
        (import_onnx(path, x[:300], classes=[0, 1]), runtime(path, x)),
    ):
        expected = expected.reshape(400, outputs)
        assert snr_db(expected, model.predict(x, fixed=False)) > 90
        mean = expected.mean(axis=0)
        assert snr_db(expected - mean, model.predict(x) - mean) > 37


def test_integer_columns_of_any_scale_go_into_the_core_raw():
    x, y = load_wine(return_X_y=True, as_frame=True)
    x = (x * 100).round().astype(int).assign(constant=7)
    estimator = make_pipeline(StandardScaler(), mlp(MLPClassifier, "relu")).fit(x, y)
    model = import_sklearn(estimator, x)
    assert model.features.gain is None
    assert model.features.names == tuple(x.columns)
    assert np.array_equal(model.predict(x.to_numpy()), estimator.predict(x))
    with pytest.raises(InputError, match="columns must be the estimator's"):
        import_sklearn(estimator, pd.DataFrame(x[x.columns[::-1]]))


def test_given_widths_are_kept_and_an_unreachable_default_is_refused(tmp_path):
    path = graph(tmp_path, [("MatMul", "x w", "y", {})], w=normal(6, 3))
    model = import_onnx(path, X, weight_bits=3, input_bits=5)
    assert (model.scales[0].weight_bits, model.intake.bits) == (3, 5)
    cancelling = np.array([[1], [-1], [0], [0], [0], [0]], np.float32)
    path = graph(tmp_path, [("MatMul", "x w", "y", {})], w=cancelling)
    with pytest.raises(CheckError, match="with up to 16 bits"):
        import_onnx(path, X.astype(float) + 1e6 * X[:, 2:3])


def test_a_bias_far_larger_than_the_weights_does_not_saturate(tmp_path):
    bias = np.full(3, 300, np.float32)
    path = graph(tmp_path, [("Gemm", "x w b", "y", {})], w=normal(6, 3), b=bias)
    assert np.abs(import_onnx(path, X).predict(X) - runtime(path, X)).max() < 0.2


@pytest.mark.parametrize("shape", [("n", 1, 2, 3), (300, 1, 2, 3)])
def test_the_operators_that_other_exporters_write_match_onnxruntime(shape, tmp_path):
    nodes = [
        ("Shape", "x", "shape", {}),
        ("Constant", "", "zero", {"value": numpy_helper.from_array(np.array(0))}),
        ("Gather", "shape zero", "count", {}),
        ("Unsqueeze", "count first", "counts", {}),
        ("Concat", "counts rest", "sizes", {"axis": 0}),
        ("Sub", "x mean", "centred", {}),
        ("Reshape", "centred sizes" if shape[0] == "n" else "centred fixed", "rows", {}),
        ("Flatten", "rows", "flat", {}),
        ("Div", "flat spread", "scaled", {}),
        ("Gemm", "scaled w0 b0", "z0", {"transB": 1, "alpha": 0.5, "beta": -2.0}),
        ("BatchNormalization", "z0 b0 b0 b0 variance", "normal", {"epsilon": 0.1}),
        ("Relu", "normal", "y0", {}),
        ("Dropout", "y0", "kept", {}),
        ("Transpose", "w1", "w1t", {}),
        ("MatMul", "kept w1t", "z1", {}),
        ("Sub", "b1 z1", "negated", {}),
        ("Tanh", "negated", "y1", {}),
        ("Identity", "y1", "y", {}),
    ]
    path = graph(
        tmp_path,
        nodes,
        shape,
        first=np.array([0]),
        rest=np.array([-1]),
        fixed=np.array([300, 6]),
        mean=normal(2, 1),
        spread=normal(6) + 4,
        w0=normal(5, 6),
        b0=normal(5),
        variance=normal(5) ** 2,
        w1=normal(4, 5),
        b1=normal(4),
    )
    pixels = RNG.integers(0, 256, (300, 2, 3), np.uint8)
    expected = runtime(path, (pixels[:, None] - 100.0) / 50)
    model = import_onnx(path, pixels, offset=100, divisor=50)
    assert model.features.gain is None
    assert snr_db(expected, model.predict(pixels, fixed=False)) > 100
    assert snr_db(expected, model.predict(pixels)) > 40


def test_bare_outputs_classify_when_they_are_labelled(tmp_path):
    path = graph(tmp_path, [("MatMul", "x w", "y", {})], w=normal(6, 3))
    winners = runtime(path, X).argmax(axis=1)
    named = import_onnx(path, X, classes=np.array(list("cab")))
    assert np.array_equal(named.predict(X, fixed=False), np.array(list("cab"))[winners])
    assert import_onnx(path, X, classes=[0, 2]).classes == (0, 1, 2)
    assert import_onnx(path, X).classes == ()
    assert import_onnx(path, X, classes=list("abc"), values=True).classes == ()
    with pytest.raises(InputError, match="3 outputs, but there are 2 labels"):
        import_onnx(path, X, classes=list("ab"))

    nodes = [("MatMul", "x w", "z", {}), ("Sigmoid", "z", "y", {})]
    path = graph(tmp_path, nodes, w=normal(6, 1))
    binary = import_onnx(path, X, classes=[False, True])
    assert np.array_equal(binary.predict(X, fixed=False), runtime(path, X)[:, 0] > 0.5)
    assert np.abs(import_onnx(path, X).predict(X) - runtime(path, X)).max() < 0.02


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "steps",
    [
        [LogisticRegression()],
        [LinearSVC()],
        [SGDClassifier(random_state=0)],
        [PCA(4, whiten=True), LogisticRegression()],
        [PCA(2), mlp(MLPClassifier, "relu")],
    ],
)
def test_linear_models_and_projections_answer_as_their_source_does(steps, classes, tmp_path):
    x, y = load_wine(return_X_y=True)
    y = np.array(["red", "amber", "white"])[y % classes]
    x = StandardScaler().fit_transform(x) + 1
    estimator = (make_pipeline(*steps) if len(steps) > 1 else steps[0]).fit(x, y)
    for model in import_sklearn(estimator, x), import_onnx(exported(estimator, x, tmp_path), x):
        assert np.array_equal(model.predict(x, fixed=False), estimator.predict(x))
        assert np.mean(model.predict(x) == estimator.predict(x)) >= 0.99


def test_outputs_in_different_units_each_keep_their_precision(tmp_path):
    ridge = Ridge().fit(X, X @ normal(6, 2) * [1e5, 1e-3])
    for model in import_sklearn(ridge, X), import_onnx(exported(ridge, X, tmp_path), X):
        assert min(map(snr_db, ridge.predict(X).T, model.predict(X).T)) > 37


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    "activation",
    [
        ("LeakyRelu", "z", "a", {"alpha": 0.2}),
        ("PRelu", "z slopes", "a", {}),
        ("Clip", "z zero six", "a", {}),
        ("Clip", "z below", "a", {}),
    ],
)
def test_other_rectifiers_match_onnxruntime(activation, last, tmp_path):
    tail = ("Identity", "a", "y", {}) if last else ("MatMul", "a v", "y", {})
    limits = {name: np.array(n, np.float32) for name, n in (("zero", 0), ("six", 6), ("below", -1))}
    nodes = [("MatMul", "x w", "z", {}), activation, tail]
    path = graph(tmp_path, nodes, w=3 * normal(6, 5), v=normal(5, 3), slopes=normal(5), **limits)
    model = import_onnx(path, X)
    assert snr_db(runtime(path, X), model.predict(X, fixed=False)) > 100
    assert snr_db(runtime(path, X), model.predict(X)) > 38


def test_a_transpose_before_flatten_reorders_the_inputs(tmp_path):
    nodes = [
        ("Transpose", "x", "t", {"perm": [0, 3, 1, 2]}),
        ("Flatten", "t", "f", {}),
        ("MatMul", "f w", "y", {}),
    ]
    path = graph(tmp_path, nodes, ("n", 2, 4, 3), w=normal(24, 3))
    images = RNG.integers(0, 256, (100, 2, 4, 3), np.uint8)
    assert snr_db(runtime(path, images), import_onnx(path, images).predict(images)) > 38


@pytest.mark.parametrize("outputs", [1, 4])
def test_a_last_tanh_cannot_change_the_winner(outputs, tmp_path):
    weights = 8 * normal(6, outputs)
    path = graph(tmp_path, [("MatMul", "x w", "z", {}), ("Tanh", "z", "y", {})], w=weights)
    winners = (X @ weights).argmax(axis=1) if outputs > 1 else (X @ weights)[:, 0] > 0
    model = import_onnx(path, X, classes=range(max(outputs, 2)))
    assert np.mean(model.predict(X) == winners) >= 0.995


@pytest.fixture
def words(tmp_path):
    """A network whose outputs are zero, one and two, and a table labelled with those words."""
    path = graph(tmp_path, [("MatMul", "x w", "z", {}), ("Softmax", "z", "y", {})], w=normal(6, 3))
    labels = np.array(["zero", "one", "two"])[runtime(path, X).argmax(axis=1)]
    return path, pd.DataFrame(X, columns=list("abcdef")).assign(word=labels)


def test_the_order_of_the_outputs_comes_from_clear_data_or_an_option(words, run, tmp_path):
    path, table = words
    command = "import", path, tmp_path / "t.csv", "-o", tmp_path / "m.bw", "--json"
    table.to_csv(tmp_path / "t.csv", index=False)
    assert run(*command).json["fixed_accuracy"] > 0.99
    assert load_model(tmp_path / "m.bw").classes == ("zero", "one", "two")
    assert import_onnx(path, table).classes == ("zero", "one", "two")

    table.assign(word=RNG.permutation(table["word"])).to_csv(tmp_path / "t.csv", index=False)
    assert "--classes" in run(*command, status=2).err
    assert run(*command, "--classes", "two, zero,one").json["output_labels"] == [
        "two",
        "zero",
        "one",
    ]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("counter", [True, False])
def test_a_table_with_no_label_imports(words, run, tmp_path, header, counter):
    path, table = words
    table = table.drop(columns="word").rename_axis("id")
    table.to_csv(tmp_path / "t.csv", index=counter, header=header)
    run("import", path, tmp_path / "t.csv", "-o", tmp_path / "m.bw")
    answers = run("predict", tmp_path / "m.bw", tmp_path / "t.csv", "--json").json["predictions"]
    assert np.mean(answers == runtime(path, X).argmax(axis=1)) > 0.99


def test_a_label_is_not_taken_for_a_missing_feature(words):
    path, table = words
    with pytest.raises(InputError, match=r"the data's have shape \(5,\)"):
        import_onnx(path, table.drop(columns=["word", "a"]).assign(label=np.arange(300) % 3))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("Conv", "z w", "c", {}), ("Elu", "c", "y", {})], "unsupported operators Conv, Elu"),
        ([("Relu", "z", "y", {"domain": "com.example"})], "unsupported operator com.example.Relu"),
        ([("Add", "z x", "y", {})], "Add operator.*joins two branches"),
        ([("Concat", "z x", "y", {"axis": 1})], "Concat operator.*joins two branches"),
        ([("Div", "b z", "y", {})], "Div operator.*divides by"),
        ([("Mul", "z w", "y", {})], r"Mul operator.*shape \(6, 6\)"),
        ([("Cast", "z", "y", {"to": TensorProto.INT32})], "Cast operator.*INT32"),
        ([("Gemm", "z w", "y", {"transA": 1})], "Gemm operator.*row of values"),
        ([("MatMul", "w z", "y", {})], "MatMul operator.*constant where"),
        ([("ArgMax", "z", "y", {})], "ArgMax operator.*axis 0"),
        ([("Softmax", "z", "p", {}), ("MatMul", "p w", "y", {})], "MatMul operator.*scores"),
        ([("Transpose", "z", "y", {})], "Transpose operator"),
        ([("Relu", "missing", "y", {})], "Relu operator.*malformed"),
        ([("Div", "z zero", "d", {}), ("Relu", "d", "y", {})], "must be finite"),
        ([("Identity", "w", "y", {})], "0 results"),
    ],
)
def test_what_is_not_a_chain_of_dense_layers_is_refused_by_name(nodes, message, tmp_path):
    nodes = [("MatMul", "x w", "z", {}), *nodes]
    path = graph(tmp_path, nodes, w=normal(6, 6), b=normal(6), zero=np.zeros(6, np.float32))
    with pytest.raises(InputError, match=message):
        import_onnx(path, X)


def test_bad_files_and_data_are_refused(tmp_path):
    nodes = [("Flatten", "x", "f", {}), ("MatMul", "f w", "y", {})]
    path = graph(tmp_path, nodes, ("n", 2, 3), w=normal(6, 3))
    for x, message in (
        (X[:, :5], r"shape \(2, 3\), but the data's have shape \(5,\)"),
        (X.reshape(-1, 3, 2), r"the data's have shape \(3, 2\)"),
        (np.where(X > 2, np.nan, X), "holds gaps"),
        (X[0], r"the data's have shape \(1,\)"),
    ):
        with pytest.raises(InputError, match=message):
            import_onnx(path, x)
    whole = path.read_bytes()
    for content, message in (whole[:60], "cut short"), (b"", "0 operators"), (b"a,b\n1,2", "ONNX"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            import_onnx(path, X)
    with pytest.raises(InputError, match="No such file"):
        import_onnx(tmp_path / "absent.onnx", X)


def test_external_weights_are_read_from_beside_the_file_and_nowhere_else(tmp_path):
    folder = tmp_path / "model"
    (folder / "below").mkdir(parents=True)
    path = graph(folder, [("MatMul", "x w", "y", {})], w=normal(6, 3))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w", size_threshold=0)
    assert snr_db(X @ normal(6, 3), import_onnx(path, X).predict(X)) > 40

    for copy in tmp_path / "w", folder / "below/w", folder / ".hidden":
        copy.write_bytes((folder / "w").read_bytes())
    (folder / "link").symlink_to(tmp_path / "w")
    model = onnx.load(path, load_external_data=False)
    for location in "../w", str(tmp_path / "w"), "below/w", ".hidden", "link", "absent":
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(InputError, match=r"beside it|cannot read its tensor"):
            import_onnx(path, X)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (MLPClassifier(), None, "has not been fitted"),
        (PCA(), None, "not PCA"),
        (mlp(MLPClassifier, "relu"), X > 0, "multi-label"),
        (RidgeClassifier(), X > 0, "multi-label"),
        (make_pipeline(KernelPCA(3), Ridge()), X[:, 0], "pipeline's KernelPCA"),
        (make_pipeline(MinMaxScaler(clip=True), mlp(MLPRegressor, "relu")), X[:, 0], "clip=True"),
    ],
)
def test_other_estimators_are_refused(estimator, y, message):
    with pytest.raises(InputError, match=message):
        import_sklearn(estimator if y is None else estimator.fit(X, y), X)
