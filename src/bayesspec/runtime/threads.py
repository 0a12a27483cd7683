"""Work on a (row, draw) array in blocks that fit the processor's cache, on several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

import numpy as np
from threadpoolctl import ThreadpoolController

from bayesspec.runtime.progress import progress

BLOCK_CELLS = 65_536
# With fewer blocks than this, starting threads costs more than it saves.
FEWEST_TO_SHARE = 8
FEWEST_TO_SHOW = 1_000  # about a second's work
BLAS_THREADS = "OPENBLAS_NUM_THREADS"

_cores: ContextVar[int] = ContextVar("cores", default=1)


def available_cores() -> int:
    """Those that this process may use, within a container's quota."""
    from loky import cpu_count

    return cpu_count()


def cores() -> int:
    return _cores.get()


@contextmanager
def computing(jobs: int | None = None) -> Iterator[None]:
    """Compute on `jobs` cores. BLAS gets one, so that its sums do not depend on that number.

    Infinities are values here: a heavy-tailed proposal overflows and gets no weight, and a user's
    `log(0)` is found by looking at the result. Over a third of ordinary runs make one, in a dozen
    different functions, so NumPy's warnings are off for all of them and results are checked.
    """
    # Freeing one large array teaches glibc to keep smaller ones' memory. Without it, every
    # temporary array is paged in afresh, which makes block arithmetic five times slower.
    np.empty(30_000_000, np.uint8)
    token = _cores.set(jobs or available_cores())
    try:
        with np.errstate(all="ignore"), _one_blas_thread():
            yield
    finally:
        _cores.reset(token)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """SciPy's own BLAS may be loaded midway, so the environment limits it. It ends like NumPy's."""
    loaded, stated = ThreadpoolController(), os.environ.get(BLAS_THREADS)
    before = {one["filepath"]: one["num_threads"] for one in loaded.select(user_api="blas").info()}
    os.environ[BLAS_THREADS] = "1"
    try:
        with loaded.limit(limits=1):
            yield
    finally:
        os.environ.pop(BLAS_THREADS, None)
        os.environ.update({} if stated is None else {BLAS_THREADS: stated})
        if (threads := max(before.values(), default=1)) > 1:
            for library in ThreadpoolController().select(user_api="blas").lib_controllers:
                library.set_num_threads(before.get(library.filepath, threads))


def blocks(count: int, width: int) -> list[slice]:
    """Slices of `count` items that are each `width` cells wide."""
    step = max(1, BLOCK_CELLS // max(width, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def suits_one_thread(cells: int) -> bool:
    """Whether work is too little to share in blocks, yet outweighs the Python around it."""
    return BLOCK_CELLS / 2 <= cells < FEWEST_TO_SHARE * BLOCK_CELLS


def in_order[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map`, on threads, never far ahead of its reader. A long one shows how much is left."""
    if len(items) < FEWEST_TO_SHOW:
        yield from _mapped(work, items)
        return
    with progress("Summarising", len(items)) as done:
        for count, result in enumerate(_mapped(work, items), 1):
            done(count)
            yield result


def _mapped[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    if cores() == 1 or len(items) < FEWEST_TO_SHARE:
        yield from map(work, items)
        return
    alone = copy_context()
    alone.run(_cores.set, 1)
    with ThreadPoolExecutor(cores()) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(alone.copy().run, work, item))
            if len(running) > 4 * cores():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
