"""Any matrix as a network with extra planes: each output has a pyramid of its own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..arrays import Array, Floats
from ..errors import InputError
from ..kernels import factorise, pyramids
from ..network.fourier import real_form
from ..network.model import Model
from ..training.shaping import within_limit
from .transform import REACH, Precision, Transform

DEFAULT_RADIX = 16


def read_matrix(path: Path) -> Array:
    """Map a ``.npy`` file into memory. Nothing in it is run."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, OverflowError, TokenError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a matrix saved by numpy.save ({error})"
        ) from error


def matrix_transform(
    matrix: Array,
    *,
    radices: Sequence[int] | None = None,
    real_input: bool = False,
    precision: Precision = Precision(),  # noqa: B008
) -> Model:
    """``y = matrix @ x``. A complex matrix takes complex samples, unless ``real_input``.

    The radices count real inputs, and their product must reach the number of those.
    """
    matrix = _checked(matrix)
    is_complex = matrix.dtype.kind == "c"
    transform = Transform("matrix", is_complex and not real_input, is_complex, precision)
    outputs, inputs = _real_shape(matrix, transform)
    if radices is None:
        radices = _default_radices(inputs)
    wirings = within_limit(pyramids(inputs, list(map(int, radices)), outputs))
    functions = _functions(matrix, transform)
    if not functions.any():
        raise InputError("the matrix is all zeros")
    return transform.model(factorise(functions, wirings))


def add_outputs(model: Model, rows: Array) -> Model:
    """Append ``rows`` to a matrix's transform. Earlier weights and outputs stay, bit for bit.

    All outputs share one step, so a layer widens if the new rows are larger than the old.
    """
    transform, rows = Transform.of(model), _checked(rows)
    if not transform or transform.kind != "matrix":
        raise InputError(
            "only a transform made from a matrix has the extra planes that more outputs need"
        )
    if rows.dtype.kind == "c" and not transform.complex_output:
        raise InputError("complex rows cannot join a real transform")
    if rows.shape[1] != (columns := model.features.shape[0]):
        raise InputError(f"the transform has {columns} columns, but the rows have {rows.shape[1]}")
    outputs, inputs = _real_shape(rows, transform)
    radices = [wiring.radix for wiring in model.network.wirings]
    wirings = within_limit(pyramids(inputs, radices, model.network.outputs + outputs))
    added = factorise(_functions(rows, transform), pyramids(inputs, radices, outputs))
    layers = [
        replace(old, wiring=wiring, weights=np.concatenate([old.weights, new.weights]))
        for wiring, old, new in zip(wirings, model.network.layers, added, strict=True)
    ]
    grown = transform.model(layers, kept=model.scales)
    return replace(model, network=grown.network, scales=grown.scales)


def _checked(matrix: Array) -> Array:
    matrix = np.asarray(matrix)
    if matrix.ndim not in (1, 2) or not matrix.size or matrix.dtype.kind not in "biufc":
        raise InputError(
            "expected a matrix of numbers with a row for each output, "
            f"got {matrix.dtype} values of shape {matrix.shape}"
        )
    return np.atleast_2d(matrix)


def _real_shape(matrix: Array, transform: Transform) -> tuple[int, int]:
    return len(matrix) << transform.complex_output, matrix.shape[1] << transform.complex_input


def _functions(matrix: Array, transform: Transform) -> Floats:
    """The real matrix that the planes hold."""
    magnitudes = np.abs(matrix.astype(np.result_type(matrix, np.float64)))
    if len(bad := np.argwhere(~(magnitudes <= REACH))):
        row, column = bad[0]
        raise InputError(
            f"row {row + 1}, column {column + 1} of the matrix is {matrix[row, column]}, "
            f"not a number up to {REACH:g}"
        )
    if 0 < magnitudes.max() < 1 / REACH:
        raise InputError(f"all of the matrix is below {1 / REACH:g}: scale it up")
    if transform.complex_output:
        return real_form(matrix.astype(np.complex128), complex_input=transform.complex_input)
    return matrix.astype(np.float64)


def _default_radices(inputs: int) -> list[int]:
    """Blocks that give up a scale each, and one kernel that takes all those scales."""
    return [inputs] if inputs <= DEFAULT_RADIX else [DEFAULT_RADIX, -(-inputs // DEFAULT_RADIX)]
