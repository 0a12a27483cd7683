"""A count's probability of lying in a range, and draws from that range, whatever its width.

Every count here is beta-binomial, or a limit of it: binomial as the precision grows, negative
binomial as the trials do, and Poisson as both do. So one continued fraction gives all four tails.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY, Array, log_sum_exp
from bayesspec.model.likelihood.base import Likelihood, Scales
from bayesspec.model.likelihood.families import BETA, Family

INFINITE = 1e40  # Beside any count, a limit is reached here to the last digit.
TOLERANCE = 1e-11
# A difference of two tails loses more than a digit where it is under this share of the larger.
LEAST_SHARE = 0.1
GAUSS_NODES = 6  # The error is about 5.8⁻¹² where a pole is a panel's length away.
ROUNDS_BEFORE_HALVING = 8


@dataclass(frozen=True)
class CountLaw:
    """The law of the count in each cell, to which all arrays broadcast."""

    outcome: Likelihood
    family: Family  # one with a `log_marginal`
    size: NDArray
    eta: NDArray
    scales: Scales

    def take(self, is_taken: NDArray) -> "CountLaw":
        size, eta, *scales = _taken(is_taken, self.size, self.eta, *self.scales.values())
        return replace(self, size=size, eta=eta, scales=dict(zip(self.scales, scales, strict=True)))

    @cached_property
    def as_beta_binomial(self) -> tuple[Array, Array, Array]:
        """n, α and β."""
        precision = self.scales["precision"] if self.family.conjugate else INFINITE
        if self.outcome.has_trials:
            return self.size, *BETA.around(self.eta, {"precision": precision})
        mean = np.exp(np.clip(self.eta + np.log(self.size), -150, 60))
        return INFINITE, precision, precision * INFINITE / mean

    def log_mass(self, y: NDArray) -> NDArray:
        assert self.family.log_marginal is not None
        kernel = self.family.log_marginal(NUMPY, self.outcome, y, self.size, self.eta, self.scales)
        return kernel + self.outcome.log_constant(y, self.size)

    def log_probability(self, low: NDArray, high: NDArray) -> NDArray:
        """log P(low ≤ count ≤ high), as a difference of tails wherever that keeps its digits."""
        first, starts_below = self._log_tail(low - 1)
        last, ends_below = self._log_tail(high)
        sides = [ends_below, ~starts_below]
        whole = np.select(sides, [last, first], 0.0)
        share = -np.expm1(np.select(sides, [first, last], np.logaddexp(first, last)) - whole)
        logs = whole + np.log(np.fmax(share, LEAST_SHARE))
        if (is_thin := share < LEAST_SHARE).any():
            logs[is_thin] = self.take(is_thin)._log_smooth_sum(*_taken(is_thin, low, high))
        return logs

    def draw_between(self, low: NDArray, high: NDArray, rng: Generator) -> NDArray:
        """A count from its law within the range, by rejection. Arrays are (cell,).

        A draw of the law itself suits a likely range, and a uniform one suits a flat range. Cells
        that go on refusing both move to a half of their range, chosen by its probability.
        """
        law, drawn, cells = self, np.empty(len(low)), np.arange(len(low))
        for attempt in count():
            if attempt >= ROUNDS_BEFORE_HALVING:
                middle = (low + high) // 2
                share = law.log_probability(low, middle) - law.log_probability(low, high)
                is_upper = (-rng.standard_exponential(len(low)) > share) & (low < high)
                low, high = np.where(is_upper, (middle + 1, high), (low, middle))
            true = law.family.draw(rng, law.eta, law.scales, law.outcome.link)
            y = law.outcome.simulate(rng, np.nan_to_num(true), law.size, law.scales).astype(float)
            is_left = (y < low) | (y > high)
            y[is_left], is_left[is_left] = law.take(is_left)._try_uniform(
                low[is_left], high[is_left], rng
            )
            drawn[cells] = y
            if not is_left.any():
                break
            law, (cells, low, high) = law.take(is_left), _taken(is_left, cells, low, high)
        return drawn

    def _try_uniform(self, low: NDArray, high: NDArray, rng: Generator) -> tuple[NDArray, NDArray]:
        """A count, and whether it is refused. The mass is greatest at the mode or at an end."""
        n, alpha, beta = self.as_beta_binomial
        mode = np.floor(np.nan_to_num((n + 1) * (alpha - 1) / (alpha + beta - 2))).clip(low, high)
        y = low + np.floor(rng.random(len(low)) * (high - low + 1))
        own, *peaks = self.log_mass(np.array([y, low, mode, high]))
        return y, own + rng.standard_exponential(len(y)) < np.max(peaks, axis=0)

    def _log_tail(self, k: NDArray) -> tuple[NDArray, NDArray]:
        """log P(count ≤ k) where k is below the law's centre, else log P(count > k); and which."""
        n, alpha, beta = self.as_beta_binomial
        is_below = (k < 0) | ((k < n) & ((k + 2) * (beta + 1) < (n - k + 1) * (alpha + 1)))
        logs = np.full(is_below.shape, -np.inf)
        is_inner = np.broadcast_to((k >= 0) & (k < n), logs.shape)
        if is_inner.any():
            log_h = self.log_mass(np.clip(k, 0, n))
            log_h += np.log((n - k) * (k + alpha) / (n + alpha + beta))
            below, *table = _taken(is_inner, is_below, k + 1, n - k, alpha, beta)
            a, b, c, d = np.where(below, table, [table[i] for i in (1, 0, 3, 2)])
            b, c = np.maximum(b, c), np.minimum(b, c)
            logs[is_inner] = log_h[is_inner] - np.log(c * _continued_fraction(a, b, c, d))
        return logs, is_below

    def _log_smooth_sum(self, low: NDArray, high: NDArray) -> NDArray:
        """The mass of a range that holds little of a tail, and so is nearly flat or a power law.

        Gauss's rule sums it over panels, each no longer than its distance from 0 and from n.
        """
        end = np.minimum(high, np.minimum(2 * low, (low + self.as_beta_binomial[0]) // 2))
        nodes, weights = _gauss_rule(end - low + 1)
        logs = log_sum_exp(self.log_mass((low + end) / 2 + nodes) + np.log(weights), axis=0)
        if (goes_on := end < high).any():
            rest = self.take(goes_on)._log_smooth_sum(end[goes_on] + 1, high[goes_on])
            logs[goes_on] = np.logaddexp(logs[goes_on], rest)
        return logs


def _taken(is_taken: NDArray, *arrays: Array) -> list[NDArray]:
    return [np.broadcast_to(array, is_taken.shape)[is_taken] for array in arrays]


def _continued_fraction(a: NDArray, b: NDArray, c: NDArray, d: NDArray) -> NDArray:
    """f = 1 + o₀ / (1 + e₁ / (1 + o₁ / (1 + …))), where with s = a + b + c + d − 1,

        oₘ = −(c + m) (c + d + m) (c + a + m) / ((c + 2m) (c + 2m + 1) s)
        eₘ = m (d − m) (a − m) / ((c + 2m − 1) (c + 2m) s).

    P(Beta(a, b) > Beta(c, d)) = h / (c f), with h = B(a + c, b + d) / (B(a, b) B(c, d)). That is
    symmetric in b and c, and is P(count ≤ k) at (k + 1, n − k, α, β). As a and b grow it becomes
    the incomplete beta function's fraction (DLMF 8.17.22), and like that it converges quickly
    below the centre. Terms are taken in pairs, by Steed's algorithm (DLMF 3.10(iii)).
    """
    s = a + b + c + d - 1
    f = (c * (b - 1) - a * d + s) / ((c + 1) * s)
    found, cells, inverse, change, first = f.copy(), np.arange(len(f)), 0 * f, -1 + 0 * f, 1
    while len(cells):
        # Few cells take many terms at once, which hides Python's overhead.
        m = np.arange(first, first + min(max(4096 // len(cells), 2), first + 15))[:, None]
        near, far = c + m, c + 2 * m
        even = m * (d - m) * (a - m) / ((far - 1) * far * s)
        tops = even * (c + (m - 1)) / (c + (2 * m - 2)) / (far - 1)
        tops *= (c + d + (m - 1)) * ((c + a + (m - 1)) / s)
        # 1 + oₘ, multiplied out so that nothing cancels in the limits.
        odd = near * ((near * (b - 1 - m) - a * d) / s + 2 * m + 1) + m * (m + 1)
        for top, bottom in zip(tops, odd / (far * (far + 1)) + even, strict=True):
            pull = top * inverse if first > 1 else top
            inverse = 1 / (bottom + top * inverse)
            change *= -pull * inverse
            f += change
            first += 1
        found[cells], goes_on = f, np.abs(change) > TOLERANCE * f
        cells, a, b, c, d, s, f, inverse, change = (
            x[goes_on] for x in (cells, a, b, c, d, s, f, inverse, change)
        )
    return found


def _gauss_rule(lengths: NDArray) -> tuple[NDArray, NDArray]:
    """Nodes around the middle, and weights, for a sum over this many counts: each (node, cell).

    They come from the recurrence of the discrete Chebyshev polynomials (Golub and Welsch 1969).
    """
    distinct, which = np.unique(lengths, return_inverse=True)
    j, jacobi = np.arange(1, GAUSS_NODES), np.zeros((len(distinct), GAUSS_NODES, GAUSS_NODES))
    jacobi[:, j, j - 1] = j / 2 * np.sqrt((distinct[:, None] ** 2 - j**2).clip(0) / (4 * j**2 - 1))
    nodes, vectors = np.linalg.eigh(jacobi)
    return nodes.T[:, which], vectors[:, 0].T[:, which] ** 2 * lengths
