"""The law from which new scales ψ are proposed, whatever the present ones.

It is the emulated posterior, held between two multiples of a Student-t envelope:

    q(ψ) ∝ t(ψ) × (floor + min(prior(ψ) exp(emulator(ψ)) / t(ψ), cap) / cap)

So it is drawn exactly by rejection, has heavy tails however the emulator extrapolates, and takes
any shape in between: skewed, bounded or bent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.sparse.emulator import Ellipse, Emulator, Moves, learn

FREEDOM = 4
CLOUD, REFITS = 1_200, 1
TEMPERING = 0.9  # widens the envelope
# Candidates may cost about as much as the step that they serve: one for so many rows and nodes.
CELLS_A_CANDIDATE, CANDIDATES_A_DRAW = 20, (8, 100)
NUDGES = (0.7, 2.0, 2.0, 4.0)
NOWHERE = -1e300
MOST_MOVES = 3_000


@dataclass(frozen=True)
class Proposal:
    log_prior: Callable[[NDArray], NDArray]
    envelope: Ellipse
    step_cost: int  # rows and nodes
    emulator: Emulator | None = None
    log_cap: float = 0.0
    floor: float = 0.0
    yield_: float = 0.5  # the share of the envelope's draws that are kept

    def log_density(self, points: NDArray) -> NDArray:
        return self._log_envelope(points) + np.log(self._kept(points))

    def draw(self, rng: Generator, count: int) -> tuple[NDArray, NDArray]:
        """Points, and their log density."""
        points, chances = [], []
        while (missing := count - sum(map(len, points))) > 0:
            candidates = self._from_envelope(rng, min(int(missing / self.yield_) + 20, 4 * CLOUD))
            chance = self._kept(candidates)
            is_kept = rng.random(len(chance)) * (1 + self.floor) < chance
            points.append(candidates[is_kept])
            chances.append(chance[is_kept])
        found = np.concatenate(points)[:count]
        return found, self._log_envelope(found) + np.log(np.concatenate(chances)[:count])

    def near_centre(self, rng: Generator, count: int) -> NDArray:
        """Possible points, about as far apart as draws from the posterior but never wild."""
        points = self.draw(rng, 2 * count)[0]
        return rng.permutation(points[np.argsort(self._log_envelope(points))[count:]])

    def nudged(self, points: NDArray, rng: Generator) -> NDArray:
        """A step of a random walk, which reaches what the emulator has missed."""
        lengths = rng.choice(NUDGES, (len(points), 1)) / math.sqrt(points.shape[1])
        return points + lengths * rng.standard_normal(points.shape) @ self.envelope.factor.T

    def improved(self, moves: Moves, unsettled: int, rng: Generator, stray: float) -> "Proposal":
        """Refitted to all moves so far. The share `stray` of its draws ignore the emulator.

        The first `unsettled` moves began where the chains were put.
        """
        late = moves.take(slice(min(unsettled, len(moves.gains) // 2), None))
        visited = np.vstack([late.origins, late.targets[late.gains > 0]])
        visited = visited[:: math.ceil(len(visited) / CLOUD)]
        proposal = replace(
            self, emulator=learn(moves.take(slice(-MOST_MOVES, None)), self.envelope)
        )
        candidates = np.clip(self.step_cost / CELLS_A_CANDIDATE, *CANDIDATES_A_DRAW)
        for refit in range(REFITS + 1):
            cloud = proposal._from_envelope(rng, CLOUD)
            ratios = proposal._log_ratio(cloud)
            least = min(1 / candidates, np.mean(ratios > NOWHERE) / 2)
            # The emulator is believed only up to the heights that it has where chains have been.
            cap = float(proposal._log_ratio(visited).max()) + 0.3
            while (weights := np.exp(np.minimum(ratios - cap, 0))).mean() < least:
                cap = min(cap - 0.3, float(np.quantile(ratios, 1 - least / 8)))
            if refit < REFITS:
                proposal = replace(proposal, envelope=Ellipse.around(cloud, weights**TEMPERING))
        floor = stray / (1 - stray) * float(weights.mean())
        return replace(proposal, log_cap=cap, floor=floor, yield_=float(weights.mean()))

    def _from_envelope(self, rng: Generator, count: int) -> NDArray:
        white = rng.standard_normal((count, len(self.envelope.centre)))
        return self.envelope.colour(white * np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (count, 1))))

    def _log_envelope(self, points: NDArray) -> NDArray:
        squares = np.sum(self.envelope.whiten(points) ** 2, axis=1)
        return -(FREEDOM + points.shape[1]) / 2 * np.log1p(squares / FREEDOM)

    def _log_ratio(self, points: NDArray) -> NDArray:
        assert self.emulator
        ratio = self.log_prior(points) + self.emulator(points) - self._log_envelope(points)
        return np.where(np.isfinite(ratio), ratio, NOWHERE)

    def _kept(self, points: NDArray) -> NDArray:
        """Proportional to the chance that a draw from the envelope is kept."""
        is_possible = self.log_prior(points) > -math.inf
        if not self.emulator:
            return is_possible.astype(float)
        height = np.exp(np.minimum(self._log_ratio(points) - self.log_cap, 0))
        return is_possible * (self.floor + height)
