"""Loading a model at run time, as a list of bus operations that any host can carry out.

A host stops at the first error response. Reset closes the core to writes, so a load that a reset
interrupts fails at its next write, before it can switch anything on.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from birdwing_golden.arrays import Ints

from .image import Image, shape_id
from .registers import MAGIC, Control, Register, Status


@dataclass(frozen=True, eq=False)
class Write:
    """Write ``words`` to ``addresses``, in order."""

    addresses: Ints
    words: Ints


@dataclass(frozen=True, eq=False)
class Expect:
    """Read ``addresses``. If they do not hold ``words``, fail with ``complaint``."""

    addresses: Ints
    words: Ints
    complaint: str


@dataclass(frozen=True)
class Poll:
    """Read ``address`` until all the ``bits`` are set."""

    address: int
    bits: int


Operation: TypeAlias = Write | Expect | Poll

_DRAIN = Poll(Register.STATUS, Status.IDLE)


def _set(register: Register, value: int) -> Write:
    return Write(np.array([register]), np.array([value]))


def identify(image: Image) -> Expect:
    """Check that the core is the one that ``image`` was laid out for."""
    addresses = np.array([Register.MAGIC, Register.SHAPE_ID])
    return Expect(addresses, np.array([MAGIC, shape_id(image.plan)]), "the core has another shape")


def extends(image: Image, model_id: int, live: int) -> bool:
    """Whether ``image`` only adds subspaces to a core whose MODEL_ID and LIVE are these."""
    return 0 < live <= image.live and image.model_id(live) == model_id


def kept_words(image: Image, model_id: int, live: int) -> int:
    """How many of the first words of ``image`` such a core holds already."""
    return image.words_before(live) if extends(image, model_id, live) else 0


def load(image: Image, model_id: int, live: int) -> list[Operation]:
    """Load ``image`` into a core whose MODEL_ID and LIVE registers hold these values.

    New members are written while samples stream. Any other change first takes the old model
    off and lets the datapath drain. Either way, one last write switches the new model on.
    """
    operations: list[Operation] = [identify(image), _set(Register.CONTROL, Control.OPEN)]
    kept = kept_words(image, model_id, live)
    if not kept:
        operations += [_set(Register.LIVE, 0), _DRAIN]
    return [
        *operations,
        Write(image.addresses[kept:], image.words[kept:]),
        _set(Register.MODEL_ID, image.model_id()),
        _set(Register.LIVE, image.live),
        _set(Register.CONTROL, 0),
    ]


def read_back(image: Image) -> list[Operation]:
    """Pause the stream, check every word of ``image`` against the core, and resume."""
    return [
        identify(image),
        _set(Register.CONTROL, Control.PAUSE),
        _DRAIN,
        Expect(image.addresses, image.words, "the core holds another model"),
        _set(Register.CONTROL, 0),
    ]
