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

from bayesspec.engines.sparse.emulator import Emulator, Moves, learn
from bayesspec.engines.sparse.shape import Shape

FREEDOM = 4
CLOUD, POOR_YIELD = 1_200, 0.2
TEMPERING = 0.9  # widens the envelope
# Candidates may cost about as much as the step that they serve: one for so many rows and nodes.
CELLS_A_CANDIDATE, CANDIDATES_A_DRAW = 20, (8, 50)
NUDGES = (0.7, 2.0, 2.0, 4.0)
NOWHERE = -1e300
MOST_MOVES = 3_000


@dataclass(frozen=True)
class Proposal:
    log_prior: Callable[[NDArray], NDArray]
    envelope: Shape
    step_cost: int  # rows and nodes
    emulator: Emulator | None = None
    log_cap: float = 0.0
    floor: float = 0.0
    yield_: float = 0.5  # the share of the envelope's draws that are kept

    def log_density(self, points: NDArray) -> NDArray:
        return self._log_envelope(points) + np.log(self._kept(points))

    def draw(self, rng: Generator, count: int) -> tuple[NDArray, NDArray]:
        """Points, and their log density."""
        points, chances = list[NDArray](), list[NDArray]()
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
        white = self.envelope.whiten(points) + lengths * rng.standard_normal(points.shape)
        return self.envelope.colour(white)

    def improved(self, moves: Moves, unsettled: int, rng: Generator, stray: float) -> "Proposal":
        """Refitted to all moves so far. The share `stray` of its draws ignore the emulator.

        The first `unsettled` moves began where the chains were put.
        """
        late = moves.take(slice(min(unsettled, len(moves.gains) // 2), None))
        visited = np.vstack([late.origins, late.targets[late.gains > 0]])
        visited = visited[:: math.ceil(len(visited) / CLOUD)]
        proposal, moves = (
            self,
            moves.take(slice(None, None, math.ceil(len(moves.gains) / MOST_MOVES))),
        )
        for _ in range(1 if self.yield_ > POOR_YIELD else 2):
            proposal = replace(proposal, emulator=learn(moves, proposal.envelope))
            cloud, weights, _ = proposal._weighted_cloud(visited, rng)
            proposal = replace(proposal, envelope=Shape.around(cloud, weights**TEMPERING))
        _, weights, cap = proposal._weighted_cloud(visited, rng)
        kept = float(weights.mean())
        return replace(proposal, log_cap=cap, floor=stray / (1 - stray) * kept, yield_=kept)

    def _weighted_cloud(self, visited: NDArray, rng: Generator) -> tuple[NDArray, NDArray, float]:
        """Draws from the envelope, the chance that each would be kept, and the log of the cap.

        The emulator is believed only up to the heights that it has where chains have been.
        """
        cloud = self._from_envelope(rng, CLOUD * (1 if self.yield_ > POOR_YIELD else 3))
        ratios, cap = self._log_ratio(cloud), float(self._log_ratio(visited).max()) + 0.3
        candidates = np.clip(self.step_cost / CELLS_A_CANDIDATE, *CANDIDATES_A_DRAW)
        least = min(1 / candidates, np.mean(ratios > NOWHERE) / 2)
        while (weights := np.exp(np.minimum(ratios - cap, 0))).mean() < least:
            cap = min(cap - 0.3, float(np.quantile(ratios, 1 - least / 8)))
        return cloud, weights, cap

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
