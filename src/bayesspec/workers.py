"""Run independent tasks here, on local processes, or on a Dask cluster. The results are the same."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass

from bayesspec.errors import mistake
from bayesspec.progress import progress, silenced
from bayesspec.threads import available_cores, computing

# Worker processes take about a second to start, so less work than this stays in this process.
WORTH_SECONDS = 2.0
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    scheduler: str | None = None

    def map[T, R](
        self, work: Callable[[T], R], tasks: Sequence[T], description: str, seconds: float
    ) -> list[R]:
        """Each task's result, in order. `seconds` guesses the time that one process would take."""
        processes = min(self.jobs or available_cores(), len(tasks))
        if not self.scheduler and (processes == 1 or seconds < WORTH_SECONDS):
            return self._here(work, tasks, description)
        pool = _cluster(self.scheduler) if self.scheduler else _processes(processes)
        with pool as executor, progress(description, len(tasks)) as done:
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


def _on_one_core[T, R](work: Callable[[T], R], task: T) -> R:
    with computing(1), silenced():
        return work(task)


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(count, timeout=30, initializer=_ignore_interrupts)
    try:
        yield executor
    except BrokenExecutor as error:
        fact = "a worker process was killed, most likely for want of memory"
        raise mistake(fact, "run with fewer `--jobs`, or lower `inference.draws`") from error
    finally:
        executor.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches every process of the terminal; the parent is the one to act on it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        remedy = "install bayesspec with its `cluster` extra, here and on every worker"
        raise mistake("`--scheduler` needs Dask, which is not installed", remedy) from error
    remedy = "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise mistake(f"no Dask scheduler answers at {address}", remedy) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            remedy = f"start one with `dask worker {address}`"
            raise mistake(f"the scheduler at {address} has no workers", remedy) from error
        yield client.get_executor(pure=False)
