"""A router that gets no further is stopped."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, repeat

import psutil
import pytest

from birdwing_golden.errors import CheckError
from birdwing_hw.flow import yowasp

FIRST = b"Info:      55000 |     9015      45982 |  183   817 | %9d|       0.88      37.59|\n"
SECOND = b"Info:     iter=10 wires=368387 overused=%d overuse=979 archfail=NA\n"


@pytest.mark.parametrize("report", [FIRST, SECOND])
def test_only_a_router_without_progress_is_stuck(report):
    slow = [report % (left + setback) for left in (30, 20, 10) for setback in range(200)]
    assert not yowasp.is_stuck([*slow, report % 0, *slow])
    assert yowasp.is_stuck(chain(slow, repeat(report % 10)))


def test_a_stuck_tool_is_ended_and_its_log_kept(tmp_path, monkeypatch):
    program = (
        f"import os\ndef run():\n print(os.getpid())\n while True: print({FIRST.decode() % 7!r})"
    )
    (tmp_path / "endless.py").write_text(program)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(CheckError, match="router is stuck"):
        yowasp._run("endless", "run", [], tmp_path, "router")
    assert not psutil.pid_exists(int(re.match(r"\d+", (tmp_path / "router.log").read_text())[0]))


def test_only_one_of_several_first_runs_compiles_a_tool(tmp_path, monkeypatch):
    program = """import pathlib, time
def run_slow(arguments):
    compiled = pathlib.Path(__file__).with_name("compiled")
    if not compiled.exists():
        time.sleep(0.5)
        with compiled.open("a") as file:
            file.write("once")
"""
    (tmp_path / "yowasp_slow.py").write_text(program)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("YOWASP_CACHE_DIR", str(tmp_path / "cache"))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: yowasp._run("yowasp_slow", "run_slow", [], tmp_path, n), "abc"))
    assert (tmp_path / "compiled").read_text() == "once"
