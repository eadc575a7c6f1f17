"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from birdwing_golden.errors import InputError

if TYPE_CHECKING:
    from ..data import Data


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    ALL = "all"


class Simulator(StrEnum):
    VERILATOR = "verilator"
    ICARUS = "icarus"


DataArgument = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table (CSV, .xlsx, .parquet, .arff), an .npz file, a folder of IDX or WAV files, "
        "digits or openml:NAME.",
    ),
]
ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
CoreArgument = Annotated[Path, Argument(metavar="DIR", help="A folder that `generate` wrote.")]
ModelOutput = Annotated[
    Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
]
FolderOutput = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
SplitOption = Annotated[Split, Option(help="Which part to read, where DATA has two.")]
LabelOption = Annotated[
    str | None, Option(metavar="COLUMN", help="The label's column, by name or by number from 1.")
]
IgnoreOption = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column to leave out. May be repeated.")
]
KeepOption = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A counter, time or text column to use. May be repeated."),
]
GroupOption = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Validate on whole groups, such as recordings or subjects."),
]
RecipeOption = Annotated[
    str,
    Option(metavar="NAME|FILE", help="A built-in recipe, such as auto or fast, or a TOML file."),
]
SeedOption = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
JobsOption = Annotated[int, Option(metavar="N", help="Local cores to use; -1 is all.")]
SchedulerOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="Train on the Dask cluster at this address.")
]
SimulatorOption = Annotated[Simulator, Option(help="It installs itself on first use.")]
DEVICE = Option(metavar="NAME", help="ecp5-85k, ecp5-45k, ecp5-25k, ice40-up5k or gw2ar-18.")
SpeedOption = Annotated[
    int | None, Option(metavar="GRADE", help="An ECP5's speed grade: 6, 7 or 8.")
]
BOARDS = "ulx3s-85f, ecpix5-85f, icebreaker or tangnano20k"
InputBits = Annotated[int | None, Option(metavar="N", help="The width of an input.")]
WeightBits = Annotated[int | None, Option(metavar="N", help="The width of a weight.")]
Bits = Annotated[int | None, Option(metavar="N", help="The width between layers, and out.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object.")]


def read(source: str, split: Split, **options: Any) -> "Data":
    """``load_data``, leaving out the options that were not given."""
    from ..data import load_data

    return load_data(source, split.value, **given(**options))


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def integers(text: str | None, option: str) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",")]
    except ValueError as error:
        raise InputError(f"{option} takes whole numbers such as 3,4,8, not {text!r}") from error
