import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.datasets import load_digits

from birdwing_golden.auto.validation import Verdict
from birdwing_golden.committee.loss import CommitteeLoss
from birdwing_golden.committee.teacher import Teacher, energies
from birdwing_golden.errors import InputError
from birdwing_golden.kernels import butterfly, pyramids
from birdwing_golden.network.chain import Network
from birdwing_golden.network.digit_map import DigitMap
from birdwing_golden.network.layer import Layer
from birdwing_golden.network.readout import Readout
from birdwing_golden.recipe import Distortion, Recipe, Tuning, load_recipe
from birdwing_golden.train import train
from birdwing_golden.training.backprop import backward
from birdwing_golden.training.distortion import Warps, distorter
from birdwing_golden.training.tuning import forward, tune
from random_models import random_model, random_words

X, Y = load_digits(return_X_y=True)


def finite_differences(function, values):
    gradient = np.empty_like(values)
    for index in np.ndindex(values.shape):
        kept, ends = values[index], []
        for move in 1e-6, -1e-6:
            values[index] = kept + move
            ends.append(function())
        values[index], gradient[index] = kept, (ends[0] - ends[1]) / 2e-6
    return gradient


@pytest.mark.parametrize("limit", [None, 0.7])
@pytest.mark.parametrize("activation", ["linear", "relu", "sigmoid"])
def test_gradients_match_finite_differences(activation, limit):
    rng = np.random.default_rng(0)
    wirings = butterfly(DigitMap.tiles((3, 5), (2, 2)), (4, 4), (2, 3))
    wirings += pyramids(DigitMap.transpose((2, 3, 2), (2, 0, 1)), (4, 3), 2)
    layers = [
        Layer(
            wiring,
            rng.normal(0, 0.6, wiring.weight_shape),
            rng.normal(0.2, 0.2, wiring.weight_shape[:2]) if number != 1 else None,
            activation,
            limit,
        )
        for number, wiring in enumerate(wirings)
    ]
    network, x, pull = Network(tuple(layers)), rng.normal(size=(9, 15)), rng.normal(size=(2, 9))
    gradients = backward(layers, network.trace(x), pull)
    for layer, gradient in zip(layers, gradients, strict=True):
        for values, got in zip((layer.weights, layer.bias), gradient, strict=True):
            if values is not None:
                wanted = finite_differences(lambda: (network.trace(x)[-1] * pull).sum(), values)
                assert got.any() and np.allclose(got, wanted, atol=1e-7)


@pytest.mark.parametrize("progress", [0, 1])
def test_the_committees_loss_gives_the_gradient_of_its_cross_entropy(progress):
    owners, truth = np.array([0, 1, 2, 2, 0, 2]), np.array([0, 1, 2, 2])
    readout = Readout("energy", 2, owners, np.arange(6))
    outputs, loss = np.random.default_rng(0).normal(size=(12, 4)), CommitteeLoss(readout, truth)
    loss(outputs, np.arange(4), progress, None)
    temperature, hardness = loss.temperature, 1 + progress

    def cross_entropy():
        logits = temperature * np.linalg.norm(outputs.reshape(6, 2, 4), axis=1)
        joined = np.array([logsumexp(hardness * logits[owners == c], axis=0) for c in range(3)])
        joined /= hardness
        return (logsumexp(joined, axis=0) - joined[truth, np.arange(4)]).mean()

    got = loss(outputs, np.arange(4), progress, None)
    assert np.allclose(got, finite_differences(cross_entropy, outputs), atol=1e-7)


@pytest.mark.parametrize("activation", ["linear", "relu", "sigmoid"])
def test_the_rounded_forward_pass_is_the_integer_model(activation):
    model = random_model(activation=activation)
    words = random_words(model, 50)
    _, trace = forward(model, words, len(model.scales))
    for values, whole, layer in zip(
        trace[1:], model.fixed.trace(words)[1:], model.fixed.layers, strict=True
    ):
        assert np.array_equal(np.round(values / layer.step), whole)


def narrow_model(**tuning):
    recipe = load_recipe("fast")
    return train(
        X[:1200].reshape(-1, 8, 8),
        Y[:1200],
        recipe.model_copy(
            update={
                "planes": (recipe.planes[0].model_copy(update={"weight_bits": 2}),),
                "tuning": Tuning(epochs=1, min_steps=400, batch=64, **tuning),
            }
        ),
    )


@pytest.mark.parametrize("start", ["random", "reentry"])
def test_rounding_in_the_loop_beats_rounding_afterwards(start):
    inside, after = (
        (narrow_model(start=start, rounded=share).predict(X[:1200]) == Y[:1200]).mean()
        for share in (0.5, 0)
    )
    assert inside > 0.97 and inside > after + 0.01


def test_frozen_channels_and_their_scales_do_not_change():
    model, rng = narrow_model(), np.random.default_rng(0)
    before = [layer.weights.copy() for layer in model.network.layers]
    frozen = [len(before[0]), len(before[1]), 10]
    loss = CommitteeLoss(model.network.readout, Y)
    tuned = tune(model, X, loss, Tuning(epochs=2, min_steps=1), rng, frozen=frozen)
    assert tuned.scales == model.scales
    for old, layer, new, still in zip(
        before, model.network.layers, tuned.network.layers, frozen, strict=True
    ):
        assert np.array_equal(layer.weights, old)
        assert np.array_equal(new.weights[:still], old[:still])
        assert np.array_equal(new.bias[:still], layer.bias[:still])
    assert not np.array_equal(tuned.fixed.layers[2].weights, model.fixed.layers[2].weights)


def test_divergence_is_an_error_that_names_the_rate():
    model = random_model()
    with pytest.raises(InputError, match="rate"):
        tune(
            model,
            random_words(model, 8),
            lambda outputs, *_: outputs * 1e300 * 1e300,
            Tuning(),
            np.random.default_rng(0),
        )


@pytest.mark.parametrize("count", [5, 48])
def test_warps_move_all_colours_alike_and_no_further_than_asked(count):
    rng, shape = np.random.default_rng(0), (10, 20, 3)
    rows, columns = np.indices(shape[:2])
    images = np.array([np.stack([rows, columns, rows * 0 + n], axis=-1) for n in range(count)])
    flat = images.reshape(count, -1)
    assert np.array_equal(Warps(shape, Distortion(affine=0, shift=0), rng)(flat), flat)
    moves = Warps(shape, Distortion(affine=0, shift=0.4), rng)(flat).reshape(images.shape) - images
    furthest = np.abs(moves).max(axis=(0, 1, 2))
    assert furthest.any() and (furthest <= [2, 4, 0]).all()


def test_noise_follows_each_features_spread_and_leaves_whole_words():
    model, rng = random_model(features=4, shared=(), planes=(4,)), np.random.default_rng(0)
    middle = (model.intake.word.low + model.intake.word.high) / 2
    words = middle + rng.normal(size=(4000, 4)) * [0, 10, 20, 10]
    noisy = distorter(model, words, Distortion(noise=0.5), rng)(words)
    assert np.array_equal(noisy, np.round(noisy))
    assert (noisy - words).std(axis=0) == pytest.approx([0, 5, 10, 5], rel=0.05)
    assert distorter(model, words, Distortion(), rng)(words) is words


def small(**tuning):
    settings = {"start": "random", "epochs": 1, "min_steps": 300, "batch": 64} | tuning
    keys = {"input": {"scaling": "standard"}, "committee": {"functions": 2, "constant": True}}
    return Recipe.of(keys | {"tuning": settings})


def test_a_teacher_reads_the_words_of_a_student_with_another_scaling():
    x, rng = X / 7, np.random.default_rng(0)
    model, student = train(x, Y, load_recipe("demo")), train(x, Y, small(min_steps=1))
    words = student.words(x)
    beliefs = Teacher.of(model, student, words, Y, None, rng).beliefs(words, 1)
    assert np.mean(beliefs.argmax(axis=0) == model.classify(x)) > 0.99
    assert beliefs.max(axis=0).mean() == pytest.approx(np.mean(model.classify(x) == Y), abs=0.02)


def test_a_student_takes_on_its_teachers_beliefs(monkeypatch):
    """The teacher's labels are shifted by one, so only it can put the next class second."""
    shifted = train(X, (Y + 1) % 10, small())
    monkeypatch.setattr(Teacher, "of", lambda _, student, *__: Teacher(shifted, student.features))
    monkeypatch.setattr("birdwing_golden.train.load_recipe", lambda _: small(min_steps=1))

    def next_class_in_best_two(model):
        best = np.argsort(energies(model, model.words(X)), axis=0)[-2:]
        return np.mean((best == (Y + 1) % 10).any(axis=0))

    assert next_class_in_best_two(train(X, Y, small(teacher="accurate"))) > 0.8
    assert next_class_in_best_two(train(X, Y, small())) < 0.3


def test_the_best_of_several_tries_is_kept():
    def loss(seed, tries=1):
        return Verdict.of(train(X, Y, small(min_steps=6, tries=tries), seed=seed), X, Y).loss

    each = [loss(seed) for seed in range(10, 15)]
    assert loss(2, tries=5) == min(each) < each[0]
