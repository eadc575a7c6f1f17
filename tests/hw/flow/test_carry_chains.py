"""Packed carry chains are proved equal to their Verilog, under Yosys's own model of the cell."""

import json
from collections import Counter

import pytest

from birdwing_hw.devices import ECP5
from birdwing_hw.flow import packing
from birdwing_hw.flow.synthesis import count, synthesise
from birdwing_hw.flow.yowasp import run_yosys

SUMS = [
    "a + b",
    "a - b",
    "a + ~c",
    "~b + ~c",
    "a + c + s",
    "-c",
    "b + 7'd37",
    "(a & {7{s}}) + (b & {7{t}})",
    "(a & {7{t}}) - (c & {7{s}})",
    "(s ? a : b) + c",
    "(t ? b : c) - a",
    "(a | c) + (b ^ c)",
    "{b < c, a[5:0] >= c[5:0], $signed(a) > $signed(b)}",
]


def packed(folder, sums):
    """Each sum has operands of its own, and a result of an odd and of an even width."""
    inputs, lines = [], []
    for n, (text, bits) in enumerate((text, bits) for text in sums for bits in (7, 8)):
        inputs.append(f"input [22:0] i{n}, output [{bits - 1}:0] o{n}")
        lines.append(
            f"if (1) begin : g{n} wire [6:0] a, b, c; wire s, t;"
            f" assign {{a, b, c, s, t}} = i{n}; assign o{n} = {text}; end"
        )
    verilog = f"module sums({', '.join(inputs)}); generate {' '.join(lines)} endgenerate endmodule"
    return synthesise({"sums.v": verilog}, "sums", ECP5, folder)["sums"]


def test_they_equal_their_verilog_whatever_carry_comes_in(tmp_path):
    module = packed(tmp_path, SUMS)
    module["attributes"] = {}
    for cell in module["cells"].values():
        pins = cell["connections"]
        cell["connections"] = {pin: nets for pin, nets in pins.items() if nets != ["x"]}
    (tmp_path / "packed.json").write_text(json.dumps({"modules": {"packed": module}}))
    run_yosys(
        [
            "read_verilog sums.v; read_json packed.json",
            f"read_verilog -defer -nowb {ECP5.tools.library}",
            "hierarchy; proc; flatten packed; setundef -undriven -anyseq packed",
            "miter -equiv -flatten -make_assert sums packed miter",
            "sat -verify -prove-asserts miter",
        ],
        tmp_path,
    )


@pytest.mark.parametrize("text", ["a + ~c", "(a & {7{s}}) + (b & {7{t}})", "(s ? a : b) + c"])
def test_a_sum_and_its_gates_take_about_a_lut_a_bit(tmp_path, monkeypatch, text):
    module = packed(tmp_path / "packed", [text])
    assert count(module).lut4 <= 7 + 8 + 3
    assert Counter(cell["type"] for cell in module["cells"].values())["LUT4"] <= 1
    monkeypatch.setattr(packing, "pack_chains", lambda cells: None)
    assert count(packed(tmp_path / "plain", [text])).lut4 >= 2 * 7 + 2 * 8 + 8
