"""Likelihoods of outcomes that are one of a few levels, each with a score.

The true value is the mean score, and one outcome is that of one rating or one trial.
"""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.messages import Message
from bayesspec.model.arrays import NUMPY, Array, Arrays, logistic
from bayesspec.model.likelihood.base import BambiFamily, Likelihood, Scales
from bayesspec.model.likelihood.discrete import Binomial
from bayesspec.model.likelihood.links import LOGIT
from bayesspec.model.priors.prior import Prior

FAR = 500.0  # stands for the cutpoints at infinity
BISECTIONS = 50


class Levelled(Likelihood):
    link = LOGIT
    is_discrete = True

    @property
    def names(self) -> tuple[str, ...]:
        assert self.levels
        return self.levels.names

    @property
    def scores(self) -> NDArray:
        assert self.levels
        return np.array(self.levels.scores)

    @property
    def support(self) -> tuple[float, float]:
        return float(self.scores.min()), float(self.scores.max())

    @abstractmethod
    def shares(self, mu: Array, scales: Scales) -> NDArray:
        """Each level's probability: (level, ...)."""

    def mean(self, mu: Array, scales: Scales) -> Array:
        return np.tensordot(self.scores, self.shares(mu, scales), 1)

    def cdf(self, y: Array, size: Array, mu: Array, scales: Scales) -> Array:
        pairs = zip(self.scores, self.shares(mu, scales), strict=True)
        return sum(share * (score <= y) for score, share in pairs)

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        order = np.argsort(self.scores)
        below = np.cumsum(self.shares(mu, scales)[order[:-1]], axis=0)
        return self.scores[order][np.sum(below < p, axis=0)]

    def tallies(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> NDArray:
        """How many of `size` outcomes are at each level: (..., level)."""
        shares = np.moveaxis(self.shares(mu, scales), 0, -1)
        return rng.multinomial(np.round(size).astype(np.int64), shares)

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        total = self.tallies(rng, mu, size, scales) @ self.scores
        return total if self.is_total else total / size


class Rating(Levelled):
    """The cumulative logit (McCullagh 1980): P(above level k) = logistic(x − c_k).

    The cutpoints c have a mean of zero, so that `intercept` is their common level, and even sides
    in `versus` are even. Their parameters are the gaps between them.
    """

    name = "rating"
    outcome = "rating"
    symbols = Message("P(rating is above a level) = logistic(linear predictor − its cut)")
    in_bambi: ClassVar = {"none": BambiFamily("cumulative", "p")}
    in_words = Message(
        "The true value is the mean score of its ratings. "
        "A predictor shifts the odds of passing every level alike."
    )
    ratio = Message("odds ratio of a higher level")
    has_size = False

    @property
    def scales(self) -> tuple[str, ...]:
        return tuple(f"gap({name})" for name in self.names[1:-1])

    def default_scales(self, unit: float, size: NDArray, has_ranges: bool) -> dict[str, Prior]:
        """If all shares of the levels are as likely, a gap is about 5 / levels."""
        return dict.fromkeys(self.scales, Prior("half_student_t", (3.0, 8 / len(self.names))))

    def rough_scales(self, y: NDArray, size: NDArray, sd: float) -> dict[str, float]:
        counts = np.bincount(self._positions(y), minlength=len(self.names)) + 0.5
        cuts = LOGIT.forward(np.cumsum(counts)[:-1] / counts.sum())
        return dict(zip(self.scales, np.diff(cuts).tolist(), strict=True))

    def derived(self, scales: Scales) -> dict[str, Array]:
        names = (f"cut({low}, {high})" for low, high in pairwise(self.names))
        return dict(zip(names, self.cuts(scales), strict=True)) if self.scales else {}

    def cuts(self, scales: Scales) -> list[Array]:
        ends = list(accumulate((scales[name] for name in self.scales), initial=np.float64(0)))
        return [end - sum(ends) / len(ends) for end in ends]

    def _positions(self, y: Array) -> Array:
        middles = (self.scores[1:] + self.scores[:-1]) / 2
        return (
            middles.searchsorted(y)
            if isinstance(y, np.ndarray)
            else sum((y > m) * 1 for m in middles)
        )

    def _of_levels(self, xp: Arrays, y: Array, *columns: list[Array]) -> Iterator[Array]:
        """For each y, its level's entry in each of `columns`, which are numbers or (draw,)."""
        position = self._positions(y)
        for values in columns:
            blank = 0 * sum(values)
            table = xp.stack([value + blank for value in values])
            yield table[position] if table.ndim == 1 else table[position, np.arange(table.shape[1])]

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        """logistic(b − x) − logistic(a − x) = logistic(b − x) logistic(x − a) (1 − e^(a − b))."""
        cuts, gaps = self.cuts(scales), [xp.log(-xp.expm1(-scales[name])) for name in self.scales]
        low, high, gap = self._of_levels(xp, y, [-FAR, *cuts], [*cuts, FAR], [0.0, *gaps, 0.0])
        return gap - xp.softplus(x - high) - xp.softplus(low - x)

    def shift(self, y: Array, size: Array, scales: Scales) -> Array:
        cuts = self.cuts(scales)
        middles = [(a + b) / 2 for a, b in pairwise([cuts[0], *cuts, cuts[-1]])]
        return next(self._of_levels(NUMPY, y, middles))

    def _above(self, mu: Array, scales: Scales, xp: Arrays = NUMPY) -> list[Array]:
        return [mu / (mu + (1 - mu) * xp.exp(cut)) for cut in self.cuts(scales)]

    def shares(self, mu: Array, scales: Scales) -> NDArray:
        above = np.nan_to_num(self._above(mu, scales))
        return np.maximum(-np.diff(above, axis=0, prepend=1, append=0), 0)

    def mean(self, mu: Array, scales: Scales) -> Array:
        return self._mean_given(self._above(mu, scales))

    def mean_over(self, x: Array, variance: Array, scales: Scales) -> Array:
        logits = (LOGIT.of_normal_mean(x - cut, variance) for cut in self.cuts(scales))
        return self._mean_given([logistic(NUMPY, each) for each in logits])

    def _mean_given(self, above: list[Array]) -> Array:
        steps = zip(np.diff(self.scores), above, strict=True)
        return self.scores[0] + sum(step * share for step, share in steps)

    def suggested(self, sums: NDArray, scales: Scales) -> NDArray:
        """By bisection. The mean is kept off the lowest and highest scores."""
        mean, margin = sums[0] / sums[1], np.ptp(self.scores) / 200
        wanted, mu = mean.clip(self.scores[0] + margin, self.scores[-1] - margin), 0.5 + 0 * mean
        for step in 0.5 ** np.arange(2, BISECTIONS):
            mu = mu + np.where(self.mean(mu, scales) < wanted, step, -step)
        return mu

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        mark = pm.Uniform.dist(0 * mu, 1)
        return self._mean_given([mark < share for share in self._above(mu, scales, pm.math)])

    def mirrored(self, y: NDArray, size: NDArray) -> NDArray:
        return self.scores[::-1][self._positions(y)]

    def rough(self, y: Array, size: Array) -> Array:
        return (self._positions(y) + 0.5) / len(self.names)

    def error_variance(self, mu: Array, size: Array, scales: Scales) -> Array:
        """K equally likely levels give the information (1 − 1 / K²) / 3."""
        return 3 / (1 - len(self.names) ** -2) / size


class Categories(Levelled):
    """A multinomial, which is exactly a chain of binomials.

    Each link is one category out of the trials that those before it have left, and the last level
    takes the rest. `mu` and `x` have the links on their first axis, and so has `y` in the density.
    """

    name = "categories"
    outcome = "categories"
    symbols = Message("each category ~ Binomial(the trials that are left, its true share of them)")
    in_words = Message(
        "The true value is the mean score of a trial. Each category in turn takes a share of the "
        "trials that are left, with a curve and parameters of its own."
    )
    ratio = Binomial.ratio
    families = Binomial.families
    is_total = True

    def shares(self, mu: Array, scales: Scales) -> NDArray:
        shares = np.ones((len(mu) + 1, *mu.shape[1:]))
        for position, own in enumerate(mu):  # The last has what is left so far.
            np.multiply(shares[-1], own, out=shares[position])
            shares[-1] -= shares[position]
        return shares

    def observations(self, rows: Rows) -> NDArray:
        unknown = np.full((len(rows), len(self.names)), np.nan)
        return (unknown if rows.tallies is None else rows.tallies).T[: len(self.names) - 1]

    def summands(self, rows: Rows) -> NDArray:
        return np.vstack([super().summands(rows), self.observations(rows)])

    def suggested(self, sums: NDArray, scales: Scales) -> NDArray:
        return Binomial().rough(sums[2:], self.left(sums[2:], sums[1]))

    def left(self, y: NDArray, size: Array) -> NDArray:
        """Each link's trials."""
        return size - (np.cumsum(y, axis=0) - y)

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return Binomial().log_kernel(xp, y, self.left(y, size), x, scales).sum(axis=0)

    def log_likelihood(self, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return Binomial().log_likelihood(y, self.left(y, size), x, scales).sum(axis=0)

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        raise TypeError("each link is a model of its own")

    def pooled(self, y: Array, size: Array) -> float:
        return float(y.sum() / size.sum())

    def error_variance(self, mu: Array, size: Array, scales: Scales) -> Array:
        return 1 / size
