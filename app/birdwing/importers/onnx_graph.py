"""Reading an ONNX graph as a chain of dense layers.

The graph is followed node by node for one sample. Each tensor is either a constant or a ``Flow``:
what the network has made of that sample so far. Nothing in the file is run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.chain import MAX_WEIGHTS

from .dense_chain import DenseChain

Stage: TypeAlias = Literal["values", "scores", "index", "label"]

MAX_NODES = 2_000
MAX_FILE_BYTES = 1 << 30
MAX_AXES = 32

_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


@dataclass(frozen=True, eq=False)
class Flow:
    """A tensor that depends on the sample.

    It holds the ``values`` that ``chain`` gives, or something that ranks as they do (``scores``),
    or the ``index`` of the highest, or that index's ``label`` among ``classes``.
    """

    chain: DenseChain
    shape: tuple[int, ...]
    stage: Stage = "values"
    classes: tuple[Any, ...] | None = None


Tensor: TypeAlias = Flow | Array


@dataclass(frozen=True)
class Node:
    """An operator's inputs and attributes. ``batch`` is the batch size that the file declares.

    An optional input that is left out, before one that is not, is ``None``.
    """

    inputs: list[Tensor | None]
    attributes: dict[str, Any]
    batch: int

    def flow(self, *stages: Stage, at: int = 0) -> Flow:
        """The input that depends on the sample, which must be at one of ``stages``."""
        flow = self.inputs[at]
        if not isinstance(flow, Flow):
            raise InputError("it has a constant where the sample's values should be")
        if stages and flow.stage not in stages:
            raise InputError(f"it takes the network's {flow.stage}, not its {stages[0]}")
        return flow

    def constant(self, at: int) -> Array:
        constant = self.inputs[at]
        if constant is None or isinstance(constant, Flow):
            raise InputError("it joins two branches, or its constant depends on the sample")
        return constant

    def tensor(self, at: int = 0) -> Tensor:
        tensor = self.inputs[at]
        return tensor if isinstance(tensor, Flow) else self.constant(at)

    def optional(self, at: int, name: str, default: Any = None) -> Any:
        """A constant that is an attribute in early opsets, and an input in later ones."""
        given = at < len(self.inputs) and self.inputs[at] is not None
        return self.constant(at) if given else self.attributes.get(name, default)

    def axes(self) -> tuple[int, ...] | None:
        axes = self.optional(1, "axes")
        return None if axes is None else tuple(axes)


Operator: TypeAlias = Callable[[Node], Tensor | tuple[Tensor, ...]]


class Graph:
    """An ONNX file. ``follow`` gives what its output holds."""

    def __init__(self, path: Path) -> None:
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"it is over the limit of {MAX_FILE_BYTES >> 30} GiB")
            model = onnx.load_model(path, format="protobuf", load_external_data=False)
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}") from error
        except DecodeError as error:
            raise InputError("it is cut short, damaged or not an ONNX file") from error
        self.producer, self._graph, self._folder = model.producer_name, model.graph, path.parent
        self._values_left = MAX_WEIGHTS
        if not 1 <= len(self._graph.node) <= MAX_NODES:
            raise InputError(f"it has {len(self._graph.node):,} operators, not 1 to {MAX_NODES:,}")

    @property
    def features(self) -> int | None:
        """The values in one sample, if the file declares its input's shape."""
        sizes = [axis.dim_value for axis in self._input.type.tensor_type.shape.dim]
        return (prod(sizes[1:] or sizes) if sizes else 0) or None

    @property
    def _input(self) -> onnx.ValueInfoProto:
        constants = {tensor.name for tensor in self._graph.initializer}
        inputs: list[onnx.ValueInfoProto] = [
            value for value in self._graph.input if value.name not in constants
        ]
        if len(inputs) != 1:
            raise InputError(f"it has {len(inputs)} inputs, and must have one")
        return inputs[0]

    def follow(
        self, operators: dict[str, Operator], start: DenseChain, sample: tuple[int, ...]
    ) -> Flow:
        """Pass one sample of the given shape through the graph. Labels outrank scores.

        Where the graph gives labels, its other outputs, such as probabilities, need not import.
        """
        if unknown := sorted({_name(node) for node in self._graph.node} - operators.keys()):
            raise InputError(
                f"unsupported operator{'s' * (len(unknown) > 1)} {', '.join(unknown)}; "
                "only dense layers with sigmoids, rectifiers or Tanh can be imported"
            )
        tensors: dict[str, Tensor | InputError] = {
            tensor.name: self._array(tensor) for tensor in self._graph.initializer
        }
        batch, shape = _input_shape(self._input, sample)
        tensors[self._input.name] = Flow(start, shape)
        for node in self._graph.node:
            results = self._run(node, operators[_name(node)], tensors, batch)
            tensors.update(zip(node.output, results, strict=False))
        outputs = [tensors.get(value.name) for value in self._graph.output]
        flows = [output for output in outputs if isinstance(output, Flow)]
        faults = [output for output in outputs if isinstance(output, InputError)]
        if faults and not any(flow.stage == "label" for flow in flows):
            raise faults[0]
        flows.sort(key=lambda flow: get_args(Stage).index(flow.stage))
        if not flows or (len(flows) > 1 and flows[-2].stage == flows[-1].stage):
            raise InputError(f"it has {len(flows)} results, and must have one")
        return flows[-1]

    def _run(
        self,
        node: onnx.NodeProto,
        operator: Operator,
        tensors: dict[str, Tensor | InputError],
        batch: int,
    ) -> Sequence[Tensor | InputError]:
        """The node's outputs. If it cannot be imported, each is the reason."""
        try:
            given: list[Tensor | None] = []
            for name in node.input:
                tensor = tensors[name] if name else None
                if isinstance(tensor, InputError):
                    return [tensor] * len(node.output)
                given.append(tensor)
            while given and given[-1] is None:
                given.pop()
            attributes = {each.name: self._attribute(each) for each in node.attribute}
            with np.errstate(all="ignore"):
                result = operator(Node(given, attributes, batch))
        except (ValueError, TypeError, LookupError) as error:
            reason = error if isinstance(error, InputError) else f"it is malformed ({error})"
            fault = InputError(f"cannot import the {node.op_type} operator {node.name!r}: {reason}")
            return [fault] * len(node.output)
        return result if isinstance(result, tuple) else [result]

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        return self._array(value) if isinstance(value, onnx.TensorProto) else value

    def _array(self, tensor: onnx.TensorProto) -> Array:
        self._values_left -= abs(prod(tensor.dims))
        if self._values_left < 0:
            raise InputError(f"its constants are over the limit of {MAX_WEIGHTS:,} values")
        # ONNX itself refuses links and paths that leave the folder, but not what lies below it.
        for entry in tensor.external_data:
            if entry.key == "location" and (
                Path(entry.value).name != entry.value or entry.value.startswith(".")
            ):
                raise InputError(
                    f"its weights are said to be in {entry.value!r}, but only an ordinary file "
                    "beside it may hold them"
                )
        try:
            return onnx.numpy_helper.to_array(tensor, str(self._folder))
        except (onnx.checker.ValidationError, OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(f"cannot read its tensor {tensor.name!r}: {error}") from error


def _name(node: onnx.NodeProto) -> str:
    name = node.op_type if node.domain in _STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
    return str(name)


def _input_shape(
    value: onnx.ValueInfoProto, sample: tuple[int, ...]
) -> tuple[int, tuple[int, ...]]:
    """The declared batch size, and the input's shape for one sample."""
    sizes = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
    if sizes == [prod(sample)]:
        return 1, (prod(sample),)
    batch, *declared = sizes or [0]
    if min(declared, default=0) < 1:
        return batch, (1, *((prod(sample),) if len(declared) == 1 else sample))
    long_axes = [[size for size in shape if size > 1] for shape in (declared, sample)]
    flat = min(map(len, long_axes)) <= 1
    if prod(declared) != prod(sample) or not (flat or long_axes[0] == long_axes[1]):
        raise InputError(
            f"it takes samples of shape {tuple(declared)}, but the data's have shape {sample}"
        )
    return batch, (1, *declared)
