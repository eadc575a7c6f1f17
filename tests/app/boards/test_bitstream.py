"""Bitstreams, and programming through a stand-in for openFPGALoader."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import birdwing
from birdwing.boards import bitstream
from birdwing.boards.catalogue import BOARDS
from birdwing.cli.options import BOARDS as HELP
from birdwing_golden.errors import CheckError
from birdwing_hw.bridge.protocol import BAUD
from birdwing_hw.flow.synthesis import NETLIST
from birdwing_hw.plan.estimate import Resources
from random_models import random_model

ICE40_PREAMBLE = bytes.fromhex("7eaa997e")
ECP5_PREAMBLE = bytes.fromhex("ffffbdb3")
GW2A_18_IDCODE = 0x0000081B


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    model = random_model(features=4, shared=(), planes=(4,), classes=2, members=1, kind="maximum")
    return birdwing.generate(model, tmp_path_factory.mktemp("-a $core"), device="ice40-up5k")


@pytest.fixture(scope="module")
def built(core):
    return birdwing.build_board(core, "icebreaker")


@pytest.fixture
def loader(tmp_path, monkeypatch):
    """Records its arguments, and fails for a board named ``absent``."""
    record, program = tmp_path / "arguments", tmp_path / "openFPGALoader"
    program.write_text(
        f"#!{sys.executable}\nimport json, sys\n"
        f"json.dump(sys.argv[1:], open({str(record)!r}, 'w'))\n"
        "sys.exit('unable to open ftdi device' if 'absent' in sys.argv else 0)\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return record


def test_the_icebreakers_bitstream_meets_its_clock(core, built):
    assert built.fmax_mhz >= built.clock_mhz == 12
    assert not built.regenerated
    assert ICE40_PREAMBLE in built.bitstream.read_bytes()[:64]
    log = (core.path / "build/icebreaker/nextpnr_ice40.log").read_text()
    assert re.search(r"SB_IO: +3/", log)
    assert re.search(r"ICESTORM_SPRAM: +1/", log)


def test_a_missed_clock_leaves_no_bitstream(core, built, tmp_path, monkeypatch):
    copy = birdwing.CoreFolder.open(shutil.copytree(core.path, tmp_path / "copy"))
    BOARDS["icebreaker"].bitstream(copy).unlink()
    modules = json.loads((copy.path / "build/icebreaker" / NETLIST).read_bytes())["modules"]
    monkeypatch.setattr(bitstream, "synthesise", lambda *arguments: modules)
    monkeypatch.setattr(bitstream, "route", lambda *arguments, **options: 11.9)
    with pytest.raises(CheckError, match=r"routed at 11\.9 MHz, and icebreaker runs at 12 MHz"):
        birdwing.build_board(copy, "icebreaker")
    assert not BOARDS["icebreaker"].bitstream(copy).exists()


def test_the_ulx3ss_bitstream_meets_its_clock_and_holds_off_the_esp32(core, caplog):
    built = birdwing.build_board(core, "ulx3s-85f")
    assert built.fmax_mhz >= built.clock_mhz == 25
    assert ECP5_PREAMBLE in built.bitstream.read_bytes()[:64]
    assert built.regenerated
    assert "generated for ice40-up5k, so it was written again for ecp5-85k" in caplog.text
    work = core.path / "build/ulx3s-85f"
    assert 'LOCATE COMP "esp32_0__gpio0__io" SITE "L2"' in (work / "pins.lpf").read_text()
    top = json.loads((work / NETLIST).read_bytes())["modules"][f"{core.info.name}_board"]
    pad = top["ports"]["esp32_0__gpio0__io"]["bits"]
    (pins,) = [c["connections"] for c in top["cells"].values() if c["connections"].get("B") == pad]
    assert (pins["I"], pins["T"]) == (["1"], ["0"])


def test_the_tang_nanos_bitstream_meets_its_clock(core):
    built = birdwing.build_board(core, "tangnano20k")
    assert built.fmax_mhz >= built.clock_mhz == 27
    lines = built.bitstream.read_text().split()
    assert any(line.endswith(f"{GW2A_18_IDCODE:032b}") for line in lines[:8])
    pins = (core.path / "build/tangnano20k/pins.cst").read_text()
    assert sorted(re.findall(r'IO_LOC "\w+" (\d+)', pins)) == ["4", "69", "70"]


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_each_board_is_the_part_that_its_platform_names(board):
    platform, part = board.platform(), board.chip.part
    if hasattr(platform, "part"):
        assert platform.part in part
    else:
        package = platform._nextpnr_package_options.get(platform.package, platform.package)
        assert part[0] == platform._nextpnr_device_options[platform.device]
        assert part[2].lower() == package.lower()
    assert platform.default_clk_frequency % BAUD == 0
    assert board.name in HELP


def test_the_bridge_leaves_the_last_block_ram_to_the_core(core, monkeypatch):
    monkeypatch.setattr(bitstream, "estimate", lambda *arguments: Resources(0, 0, 0, 208))
    _, verilog, constraints = bitstream.top_level(core, BOARDS["ecpix5-85f"])
    assert 'ram_style = "distributed"' in verilog
    assert "GSR" not in verilog
    assert set(re.findall(r'SITE "(\w+)"', constraints)) == {"K23", "R26", "R24"}


def test_programming_passes_the_bitstream_to_the_loader(core, built, loader, run, monkeypatch):
    monkeypatch.chdir(core.path.parent)
    assert run("board", "--program", "icebreaker", "--json", "--", core.path.name).json == {
        "programmed": "icebreaker"
    }
    *options, file = json.loads(loader.read_text())
    assert options == ["--board", "ice40_generic", "--write-flash"]
    assert Path(file).is_absolute()
    assert Path(file).samefile(built.bitstream)


def test_the_loaders_failure_is_reported(core, built, loader, run):
    command = "board", core.path, "--program", "icebreaker", "--loader-board", "absent"
    assert "unable to open ftdi device" in run(*command, status=1).err


def test_an_earlier_cores_bitstream_is_not_programmed(core, built, loader, run, tmp_path):
    copy = shutil.copytree(core.path, tmp_path / "copy")
    run("board", copy, "--program", "icebreaker")
    birdwing.generate(random_model(), copy)
    assert "earlier core" in run("board", copy, "--program", "icebreaker", status=2).err


def test_a_missing_loader_is_named(core, built, loader, run):
    loader.with_name("openFPGALoader").unlink()
    assert (
        "needs openFPGALoader" in run("board", core.path, "--program", "icebreaker", status=2).err
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "needs --port"),
        (["noise", "--program", "icebreaker"], "needs --port"),
        (["--program", "arty"], "unknown board 'arty'"),
        (["--program", "ecpix5-85f"], "build --board ecpix5-85f"),
        (["--program", "icebreaker", "--predictions"], "needs DATA"),
        (["missing.csv", "--program", "icebreaker", "--port", "none"], "missing.csv"),
        (["--load", "other.bw", "--program", "icebreaker", "--port", "none"], "does not fit"),
    ],
)
def test_bad_usage_is_refused_before_the_board_is_touched(
    core, built, loader, run, monkeypatch, options, complaint
):
    monkeypatch.chdir(loader.parent)
    birdwing.save_model(random_model(), "other.bw")
    assert complaint in run("board", core.path, *options, status=2).err
    assert not loader.exists()
