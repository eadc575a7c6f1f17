import logging
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from birdwing_golden.cache import cached, forget_oldest
from birdwing_golden.errors import CheckError, InputError
from birdwing_sim.design import Design
from birdwing_sim.simulators import tools
from birdwing_sim.simulators.tools import find_icarus, find_verilator, run_tool


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    def use():
        monkeypatch.setenv("BIRDWING_CACHE", str(tmp_path / "my cache"))
        return tmp_path / "my cache"

    return use


def test_concurrent_first_uses_fill_once_and_all_wait(empty_cache):
    empty_cache()
    fills = []

    def fill(folder):
        fills.append(folder)
        time.sleep(0.2)
        (folder / "tool").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: (cached("a/b", fill) / "tool").read_text(), range(4)))
    assert seen == ["whole"] * 4 and len(fills) == 1


def test_a_killed_fill_is_done_again_from_nothing(empty_cache):
    cache = empty_cache()
    program = (
        "import os; from birdwing_golden.cache import cached;"
        "cached('a', lambda folder: ((folder / 'half').touch(), os._exit(9)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert (cache / "a" / "half").exists()
    folder = cached("a", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.glob("[a-z]*")] == ["whole"]


def test_the_least_recently_used_builds_go(empty_cache):
    cache = empty_cache()
    for age, name in enumerate("abc"):
        os.utime(cached(f"builds/{name}", lambda _: None), (age, age))
    cached("builds/a", pytest.fail)
    forget_oldest("builds", 2)
    assert {path.name for path in (cache / "builds").iterdir() if path.is_dir()} == {"a", "c"}


def test_a_cache_that_cannot_be_made_is_named(empty_cache):
    empty_cache().touch()
    with pytest.raises(InputError, match="BIRDWING_CACHE"):
        cached("a/b", pytest.fail)


def test_a_failed_install_gives_notice_cause_and_way_out(empty_cache, monkeypatch, caplog):
    cache = empty_cache()
    monkeypatch.delenv("BIRDWING_IVERILOG", raising=False)
    monkeypatch.setattr(tools, "ICARUS_VERSION", "[not a version")
    with (
        caplog.at_level(logging.WARNING),
        pytest.raises(InputError, match=r"(?s)cannot install iverilog.*: \w.*BIRDWING_IVERILOG"),
    ):
        find_icarus()
    assert str(cache) in caplog.text
    assert not any(path.is_dir() for path in (cache / "tools").iterdir())


def test_the_users_own_simulators_install_nothing(empty_cache, monkeypatch):
    icarus, verilator = find_icarus(), find_verilator()
    cache = empty_cache()
    monkeypatch.setenv("BIRDWING_IVERILOG", str(icarus.iverilog))
    monkeypatch.setenv("BIRDWING_VERILATOR", str(verilator.program))
    monkeypatch.setenv("CXX", str(verilator.compiler))
    assert (find_icarus(), find_verilator()) == (icarus, verilator)
    assert not cache.exists()
    monkeypatch.setenv("BIRDWING_VERILATOR", str(cache / "absent"))
    with pytest.raises(InputError, match=r"BIRDWING_VERILATOR.*absent"):
        find_verilator()


def test_a_build_follows_content_not_time_or_place(tmp_path):
    def built(folder, value):
        (tmp_path / folder).mkdir(exist_ok=True)
        source, header = tmp_path / folder / "top.v", tmp_path / folder / "value.vh"
        source.write_text('`include "value.vh"\nmodule top; wire [3:0] x = `VALUE; endmodule\n')
        header.write_text(f"`define VALUE {value}\n")
        os.utime(header, (0, 0))
        program = Design([source], "top").command("icarus")[-1]
        return program, program.stat().st_mtime_ns

    assert built("here", 1) == built("there", 1) != built("there", 2)
    with pytest.raises(CheckError, match="syntax error"):
        built("there", "+")


def test_a_program_of_ones_own_runs_against_verilated_code(tmp_path):
    source, main = tmp_path / "top.v", tmp_path / "main file.cpp"
    source.write_text("module top(input [7:0] a, output [7:0] y); assign y = a * 3; endmodule\n")
    main.write_text(
        '#include "Vtop.h"\n#include <cstdio>\n'
        'int main() { Vtop top; top.a = 14; top.eval(); printf("%d", top.y); }\n'
    )
    assert run_tool(Design([source], "top").program([main])) == "42"
