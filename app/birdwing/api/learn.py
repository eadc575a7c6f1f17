"""Teaching a trained committee more, from any data source."""

from birdwing_golden.errors import InputError
from birdwing_golden.learning import base as bases
from birdwing_golden.learning import evolution
from birdwing_golden.learning import learn as learning
from birdwing_golden.learning.base import Base
from birdwing_golden.learning.learn import Learned
from birdwing_golden.network.model import Model
from birdwing_golden.recipe import Recipe

from ..data import Source, load_data
from ..workers import workers
from .guard import groups_of


def remember(model: Model, data: Source, *, seed: int = 0) -> Base | None:
    """Draw a base from the data that ``model`` was trained on; ``None`` if it keeps none."""
    if not model.classes or (model.recipe and Recipe.of(model.recipe).prunes):
        return None
    data = load_data(data, model=model)
    return bases.remember(model, data.x, data.labels, seed=seed)


def learn(
    model: Model,
    data: Source,
    base: Base | None = None,
    *,
    evolve: bool = False,
    members: int | None = None,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> Learned:
    """Add members, and classes, for new ``data``. A tuned model needs its ``base``.

    With ``evolve``, ``data`` is everything learned so far, and the members correct their errors.
    """
    if not model.classes:
        raise InputError("this model gives values, and only a committee learns")
    if evolve and members is not None:
        raise InputError("evolving adds no members")
    data = load_data(data, model=model)
    with workers(scheduler, jobs):
        if evolve:
            return evolution.evolve(model, base, data.x, data.labels, seed=seed)
        return learning.learn(
            model, base, data.x, data.labels, members=members, seed=seed, groups=groups_of(data)
        )
