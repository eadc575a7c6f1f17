"""Recipes: the shape, bits and training of a model, as a small TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .errors import InputError
from .network.fixed_layer import MAX_SIGMOID_BITS
from .network.layer import Activation

Count = Annotated[int, Field(ge=1, le=1 << 20)]
WeightBits = Annotated[int, Field(ge=2, le=18)]
Share = Annotated[float, Field(ge=0, le=1)]

_BUILT_IN = Path(__file__).parent / "recipes"


class Section(BaseModel):
    """A table of a recipe. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Input(Section):
    """How features reach the first kernels.

    Scaling ``none`` keeps the features' common unit and zero, as pixels need. ``standard``
    centres and scales each one by itself.
    """

    scaling: Literal["none", "standard"] = "none"
    bits: int = Field(default=8, ge=1, le=16)


class Kernels(Section):
    """One layer. With neither ``radix`` nor ``tile``, a kernel takes all that is left.

    A ``tile`` is rows by columns of an image; on other data it is a radix of that area.
    """

    radix: Count | None = None
    tile: tuple[Count, Count] | None = None
    weight_bits: int = Field(default=8, ge=2, le=18)
    output_bits: int = Field(default=12, ge=2, le=24)

    @property
    def bits(self) -> tuple[int, int]:
        return self.weight_bits, self.output_bits


class Shared(Kernels):
    """A plain butterfly layer, which all members share.

    Its kernels ``start`` at random, or as the leading singular vectors of their inputs. Each of
    those is divided by its singular value to the power ``whitening``.
    """

    fanout: Count
    activation: Activation = "relu"
    start: Literal["random", "svd"] = "random"
    whitening: Share = 0.0


class Committee(Section):
    """The members, and how re-entry trains them.

    ``base`` is the share of its region that a member starts from, and ``overlap`` the share that
    it has in common with the next region. With ``shuffle``, regions take an even mix of the
    classes; without, they follow the order of the data. With ``similar``, each takes a part of
    each class whose samples are alike. ``constant`` appends a constant feature.
    Tuning repeats a rare class until it has ``least_share`` of an average class's samples.
    """

    subspace: Literal["pca", "svd"] = "svd"
    members: Count = 1
    functions: Count = 8
    constant: bool = False
    base: Share = 0.2
    overlap: Share = 0.0
    shuffle: bool = True
    similar: bool = False
    max_steps: Count = 30
    least_share: Share = 0.0


class Perceptron(Section):
    """A perceptron with ``hidden`` layers of sigmoids. With ``values`` it fits real numbers.

    ``weight_bits`` is one width, or one for each hidden layer and one for the output.
    ``steepness`` is how much a neuron's sum varies over the data at the start.
    """

    hidden: tuple[Count, ...] = Field(default=(64,), max_length=32)
    values: bool = False
    weight_bits: WeightBits | tuple[WeightBits, ...] = 8
    hidden_bits: int = Field(default=8, ge=1, le=MAX_SIGMOID_BITS)
    output_bits: int = Field(default=12, ge=4, le=24)
    steepness: float = Field(default=1.0, gt=0, le=1000)
    descent: Literal["adam", "plain"] = "adam"

    @property
    def each_weight_bits(self) -> tuple[int, ...]:
        bits = self.weight_bits
        return (bits,) * (len(self.hidden) + 1) if isinstance(bits, int) else bits

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.each_weight_bits) != len(self.hidden) + 1:
            raise ValueError(f"weight_bits must be one width, or a list of {len(self.hidden) + 1}")
        return self


class Distortion(Section):
    """Random changes to training samples. Warps are in units of half the image's side.

    Each entry of an affine map moves by up to ``affine``, the image by up to ``shift``, and
    each point by a smooth field whose root mean square is ``elastic``. On a table, each feature
    gets Gaussian ``noise`` of that share of its standard deviation.
    """

    affine: Share = 0.12
    shift: Share = 0.05
    elastic: Share = 0.0
    noise: Share = 0.0


class Tuning(Section):
    """Backpropagation. The last ``rounded`` share of the steps has the rounding in the loop.

    Small data sets get more epochs, so as to make ``min_steps`` steps. A committee may also be
    tuned towards the beliefs of a ``teacher``, which that built-in recipe trains first, and be
    the best of several ``tries`` from different seeds.
    """

    start: Literal["reentry", "random"] = "reentry"
    epochs: Count = 30
    min_steps: Count = 1000
    batch: Count = 256
    rate: float = Field(default=0.01, gt=0, le=100)
    decay: float = Field(default=0.03, ge=0, le=10)
    rounded: Share = 0.4
    teacher: Literal["accurate", "auto"] | None = None
    tries: int = Field(default=1, ge=1, le=1000)
    distortion: Distortion | None = None


class Pruning(Section):
    """How a frozen model sheds weights, between the shares ``start`` and ``stop`` of float tuning.

    On images, ``locality`` raises a first-layer weight's price by that share for each half of
    the image's side between its pixel and the centre of the pixels that its output reads.

    With ``gradual`` rounding, outputs round from the start and weights are fixed a few at a time,
    which suits outputs of a few weights each. With ``straight``, all round at once and gradients
    pass straight through, which suits outputs of dozens.
    """

    start: Share = 0.05
    stop: Share = 0.85
    locality: float = Field(default=1.0, ge=0, le=100)
    rounding: Literal["gradual", "straight"] = "gradual"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.start >= self.stop:
            raise ValueError("pruning must start before it stops")
        return self


class Signal(Section):
    """The front end of a model for signals. What is left out is chosen on validation.

    ``points`` is the FFT's size, or 0 for none. Each channel has up to ``bands`` bands, and with
    ``means`` its mean. The classifier sees ``rows`` frames, and with ``relative`` their levels
    are measured from the loudest. ``events`` gives one result for each event. Training sees each
    sample ``copies`` times, shifted, scaled and with noise.
    """

    points: Literal[0, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096] | None = None
    bands: int | None = Field(default=None, ge=1, le=256)
    spacing: Literal["equal", "geometric"] | None = None
    means: bool | None = None
    rows: Literal[1, 2, 4, 8, 16, 32, 64] | None = None
    relative: bool | None = None
    events: bool | None = None
    copies: int | None = Field(default=None, ge=1, le=1000)


class Recipe(Section):
    """Everything that ``train`` needs besides the data and a seed.

    ``table_input`` takes the place of ``input`` where samples are rows rather than images.
    ``table_tuning`` makes a committee a tuned one, with standard scaling and a constant, on a
    table of under 64 columns or of different units.
    A committee keeps a base of ``remember`` samples, so that it can learn later.
    The method ``auto`` chooses a committee's keys from the data, except those that are set.
    A ``frozen`` model is trained for constant weights in at most ``max_lut`` LUT4, and its core
    may take ``latency`` clocks. With ``accept``, a guard passes that share of familiar samples.
    """

    method: Literal["committee", "perceptron", "auto"] = "committee"
    interval: int | None = Field(default=None, ge=1)
    device: str | None = None
    frozen: bool = False
    latency: int | None = Field(default=None, ge=1)
    max_lut: int | None = Field(default=None, ge=1)
    accept: float | None = Field(default=None, gt=0, le=1)
    remember: int = Field(5000, ge=0)
    signal: Signal | None = None
    input: Input = Input()
    table_input: Input | None = None
    shared: tuple[Shared, ...] = ()
    planes: tuple[Kernels, ...] = Field(default=(Kernels(),), min_length=1)
    committee: Committee = Committee()
    perceptron: Perceptron | None = None
    tuning: Tuning | None = None
    table_tuning: Tuning | None = None
    pruning: Pruning | None = None

    def input_for(self, shape: tuple[int, ...]) -> Input:
        """The input's settings for samples of ``shape``."""
        return (len(shape) == 1 and self.table_input) or self.input

    @property
    def fits_values(self) -> bool:
        """Whether the data's ``y`` holds real numbers to approximate, rather than labels."""
        return bool(self.perceptron and self.perceptron.values)

    @property
    def prunes(self) -> bool:
        """Whether training is for a frozen core. Other models are frozen as they come."""
        rectified = all(layer.activation != "sigmoid" for layer in self.shared)
        tuned = self.method == "auto" or (self.method == "committee" and self.tuning is not None)
        return self.frozen and tuned and rectified

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.pruning or (self.frozen and self.max_lut)) and not self.prunes:
            raise ValueError("only a frozen, tuned committee with no sigmoid is pruned to a size")
        if self.perceptron and self.method != "perceptron":
            raise ValueError('a [perceptron] table needs method = "perceptron"')
        if self.method == "perceptron" and (
            self.shared or self.planes != (Kernels(),) or self.committee != Committee()
        ):
            raise ValueError("a perceptron has no shared layers, planes or committee")
        tuning = self.tuning or Tuning()
        if self.method == "perceptron" and (tuning.teacher or tuning.tries > 1):
            raise ValueError("only a committee is tuned with a teacher or several tries")
        layers = (*self.shared, *self.planes)
        if any(layer.tile for layer in layers[1:]) or (layers[0].tile and layers[0].radix):
            raise ValueError("only the first layer can have a tile, and then it has no radix")
        if self.planes[-1].radix or self.planes[-1].tile:
            raise ValueError("the last planes take all that is left, so they have no radix or tile")
        if self.committee.subspace == "pca" and (
            self.shared
            or self.tuning
            or self.committee.constant
            or any(each and each.scaling != "none" for each in (self.input, self.table_input))
        ):
            raise ValueError(
                "PCA members take the raw input: for shared layers, tuning, a constant or "
                'scaling, use subspace = "svd"'
            )
        return self

    @classmethod
    def of(cls, settings: dict[str, Any], source: str = "the recipe") -> Self:
        """Check ``settings``, or raise ``InputError`` naming the first bad key."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            message = first["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, (source, where, message)))) from error


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_recipe(name: str | Path) -> Recipe:
    """Read a built-in recipe by its name, or a TOML file by its path."""
    path = _BUILT_IN / f"{name}.toml" if name in built_in_recipes() else Path(name)
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"cannot read the recipe {name}: {error.strerror}. "
            f"The built-in ones are {', '.join(built_in_recipes())}"
        ) from error
    except ValueError as error:
        raise InputError(f"the recipe {name} is not TOML: {error}") from error
    return Recipe.of(settings, f"recipe {name}")
