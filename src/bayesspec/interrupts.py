"""Ctrl-C ends a command promptly and quietly, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

INTERRUPTED = 130
TIDYING_SECONDS = 1.0
SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def ending_on_interrupt() -> Iterator[None]:
    """A command gets a moment to tidy up, and is then ended from another thread.

    Compilers run for seconds without looking at signals, and their callbacks swallow
    `KeyboardInterrupt` or turn it into other errors.
    """
    pressed = threading.Event()

    def interrupt(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        pressed.set()
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
            threading.Thread(target=_end_after_interrupt, args=_wakeup_pair(), daemon=True).start()
        yield
    finally:
        if pressed.is_set():
            sys.exit(INTERRUPTED)


def _wakeup_pair() -> tuple[socket.socket, socket.socket]:
    """Python writes a signal's number here at once, even while the main thread is in C."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    return reader, writer


def _end_after_interrupt(reader: socket.socket, kept_open: socket.socket) -> None:
    while reader.recv(1)[0] != signal.SIGINT:
        pass
    time.sleep(TIDYING_SECONDS)
    with suppress(OSError):
        if os.isatty(2):  # A progress bar may have hidden it.
            os.write(2, SHOW_CURSOR)
    os._exit(INTERRUPTED)
