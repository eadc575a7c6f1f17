"""Where joblib runs members and trials: on local cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from birdwing_golden.errors import InputError
from birdwing_golden.termination import ending_cleanly


@contextmanager
def workers(scheduler: str | None = None, jobs: int = -1) -> Iterator[None]:
    """Use the Dask cluster at ``scheduler``, or else ``jobs`` local cores; -1 is all of them."""
    if not jobs:
        raise InputError("the number of jobs cannot be 0")
    if scheduler is None:
        with ending_cleanly(), parallel_config(n_jobs=jobs):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "a scheduler needs Dask: install Birdwing with its `dask` extra"
        ) from error
    try:
        client = Client(scheduler, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield
