"""Likelihoods of counts: successes in trials, and events in an exposure."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.messages import Message
from bayesspec.model.arrays import NUMPY, Array, Arrays, log_gamma
from bayesspec.model.likelihood.base import BambiFamily, Likelihood, Scales
from bayesspec.model.likelihood.links import LOG, LOGIT

LARGEST_POISSON_MEAN = 1e18
WIDE_RANGE = 1_000


class Count(Likelihood):
    is_count = is_total = is_discrete = has_known_error = takes_zeros = True

    @abstractmethod
    def variance(self, mu: Array, size: Array) -> Array:
        """Of the count, which under a canonical link is also the information about x."""

    def error_variance(self, mu: Array, size: Array, scales: Scales) -> Array:
        return 1 / self.variance(mu, size)

    def pooled(self, y: Array, size: Array) -> float:
        return float(self.rough(y.sum(), size.sum()))

    def within(self, low: NDArray, high: NDArray, size: NDArray) -> NDArray:
        """The middle; but a wide range's high end may only stand for "any more".

        There the middle gives way to what the rows' rate would give.
        """
        usual = self.pooled(np.nan_to_num(low), np.nan_to_num(size)) * size
        return np.minimum((low + high) / 2, np.maximum(low + WIDE_RANGE / 2, usual.round()))

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        """By bisection, between the bounds of Cantelli's inequality."""
        mean, variance = np.nan_to_num(mu * size), np.nan_to_num(self.variance(mu, size))
        odds = np.clip(p / (1 - p), 1e-12, None)
        low = np.floor(np.maximum(mean - np.sqrt(variance / odds), 0)) - 1
        high = np.ceil(mean + np.sqrt(variance * odds))
        for _ in range(math.ceil(math.log2(np.max(high - low, initial=1)))):
            middle = np.ceil((low + high) / 2)
            is_enough = self.cdf(middle, size, mu, scales) >= p
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return high


class Binomial(Count):
    name = "binomial"
    outcome = "binomial"
    symbols = "successes ~ Binomial(trials, true)"
    ratio = Message("odds ratio")
    link = LOGIT
    families = ("beta", "logit-normal", "none")
    has_trials = True
    in_bambi: ClassVar = {
        "none": BambiFamily(
            "binomial", "p", with_zeros="zero_inflated_binomial", of_one_trial="bernoulli"
        ),
        "beta": BambiFamily("beta_binomial", other="kappa"),
    }

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return y * x - size * xp.softplus(x)

    def log_constant(self, y: Array, size: Array) -> Array:
        return log_factorial(size) - log_factorial(y) - log_factorial(size - y)

    def cdf(self, y: Array, size: Array, mu: Array, scales: Scales) -> Array:
        k = np.floor(y)
        inner = scipy.special.betainc(np.maximum(size - k, 1), np.maximum(k, 0) + 1, 1 - mu)
        return np.where(k < 0, 0, np.where(k >= size, 1, inner))

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        return rng.binomial(np.round(size).astype(np.int64), mu)

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        return pm.Binomial.dist(size.astype(int), mu)

    def mirrored(self, y: NDArray, size: NDArray) -> NDArray:
        return size - y

    def rough(self, y: Array, size: Array) -> Array:
        return (y + 0.5) / (size + 1)

    def variance(self, mu: Array, size: Array) -> Array:
        return size * mu * (1 - mu)


class Poisson(Count):
    name = "poisson"
    outcome = "poisson"
    symbols = "events ~ Poisson(exposure × true)"
    ratio = Message("rate ratio")
    link = LOG
    families = ("gamma", "log-normal", "none")
    in_bambi: ClassVar = {
        "none": BambiFamily("poisson", with_zeros="zero_inflated_poisson", takes_weights=True),
        "gamma": BambiFamily(
            "negativebinomial",
            other="alpha",
            with_zeros="zero_inflated_negativebinomial",
            takes_weights=True,
        ),
    }

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return y * x - size * xp.exp(x)

    def log_constant(self, y: Array, size: Array) -> Array:
        return y * np.log(size) - log_factorial(y)

    def cdf(self, y: Array, size: Array, mu: Array, scales: Scales) -> Array:
        return np.where(y < 0, 0, NUMPY.gammaincc(np.floor(np.maximum(y, 0)) + 1, size * mu))

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        return rng.poisson(np.minimum(size * mu, LARGEST_POISSON_MEAN))

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        return pm.Poisson.dist(pm.math.minimum(mu * size, LARGEST_POISSON_MEAN))

    def rough(self, y: Array, size: Array) -> Array:
        return (y + 0.5) / size

    def centre(self, y: NDArray, size: NDArray) -> float:
        return math.log(self.pooled(y, size))

    def variance(self, mu: Array, size: Array) -> Array:
        return size * mu


def log_factorial(count: Array) -> Array:
    return log_gamma(NUMPY, count + 1.0)
