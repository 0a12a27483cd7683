"""Ctrl-C ends a command promptly and quietly, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from types import FrameType

INTERRUPTED = 130
TIDYING_SECONDS = 1.0
LONGEST_HOLD_SECONDS = 5.0
SHOW_CURSOR = b"\x1b[?25h\n"

_holding = threading.RLock()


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


@contextmanager
def held() -> Iterator[None]:
    """A first Ctrl-C waits for the end of this short step, which must not be left half done.

    A signal mask would not do: any other thread can receive the signal for the main one.
    """
    before = signal.getsignal(signal.SIGINT)
    if before is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()

    def postpone(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, before)
        pressed.set()

    try:
        signal.signal(signal.SIGINT, postpone)
        with _holding:
            yield
    finally:
        signal.signal(signal.SIGINT, before)
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)


@contextmanager
def started_and_stopped_whole[T](resource: AbstractContextManager[T]) -> Iterator[T]:
    """Ctrl-C may interrupt the use of `resource`, but neither its start nor its end."""
    stack = ExitStack()
    try:
        with held():
            started = stack.enter_context(resource)
        yield started
    finally:
        with held():
            stack.close()


def _wakeup_pair() -> tuple[socket.socket, socket.socket]:
    """Python writes a signal's number here at once, even while the main thread is in C."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    return reader, writer


def _end_after_interrupt(reader: socket.socket, kept_open: socket.socket) -> None:
    while reader.recv(1)[0] != signal.SIGINT:
        pass
    _wait_for_held_step()
    time.sleep(TIDYING_SECONDS)
    _wait_for_held_step()
    with suppress(OSError):
        if os.isatty(2):  # A progress bar may have hidden it.
            os.write(2, SHOW_CURSOR)
    os._exit(INTERRUPTED)


def _wait_for_held_step() -> None:
    if _holding.acquire(timeout=LONGEST_HOLD_SECONDS):
        _holding.release()
