"""The host's end of the bridge's protocol: requests that take effect exactly once."""

import random
from time import monotonic
from typing import Any

from birdwing_golden.errors import CheckError
from birdwing_hw.bridge import protocol
from birdwing_hw.bridge.protocol import MAX_PAYLOAD, REPLY, REQUEST, Command, Outcome

_LEAST_PAYLOAD = 32
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 1.0
_SLOWEST_CLOCK_HZ = 12e6

_COMPLAINTS = {
    Outcome.REFUSED: "the core refused a bus transfer",
    Outcome.STALLED: "the core on the board has stalled",
    Outcome.OUT_OF_STEP: "the board has restarted, or another program has spoken to it",
}


class Link:
    """Speaks over an open pyserial ``port``, and gives up on a request after ``timeout`` seconds.

    ``room`` is how many bytes the next request and its reply should carry at most. A request
    cannot be shortened once sent, so the room grows only as far as the line has proved itself.
    """

    def __init__(self, port: Any, timeout: float) -> None:
        self._port, self.timeout = port, timeout
        self._sequence = random.SystemRandom().getrandbits(16)  # Not that of a stale reply.
        self._heard = b""
        self.room, self.retries = _LEAST_PAYLOAD, 0

    def request(
        self, command: Command, payload: bytes = b"", wanted: int = 0, clocks: int = 0
    ) -> bytes:
        """The ``wanted`` bytes of the reply to a request that takes the core ``clocks``."""
        self._sequence = (self._sequence + 1) & 0xFFFF
        frame = protocol.framed(REQUEST.pack(self._sequence, command, wanted) + payload)
        work = 10 * (len(frame) + wanted) / protocol.BAUD + clocks / _SLOWEST_CLOCK_HZ
        deadline, wait = monotonic() + work + self.timeout, _FIRST_WAIT
        self._port.write(frame)
        while not (reply := self._reply(min(monotonic() + work + wait, deadline))):
            if monotonic() >= deadline:
                raise CheckError(
                    f"no valid reply came from {self._port.name} in {self.timeout:g} seconds: "
                    "check that this is the board's port, and that the board is programmed"
                )
            self.room, self.retries = max(self.room // 2, _LEAST_PAYLOAD), self.retries + 1
            wait = min(2 * wait, _LONGEST_WAIT)
            self._port.write(frame)
        if wait == _FIRST_WAIT:
            carried = max(len(payload), wanted)
            self.room = min(max(self.room, carried + carried // 4), MAX_PAYLOAD)
        outcome, answer = REPLY.unpack_from(reply)[1], reply[REPLY.size :]
        if outcome != Outcome.DONE or len(answer) != wanted:
            raise CheckError(_COMPLAINTS.get(outcome, f"{self._port.name} is not a board's bridge"))
        return answer

    def _reply(self, deadline: float) -> bytes | None:
        """The reply to the latest request. Damaged frames and earlier replies are passed over."""
        while monotonic() < deadline:
            self._heard += self._port.read(self._port.in_waiting or 1)
            *lines, rest = self._heard.split(bytes([protocol.END]))
            self._heard = rest[-2 * protocol.BUFFER_BYTES :]
            for body in map(protocol.unframed, lines):
                if (
                    body
                    and len(body) >= REPLY.size
                    and REPLY.unpack_from(body)[0] == self._sequence
                ):
                    return body
        return None
