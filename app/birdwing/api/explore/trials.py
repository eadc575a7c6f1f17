"""Training the candidates, in parallel. Each finished one is kept, so a search can resume."""

from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from joblib import Parallel, delayed
from joblib import hash as content_hash
from threadpoolctl import threadpool_limits

from birdwing_golden.auto.validation import folds
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.progress import listening, task
from birdwing_golden.recipe import Recipe
from birdwing_golden.train import number_classes, random_source

from ...data import Data
from ..files import load_model, save_model
from ..train import train


def split(data: Data, seed: int) -> tuple[Data, Data]:
    """Training and validation samples, both with their share of each class."""
    _, classes = number_classes(data.labels)
    ((kept, held),) = folds(classes, random_source(seed))
    if not len(held):
        raise InputError(f"{len(data)} samples are too few to hold some out for validation")
    return data.take(kept), data.take(held)


def trained(data: Data, recipes: Sequence[Recipe], seed: int, folder: Path) -> dict[Path, Model]:
    """A model for each recipe, by its file in ``folder``. The name says what it was made from."""
    source = content_hash((data.x, data.labels.tolist(), data.names, data.label, seed))
    stem = f"{version('birdwing')} {source} "
    files = {
        folder / f"{sha256((stem + one.model_dump_json()).encode()).hexdigest()[:16]}.bw": one
        for one in recipes
    }
    waiting = {path: recipe for path, recipe in files.items() if not path.exists()}
    with task("Training candidates", len(waiting)) as advance, threadpool_limits(1):
        calls = (delayed(_train)(path, data, recipe, seed) for path, recipe in waiting.items())
        for path, model in Parallel(return_as="generator_unordered", batch_size=1)(calls):
            save_model(model, path)
            advance(1)
    return {path: load_model(path) for path in files}


def _train(path: Path, data: Data, recipe: Recipe, seed: int) -> tuple[Path, Model]:
    # Left in force: a trial that ends must not give BLAS back its threads under one that runs.
    threadpool_limits(1)
    with listening(None):
        return path, train(data, recipe, seed=seed, jobs=1)
