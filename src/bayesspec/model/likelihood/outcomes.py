"""How an outcome is a noisy look at a true value. Each likelihood is one row of `OUTCOMES`.

Throughout, `y` is the successes, events or value, `size` is the trials, exposure, se or weight,
and `x` is a true value on the link scale.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY, Array, Arrays, log_gamma, logistic, median
from bayesspec.model.priors.distributions import normal
from bayesspec.spec.outcomes import KEYS

type Scales = Mapping[str, Array]  # precision, spread, nu, noise: whichever the model has

LARGEST_POISSON_MEAN = 1e18
SMALLEST_RATE, LARGEST_SHARE = 1e-100, 1 - 1e-15


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Arrays, Array], Array]
    support: tuple[float, float]
    of_normal_mean: Callable[[Array, Array], Array]  # (m, v): g(E g⁻¹(x)) for x ~ Normal(m, v)
    has_units: bool = False


def _logit_of_normal_mean(mean: Array, variance: Array) -> Array:
    """By the trapezoid rule in z, whose error is about exp(−2π² / (h max(h, sd))) at a step h.

    Goodwin (1949). The rarer outcome's share is summed, which keeps its digits near 0 and 1; its
    integrand peaks at a z of up to sd.
    """
    sd = np.sqrt(variance)
    widest = float(np.clip(np.max(sd), 1.25, 30))
    z = np.arange(-5, 5 + min(np.max(sd), 5), 1.25 / widest)
    weights, rarer = np.exp(-(z**2) / 2), -np.abs(mean)
    share = sum(w * logistic(NUMPY, rarer + sd * at) for w, at in zip(weights, z, strict=True))
    share = share / weights.sum()
    return np.copysign(np.log(share) - np.log1p(-share), mean)


LOGIT = Link("logit", lambda p: np.log(p) - np.log1p(-p), logistic, (0, 1), _logit_of_normal_mean)
LOG = Link("log", np.log, lambda xp, x: xp.exp(x), (0, math.inf), lambda m, v: m + v / 2)
IDENTITY = Link(
    "identity", lambda x: x, lambda xp, x: x, (-math.inf, math.inf), lambda m, v: m, has_units=True
)


@dataclass(frozen=True)
class Outcome:
    keys: tuple[str, str]
    symbols: str
    link: Link
    families: tuple[str, ...]  # the first is the default
    is_count: bool
    log_kernel: Callable[[Arrays, Array, Array, Array, Scales], Array]  # (xp, y, size, x, scales)
    log_constant: Callable[[Array, Array], Array]  # (y, size): the rest of the log likelihood
    rough: Callable[[Array, Array], Array]  # (y, size): the observed value, kept off the bounds
    centre: Callable[[Array, Array], float]  # (y, size): where the default intercept is centred
    error_variance: Callable[[Array, Array, Scales], Array]  # (true, size, scales), link scale
    simulate: Callable[[Generator, Array, Array, Scales], Array]  # (rng, true, size, scales)
    scales: tuple[str, ...] = ()
    has_trials: bool = False  # whole ones, each a success or a failure

    def observed(self, y: Array, size: Array) -> Array:
        return y / size if self.is_count else y

    def weights(self, size: Array) -> Array:
        """How much of the population each row is: its trials, exposure or weight, or else 1."""
        return size if self.is_count or self.scales else np.ones_like(size)

    def pooled(self, y: Array, size: Array) -> float:
        """The one value that all rows together suggest."""
        if self.is_count:
            return float(self.rough(y.sum(), size.sum()))
        return float(np.average(y, weights=1 / self.relative_variance(y, size)))

    def relative_variance(self, true: Array, size: Array) -> Array:
        """The error variance, in units of the squared noise where that is a parameter."""
        return self.error_variance(true, size, dict.fromkeys(self.scales, 1.0))

    def off_bounds(self, true: Array) -> Array:
        """True values at which the link is finite, since a drawn rate can round to 0 or 1."""
        if not self.is_count:
            return true
        return np.clip(true, SMALLEST_RATE, LARGEST_SHARE if self.has_trials else None)

    def log_likelihood(self, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return self.log_kernel(NUMPY, y, size, x, scales) + self.log_constant(y, size)


def data_scale(outcome: Outcome, y: NDArray, size: NDArray) -> float:
    """`s`: the rows' dispersion, or 1 on a scale without units."""
    return dispersion(outcome, y, size) if outcome.link.has_units else 1.0


def dispersion(outcome: Outcome, y: NDArray, size: NDArray) -> float:
    """On the link scale, the larger of the observed values' sd and a median row's error."""
    observed = outcome.link.forward(outcome.rough(y, size))
    spread = float(np.std(observed, ddof=1)) if np.ptp(observed) else 0.0
    if outcome.scales:  # The error is yet to be learned.
        return spread
    errors = outcome.relative_variance(outcome.pooled(y, size), size)
    return max(spread, math.sqrt(median(errors)))


def _log_factorial(count: Array) -> Array:
    return log_gamma(NUMPY, count + 1.0)


def _normal_outcome(
    keys: tuple[str, str],
    symbols: str,
    families: tuple[str, ...],
    variance: Callable[[Array, Scales], Array],
    scales: tuple[str, ...] = (),
) -> Outcome:
    return Outcome(
        keys,
        symbols,
        IDENTITY,
        families,
        is_count=False,
        log_kernel=lambda xp, y, size, x, s: normal(xp, y, x, xp.sqrt(variance(size, s))),
        log_constant=lambda y, size: np.zeros_like(y),
        rough=lambda y, size: y,
        centre=lambda y, size: float(y.mean()),
        error_variance=lambda true, size, s: variance(size, s),
        simulate=lambda rng, true, size, s: rng.normal(true, np.sqrt(variance(size, s))),
        scales=scales,
    )


OUTCOMES = {
    "binomial": Outcome(
        KEYS["binomial"],
        "successes ~ Binomial(trials, true)",
        LOGIT,
        ("beta", "logit-normal", "none"),
        is_count=True,
        log_kernel=lambda xp, y, size, x, s: y * x - size * xp.softplus(x),
        log_constant=lambda y, size: (
            _log_factorial(size) - _log_factorial(y) - _log_factorial(size - y)
        ),
        rough=lambda y, size: (y + 0.5) / (size + 1),
        centre=lambda y, size: 0.0,
        error_variance=lambda true, size, s: 1 / (size * true * (1 - true)),
        simulate=lambda rng, true, size, s: rng.binomial(np.round(size).astype(np.int64), true),
        has_trials=True,
    ),
    "poisson": Outcome(
        KEYS["poisson"],
        "events ~ Poisson(exposure × true)",
        LOG,
        ("gamma", "log-normal", "none"),
        is_count=True,
        log_kernel=lambda xp, y, size, x, s: y * x - size * xp.exp(x),
        log_constant=lambda y, size: y * np.log(size) - _log_factorial(y),
        rough=lambda y, size: (y + 0.5) / size,
        centre=lambda y, size: math.log((y.sum() + 0.5) / size.sum()),
        error_variance=lambda true, size, s: 1 / (size * true),
        simulate=lambda rng, true, size, s: rng.poisson(
            np.minimum(size * true, LARGEST_POISSON_MEAN)
        ),
    ),
    "known-error": _normal_outcome(
        KEYS["known-error"],
        "value ~ Normal(true, se)",
        ("normal", "student-t", "none"),
        lambda se, s: se**2,
    ),
    "weighted": _normal_outcome(
        KEYS["weighted"],
        "value ~ Normal(true, noise / √weight)",
        ("none", "normal"),
        lambda weight, s: s["noise"] ** 2 / weight,
        scales=("noise",),
    ),
}
