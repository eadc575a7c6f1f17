"""A program that is told to end leaves no process, and nothing in the temporary folder."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from birdwing_golden.termination import ending_cleanly
from birdwing_hw.generate import generate
from birdwing_hw.plan.search import CoreOptions
from random_models import random_model, random_words

PATIENCE = 120

SIMULATE = """
import numpy, birdwing_sim.simulate as s
s.simulate("core", numpy.load("samples.npz")["x"], simulator="icarus", processes=2)
"""
TOOL_OF_A_TOOL = """
import subprocess
from birdwing_golden.termination import ending_cleanly
with ending_cleanly():
    subprocess.run(["sh", "-c", "sleep 600 & touch $TMPDIR/../started; wait"])
"""
WORKERS = """
import numpy, joblib, pathlib, time
from birdwing.workers import workers
def wait(samples):
    pathlib.Path("started").touch()
    time.sleep(600)
with workers(jobs=2):
    joblib.Parallel()(joblib.delayed(wait)(numpy.ones(10**6)) for _ in range(4))
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def check_ends_cleanly(folder, arguments, sign, number=signal.SIGTERM):
    """Signal the program alone, not its process group, once a file matches ``sign``."""
    (scratch := folder / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "JOBLIB_TEMP_FOLDER": str(scratch)}
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment) as program:
        started = []
        try:
            wait_until(lambda: any(folder.glob(sign)) or program.poll() is not None)
            started = psutil.Process(program.pid).children(recursive=True)
            assert started
            program.send_signal(number)
            assert program.wait(PATIENCE) == 128 + number
            wait_until(lambda: not any(map(alive, started)))
        finally:
            program.kill()
            for process in filter(alive, started):
                process.kill()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [["-m", "birdwing", "simulate", "core", "samples.npz", "--simulator=icarus"], ["-c", SIMULATE]],
    ids=["command", "api"],
)
def test_a_simulation(tmp_path, arguments):
    model = random_model()
    generate(model, tmp_path / "core", CoreOptions(interval=200))
    words = random_words(model, 50_000).astype(np.uint8)
    np.savez(tmp_path / "samples.npz", x=words, y=np.resize(model.classes, len(words)))
    check_ends_cleanly(tmp_path, arguments, "tmp/*/beats")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_tool_that_a_tool_started(tmp_path, number):
    reset = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"  # In case of nohup.
    check_ends_cleanly(tmp_path, ["-c", reset + TOOL_OF_A_TOOL], "started", number)


def test_workers_and_the_samples_that_they_share(tmp_path):
    check_ends_cleanly(tmp_path, ["-c", WORKERS], "started")


def test_a_programs_own_children_and_handlers_are_left_alone():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as own:
        with pytest.raises(SystemExit), ending_cleanly():
            signal.raise_signal(signal.SIGTERM)
        own.stdin.close()
        assert own.wait() == 0
    heard = []
    assert signal.signal(signal.SIGTERM, lambda *_: heard.append(1)) == signal.SIG_DFL
    try:
        with ending_cleanly():
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    assert heard == [1]
