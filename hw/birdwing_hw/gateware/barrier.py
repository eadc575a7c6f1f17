"""Wires that Yosys's word-level passes do not see through. They take no logic and no time.

Users run their own synthesis, and some of its optimisations are wrong. A barrier inverts a word
twice. Yosys cancels that only once it has broken words into gates, and by then it has mapped the
multipliers and the RAMs. It needs no attribute, script or vendor's cell, so it holds in the
Verilog and in the Amaranth component alike.
"""

from collections.abc import Sequence
from itertools import accumulate

from amaranth import Cat, Module, Signal, Value


def barrier(m: Module, values: Sequence[Value], name: str) -> list[Value]:
    """``values``, unchanged. Yosys does see through a single bit, or a constant word."""
    joined = Cat(values)
    passed = Signal(len(joined), name=name)
    m.d.comb += passed.eq(~~joined)
    ends = accumulate(map(len, values))
    parts = [passed[end - len(value) : end] for value, end in zip(values, ends, strict=True)]
    return [
        part.as_signed() if value.shape().signed else part
        for value, part in zip(values, parts, strict=True)
    ]
