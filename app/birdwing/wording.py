"""How each figure of a summary is named and written, in the terminal and on the HTML page."""

import re
from collections.abc import Mapping
from typing import Any

_NAMES = {
    "frozen": "constant weights",
    "class_count": "classes",
    "layer_count": "layers",
    "macs_per_sample": "MACs a sample",
    "train_accuracy": "accuracy on this data",
    "accuracy_before": "accuracy on this data, before",
    "base_accuracy": "accuracy on the base",
    "base_accuracy_before": "accuracy on the base, before",
    "errors": "errors left",
    "train_rms_error": "RMS error on this data",
    "accept": "guard set to accept",
    "held_out": "samples held out for it",
    "noise_rejected": "synthetic noise rejected",
    "accepted": "known samples accepted",
    "accepted_accuracy": "accuracy on those",
    "strangers_rejected": "unknown labels rejected",
    "width_samples": "samples for each width",
    "clipped_inputs": "input values that clip",
    "clipped_samples": "samples with such a value",
    "fixed_recall": "fixed-point recall",
    "train_worst_output_error": "worst output's error, of its spread",
    "fixed_worst_output_error": "worst output's error, of its spread",
    "single_port_rams": "single-port RAMs",
    "fixed_accuracy": "fixed-point accuracy",
    "float_rms_error": "float RMS error",
    "fixed_rms_error": "fixed-point RMS error",
    "max_loss": "loss allowed",
    "snr_db": "signal to noise",
    "min_snr_db": "signal to noise wanted",
    "narrowest_bits": "narrowest weights that do",
    "bits": "weight bits",
    "clocks_per_sample": "interval",
    "latency_clocks": "latency",
    "beats_per_sample": "beats a sample",
    "input_bytes_per_beat": "input bytes a beat",
    "output_bytes_per_beat": "result bytes a beat",
    "output_beats": "beats a result",
    "input_bytes_per_clock": "input bandwidth at full rate",
    "max_sample_rate_per_mhz": "highest sample rate",
    "events": "one result for each event",
    "fmax_mhz": "routed clock",
    "samples_per_second": "samples a second",
    "routed_mhz": "clock that nextpnr gave",
    "clock_mhz": "board's clock",
    "latency_ns": "latency",
    "harness_lut4": "harness LUT4",
    "harness_flip_flops": "harness flip-flops",
    "lut4": "LUT4",
    "lut6": "LUT6",
    "netlist": "packed netlist",
    "regenerated": "Verilog written again",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
}
_SHARES = re.compile("accuracy|recall|^agreement|^max_loss|^accept|rejected$|worst_output_error")
_FORMATS = {
    "narrowest_bits": "{} bits",
    "clocks_per_sample": "{:,} clocks a sample",
    "latency_clocks": "{:,} clocks",
    "input_bytes_per_clock": "{0:.4g} bytes a clock ({0:.4g} MB/s for each MHz)",
    "max_sample_rate_per_mhz": "{:,.0f} Hz for each MHz of the clock",
    "window": "{:,} samples",
    "hop": "{:,} samples",
    "fmax_mhz": "{:.1f} MHz",
    "routed_mhz": "{:.1f} MHz",
    "clock_mhz": "{:g} MHz",
    "latency_ns": "{:,.0f} ns",
    "samples_per_second": "{:,.0f}",
}


def name(key: str) -> str:
    if key.startswith("estimated_"):
        return f"{name(key.removeprefix('estimated_'))}, estimated"
    return _NAMES.get(key, key.replace("_", " "))


def figure(key: str, value: Any) -> str:
    if value is None:
        return "none of those tried" if key == "narrowest_bits" else ""
    if key == "label":
        return str(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if _SHARES.search(key):
        return f"{value:.2%}"
    if key in ("error", "saturation"):
        return f"{100 * value:.3g}%"
    if key.endswith("_db"):
        return "exact" if value == float("inf") else f"{value:.1f} dB"
    if key in _FORMATS:
        return _FORMATS[key].format(value)
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def lines(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The name and the text of each single figure that has a value."""
    found = []
    for key, value in summary.items():
        if isinstance(value, Mapping):
            found += [(f"{name(key)}: {inner}", text) for inner, text in lines(value)]
        elif not is_table(value) and (text := figure(key, value)):
            found.append((name(key), text))
    return found


def is_table(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], Mapping)


def table(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """The heading and the cells of a list of summaries, without its empty columns."""
    keys = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    return [name(key) for key in keys], [[figure(key, row[key]) for key in keys] for row in rows]
