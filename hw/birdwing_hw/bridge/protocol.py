"""What the bridge and its host agree on.

The host sends one request and waits for its reply. Numbers are little-endian.

    request    sequence (2 bytes), command (1), reply bytes wanted (2), payload, CRC-32
    reply      sequence (2 bytes), outcome (1), payload, CRC-32

Each is framed as in SLIP (RFC 1055), so the next ``END`` mends any damage. The bridge ignores a
damaged request, carries out the next one in the sequence, and answers a repeated one from its
buffer. So a host may repeat a request until it has the reply, and it takes effect once.
"""

import struct
import zlib
from enum import IntEnum

from ..info import CoreInfo

BAUD = 1_000_000
END, ESC, ESC_END, ESC_ESC = 0xC0, 0xDB, 0xDC, 0xDD

REQUEST, REPLY = struct.Struct("<HBH"), struct.Struct("<HB")
CRC_BYTES = 4
BUFFER_BYTES = 1024
"""For the request, and as much again for the reply."""

MAX_PAYLOAD = 1000


class Command(IntEnum):
    HELLO = 0
    """Reset the core and begin a sequence. The reply is ``framing_id``."""
    STREAM = 1
    """Send the payload to ``s_axis``, and reply with the bytes wanted from ``m_axis``.
    A sample or a result may span requests: the bridge counts beats, and sets ``tlast``."""
    WRITE = 2
    """Write each pair of an address and a word."""
    READ = 3
    """Reply with the word at each address."""


class Outcome(IntEnum):
    DONE = 0
    REFUSED = 1
    """A bus transfer got an error response, and those after it were not tried."""
    STALLED = 2
    """The core did not move. This ends the sequence."""
    OUT_OF_STEP = 3
    """The request does not follow the last, as after a loss of power. This ends the sequence."""


def framing_id(info: CoreInfo) -> int:
    """A checksum of this protocol's version and of how the bridge cuts the streams into beats.

    A frozen core has no registers to be known by, so its model counts too.
    """
    frame = info.frame_beats, info.input_bytes_per_beat
    result = info.output_beats, info.output_bytes_per_beat
    framing = b"bridge 1" + struct.pack("<4I", *frame, *result) + b"packed" * info.options.packed
    return zlib.crc32(framing, info.model_id if info.frozen else 0)


def framed(body: bytes) -> bytes:
    """``body`` as it goes on the line."""
    body += zlib.crc32(body).to_bytes(CRC_BYTES, "little")
    body = body.replace(bytes([ESC]), bytes([ESC, ESC_ESC]))
    return bytes([END, *body.replace(bytes([END]), bytes([ESC, ESC_END])), END])


def unframed(line: bytes) -> bytes | None:
    """The body of the frame that came between two ``END`` bytes, unless it is damaged."""
    line = line.replace(bytes([ESC, ESC_END]), bytes([END]))
    line = line.replace(bytes([ESC, ESC_ESC]), bytes([ESC]))
    body, crc = line[:-CRC_BYTES], line[-CRC_BYTES:]
    return body if zlib.crc32(body).to_bytes(CRC_BYTES, "little") == crc else None
