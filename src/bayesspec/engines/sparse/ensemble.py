"""The batches of chains, and the threads that they run on.

How many batches and chains there are depends on the model alone, and each batch has its own random
stream, so the draws are the same on any number of cores.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.sparse.blocked import BlockedDensity
from bayesspec.engines.sparse.chains import ChainBatch
from bayesspec.engines.sparse.density import Density
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.scales import Scales
from bayesspec.engines.sparse.surrogate import Surrogate
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import cores

# Chains are added until a batch's arrays have about this many cells, which hides Python's overhead.
BATCH_CELLS = 48_000
EFFECTIVE_A_CHAIN = 80
WATCH_SECONDS = 0.1


class Ensemble:
    def __init__(
        self,
        field: Field,
        scales: Scales,
        surrogate: Surrogate,
        reported: int,
        wanted: int,
        stream: Stream,
    ) -> None:
        """`wanted` is the number of effective draws, which the chains must not spread too thin."""
        each = max(min(BATCH_CELLS // field.cells, wanted // EFFECTIVE_A_CHAIN // reported), 1)
        self.field, self.chains = field, each * reported
        cells = field.cells // 4 if field.is_split else field.cells  # Most steps touch no row.
        most = np.clip(2 * cells * self.chains // BATCH_CELLS, 1, reported)
        batches = max(count for count in range(1, most + 1) if self.chains % count == 0)
        chains = self.chains // batches
        kind = BlockedDensity if field.is_split else Density
        self.batches = [
            ChainBatch(kind(field, scales, surrogate, chains), (stream / batch).generator())
            for batch in range(batches)
        ]
        self._stopping = threading.Event()

    def use(self, surrogate: Surrogate) -> None:
        for batch in self.batches:
            batch.density.use(surrogate)

    def reparameterise(self, scales: Scales) -> None:
        """Other coordinates for ψ, before the chains start."""
        for batch in self.batches:
            batch.density.scales = scales

    def repeat[T](self, work: Callable[[ChainBatch, int], T], times: int) -> list[list[T]]:
        """`work(batch, time)` for each batch and time. Ctrl-C stops all threads within a call."""

        def run(batch: ChainBatch) -> list[T]:
            results = []
            for time in range(times):
                if self._stopping.is_set():
                    break
                results.append(work(batch, time))
            return results

        if min(cores(), len(self.batches)) == 1:
            return list(map(run, self.batches))
        with ThreadPoolExecutor(cores()) as pool:
            try:
                running = [pool.submit(copy_context().run, run, batch) for batch in self.batches]
                while wait(running, WATCH_SECONDS).not_done:  # Windows cannot interrupt a lock.
                    pass
                return [future.result() for future in running]
            except BaseException:
                self._stopping.set()
                raise

    def log_density(self, points: NDArray, others: list[NDArray], z: NDArray) -> NDArray:
        """At any number of points ψ, with the same `others` and the same z."""
        chains, batches = self.batches[0].density.chains, len(self.batches)
        rounds = -(-len(points) // chains)
        padded = np.resize(points, (rounds, chains, points.shape[1]))
        logs = np.empty((rounds, chains))

        def evaluate(batch: ChainBatch, time: int) -> None:
            if (at := time * batches + self.batches.index(batch)) < rounds:
                given = batch.density.given(padded[at], *others)
                logs[at] = batch.density.at(given, z).log_density

        self.repeat(evaluate, -(-rounds // batches))
        return logs.ravel()[: len(points)]
