"""Training the candidates, in parallel. Each finished one is kept, so a search can resume."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from birdwing_golden.auto.validation import folds, neighbour_groups
from birdwing_golden.cache import digest
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.progress import listening, task
from birdwing_golden.recipe import Recipe
from birdwing_golden.train import number_classes, random_source

from ...data import Data
from ...data.labels import check_classes
from ..files import load_model, save_model
from ..train import train

_log = logging.getLogger(__name__)


def split(data: Data, seed: int) -> tuple[Data, Data]:
    """Training and validation samples, both with their share of each class.

    A group stays on one side, and so does a run of nearly equal rows, as in a log.
    """
    if data.sampling:
        raise InputError("a search is for tables and images: for signals, `train` makes its own")
    check_classes(data.labels)
    _, classes = number_classes(data.labels)
    groups = neighbour_groups(data.x, classes) if data.groups is None else data.groups
    ((kept, held),) = folds(classes, random_source(seed), groups=groups)
    if not len(held):
        raise InputError(f"{len(data)} samples are too few to hold some out for validation")
    return data.take(kept), data.take(held)


def trained(data: Data, recipes: Sequence[Recipe], seed: int, folder: Path) -> dict[Path, Model]:
    """A model for each recipe, by its file in ``folder``. The name says what it was made from.

    A recipe that prunes to a size in which nothing fits gives none.
    """
    source = digest(version("birdwing"), data.x, data.labels, data.groups, seed)
    source = digest(source, data.names, data.label, data.schema)
    files = {folder / f"{digest(source, one.model_dump_json())}.bw": one for one in recipes}
    waiting = {path: recipe for path, recipe in files.items() if not path.exists()}
    with task("Training candidates", len(waiting)) as advance, threadpool_limits(1):
        calls = (delayed(_train)(path, data, recipe, seed) for path, recipe in waiting.items())
        for path, model in Parallel(return_as="generator_unordered", batch_size=1)(calls):
            if isinstance(model, InputError):
                _log.warning("A candidate is left out: %s", model)
            else:
                save_model(model, path)
            advance(1)
    return {path: load_model(path) for path in files if path.exists()}


def _train(path: Path, data: Data, recipe: Recipe, seed: int) -> tuple[Path, Model | InputError]:
    # Left in force: a trial that ends must not give BLAS back its threads under one that runs.
    threadpool_limits(1)
    try:
        with listening(None):
            return path, train(data, recipe, seed=seed, jobs=1)
    except InputError as error:
        if recipe.prunes:
            return path, error
        raise
