"""Progress bars, drawn on a terminal's stderr and nowhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bayesspec.runtime.interrupts import started_and_stopped_whole

_is_showing: ContextVar[bool] = ContextVar("is_showing", default=False)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the amount done so far. Only the outermost bar is drawn."""
    if _is_showing.get() or not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    class KeepingCursor(Console):
        def show_cursor(self, show: bool = True) -> bool:
            return False  # Never hidden, since a process that is killed could not show it again.

    bar = Progress(console=KeepingCursor(stderr=True), transient=True)
    with silenced(), started_and_stopped_whole(bar):
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def silenced() -> Iterator[None]:
    token = _is_showing.set(True)
    try:
        yield
    finally:
        _is_showing.reset(token)
