"""Finding, installing and driving Verilator and Icarus Verilog."""
