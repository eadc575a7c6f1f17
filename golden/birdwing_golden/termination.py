"""Ending cleanly when the process is told to: no tool runs on, and no scratch folder stays."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Terminated(SystemExit):
    """A signal ends the program. The status is 128 plus its number, as a shell reports it."""


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """On SIGTERM or SIGHUP, stop every process started in the block, and raise ``Terminated``.

    By default those signals end Python at once, without running any ``finally`` or ``with``. A
    signal that is already handled or ignored, as under ``nohup``, stays so. Only the main thread
    can handle signals; in any other, this does nothing.
    """
    import psutil  # Here, so that `birdwing --help` does not wait for it.

    free = [number for number in _SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    if not free or threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = psutil.Process().children()

    def end(number: int, frame: object) -> None:
        if isinstance(sys.exception(), Terminated):
            return  # `timeout` signals twice, and the second must not cut the clean-up short.
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                # Tools start tools of their own, as g++ does cc1plus, and pass no signal on.
                for process in [] if child in earlier else [child, *child.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.terminate()
        raise Terminated(128 + number)

    try:
        for number in free:
            signal.signal(number, end)
        yield
    finally:
        for number in free:
            signal.signal(number, signal.SIG_DFL)
