"""A core on a board, over a serial port."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any

import numpy as np
import serial

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.guard import REJECTED
from birdwing_golden.network.model import Model
from birdwing_golden.progress import task
from birdwing_golden.transforms.probes import as_values
from birdwing_hw.bridge.protocol import BAUD, Command, framing_id
from birdwing_hw.folder import CoreFolder, CoreLike
from birdwing_hw.frames import port_results, port_words
from birdwing_hw.interface import loading
from birdwing_hw.interface.registers import Register

from ..data import Source, load_data
from ..data.labels import accuracy, rms_error
from .link import Link

_WORD = np.dtype("<u4")
_READ_SECONDS = 0.02
_PORT_SECONDS = 3.0
"""The port of a board that has just been programmed may take a moment to come back."""


@dataclass(frozen=True, eq=False)
class BoardRun:
    """What a board answered: ``predictions`` as from ``predict``, and its raw ``results``.

    ``mismatches`` counts the samples on which it differs from the integer model.
    """

    predictions: Array
    results: Ints
    mismatches: int
    accuracy: float | None
    rms_error: float | None
    samples_per_second: float

    def summary(self) -> dict[str, Any]:
        keys = "mismatches", "accuracy", "rms_error", "samples_per_second"
        return {"samples": len(self.results), **{key: getattr(self, key) for key in keys}}


class Connection:
    """Made by ``connect``. ``model`` is the one that the board is expected to hold."""

    def __init__(self, core: CoreFolder, link: Link) -> None:
        self.core, self.link, self.model = core, link, core.model
        self._image = None if core.info.frozen else core.image(core.model)
        self._greet()

    def load(self, model: Model) -> int:
        """Load ``model``, and read it back. Returns how many words it had to write."""
        image = self.core.image(model)
        self._greet()
        model_id, live = self._held()
        self._carry_out(loading.load(image, model_id, live), "Loading the model")
        self.model, self._image = model, image
        self._carry_out(loading.read_back(image), "Reading the model back")
        return len(image.words) - loading.kept_words(image, model_id, live)

    def classify(self, data: Source) -> BoardRun:
        """Run ``data`` through the board, and compare each result with the integer model's."""
        model = self.model
        data = load_data(data, "test", model=model)
        words = port_words(model, data.x)
        if model.front and words.shape[1] != model.front.window * model.front.channels:
            raise InputError(
                f"the board's bridge takes clips of up to {model.front.window:,} samples, not a "
                "longer stream: cut it up, or check it with simulate"
            )
        self._greet()
        if self._image and self._held() != (self._image.model_id(), self._image.live):
            raise InputError(
                "the board holds another model, or none: load the one that should answer"
            )
        start = monotonic()
        results = self._stream(words)
        rate = len(words) / (monotonic() - start)
        wrong = (results != port_results(model, words)).any(axis=1)
        if not model.classes:
            values = results * model.output_steps
            error = rms_error(values, data.y)
            return BoardRun(as_values(model, values), results, int(wrong.sum()), None, error, rate)
        classes = results[:, 0]
        if (top := classes[classes != REJECTED].max(initial=0)) >= len(model.classes):
            raise CheckError(f"the board gave class {top}, which the model does not have")
        share = None if data.y is None else accuracy(classes, data.y, model.classes)
        labels = model.labels(classes).astype(object)
        return BoardRun(labels, results, int(wrong.sum()), share, None, rate)

    def _greet(self) -> None:
        """Reset the core, which clears whatever an interrupted job has left, and identify it."""
        identity = self._image and loading.identify(self._image)
        found = int.from_bytes(self.link.request(Command.HELLO, wanted=4), "little")
        if found != framing_id(self.core.info) or (
            identity and any(self._read(identity.addresses) != identity.words)
        ):
            raise InputError(
                f"the board holds another core than {self.core.path}: build and program it again"
            )

    def _held(self) -> tuple[int, int]:
        model_id, live = self._read(np.array([Register.MODEL_ID, Register.LIVE]))
        return int(model_id), int(live)

    def _read(self, addresses: Ints) -> Ints:
        payload = addresses.astype(_WORD).tobytes()
        return np.frombuffer(self.link.request(Command.READ, payload, len(payload)), _WORD)

    def _carry_out(self, operations: Iterable[loading.Operation], description: str) -> None:
        for operation in operations:
            if isinstance(operation, loading.Poll):
                self._poll(operation)
                continue
            writes, start = isinstance(operation, loading.Write), 0
            with task(description, len(operation.words)) as advance:
                while start < len(operation.words):
                    part = slice(start, start + self.link.room // (8 if writes else 4))
                    addresses, words = operation.addresses[part], operation.words[part]
                    if isinstance(operation, loading.Write):
                        pairs = np.stack([addresses, words], axis=1).astype(_WORD)
                        self.link.request(Command.WRITE, pairs.tobytes())
                    elif (wrong := self._read(addresses) != words).any():
                        address = addresses[wrong.argmax()]
                        raise CheckError(f"{operation.complaint}: see address {address:#x}")
                    start += len(words)
                    advance(len(words))

    def _poll(self, poll: loading.Poll) -> None:
        """One read does, since no sample is in flight between two of a host's jobs."""
        if self._read(np.array([poll.address]))[0] & poll.bits != poll.bits:
            raise CheckError("the core on the board has stalled")

    def _stream(self, words: Ints) -> Ints:
        info = self.core.info
        frames = info.pack_samples(words).tobytes()
        frame_bytes = len(frames) // len(words)
        result_bytes = info.result_frame.size
        sent, results = 0, bytearray()
        with task("Classifying on the board", len(words) * result_bytes) as advance:
            while len(results) < len(words) * result_bytes:
                # The core surely has room for one result beyond those that this reply takes.
                room = self.link.room
                most = ((len(results) + room) // result_bytes + 1) * frame_bytes
                payload = frames[sent : min(sent + room, most)]
                sent += len(payload)
                wanted = min(sent // frame_bytes * result_bytes - len(results), room)
                samples = len(payload) // info.sample_frame.size + 1
                clocks = samples * info.clocks_per_sample + info.latency_clocks
                results += self.link.request(Command.STREAM, payload, wanted, clocks)
                advance(wanted)
        return info.result_frame.unpack(np.frombuffer(results, np.uint8).reshape(len(words), -1))


@contextmanager
def connect(core: CoreLike, port: str, *, timeout: float = 10.0) -> Iterator[Connection]:
    """Open the board that holds ``core``. A request with no reply in ``timeout`` seconds fails."""
    core = CoreFolder.open(core)
    with _opened_port(port, timeout) as line:
        try:
            yield Connection(core, Link(line, timeout))
        except serial.SerialException as error:
            raise CheckError(f"the link to {port} broke: {error}") from error


def _opened_port(port: str, timeout: float) -> Any:
    deadline = monotonic() + min(timeout, _PORT_SECONDS)
    while True:
        try:
            return serial.Serial(
                port, BAUD, timeout=_READ_SECONDS, write_timeout=timeout, exclusive=True
            )
        except serial.SerialException as error:
            if monotonic() > deadline:
                raise InputError(f"cannot open {port}: {error.strerror or error}") from error
            sleep(0.1)
