"""What each supported ONNX operator does to a chain of dense layers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, prod

import numpy as np
from onnx import TensorProto, helper

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError

from .dense_chain import ImportedActivation
from .onnx_graph import MAX_AXES, Flow, Node, Operator, Stage, Tensor

_REAL_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)


def _vector(node: Node, *stages: Stage, axis: int = -1) -> Flow:
    """The first input, whose values must all lie along ``axis``."""
    flow = node.flow(*stages)
    if flow.shape[axis] != flow.chain.width:
        raise InputError(f"it works along axis {axis} of {flow.shape}, not on the whole sample")
    return flow


def _each(flow: Flow, constant: Array) -> Array:
    """``constant`` as one number for each of the flow's values."""
    shape = np.broadcast_shapes(flow.shape, np.shape(constant))
    if prod(shape) != flow.chain.width:
        raise InputError(f"a constant of shape {np.shape(constant)} meets values of {flow.shape}")
    return np.broadcast_to(constant, shape).astype(np.float64).ravel()


def _scaled(flow: Flow, gain: Array | float, offset: Array | float) -> Flow:
    gain, offset = np.asarray(gain), np.asarray(offset)
    shape = np.broadcast_shapes(flow.shape, gain.shape, offset.shape)
    return Flow(flow.chain.scaled(_each(flow, gain), _each(flow, offset)), shape)


def _dense(node: Node) -> Flow:
    """Gemm, and MatMul, which is the same with no attributes."""
    get = node.attributes.get
    flow, matrix = _vector(node, "values"), node.constant(1).astype(np.float64)
    if get("transA") or matrix.ndim != 2:
        raise InputError("it must multiply a row of values by a matrix")
    weights = get("alpha", 1.0) * (matrix if get("transB") else matrix.T)
    flow = Flow(flow.chain.dense(weights, np.zeros(len(weights))), (*flow.shape[:-1], len(weights)))
    if len(node.inputs) > 2:
        return _scaled(flow, 1.0, get("beta", 1.0) * node.constant(2))
    return flow


def _linear_model(node: Node, outputs: int) -> Flow:
    """scikit-learn's linear models keep their weights in attributes."""
    flow, get = _vector(node, "values"), node.attributes.get
    weights = np.reshape(get("coefficients", ()), (outputs, -1))
    return Flow(flow.chain.dense(weights, np.array(get("intercepts", [0] * outputs))), (1, outputs))


def _linear_regressor(node: Node) -> Flow:
    if node.attributes.get("post_transform", b"NONE") != b"NONE":
        raise InputError("its outputs are transformed")
    return _linear_model(node, node.attributes.get("targets", 1))


def _linear_classifier(node: Node) -> tuple[Flow, Flow]:
    """Its label, and its scores. No transform of those changes their ranking."""
    classes = _class_labels(node, "classlabels_ints")
    rows = len(node.attributes["coefficients"]) // node.flow().chain.width
    chain = _linear_model(node, rows).chain.scores()
    return Flow(chain, (1,), "label", classes), Flow(chain, (1, chain.width), "scores", classes)


def _class_labels(node: Node, integers: str) -> tuple[int | str, ...]:
    get = node.attributes.get
    return tuple(get(integers) or [text.decode() for text in get("classlabels_strings", [])])


def _arithmetic(sign: str, node: Node) -> Flow:
    first = isinstance(node.inputs[0], Flow)
    constant = node.constant(int(first)).astype(np.float64)
    flow = node.flow("values", at=int(not first))
    if sign == "/" and not first:
        raise InputError("it divides by the sample's values")
    if sign in "*/":
        return _scaled(flow, constant if sign == "*" else 1 / constant, 0.0)
    if sign == "+":
        return _scaled(flow, 1.0, constant)
    return _scaled(flow, 1.0, -constant) if first else _scaled(flow, -1.0, constant)


def _scaler(node: Node) -> Flow:
    offset, scale = (np.array(node.attributes[name]) for name in ("offset", "scale"))
    return _scaled(node.flow("values"), scale, -offset * scale)


def _batch_normalisation(node: Node) -> Flow:
    flow = node.flow("values")
    if node.attributes.get("training_mode"):
        raise InputError("it was exported in training mode")
    scale, bias, mean, variance = (
        node.constant(at).astype(np.float64).reshape(-1, *[1] * (len(flow.shape) - 2))
        for at in range(1, 5)
    )
    gain = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return _scaled(flow, gain, bias - mean * gain)


def _activation(activation: ImportedActivation, node: Node) -> Flow:
    flow = node.flow("values")
    return replace(flow, chain=flow.chain.activated(activation))


def _leaky(node: Node) -> Flow:
    """LeakyRelu, and PRelu, whose slopes are an input."""
    flow, slopes = node.flow("values"), np.asarray(node.optional(1, "alpha", 0.01))
    return replace(flow, chain=flow.chain.leaky(_each(flow, slopes)))


def _clip(node: Node) -> Flow:
    flow = node.flow("values")
    limits = node.optional(1, "min", -inf), node.optional(2, "max", inf)
    return replace(flow, chain=flow.chain.clipped(*(np.asarray(one).item() for one in limits)))


def _transpose(node: Node) -> Tensor:
    tensor, order = node.tensor(), node.attributes.get("perm")
    if not isinstance(tensor, Flow):
        return tensor.transpose(order)
    if not order or order[0]:
        raise InputError("it moves the axis of the samples")
    flow = node.flow("values")
    places = np.arange(flow.chain.width).reshape(flow.shape).transpose(order)
    return Flow(flow.chain.picked(places.ravel()), places.shape)


def _rearranged(node: Node, change: Callable[[Array], Array]) -> Tensor:
    """Apply a change of shape to a constant or to a flow."""
    tensor = node.tensor()
    if not isinstance(tensor, Flow):
        return change(tensor)
    return replace(tensor, shape=change(np.broadcast_to(0, tensor.shape)).shape)


def _reshape(node: Node) -> Tensor:
    source, sizes = node.tensor(), node.constant(1).tolist()
    if isinstance(source, Flow) and sizes[0] == node.batch and len(sizes) > 1:
        sizes[0] = 1
    shape = [size or source.shape[axis] for axis, size in enumerate(sizes)]
    return _rearranged(node, lambda array: array.reshape(shape))


def _flatten(node: Node) -> Tensor:
    axis = node.attributes.get("axis", 1)
    return _rearranged(node, lambda array: array.reshape(prod(array.shape[:axis]), -1))


def _cast(node: Node) -> Tensor:
    tensor, to = node.tensor(), node.attributes["to"]
    if not isinstance(tensor, Flow):
        return tensor.astype(helper.tensor_dtype_to_np_dtype(to), copy=False)
    if tensor.stage in ("values", "scores") and to not in _REAL_TYPES:
        raise InputError(f"it turns real values into {TensorProto.DataType.Name(to)}")
    return tensor


def _constant(node: Node) -> Array:
    (value,) = node.attributes.values()
    return np.asarray(value)


def _shape(node: Node) -> Array:
    start, end = node.attributes.get("start"), node.attributes.get("end")
    return np.array(node.tensor().shape[start:end])


def _sizes(node: Node) -> list[Array]:
    """The inputs of an operator that is supported only for working out a shape."""
    sizes = [node.constant(at) for at in range(len(node.inputs))]
    if sum(part.size for part in sizes) > MAX_AXES:
        raise InputError("it is supported on shapes only")
    return sizes


def _gather(node: Node) -> Array:
    sizes, indices = _sizes(node)
    return np.asarray(np.take(sizes, indices, node.attributes.get("axis", 0)))


def _concat(node: Node) -> Tensor:
    """Joins sizes, or a two-class network's scores: ``-z`` and ``z``, or ``1 - p`` and ``p``."""
    if len(node.inputs) != 2 or not all(isinstance(tensor, Flow) for tensor in node.inputs):
        return np.concatenate(_sizes(node), node.attributes["axis"])
    no, yes = (node.flow("values", at=at).chain for at in (0, 1))
    if (no.width, yes.width) != (1, 1) or node.attributes["axis"] not in (1, -1):
        raise InputError("it joins two branches")
    return Flow(yes.scores() if no.complements(yes) else no.beside(yes), (1, 2), "scores")


def _ranked(node: Node, default_axis: int) -> Flow:
    flow = _vector(node, "values", "scores", axis=node.attributes.get("axis", default_axis))
    if flow.chain.width < 2:
        raise InputError("it ranks a single value")
    return flow


def _softmax(node: Node) -> Flow:
    return replace(_ranked(node, -1), stage="scores")


def _argmax(node: Node) -> Flow:
    shape = (1, 1) if node.attributes.get("keepdims", 1) else (1,)
    return Flow(_ranked(node, 0).chain, shape, "index")


def _labels(node: Node) -> Flow:
    classes = tuple(node.constant(0).ravel().tolist())
    return replace(node.flow("index", at=1), stage="label", classes=classes)


def _zip_map(node: Node) -> Flow:
    return replace(node.flow("scores"), classes=_class_labels(node, "classlabels_int64s"))


def _dropout(node: Node) -> Flow:
    if node.optional(2, "training_mode"):
        raise InputError("it was exported in training mode")
    return node.flow()


OPERATORS: dict[str, Operator] = {
    "Gemm": _dense,
    "MatMul": _dense,
    "LinearRegressor": _linear_regressor,
    "LinearClassifier": _linear_classifier,
    "Add": partial(_arithmetic, "+"),
    "Sub": partial(_arithmetic, "-"),
    "Mul": partial(_arithmetic, "*"),
    "Div": partial(_arithmetic, "/"),
    "Scaler": _scaler,
    "BatchNormalization": _batch_normalisation,
    "Relu": partial(_activation, "relu"),
    "LeakyRelu": _leaky,
    "PRelu": _leaky,
    "Clip": _clip,
    "Sigmoid": partial(_activation, "sigmoid"),
    "Tanh": partial(_activation, "tanh"),
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": lambda node: _rearranged(node, partial(np.squeeze, axis=node.axes())),
    "Unsqueeze": lambda node: _rearranged(node, partial(np.expand_dims, axis=node.axes() or ())),
    "Cast": _cast,
    "Identity": Node.tensor,
    "Dropout": _dropout,
    "Constant": _constant,
    "Transpose": _transpose,
    "Sqrt": lambda node: np.asarray(np.sqrt(node.constant(0))),
    "Shape": _shape,
    "Gather": _gather,
    "Concat": _concat,
    "Softmax": _softmax,
    "LogSoftmax": _softmax,
    "Normalizer": lambda node: node.flow("scores"),
    "ArgMax": _argmax,
    "ArrayFeatureExtractor": _labels,
    "ZipMap": _zip_map,
}
