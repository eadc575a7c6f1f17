"""The open toolchain: synthesis, netlist packing, placement and routing."""
