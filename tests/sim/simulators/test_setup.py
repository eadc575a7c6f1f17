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
from birdwing_sim.simulators.memories import with_rows_as_data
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


def ram_source(rows):
    lines = "".join(f"    ram[{row}] = {literal};\n" for row, literal in rows)
    ports = "module top(input [6:0] a, output [31:0] y);\n  reg [31:0] ram [99:0];\n"
    return f"{ports}  initial begin\n{lines}  end\n  assign y = ram[a];\nendmodule\n"


def test_a_large_rams_rows_reach_verilator_as_data(tmp_path):
    words = [row * 0x9E3779B1 % 2**32 for row in range(100)]
    literals = [f"32'd{word}" if word % 3 else f"32'h{word:08x}" for word in words]
    source, main = tmp_path / "top.v", tmp_path / "main.cpp"
    source.write_text(ram_source(enumerate(literals)))
    main.write_text(
        '#include "Vtop.h"\n#include <cstdio>\nint main() { Vtop top;\n'
        'for (top.a = 0; top.a < 100; top.a++) { top.eval(); printf("%u ", top.y); } }\n'
    )
    program = Design([source], "top").program([main])
    assert list(map(int, run_tool(program).split())) == words
    assert len(list(program.parent.glob("*.hex"))) == 1


@pytest.mark.parametrize("odd", [(3, "32'd1"), (99, "32'hx"), (99, "4'd1"), (99, "32'h100000000")])
def test_rows_that_are_not_plain_stay_verilog(tmp_path, odd):
    source = tmp_path / "top.v"
    source.write_text(ram_source([*((row, "32'd7") for row in range(99)), odd]))
    assert with_rows_as_data(source, tmp_path, tmp_path / "copy.v") == source
