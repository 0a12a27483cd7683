"""The distributions that a hyperprior may name. Each is one row of `DISTRIBUTIONS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from bayesspec.model.arrays import HALF_LOG_TWO_PI, NUMPY, Array, Arrays, log_rising
from bayesspec.model.arrays import log_gamma as _log_gamma

LOG_TWO = math.log(2)
# Every other argument must be above zero.
SIGNED_ARGUMENTS = frozenset({"mu", "low", "high"})


def _whole_line(*_: float) -> tuple[float, float]:
    return -math.inf, math.inf


def _positive(*_: float) -> tuple[float, float]:
    return 0.0, math.inf


@dataclass(frozen=True)
class Distribution:
    arguments: tuple[str, ...]
    support: Callable[..., tuple[float, float]]
    log_density: Callable[..., Array]  # (xp, x, *arguments), within the support
    quantile: Callable[..., Array]  # (p, *arguments)
    optional: tuple[float, ...] = ()  # values of the last arguments, if left out
    # (rng, shape, *arguments), where the quantile needs SciPy, which is slow to import
    draw: Callable[..., Array] | None = None


def normal(xp: Arrays, x: Array, mu: Array, sd: Array) -> Array:
    return -0.5 * ((x - mu) / sd) ** 2 - (xp.log(sd) + HALF_LOG_TWO_PI)


@lru_cache
def _half_step(nu: float) -> float:
    return float(log_rising(NUMPY, nu / 2, 0.5))


def student_t(xp: Arrays, x: Array, nu: Array, mu: Array, sd: Array) -> Array:
    gammas = _half_step(nu) if isinstance(nu, float) else log_rising(xp, nu / 2, 0.5)
    constant = gammas - 0.5 * xp.log(nu * math.pi) - xp.log(sd)
    return constant - (nu + 1) / 2 * xp.log1p(((x - mu) / sd) ** 2 / nu)


def _logistic(xp: Arrays, x: Array, mu: Array, scale: Array) -> Array:
    z = (x - mu) / scale
    return z - 2 * xp.softplus(z) - xp.log(scale)


def _cauchy(xp: Arrays, x: Array, mu: Array, scale: Array) -> Array:
    return -xp.log1p(((x - mu) / scale) ** 2) - xp.log(math.pi * scale)


def _gamma(xp: Arrays, x: Array, shape: Array, rate: Array) -> Array:
    return shape * xp.log(rate * x) - xp.log(x) - rate * x - _log_gamma(xp, shape)


DISTRIBUTIONS = {
    "normal": Distribution(
        ("mu", "sd"),
        _whole_line,
        normal,
        lambda p, mu, sd: mu + sd * scipy.special.ndtri(p),
        draw=lambda rng, shape, mu, sd: rng.normal(mu, sd, shape),
    ),
    "student_t": Distribution(
        ("nu", "mu", "sd"),
        _whole_line,
        student_t,
        lambda p, nu, mu, sd: mu + sd * scipy.special.stdtrit(nu, p),
        draw=lambda rng, shape, nu, mu, sd: mu + sd * rng.standard_t(nu, shape),
    ),
    "logistic": Distribution(
        ("mu", "scale"),
        _whole_line,
        _logistic,
        lambda p, mu, scale: mu + scale * np.log(p / (1 - p)),
    ),
    "cauchy": Distribution(
        ("mu", "scale"),
        _whole_line,
        _cauchy,
        lambda p, mu, scale: mu + scale * np.tan(np.pi * (p - 0.5)),
    ),
    "half_normal": Distribution(
        ("sd",),
        _positive,
        lambda xp, x, sd: normal(xp, x, 0, sd) + LOG_TWO,
        lambda p, sd: sd * scipy.special.ndtri((1 + p) / 2),
        draw=lambda rng, shape, sd: np.abs(rng.normal(0, sd, shape)),
    ),
    "half_cauchy": Distribution(
        ("scale",),
        _positive,
        lambda xp, x, scale: _cauchy(xp, x, 0, scale) + LOG_TWO,
        lambda p, scale: scale * np.tan(np.pi * p / 2),
    ),
    "half_student_t": Distribution(
        ("nu", "sd"),
        _positive,
        lambda xp, x, nu, sd: student_t(xp, x, nu, 0, sd) + LOG_TWO,
        lambda p, nu, sd: sd * scipy.special.stdtrit(nu, (1 + p) / 2),
        draw=lambda rng, shape, nu, sd: sd * np.abs(rng.standard_t(nu, shape)),
    ),
    "exponential": Distribution(
        ("rate",),
        _positive,
        lambda xp, x, rate: xp.log(rate) - rate * x,
        lambda p, rate: -np.log1p(-p) / rate,
    ),
    "gamma": Distribution(
        ("shape", "rate"),
        _positive,
        _gamma,
        lambda p, shape, rate: scipy.special.gammaincinv(shape, p) / rate,
    ),
    "inverse_gamma": Distribution(
        ("shape", "scale"),
        _positive,
        lambda xp, x, shape, scale: _gamma(xp, 1 / x, shape, scale) - 2 * xp.log(x),
        lambda p, shape, scale: scale / scipy.special.gammainccinv(shape, p),
    ),
    "log_normal": Distribution(
        ("mu", "sd"),
        _positive,
        lambda xp, x, mu, sd: normal(xp, xp.log(x), mu, sd) - xp.log(x),
        lambda p, mu, sd: np.exp(mu + sd * scipy.special.ndtri(p)),
        draw=lambda rng, shape, mu, sd: rng.lognormal(mu, sd, shape),
    ),
    "log_logistic": Distribution(
        ("median", "shape"),
        _positive,
        lambda xp, x, median, shape: (
            _logistic(xp, xp.log(x), xp.log(median), 1 / shape) - xp.log(x)
        ),
        lambda p, median, shape: median * (p / (1 - p)) ** (1 / shape),
        optional=(1.0,),
    ),
    "pareto": Distribution(
        ("minimum", "shape"),
        lambda minimum, shape: (minimum, math.inf),
        lambda xp, x, minimum, shape: xp.log(shape / x) - shape * xp.log(x / minimum),
        lambda p, minimum, shape: minimum * (1 - p) ** (-1 / shape),
    ),
    "beta": Distribution(
        ("alpha", "beta"),
        lambda alpha, beta: (0.0, 1.0),
        lambda xp, x, a, b: (
            (a - 1) * xp.log(x) + (b - 1) * xp.log1p(-x) - _log_gamma(xp, a) + log_rising(xp, b, a)
        ),
        lambda p, alpha, beta: scipy.special.betaincinv(alpha, beta, p),
    ),
    "uniform": Distribution(
        ("low", "high"),
        lambda low, high: (low, high),
        lambda xp, x, low, high: 0 * x - xp.log(high - low),
        lambda p, low, high: low + p * (high - low),
    ),
}
