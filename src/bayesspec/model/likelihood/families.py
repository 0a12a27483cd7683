"""How true values scatter around the curve. Each family is one row of `FAMILIES`.

`eta` is the curve and `x` a true value, both on the link scale.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.random import Generator

from bayesspec.model.arrays import NUMPY, Array, Arrays, log_gamma, log_rising, normal_score
from bayesspec.model.likelihood.base import Likelihood, Scales
from bayesspec.model.likelihood.links import IDENTITY, LOG, LOGIT, Link
from bayesspec.model.likelihood.measurements import DEGREES_OF_FREEDOM
from bayesspec.model.priors.distributions import normal, student_t
from bayesspec.model.priors.prior import Prior

type Pair = tuple[Array, Array]

SMALLEST_SHAPE = 1e-300


@dataclass(frozen=True)
class Conjugate:
    """A two-argument law that a row's outcome updates in closed form."""

    name: str
    arguments: tuple[str, str]
    around: Callable[[Array, Scales], Pair]  # (eta, scales) -> arguments
    centred: Callable[[Array, Array], Pair]  # the inverse: arguments -> (eta, scale)
    scale_for_sd: Callable[[Array, Array], Array]  # (mean, sd) -> scale
    update: Callable[
        [Pair, Likelihood, Array, Array, Scales], Pair
    ]  # (prior, outcome, y, size, ...)
    draw_linear: Callable[[Generator, Array, Array], Array]  # on the link scale: exact near 0 and 1
    link: Link
    moments: Callable[[Array, Array], Pair]  # mean and variance
    frozen: Callable[[Array, Array], Any]  # SciPy's, whose import is slow
    quantile: Callable[[Array, Array, Array], Array]  # (p, *arguments)
    cdf: Callable[[Array, Array, Array], Array]  # (x, *arguments)
    mode: Callable[[Array, Array], Array]
    # (prior, y, size): the marginal kernel at the count y + 1 over that at y
    count_ratio: Callable[[Pair, Array, Array], Array] | None = None

    def draw(self, rng: Generator, first: Array, second: Array) -> Array:
        return self.link.inverse(NUMPY, self.draw_linear(rng, first, second))


@dataclass(frozen=True)
class Family:
    symbols: str
    scales: tuple[str, ...]  # the first says how far true values stray from the curve
    draw_linear: Callable[[Generator, Array, Scales], Array]  # true values with no outcome yet
    variance: Callable[[Array, Scales], Array]  # (curve, scales): τ², on the link scale
    log_density: Callable[[Arrays, Array, Array, Scales], Array] | None = None  # (xp, x, eta, ...)
    # (xp, outcome, y, size, eta, scales): the log likelihood with the true value integrated out,
    # less the outcome's `log_constant`. Without it, true values must be sampled.
    log_marginal: Callable[[Arrays, Likelihood, Array, Array, Array, Scales], Array] | None = None
    conjugate: Conjugate | None = None
    is_normal_on_link: bool = False
    other_defaults: dict[str, Prior] = field(default_factory=dict)
    reliable_size: Callable[[Array, Scales], Array] | None = None  # (curve, scales): half weight

    def draw(self, rng: Generator, eta: Array, scales: Scales, link: Link) -> Array:
        return link.inverse(NUMPY, self.draw_linear(rng, eta, scales))

    @cached_property
    def power(self) -> float:
        """τ is proportional to this power of the first scale."""
        at_one, at_e = (self.variance(0.5, {self.scales[0]: value}) for value in (1.0, math.e))
        return round(math.log(at_e / at_one)) / 2

    def scale_giving(self, sd: float, curve: float) -> float:
        """The first scale at which τ is `sd`."""
        return float(
            (sd / math.sqrt(self.variance(curve, {self.scales[0]: 1.0}))) ** (1 / self.power)
        )


def _log_gamma_draws(rng: Generator, shape: Array) -> Array:
    """Small shapes use G(a) = G(a + 1) U^(1/a), since G(a) itself would round to 0."""
    if np.asarray(shape).min() >= 1:
        return np.log(rng.standard_gamma(shape))
    return np.log(rng.standard_gamma(shape + 1)) - rng.standard_exponential(np.shape(shape)) / shape


def _beta_shapes(xp: Arrays, eta: Array, scales: Scales) -> Pair:
    odds_against = xp.exp(-eta)
    alpha = scales["precision"] / (1 + odds_against)
    return alpha, alpha * odds_against


def _beta_around(eta: Array, scales: Scales) -> Pair:
    alpha, beta = _beta_shapes(NUMPY, np.clip(eta, -600, 600), scales)
    return alpha + SMALLEST_SHAPE, beta + SMALLEST_SHAPE


def _beta_marginal(
    xp: Arrays, _: Likelihood, y: Array, n: Array, eta: Array, scales: Scales
) -> Array:
    alpha, beta = _beta_shapes(xp, eta, scales)
    total = log_rising(xp, alpha, y)
    total += log_rising(xp, beta, n - y)
    total -= log_rising(xp, scales["precision"], n)
    return total


def _beta_density(xp: Arrays, x: Array, eta: Array, scales: Scales) -> Array:
    alpha, beta = _beta_shapes(xp, eta, scales)
    log_beta = log_gamma(xp, alpha) - log_rising(xp, beta, alpha)
    return alpha * x - scales["precision"] * xp.softplus(x) - log_beta


def _beta_mode(alpha: Array, beta: Array) -> Array:
    inner = (alpha - 1) / np.maximum(alpha + beta - 2, SMALLEST_SHAPE)
    edge = np.where(alpha == beta, 0.5, np.where(alpha > beta, 1.0, 0.0))
    return np.where((alpha > 1) & (beta > 1), inner, edge)


def _gamma_marginal(
    xp: Arrays, _: Likelihood, y: Array, t: Array, eta: Array, scales: Scales
) -> Array:
    shape = scales["precision"]
    log_scale = eta - xp.log(shape)
    return log_rising(xp, shape, y) + y * log_scale - (shape + y) * xp.log1p(t * xp.exp(log_scale))


def _gamma_density(xp: Arrays, x: Array, eta: Array, scales: Scales) -> Array:
    shape = scales["precision"]
    return shape * (x - eta - xp.exp(x - eta) + xp.log(shape)) - log_gamma(xp, shape)


def _normal_marginal(
    xp: Arrays, outcome: Likelihood, y: Array, size: Array, eta: Array, scales: Scales
) -> Array:
    variance = outcome.error_variance(eta, size, scales) + scales["spread"] ** 2
    return normal(xp, y, eta, xp.sqrt(variance))


def _normal_update(prior: Pair, outcome: Likelihood, y: Array, size: Array, scales: Scales) -> Pair:
    mean, sd = prior
    error = outcome.error_variance(mean, size, scales)
    weight = sd**2 / (sd**2 + error)
    return mean + weight * (y - mean), np.sqrt(weight * error)


BETA = Conjugate(
    "Beta",
    ("alpha", "beta"),
    around=_beta_around,
    centred=lambda alpha, beta: (np.log(alpha / beta), alpha + beta),
    scale_for_sd=lambda mean, sd: mean * (1 - mean) / sd**2 - 1,
    update=lambda prior, _, y, n, scales: (prior[0] + y, prior[1] + (n - y)),
    draw_linear=lambda rng, a, b: _log_gamma_draws(rng, a) - _log_gamma_draws(rng, b),
    link=LOGIT,
    moments=lambda a, b: (a / (a + b), a / (a + b) * (b / (a + b)) / (a + b + 1)),
    frozen=lambda alpha, beta: scipy.stats.beta(alpha, beta),
    quantile=lambda p, a, b: scipy.special.betaincinv(a, b, p),
    cdf=lambda x, a, b: scipy.special.betainc(a, b, np.clip(x, 0, 1)),
    mode=_beta_mode,
    count_ratio=lambda prior, y, n: (prior[0] + y) / (prior[1] + (n - y - 1)),
)
GAMMA = Conjugate(
    "Gamma",
    ("shape", "rate"),
    around=lambda eta, s: (
        s["precision"] + np.zeros_like(eta),
        s["precision"] * np.exp(-np.clip(eta, -600, 600)),
    ),
    centred=lambda shape, rate: (np.log(shape / rate), shape),
    scale_for_sd=lambda mean, sd: (mean / sd) ** 2,
    update=lambda prior, _, y, t, scales: (prior[0] + y, prior[1] + t),
    draw_linear=lambda rng, shape, rate: _log_gamma_draws(rng, shape) - np.log(rate),
    link=LOG,
    moments=lambda shape, rate: (shape / rate, shape / rate / rate),
    frozen=lambda shape, rate: scipy.stats.gamma(shape, scale=1 / rate),
    quantile=lambda p, shape, rate: scipy.special.gammaincinv(shape, p) / rate,
    cdf=lambda x, shape, rate: scipy.special.gammainc(shape, np.maximum(x, 0) * rate),
    mode=lambda shape, rate: np.maximum(shape - 1, 0) / rate,
    count_ratio=lambda prior, y, t: (prior[0] + y) / (prior[1] + t),
)
NORMAL = Conjugate(
    "Normal",
    ("mu", "sd"),
    around=lambda eta, s: (eta, s["spread"] + np.zeros_like(eta)),
    centred=lambda mu, sd: (mu, sd),
    scale_for_sd=lambda mean, sd: sd,
    update=_normal_update,
    draw_linear=lambda rng, mu, sd: mu + sd * rng.standard_normal(np.shape(mu)),
    link=IDENTITY,
    moments=lambda mu, sd: (mu, sd**2),
    frozen=lambda mu, sd: scipy.stats.norm(mu, sd),
    quantile=lambda p, mu, sd: mu + sd * normal_score(p),
    cdf=lambda x, mu, sd: scipy.special.ndtr((x - mu) / sd),
    mode=lambda mu, sd: mu,
)


def _normal_on_link(symbols: str, **closed_forms: Any) -> Family:
    return Family(
        symbols,
        ("spread",),
        draw_linear=lambda rng, eta, s: rng.normal(eta, s["spread"]),
        variance=lambda curve, s: s["spread"] ** 2,
        log_density=lambda xp, x, eta, s: normal(xp, x, eta, s["spread"]),
        is_normal_on_link=True,
        **closed_forms,
    )


FAMILIES = {
    "beta": Family(
        "true ~ Beta(precision × curve, precision × (1 − curve))",
        ("precision",),
        draw_linear=lambda rng, eta, s: BETA.draw_linear(rng, *BETA.around(eta, s)),
        variance=lambda curve, s: 1 / (s["precision"] * curve * (1 - curve)),
        log_density=_beta_density,
        log_marginal=_beta_marginal,
        conjugate=BETA,
        reliable_size=lambda curve, s: s["precision"] + np.zeros_like(curve),
    ),
    "gamma": Family(
        "true ~ Gamma(precision, precision / curve)",
        ("precision",),
        draw_linear=lambda rng, eta, s: GAMMA.draw_linear(rng, *GAMMA.around(eta, s)),
        variance=lambda curve, s: 1 / s["precision"],
        log_density=_gamma_density,
        log_marginal=_gamma_marginal,
        conjugate=GAMMA,
        reliable_size=lambda curve, s: s["precision"] / curve,
    ),
    "normal": _normal_on_link(
        "true ~ Normal(curve, spread)", log_marginal=_normal_marginal, conjugate=NORMAL
    ),
    "logit-normal": _normal_on_link("logit(true) ~ Normal(logit(curve), spread)"),
    "log-normal": _normal_on_link("log(true) ~ Normal(log(curve), spread)"),
    "student-t": Family(
        "true ~ StudentT(nu, curve, spread)",
        ("spread", "nu"),
        draw_linear=lambda rng, eta, s: eta + s["spread"] * rng.standard_t(s["nu"], np.shape(eta)),
        variance=lambda curve, s: s["spread"] ** 2,
        log_density=lambda xp, x, eta, s: student_t(xp, x, s["nu"], eta, s["spread"]),
        other_defaults={"nu": DEGREES_OF_FREEDOM},
    ),
    "none": Family(
        "true = curve",
        (),
        draw_linear=lambda rng, eta, s: eta,
        variance=lambda curve, s: 0.0,
        log_marginal=lambda xp, outcome, y, size, eta, s: outcome.log_kernel(xp, y, size, eta, s),
    ),
}
