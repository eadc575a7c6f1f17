"""Faults to plant in a core's Verilog, to show that the benches catch them."""

import re


def miswire(folder, extra="", **ports):
    """Wrap the core so that each of ``ports`` carries an expression of its own choosing.

    An expression names the core's side of any port as ``core_<port>``. It can also use ``clock``
    and ``sent``, which count clocks and result beats, and whatever ``extra`` declares.
    """
    name, (file,) = folder.info.name, folder.verilog
    text = file.read_text()
    top = re.search(rf"^module {name}\(.*?^endmodule", text, re.S | re.M)[0]
    found = re.findall(r"^\s*(input|output) (\[\d+:0\] )?(\w+);", top, re.M)
    lines = [f"module {name}({', '.join(port for _, _, port in found)});"]
    lines += [f"{way} {width}{port}; wire {width}core_{port};" for way, width, port in found]
    lines += [
        "integer clock = 0, sent = 0;",
        "always @(posedge aclk) clock <= clock + 1;",
        "always @(posedge aclk) if (m_axis_tvalid && m_axis_tready) sent <= sent + 1;",
        extra,
    ]
    for way, _, port in found:
        sink, source = (f"core_{port}", port) if way == "input" else (port, f"core_{port}")
        lines.append(f"assign {sink} = {ports.pop(port, source)};")
    assert not ports
    wires = (f".{port}({'aclk' if port == 'aclk' else f'core_{port}'})" for _, _, port in found)
    lines += [f"intact_core core({', '.join(wires)});", "endmodule\n"]
    file.write_text(text.replace(f"module {name}(", "module intact_core(") + "\n".join(lines))
