"""The register map of the AXI4-Lite port."""

from enum import IntEnum, IntFlag

MAGIC = 0x42495244
"""ASCII for "BIRD"."""


class Register(IntEnum):
    """Byte addresses. ``DESCRIPTIONS`` says what each holds."""

    MAGIC = 0x00
    SHAPE_ID = 0x04
    FEATURES = 0x08
    CAPACITY = 0x0C
    INTERVAL = 0x10
    LATENCY = 0x14
    RESULTS = 0x18
    BAD_FRAMES = 0x1C
    STATUS = 0x20
    CONTROL = 0x24
    MODEL_ID = 0x28
    LIVE = 0x2C


class Status(IntFlag):
    IDLE = 1


class Control(IntFlag):
    OPEN = 1
    PAUSE = 2


DESCRIPTIONS = {
    Register.MAGIC: f"Read only. Always {MAGIC:#x}",
    Register.SHAPE_ID: "Read only. A checksum of the core's shape and memory layout",
    Register.FEATURES: "Read only. Features a sample",
    Register.CAPACITY: "Read only. Subspaces that the core has room for",
    Register.INTERVAL: "Read only. Clocks a sample",
    Register.LATENCY: "Read only. Clocks from a frame's first beat to its result",
    Register.RESULTS: "Read only. Results sent since reset, modulo 2^32",
    Register.BAD_FRAMES: "Read only. How many of those were for frames of the wrong length",
    Register.STATUS: "Read only. Bit 0, IDLE: no sample is in the datapath",
    Register.CONTROL: "Bit 0, OPEN: allow loading. Bit 1, PAUSE: admit no sample. Reset clears it",
    Register.MODEL_ID: "A checksum of the loaded model. Writing needs OPEN. Survives reset",
    Register.LIVE: "Subspaces that answer; 0 admits no sample. Writing needs OPEN. Survives reset",
}
