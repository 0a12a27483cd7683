"""The law of rows' outcomes, given everything else."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bayesspec.model.arrays import NUMPY, Array, Arrays
from bayesspec.model.likelihood.base import NEVER, ZEROS, Likelihood, Scales
from bayesspec.model.likelihood.levels import Levelled


@dataclass(frozen=True)
class Law:
    """With `ZEROS` among its scales, it is π p(y | true value 0) + (1 − π) p(y | mu).

    Arrays broadcast to (row, draw).
    """

    outcome: Likelihood
    mu: Array
    scales: Scales

    @property
    def mean(self) -> Array:
        return less_zeros(self.outcome.mean(self.mu, self.scales), self.scales)

    def take(self, position: int) -> "Law":
        """That of one of the rows."""
        one = slice(position, position + 1)
        scales = {name: x[one] if np.ndim(x) == 2 else x for name, x in self.scales.items()}
        return Law(self.outcome, self.mu[..., one, :], scales)

    def shares(self) -> Array:
        """Of each level: (level, row, draw)."""
        assert isinstance(self.outcome, Levelled)
        return self.outcome.shares(self.mu, self.scales)

    def tallies(self, rng: Generator, size: Array) -> Array:
        """The counts by level that are behind `draw`: (row, draw, level)."""
        assert isinstance(self.outcome, Levelled)
        return self.outcome.tallies(rng, self.mu, size, self.scales)

    def draw(self, rng: Generator, size: Array) -> Array:
        outcome, mu, scales = self.outcome, self.mu, self.scales
        if ZEROS not in scales:
            return outcome.simulate(rng, mu, size, scales)
        is_zero = rng.random(np.shape(mu)) < scales[ZEROS]
        drawn = outcome.simulate(rng, np.where(is_zero, 0, mu), size, scales)
        return drawn if outcome.is_gaussian else np.where(is_zero, 0, drawn)

    def cdf(self, y: Array, size: Array) -> Array:
        """P(outcome ≤ y)."""
        outcome, scales = self.outcome, self.scales
        below = outcome.cdf(y, size, self.mu, scales)
        if ZEROS not in scales:
            return below
        at_zero = outcome.cdf(y, size, 0.0, scales) if outcome.is_gaussian else y >= 0
        return below + scales[ZEROS] * (at_zero - below)

    def quantile(self, p: Array, size: Array) -> Array:
        """Under normal errors a row is zero or is not, so π is 0 or 1."""
        outcome, scales = self.outcome, self.scales
        if ZEROS not in scales or outcome.is_gaussian:
            return outcome.quantile(p, size, less_zeros(self.mu, scales), scales)
        rest = (p - scales[ZEROS]) / np.maximum(1 - scales[ZEROS], 1e-300)
        inner = outcome.quantile(np.where(rest > 0, rest, 0.5), size, self.mu, scales)
        return np.where(rest > 0, inner, 0)

    def log_density(self, y: Array, size: Array) -> Array:
        """`y` is as `Likelihood.observations` has it."""
        outcome, scales = self.outcome, self.scales
        logs = outcome.log_likelihood(
            y, size, outcome.link.forward(outcome.off_bounds(self.mu)), scales
        )
        if ZEROS not in scales:
            return logs
        logs = np.where(y == 0, NEVER, logs) if is_hurdle(outcome) else logs
        return with_zeros(NUMPY, logs, outcome.log_at_zero(y, size), scales[ZEROS])


def less_zeros(mean: Array, scales: Scales) -> Array:
    """The mean of all rows, from that of the rows that are not zero."""
    return np.where(scales[ZEROS] < 1, mean * (1 - scales[ZEROS]), 0) if ZEROS in scales else mean


def is_hurdle(outcome: Likelihood) -> bool:
    """Whether only `zeros` can give an outcome of exactly zero."""
    return not (outcome.is_discrete or outcome.is_gaussian)


def with_zeros(xp: Arrays, log_rest: Array, log_at_zero: Array, share: Array) -> Array:
    return xp.logaddexp(xp.log(share) + log_at_zero, xp.log1p(-share) + log_rest)
