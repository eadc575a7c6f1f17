"""Calls a coroutine inside a simulator, under cocotb, and brings back its result."""

import os
import pickle
import selectors
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from cocotb_tools import config
from find_libpython import find_libpython

from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.progress import task
from birdwing_golden.termination import ending_cleanly

from .design import Design, Simulator

T = TypeVar("T")
Job: TypeAlias = Callable[[Any], Awaitable[T]]


def run(
    design: Design,
    simulator: Simulator,
    jobs: Sequence[Job[T]],
    description: str = "Simulating",
    total: int | None = None,
) -> list[T]:
    """Await each ``job(dut)`` in a simulator of its own, all at once, and return their results.

    Jobs and results are pickled, so a job is an importable function or a ``partial`` of one. It
    runs in an empty scratch folder. Its progress tasks all count towards ``total``. If it fails,
    ``CheckError`` is raised here.
    """
    command = design.command(simulator)
    environment = _environment(design.top)
    with ending_cleanly(), ExitStack() as stack:
        advance = stack.enter_context(task(description, total))
        selector = stack.enter_context(selectors.DefaultSelector())
        results: dict[int, T] = {}
        for number, job in enumerate(jobs):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="birdwing-")))
            with (folder / "job").open("wb") as file:
                pickle.dump(job, file)
            reader, writer = os.pipe()
            stack.callback(os.close, reader)
            with open(writer, "wb"), (folder / "log").open("wb") as log:  # noqa: PTH123
                child = subprocess.Popen(
                    [*command, f"+progress={writer}"],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[writer],
                )
            stack.enter_context(child)
            stack.callback(child.kill)
            selector.register(reader, selectors.EVENT_READ, (number, child, folder))
        while selector.get_map():
            for key, _ in selector.select():
                if amount := os.read(key.fd, 8):
                    advance(int.from_bytes(amount))
                else:
                    selector.unregister(key.fd)
                    number, child, folder = key.data
                    results[number] = _result(child.wait(), folder)
    return [results[number] for number in range(len(jobs))]


def _result(status: int, folder: Path) -> Any:
    if status or not (folder / "result").exists():
        words = (folder / "log").read_text(errors="replace").strip().splitlines()[-40:]
        raise CheckError("\n".join([f"the simulation broke off, with status {status}:", *words]))
    with (folder / "result").open("rb") as file:
        result, error = pickle.load(file)
    if error:
        raise error
    return result


def _environment(top: str) -> dict[str, str]:
    """Ours, less any settings that the user keeps for cocotb benches of their own."""
    library = os.environ.get("LIBPYTHON_LOC") or find_libpython()
    if not library:
        raise InputError(
            "cocotb needs Python's shared library, and this Python has none; "
            "on Debian and Ubuntu, the package python3-dev brings it"
        )
    foreign = ("COCOTB_", "GPI_", "PYGPI_", "COVERAGE", "RANDOM_SEED", "TESTCASE", "TOPLEVEL")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "GPI_USERS": f"{library};{config.pygpi_entry_point()}",
        "GPI_LOG_LEVEL": "ERROR",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": "birdwing_sim.entry",
        "COCOTB_LOG_LEVEL": "WARNING",
        "COCOTB_RANDOM_SEED": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
