"""``birdwing transform``."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import birdwing
from birdwing_golden.atomic import check_file
from birdwing_golden.errors import InputError

from . import options as o
from .output import show


def transform(
    matrix: Annotated[
        str,
        Argument(metavar="MATRIX", help="An .npy file for y = M x, fft:N, ifft:N or hadamard:N."),
    ],
    output: o.ModelOutput,
    add_to: Annotated[
        Path | None, Option(metavar="MODEL", help="Add the rows as new outputs of this transform.")
    ] = None,
    radices: Annotated[str | None, Option(metavar="4,4,4", help="Each layer's radix.")] = None,
    real_input: Annotated[bool, Option("--real-input", help="Samples are not complex.")] = False,
    unsigned: Annotated[bool, Option("--unsigned", help="Samples are not negative.")] = False,
    full_scale: Annotated[
        float | None, Option(metavar="X", help="Samples are real numbers up to X, not integers.")
    ] = None,
    input_bits: o.InputBits = None,
    weight_bits: o.WeightBits = None,
    bits: o.Bits = None,
    json: o.JsonOption = False,
) -> None:
    """Set the kernels for a matrix or a fast transform."""
    from birdwing_golden.transforms.matrix import read_matrix

    from ..api.files import describe

    check_file(output, "model")
    widths = o.given(
        input_bits=input_bits,
        weight_bits=weight_bits,
        bits=bits,
        full_scale=full_scale,
        unsigned=unsigned or None,
    )
    shape = o.given(
        radices=o.integers(radices, "--radices"), precision=birdwing.Precision(**widths)
    )
    fast = re.fullmatch(r"(fft|ifft|hadamard):(\d{1,12})", matrix)
    if add_to:
        if fast or widths or radices or real_input:
            raise InputError("--add-to takes an .npy file, and keeps the transform's own settings")
        model = birdwing.add_outputs(birdwing.load_model(add_to), read_matrix(Path(matrix)))
    elif not fast:
        model = birdwing.matrix_transform(read_matrix(Path(matrix)), real_input=real_input, **shape)
    elif fast[1] == "hadamard":
        model = birdwing.walsh_hadamard(int(fast[2]), **shape)
    else:
        inverse = fast[1] == "ifft"
        model = birdwing.fft(int(fast[2]), inverse=inverse, real_input=real_input, **shape)
    snr_db = birdwing.compare(model, "noise", bits=()).snr_db
    birdwing.save_model(model, output)
    step = model.fixed.layers[-1].step
    show({"model": output, **describe(model), "output_step": step, "snr_db": snr_db}, json)
