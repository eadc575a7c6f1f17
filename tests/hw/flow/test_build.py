"""Building a core: its counts against nextpnr's, its cache, and its netlist in a larger design."""

import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from birdwing_golden.errors import InputError
from birdwing_hw.devices import DEVICES
from birdwing_hw.flow import build as building
from birdwing_hw.flow import floorplan, sources
from birdwing_hw.flow.routing import placer
from birdwing_hw.flow.yowasp import run_nextpnr, run_yosys
from birdwing_hw.folder import CoreFolder
from birdwing_hw.generate import generate
from birdwing_hw.plan.estimate import Resources, estimate
from birdwing_hw.plan.search import CoreOptions
from random_models import random_model

EXAMPLE = Path(__file__).parents[3] / "examples" / "larger_design"


def used(folder, device):
    report = json.loads((folder.path / "build" / device / "report.json").read_text())
    return {kind: figures["used"] for kind, figures in report["utilization"].items()}


def cells_of(built, kind):
    (module,) = json.loads(built.netlist.read_text())["modules"].values()
    return [cell for cell in module["cells"].values() if cell["type"] == kind]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    model = random_model(features=32, shared=((8, 2),), planes=(8,), functions=3)
    return generate(model, tmp_path_factory.mktemp("core"), CoreOptions(72, device="ecp5-25k"))


@pytest.fixture(scope="module")
def built(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(floorplan, "_FEW_BLOCKS", 1)
        return building.build(folder, "ecp5-25k", speed=6)


def test_a_routed_core_is_near_its_estimate_and_nextpnrs_count(folder, built):
    assert 50 < built.fmax_mhz <= min(built.routed_mhz, 150)
    assert built.samples_per_second == pytest.approx(built.fmax_mhz * 1e6 / 72)
    assert not built.regenerated
    counted = used(folder, "ecp5-25k")["TRELLIS_COMB"]
    assert built.lut4 + built.harness_lut4 == pytest.approx(counted, rel=0.01)
    for key, estimated in asdict(estimate(folder.plan)).items():
        assert estimated == pytest.approx(getattr(built, key), rel=0.2, abs=1), key


def test_the_floorplan_gives_each_hard_block_a_site_of_its_own(built):
    blocks = cells_of(built, "MULT18X18D") + cells_of(built, "DP16KD")
    sites = {cell["attributes"]["BEL"] for cell in blocks}
    assert len(sites) == built.multipliers + built.block_rams > 2


def test_the_floorplan_brings_a_chain_of_blocks_into_line():
    rng, count = np.random.default_rng(0), 12
    chain, pull = rng.permutation(count), np.zeros((count, count))
    pull[chain[:-1], chain[1:]] = pull[chain[1:], chain[:-1]] = 1
    distance = np.abs(np.subtract.outer(*[np.arange(count, dtype=float)] * 2))
    sites = floorplan.anneal(pull, distance, np.zeros(count), rng)
    assert sorted(sites) == list(range(count))
    assert np.abs(np.diff(sites[chain])).sum() <= count + 2 < np.abs(np.diff(chain)).sum() / 2


def test_the_hard_blocks_hold_their_registers(built):
    multipliers, rams = cells_of(built, "MULT18X18D"), cells_of(built, "DP16KD")
    assert multipliers
    assert rams
    for cell in multipliers:
        for register in "INPUTA", "INPUTB", "OUTPUT":
            assert cell["parameters"][f"REG_{register}_CLK"] == "CLK0"
    for cell in rams:
        sides = [side for side in "AB" if cell["parameters"][f"REGMODE_{side}"] == "OUTREG"]
        assert sides
        assert all(cell["connections"][f"OCE{side}"] == ["1"] for side in sides)


def test_flip_flops_take_the_reset_straight_from_its_port(built):
    (module,) = json.loads(built.netlist.read_text())["modules"].values()
    reset = module["ports"]["aresetn"]["bits"]
    direct = [cell for cell in cells_of(built, "TRELLIS_FF") if cell["connections"]["LSR"] == reset]
    assert len(direct) > 50
    assert {cell["parameters"]["LSRMUX"] for cell in direct} == {"INV"}


def test_the_netlist_goes_into_a_larger_design_as_it_was_routed(folder, built, tmp_path):
    work = shutil.copytree(EXAMPLE, tmp_path / "design")
    shutil.copy(built.netlist, work)
    top = (work / "top.v").read_text()
    for key in "input_bytes_per_beat", "beats_per_sample", "output_bytes_per_beat", "address_bits":
        top = re.sub(rf"{key.upper()} = \d+", f"{key.upper()} = {getattr(folder.info, key)}", top)
    (work / "top.v").write_text(top)
    run_yosys(["script link.ys"], work)
    options = ["--json", "top.json", "--write", "routed.json", "--report", "report.json"]
    run_nextpnr(DEVICES["ecp5-25k"], options, work)

    report = json.loads((work / "report.json").read_text())
    assert 0 < report["utilization"]["TRELLIS_COMB"]["used"] - built.lut4 < 100
    assert min(clock["achieved"] for clock in report["fmax"].values()) > 0.7 * built.routed_mhz
    (routed,) = json.loads((work / "routed.json").read_text())["modules"].values()
    for kind in "MULT18X18D", "DP16KD":
        placed = [cell for cell in routed["cells"].values() if cell["type"] == kind]
        sites = {cell["attributes"]["BEL"] for cell in cells_of(built, kind)}
        assert {cell["attributes"]["NEXTPNR_BEL"] for cell in placed} == sites


def test_it_is_rebuilt_only_if_the_verilog_or_the_flow_changes(
    folder, built, tmp_path, monkeypatch
):
    copy = CoreFolder.open(shutil.copytree(folder.path, tmp_path / "copy"))
    monkeypatch.setattr(building, "synthesise", lambda *_, **__: pytest.fail("rebuilt"))
    assert building.build(folder, "ecp5-25k", speed=6) == built
    assert building.build(copy, "ecp5-25k", speed=6).netlist.is_relative_to(copy.path)

    flow = shutil.copytree(Path(sources.__file__).parent, tmp_path / "flow")
    monkeypatch.setattr(sources, "__file__", flow / "sources.py")
    assert building.build(folder, "ecp5-25k", speed=6) == built
    for core, edited in (copy, copy.verilog[0]), (folder, flow / "packing.py"):
        edited.write_text(edited.read_text() + "\n")
        with pytest.raises(pytest.fail.Exception, match="rebuilt"):
            building.build(core, "ecp5-25k", speed=6)
    with pytest.raises(InputError, match="no speed grade 9"):
        building.build(folder, "ecp5-25k", speed=9)


def test_an_ice40s_count_is_nextpnrs_and_its_wide_products_are_registered(tmp_path):
    model = random_model(features=4, shared=(), planes=(4,), classes=2, members=1, output_bits=18)
    folder = generate(model, tmp_path, CoreOptions(16, device="ice40-up5k"))
    built, counted = building.build(folder, "ice40-up5k"), used(folder, "ice40-up5k")
    assert built.lut4 + built.harness_lut4 == pytest.approx(counted["ICESTORM_LC"], rel=0.03)
    assert (built.multipliers, built.block_rams) == (
        counted["ICESTORM_DSP"],
        counted["ICESTORM_RAM"],
    )
    assert 4 <= built.multipliers <= estimate(folder.plan).multipliers
    for cell in cells_of(built, "SB_MAC16"):
        assert cell["parameters"]["PIPELINE_16x16_MULT_REG2"] == "1"


def test_only_a_large_frozen_core_on_an_ecp5_is_spread_out():
    ecp5, gowin = DEVICES["ecp5-85k"], DEVICES["gw2ar-18"]
    large, small = Resources(14_000, 0, 0, 0), Resources(4_000, 0, 0, 0)
    assert placer(ecp5, large, frozen=True) == ("--placer", "static")
    assert placer(ecp5, large, frozen=False) == ("--placer-heap-timingweight", "30")
    for device, size, frozen in (gowin, large, False), (ecp5, small, True), (gowin, large, True):
        assert not placer(device, size, frozen=frozen)


def test_xilinx_infers_multipliers_and_block_rams(tmp_path):
    model = random_model(features=32, shared=(), planes=(32,), members=1)
    counts = building.count_xc7(generate(model, tmp_path, CoreOptions(96)))
    assert min(counts.lut6, counts.flip_flops, counts.multipliers, counts.block_rams) > 0
