"""The teams of chains, and the threads that they run on.

How many teams and lanes there are depends on the model alone, and each team has its own random
stream, so the draws are the same on any number of cores.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.sparse.chains import Team
from bayesspec.engines.sparse.density import Density
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.scales import Scales
from bayesspec.engines.sparse.surrogate import Surrogate
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import cores

# Lanes are added until a team's arrays have about this many cells, which hides Python's overhead.
TEAM_CELLS = 48_000
EFFECTIVE_A_LANE = 80
WATCH_SECONDS = 0.1


class Crew:
    def __init__(
        self,
        field: Field,
        scales: Scales,
        surrogate: Surrogate,
        chains: int,
        wanted: int,
        stream: Stream,
    ) -> None:
        """`wanted` is the number of effective draws, which the lanes must not spread too thin."""
        each = max(min(TEAM_CELLS // field.cells, wanted // EFFECTIVE_A_LANE // chains), 1)
        self.field, self.lanes = field, each * chains
        most = np.clip(2 * field.cells * self.lanes // TEAM_CELLS, 1, chains)
        teams = max(count for count in range(1, most + 1) if self.lanes % count == 0)
        lanes = self.lanes // teams
        self.teams = [
            Team(Density(field, scales, surrogate, lanes), (stream / team).generator())
            for team in range(teams)
        ]
        self._stopping = threading.Event()

    def use(self, surrogate: Surrogate) -> None:
        for team in self.teams:
            team.density.use(surrogate)

    def repeat[T](self, work: Callable[[Team, int], T], times: int) -> list[list[T]]:
        """`work(team, time)` for each team and time. Ctrl-C stops every thread within one call."""

        def run(team: Team) -> list[T]:
            results = []
            for time in range(times):
                if self._stopping.is_set():
                    break
                results.append(work(team, time))
            return results

        if min(cores(), len(self.teams)) == 1:
            return list(map(run, self.teams))
        with ThreadPoolExecutor(cores()) as pool:
            try:
                running = [pool.submit(copy_context().run, run, team) for team in self.teams]
                while wait(running, WATCH_SECONDS).not_done:  # Windows cannot interrupt a lock.
                    pass
                return [future.result() for future in running]
            except BaseException:
                self._stopping.set()
                raise

    def log_density(self, points: NDArray, others: list[NDArray], z: NDArray) -> NDArray:
        """At any number of points ψ, with the same `others` and the same z."""
        lanes, teams = self.teams[0].density.lanes, len(self.teams)
        batches = -(-len(points) // lanes)
        padded = np.resize(points, (batches, lanes, points.shape[1]))
        logs = np.empty((batches, lanes))

        def evaluate(team: Team, time: int) -> None:
            if (batch := time * teams + self.teams.index(team)) < batches:
                given = team.density.given(padded[batch], *others)
                logs[batch] = team.density.at(given, z).log_density

        self.repeat(evaluate, -(-batches // teams))
        return logs.ravel()[: len(points)]
