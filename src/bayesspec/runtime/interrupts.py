"""Ctrl-C, SIGTERM or SIGHUP ends a command promptly and quietly, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import FrameType

# Windows has no SIGHUP.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
SIGNALLED = 128  # Shells add the signal's number to this, for the exit code.
TIDYING_SECONDS = 1.0
LONGEST_HOLD_SECONDS = 5.0

_holding = threading.RLock()


@contextmanager
def ending_on_interrupt() -> Iterator[None]:
    """A command gets a moment to tidy up, and is then ended from another thread.

    Compilers run for seconds without looking at signals, and their callbacks swallow
    `KeyboardInterrupt` or turn it into other errors.
    """
    received: list[int] = []
    defaults = (signal.default_int_handler, signal.SIG_DFL)  # `nohup`, for one, sets another.
    heeded = [number for number in ENDING_SIGNALS if signal.getsignal(number) in defaults]

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # Another must not interrupt the tidying.
            sys.unraisablehook = lambda _: None
            raise KeyboardInterrupt

    try:
        for number in heeded:
            signal.signal(number, interrupt)
        threading.Thread(target=_end_after_interrupt, args=_wakeup_pair(), daemon=True).start()
        yield
    finally:
        if received:
            sys.exit(SIGNALLED + received[0])


@contextmanager
def held() -> Iterator[None]:
    """A first signal waits for the end of this short step, which must not be left half done.

    A signal mask would not do: any other thread can receive the signal for the main one.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with ExitStack() as stack:
        for number in ENDING_SIGNALS:
            stack.enter_context(_postponed(number))
        with _holding:
            yield


@contextmanager
def _postponed(number: int) -> Iterator[None]:
    before = signal.getsignal(number)
    if before in (None, signal.SIG_IGN):
        yield
        return
    received = threading.Event()

    def postpone(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT:  # A second Ctrl-C insists. A hang-up may simply come twice.
            signal.signal(number, before)
        received.set()

    try:
        signal.signal(number, postpone)
        yield
    finally:
        signal.signal(number, before)
        if received.is_set():
            signal.raise_signal(number)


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
    while (number := reader.recv(1)[0]) not in ENDING_SIGNALS:
        pass
    _wait_for_held_step()
    time.sleep(TIDYING_SECONDS)
    _wait_for_held_step()
    os._exit(SIGNALLED + number)


def _wait_for_held_step() -> None:
    if _holding.acquire(timeout=LONGEST_HOLD_SECONDS):
        _holding.release()
