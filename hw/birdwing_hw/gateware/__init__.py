"""The Amaranth components of a core. Only the inlet and the outlet have handshakes.

Between them the pipeline runs free: a pulse starts each stage at a clock that the plan fixes.
``core`` joins the components. The helpers that are plain functions add logic to their caller.
"""
