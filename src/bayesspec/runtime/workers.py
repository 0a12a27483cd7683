"""Run independent tasks here, on local processes or on a Dask cluster, with the same results."""

import gc
import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayesspec.errors import mistake
from bayesspec.runtime.interrupts import ENDING_SIGNALS, held, started_and_stopped_whole
from bayesspec.runtime.progress import progress, silenced
from bayesspec.runtime.threads import available_cores, computing

if TYPE_CHECKING:
    from distributed import Client

# Worker processes take about a second to start, so less work than this stays in this process.
WORTH_SECONDS = 2.0
CONNECT_SECONDS = 3
FIRST_WORKER_SECONDS = 10
WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise mistake(f"`jobs` is {self.jobs}", "give 1 or more, or leave it out for all cores")

    def map[T, R](
        self, work: Callable[[T], R], tasks: Sequence[T], description: str, seconds: float
    ) -> list[R]:
        """Each task's result, in order. `seconds` guesses the time that one process would take."""
        processes = min(self.jobs or available_cores(), len(tasks))
        if not self.scheduler and (processes == 1 or seconds < WORTH_SECONDS or _is_daemon()):
            return self._here(work, tasks, description)
        pool = _cluster(self.scheduler) if self.scheduler else _processes(processes)
        with pool as executor, progress(description, len(tasks)) as done:
            with held():  # Each takes locks that the pool needs in order to stop.
                futures = [executor.submit(_on_one_core, work, task) for task in tasks]
            for count, future in enumerate(as_completed(futures), 1):
                future.result()
                done(count)
            return [future.result() for future in futures]

    def _here[T, R](self, work: Callable[[T], R], tasks: Sequence[T], description: str) -> list[R]:
        if len(tasks) == 1:  # Leaves the progress bar to the task.
            return [work(tasks[0])]
        results = []
        with progress(description, len(tasks)) as done:
            for task in tasks:
                results.append(work(task))
                done(len(results))
        return results


def _is_daemon() -> bool:
    """Such a process, as in a `multiprocessing.Pool`, may start no others."""
    from multiprocessing import current_process

    return current_process().daemon


def _on_one_core[T, R](work: Callable[[T], R], task: T) -> R:
    with computing(1), silenced():
        return work(task)


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    try:
        with started_and_stopped_whole(_pool(count)) as executor:
            yield executor
    except BrokenExecutor as error:
        fact = "a worker process was killed, most likely for want of memory"
        raise mistake(fact, "run with fewer `--jobs`, or lower `inference.draws`") from error


@contextmanager
def _pool(count: int) -> Iterator[Executor]:
    from loky import ProcessPoolExecutor

    with _deaf_children():  # It starts loky's tracker of resources, which undoes the mask.
        executor = ProcessPoolExecutor(
            count, initializer=_follow, initargs=(os.getpid(), gc.get_threshold())
        )
    try:
        with _deaf_children():
            executor.submit(int)  # The first task starts the processes.
        yield executor
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C or a hang-up reaches every process of a terminal, but none that starts in here."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    before = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        resource_tracker.ensure_running()  # Python's own, which would undo it later.
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow(parent: int, garbage_threshold: tuple[int, int, int]) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that does, even if it was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    gc.set_threshold(*garbage_threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    with _without_tracebacks(), _connect(address) as client, warnings.catch_warnings():
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            remedy = f"start one with `dask worker {address}`"
            raise mistake(f"the scheduler at {address} has no workers", remedy) from error
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CommClosedError, CancelledError, ImportError) as error:
            remedy = "see its logs; every worker needs this release of bayesspec, and enough memory"
            raise mistake(f"the cluster at {address} could not finish the work", remedy) from error


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs a crash for each result that Ctrl-C cuts off, and for a scheduler that is lost."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    with ExitStack() as restoring:
        for logger in map(logging.getLogger, ("distributed.client", "tornado.application")):
            logger.addFilter(is_plain)
            restoring.callback(logger.removeFilter, is_plain)
        yield


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        remedy = "install bayesspec with its `cluster` extra, here and on every worker"
        raise mistake("`--scheduler` needs Dask, which is not installed", remedy) from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
        raise mistake(f"no Dask scheduler answers at {address}", remedy) from error
