import ctypes
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from markdown_it import MarkdownIt

import birdwing
import generated_cores
from birdwing.api.export import export_image
from birdwing_hw.frames import expected_results
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.registers import DESCRIPTIONS
from birdwing_sim.benches.variants import shuffled
from birdwing_sim.design import Design
from birdwing_sim.simulators.tools import find_icarus, run_tool
from c_driver import (
    BAD_IMAGE,
    BUS_ERROR,
    NOT_FINITE,
    OK,
    OTHER_CORE,
    OTHER_MODEL,
    compiled,
    opened,
    sealed,
)
from generated_cores import LABELS, NAMES
from random_models import random_model, random_words


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return generated_cores.classifier(tmp_path_factory.mktemp("classifier"))


@pytest.fixture(scope="module")
def vector_core(tmp_path_factory):
    return generated_cores.vector_core(tmp_path_factory.mktemp("vectors"))


@pytest.fixture(params=["core", "vector_core"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def export(tmp_path):
    def export(core, model):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.bin"
        export_image(core, model, path)
        return path

    return export


class Step(NamedTuple):
    """What one step of driver_host.cpp returned, and the results that came during it."""

    status: int
    samples: np.ndarray
    clocks: np.ndarray
    results: np.ndarray

    def equals(self, model, x, scaling=None):
        expected = expected_results(model, (scaling or model).words(x))
        return (self.results == expected[self.samples]).all(axis=1)


def host(core, x, *steps):
    main = Path(shutil.copy(Path(__file__).with_name("driver_host.cpp"), core.path))
    driver = [core.path / "dut_driver.c", core.path / "dut_driver.h"]
    program = Design(core.verilog, "dut").program([main, *driver])
    x.astype(np.float64).tofile(core.path / "samples")
    output = run_tool(program, core.path / "samples", *map(str, sum(steps, ())))
    done = []
    for lines, status in re.findall(r"((?:result .*\n)*)status (\d+)\n", output):
        table = np.array(lines.replace("result", "").split(), np.int64)
        table = table.reshape(-1, 2 + (core.info.outputs or 4))
        done.append(Step(int(status), table[:, 0], table[:, 1], table[:, 2:]))
    assert len(done) == len(steps)
    return done


def samples(core):
    """Some saturate, and some lie halfway between two words."""
    words = random_words(core.model, 40) + np.resize([0, 0.5, -0.5, 0.3, 70], (40, 1))
    features = core.model.features
    return words if features.gain is None else words / features.gain + features.offset


def test_the_driver_streams_replaces_the_model_and_reads_it_back(either, export):
    old, x = either.model, samples(either)
    new = shuffled(old, np.random.default_rng(0))
    own, other = either.path / "dut_image.bin", export(either, new)
    steps = host(
        either,
        x,
        *[("results", 40), ("read_back", own), ("read_back", other), ("results", 5)],
        *[("load", other), ("results", 40), ("read_back", other)],
    )
    assert [step.status for step in steps] == [OK, OK, OTHER_MODEL, OK, OK, OK, OK]
    assert all(step.equals(old, x).all() for step in steps[:4])
    assert (steps[4].equals(old, x) | steps[4].equals(new, x)).all()
    assert steps[5].equals(new, x).all()
    assert not steps[5].equals(old, x).all()


def test_the_driver_adds_a_member_at_the_full_rate(core, export):
    old, new, x = core.model, generated_cores.grown(), samples(core)
    image = export(core, new)
    steps = host(core, x, ("results", 3), ("load", image), ("results", 60), ("read_back", image))
    assert [step.status for step in steps] == [OK] * 4
    stream = Step(OK, *(np.concatenate(field) for field in list(zip(*steps[:3], strict=True))[1:]))
    assert len(steps[1].clocks) > 10
    assert set(np.diff(stream.clocks)) == {core.info.clocks_per_sample}
    switch = stream.equals(old, x).argmin()
    assert switch > 3
    assert stream.equals(new, x)[switch:].all()


def test_an_image_brings_its_own_scaling(core, export):
    new, x = generated_cores.scaled(core.model, seed=5), samples(core)
    *_, step = host(core, x, ("scale", export(core, new)), ("results", 5), ("results", 40))
    assert step.equals(new, x).all()
    assert not step.equals(core.model, x).all()


@pytest.mark.parametrize(("posted", "status"), [(0, BUS_ERROR), (1, OTHER_MODEL)])
def test_a_load_cut_short_fails_and_can_be_repeated(core, export, posted, status):
    new, x = shuffled(core.model, np.random.default_rng(0)), samples(core)
    load = ("load", export(core, new))
    steps = host(core, x, ("posted", posted), ("reset", 9), load, load, ("results", 40))
    assert [step.status for step in steps[2:4]] == [status, OK]
    assert steps[2].equals(core.model, x).all()
    assert steps[4].equals(new, x).all()


def test_reading_back_compares_the_last_word_too(core, tmp_path):
    image = Image.of(core.plan, core.model)
    content = bytearray((core.path / "dut_image.bin").read_bytes())
    end = content.index(LABELS[0].encode())
    assert int.from_bytes(content[end - 4 : end], "little") == image.words[-1]
    content[end - 4] ^= 1
    (tmp_path / "image").write_bytes(sealed(content))
    assert host(core, samples(core), ("read_back", tmp_path / "image"))[0].status == OTHER_MODEL


@pytest.fixture(scope="module")
def library(core, tmp_path_factory):
    """Two cores' drivers as strict C99, linked together."""
    other = generated_cores.vector_core(tmp_path_factory.mktemp("other"), "math")
    path = other.path / "both.so"
    (both := other.path / "both.c").write_text(
        '#include "dut_driver.h"\n#include "math_driver.h"\n'
    )
    sources = both, core.path / "dut_driver.c", other.path / "math_driver.c"
    library = compiled(path, *sources)
    for function in library.dut_label, library.dut_feature_name, library.math_feature_name:
        function.restype = ctypes.c_char_p
    library.math_output_step.restype = ctypes.c_double
    library.other = other
    return library


def test_labels_and_names_reach_c_as_they_were_written(core, library, export):
    assert [library.dut_label(None, n) for n in range(4)] == [*map(str.encode, LABELS), None]
    assert [library.dut_feature_name(None, n) for n in range(12)] == [*map(str.encode, NAMES), None]
    relabelled = replace(core.model, classes=(1.5, "é\0", True))
    status, image = opened(library.dut_open_image, export(core, relabelled).read_bytes())
    assert status == OK
    labels = [library.dut_label(image, n) for n in range(4)]
    assert labels == [b"1.5", "é\\0".encode(), b"True", None]
    assert library.dut_feature_name(image, 10) == NAMES[10].encode()


def test_a_core_with_no_readout_gives_its_output_step(library):
    other = library.other
    _, image = opened(library.math_open_image, (other.path / "math_image.bin").read_bytes())
    for model in None, image:
        assert library.math_output_step(model) == other.info.output_step
        assert library.math_feature_name(model, 0) is None


def test_the_driver_refuses_damaged_and_foreign_images(core, library):
    content = (core.path / "dut_image.bin").read_bytes()
    assert opened(library.math_open_image, content)[0] == OTHER_CORE
    for place in range(len(content)):
        damaged = bytearray(content)
        damaged[place] ^= 0x10
        assert opened(library.dut_open_image, bytes(damaged))[0] == BAD_IMAGE
        assert opened(library.dut_open_image, content[:place])[0] == BAD_IMAGE
        assert opened(library.dut_open_image, sealed(content[:place]))[0] == BAD_IMAGE
    assert library.dut_load(None, opened(library.dut_open_image, b"")[1]) == BAD_IMAGE


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_the_driver_refuses_a_value_that_is_not_finite(library, value):
    values = (ctypes.c_double * 11)(*[0] * 10, value)
    assert library.dut_scale(None, values, ctypes.create_string_buffer(11)) == NOT_FINITE


def test_export_refuses_a_model_that_does_not_fit(core, tmp_path, run):
    birdwing.save_model(random_model(features=12), tmp_path / "other.bw")
    birdwing.save_model(core.model, tmp_path / "own.bw")
    run("export", core.path, tmp_path / "own.bw", "-o", tmp_path / "image")
    refusal = run("export", core.path, tmp_path / "other.bw", "-o", tmp_path / "image", status=2)
    assert "does not fit" in refusal.err
    assert (tmp_path / "image").read_bytes() == (core.path / "dut_image.bin").read_bytes()


def test_a_failure_in_the_drivers_leaves_the_earlier_folder_whole(core, tmp_path, monkeypatch):
    def content():
        return {file.name: file.read_bytes() for file in copy.iterdir()}

    copy = shutil.copytree(core.path, tmp_path / "copy")
    before = content()
    monkeypatch.setattr("birdwing.drivers.image_file", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        birdwing.generate(random_model(), copy, name="dut")
    assert content() == before


def bench(core, folder, verilog):
    icarus = find_icarus()
    (folder / "core.v").write_text(verilog)
    run_tool(icarus.iverilog, "-g2005", "-o", "tb", core.path / "dut_tb.v", "core.v", cwd=folder)
    done = subprocess.run([icarus.vvp, "-n", "tb"], cwd=folder, capture_output=True, text=True)
    assert done.stdout.startswith("FAIL" if done.returncode else "PASS"), done.stdout
    return done.stdout


def test_the_test_bench_passes(either, tmp_path):
    assert bench(either, tmp_path, either.verilog[0].read_text()).startswith("PASS: 65 frames")


def with_one_bit_flipped(verilog):
    """In the last word of any memory: that of a spare member, which no result depends on."""
    word = list(re.finditer(r"\[\d+\] = \d+'h\w*(\w);", verilog))[-1]
    return f"{verilog[: word.start(1)]}{int(word[1], 16) ^ 1:x}{verilog[word.end(1) :]}"


def with_a_port_tied(port, value):
    def spoil(verilog):
        top = re.search(r"^module dut\(.*?^endmodule", verilog, re.S | re.M)[0]
        spoilt = top.replace(f"({port})", "()").replace("endmodule", "")
        spoilt = re.sub(rf"assign {port} = .*", "", spoilt)
        return verilog.replace(top, f"{spoilt}assign {port} = {value};\nendmodule")

    return spoil


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (with_one_bit_flipped, "the memory differs"),
        (lambda verilog: verilog.replace(" + ", " | ").replace(" | 1'h1", " + 1'h1"), "FAIL"),
        (with_a_port_tied("m_axis_tdata", "0"), "the result is wrong"),
        (with_a_port_tied("m_axis_tdata", "'bx"), "the result is wrong"),
        (with_a_port_tied("m_axis_tuser", "0"), "tlast or tuser is wrong for frame 32"),
        (with_a_port_tied("m_axis_tvalid", "0"), "the core stalled"),
        (with_a_port_tied("s_axil_rvalid", "0"), "the core stalled"),
    ],
)
def test_the_test_bench_fails_on_a_corrupted_core(core, tmp_path, spoil, complaint):
    assert complaint in bench(core, tmp_path, spoil(core.verilog[0].read_text()))


def test_the_data_sheets_example_compiles_and_connects_every_port(either, tmp_path):
    sheet = (either.path / "dut_datasheet.md").read_text()
    example = re.search(r"```verilog\n(.*?)```", sheet, re.S)[1]
    (tmp_path / "top.v").write_text(f"`default_nettype none\nmodule top;\n{example}endmodule\n")
    command = find_icarus().iverilog, "-g2005", "-Wportbind", "-tnull", *either.verilog, "top.v"
    assert run_tool(*command, cwd=tmp_path) == ""
    ports = re.search(r"^module dut\((.*?)\)", either.verilog[0].read_text(), re.S | re.M)[1]
    assert set(re.findall(r"\.(\w+)\(", example)) == set(re.findall(r"\w+", ports))
    assert all(description in sheet for description in DESCRIPTIONS.values())


def test_labels_and_names_stay_text_in_the_data_sheet(core):
    sheet = (core.path / "dut_datasheet.md").read_text(encoding="utf-8")
    tokens = MarkdownIt().enable("table").parse(sheet)
    cells = [[(part.type, part.content) for part in token.children or ()] for token in tokens]
    for text in *LABELS, *NAMES:
        assert [("code_inline", text.replace("\n", r"\n"))] in cells
