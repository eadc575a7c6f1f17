"""A committee as a model: shared layers, members set into planes, quantisation and tuning."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Floats, Ints
from ..kernels import factorise
from ..network.chain import Network
from ..network.layer import Layer
from ..network.model import Label, MemberRecord, Model
from ..network.readout import Readout
from ..recipe import Recipe
from ..training.quantise import calibrate
from ..training.scaling import Scaling
from ..training.shaping import plane_wirings, random_layer, shared_wirings
from ..training.tuning import tune
from .growth import committee_of
from .loss import CommitteeLoss
from .regions import committee_readout, reference_functions, train_committee, warn_of_lone_samples
from .similar import train_on_similar
from .singular import singular_layer
from .teacher import Teacher

HEADROOM = 2.0
"""The room that an untuned committee's scales leave for members that join later."""

_JITTER = 0.01


def train_committee_model(
    x: Array,
    classes: Ints,
    labels: tuple[Label, ...],
    scaling: Scaling,
    recipe: Recipe,
    rng: np.random.Generator,
    teacher: Model | None = None,
) -> Model:
    """Train on ``x`` and its class indices, behind ``scaling``."""
    words = scaling.words(x)
    model = untuned_model(words, classes, labels, scaling, recipe, rng)
    if not recipe.tuning:
        warn_of_lone_samples(classes, labels)
        return model
    words, loss = tuning_task(model, words, classes, recipe, teacher, rng)
    frozen = [len(layer.weights) for layer in scaling.layers]
    return tune(model, words, loss, recipe.tuning, rng, frozen=frozen)


def tuning_task(
    model: Model,
    words: Array,
    classes: Ints,
    recipe: Recipe,
    teacher: Model | None,
    rng: np.random.Generator,
) -> tuple[Array, CommitteeLoss]:
    """The words to tune on, with rare classes repeated, and the loss over them."""
    tuning = recipe.tuning
    assert tuning
    words, classes = with_rare_repeated(words, classes, recipe.committee.least_share)
    judge = Teacher.of(teacher, model, words, classes, tuning.distortion, rng) if teacher else None
    return words, CommitteeLoss(committee_of(model), classes, judge)


def untuned_model(
    words: Array,
    classes: Ints,
    labels: tuple[Label, ...],
    scaling: Scaling,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Model:
    """The committee after re-entry, or with random planes if tuning starts from those."""
    shape, committee, tuning = scaling.features.shape, recipe.committee, recipe.tuning
    # Wiring the whole committee first refuses a recipe that is too large before any work.
    subspaces = committee.members * len(labels)
    wirings = plane_wirings(recipe, shape, subspaces * committee.functions)
    front = scaling.layers
    for wiring, layer in zip(shared_wirings(recipe, shape), recipe.shared, strict=True):
        if layer.start == "svd":
            seen = member_inputs(words, front, scaling.word_step, constant=False)
            front += (singular_layer(wiring, seen, layer),)
        else:
            front += (random_layer(wiring, layer.activation, rng),)
    records: tuple[MemberRecord, ...] = ()
    if tuning and tuning.start == "random":
        members, owners = np.divmod(np.arange(subspaces), len(labels))
        readout = Readout("energy", committee.functions, owners, members)
        planes = [
            random_layer(wiring, "linear", rng, bias=committee.constant and wiring is wirings[-1])
            for wiring in wirings
        ]
    else:
        seen = member_inputs(words, front, scaling.word_step, committee.constant)
        train = train_on_similar if committee.similar else train_committee
        trained, records = train(seen, classes, committee, rng)
        readout, functions = committee_readout(trained), reference_functions(trained)
        if tuning:
            # An all-zero function has no gradient, and would stay unused.
            functions += rng.normal(0, _JITTER * seen.shape[1] ** -0.5, functions.shape)
        planes = member_planes(functions, recipe, shape)

    network = Network((*front, *planes), readout, word_step=scaling.word_step)
    bits = [(scale.weight_bits, scale.output_bits) for scale in scaling.scales]
    bits += [layer.bits for layer in (*recipe.shared, *recipe.planes)]
    scales = calibrate(network, scaling.intake, words, bits, kept=scaling.scales, headroom=HEADROOM)
    return Model(scaling.features, network, scaling.intake, scales, labels, records=records)


def with_rare_repeated(words: Array, classes: Ints, least_share: float) -> tuple[Array, Ints]:
    """Repeat each class until it has ``least_share`` of an average class's samples."""
    sizes = np.bincount(classes)
    repeats = np.ceil(least_share * sizes.mean() / sizes).astype(np.intp)[classes]
    if repeats.max() <= 1:
        return words, classes
    return np.repeat(words, repeats, axis=0), np.repeat(classes, repeats)


def member_inputs(
    words: Array, front: tuple[Layer, ...], word_step: float, constant: bool
) -> Array:
    """What the members see of ``words``, as ``[sample, value]`` and up to a common factor."""
    if not (front or constant):
        return words
    values = Network(front, word_step=word_step).vectors(words) if front else words * word_step
    return np.pad(values.astype(np.float32), ((0, 0), (0, constant)), constant_values=1)


def member_planes(functions: Floats, recipe: Recipe, shape: tuple[int, ...]) -> list[Layer]:
    """Set the planes from reference functions. A constant feature becomes the last bias."""
    wirings = plane_wirings(recipe, shape, len(functions))
    *planes, last = factorise(functions[:, : wirings[0].inputs], wirings)
    bias = functions[:, -1:].copy() if recipe.committee.constant else None
    return [*planes, replace(last, bias=bias)]
