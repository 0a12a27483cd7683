"""The array functions that densities are written over, so that NumPy and PyTensor share them."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

type Array = Any  # a NumPy array, a number or a PyTensor variable

HALF_LOG_TWO_PI = 0.9189385332046727
# Stirling's series is good to 3e-9 from here up; smaller arguments are shifted by this much.
STIRLING_FLOOR = 4
TWO_TERM_FLOOR = 12  # From here up, its first two terms are as good.
# Up to here, x log x has a rounding error of at most 2e-9.
PLAIN_CEILING = 1e6
PLAIN_SOFTPLUS = 12
STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680)


@dataclass(frozen=True)
class Arrays:
    log: Callable[[Array], Array]
    log1p: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    sqrt: Callable[[Array], Array]
    softplus: Callable[[Array], Array]
    known_range: Callable[[Array], tuple[float, float]]  # a tensor's is the whole line
    expm1: Callable[[Array], Array]
    logaddexp: Callable[[Array, Array], Array]
    where: Callable[[Array, Array, Array], Array]
    stack: Callable[[list[Array]], Array]
    # The log of the normal cdf, and the regularised incomplete gamma and beta functions.
    log_ndtr: Callable[[Array], Array]
    gammainc: Callable[[Array, Array], Array]
    gammaincc: Callable[[Array, Array], Array]
    betainc: Callable[[Array, Array, Array], Array]


def _range(x: Array) -> tuple[float, float]:
    x = np.asarray(x, float)
    return x.min(initial=np.inf), x.max(initial=-np.inf)


def _softplus(x: Array) -> Array:
    """log(1 + eˣ). Written plainly it takes half the time, and near zero keeps 11 digits."""
    low, high = _range(x)
    if low > -PLAIN_SOFTPLUS and high < PLAIN_SOFTPLUS:
        total = np.exp(x)
        total += 1
        return np.log(total)
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


NUMPY = Arrays(
    log=np.log,
    log1p=np.log1p,
    exp=np.exp,
    sqrt=np.sqrt,
    softplus=_softplus,
    known_range=_range,
    expm1=np.expm1,
    logaddexp=np.logaddexp,
    where=np.where,
    stack=np.stack,
    # SciPy's module loads only when one of these is called.
    log_ndtr=lambda z: scipy.special.log_ndtr(z),
    gammainc=lambda a, x: scipy.special.gammainc(a, x),
    gammaincc=lambda a, x: scipy.special.gammaincc(a, x),
    betainc=lambda a, b, x: scipy.special.betainc(a, b, x),
)


def median(values: Array) -> float:
    """Of numbers without NaN. On a few, `np.median` takes ten times as long."""
    ordered = np.sort(values, axis=None)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def normal_score(share: Array) -> Array:
    """The standard normal quantile of a few shares, which may have rounded to 1.

    SciPy's takes a fifth of a small run to import.
    """
    return np.vectorize(NormalDist().inv_cdf, [float])(np.minimum(share, np.nextafter(1, 0)))[()]


def log_sum_exp(x: Array, axis: int) -> Array:
    """SciPy has this too, but is slow to import."""
    top = x.max(axis=axis, keepdims=True).clip(-1e300)
    return top.squeeze(axis) + np.log(np.exp(x - top).sum(axis=axis))


def logistic(xp: Arrays, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def _stirling_tail(x: Array, terms: int) -> Array:
    """log Γ(x) less (x − ½) log x − x + ½ log 2π, by Stirling's series (DLMF 5.11.1)."""
    inverse = 1 / x
    square = inverse * inverse
    total = square * STIRLING[terms - 1]
    for coefficient in STIRLING[terms - 2 : 0 : -1]:
        total += coefficient
        total *= square
    total += STIRLING[0]
    total *= inverse
    return total


def _stirling(xp: Arrays, x: Array, terms: int) -> Array:
    """log Γ(x) + x − ½ log 2π."""
    total = xp.log(x)
    total *= x - 0.5
    total += _stirling_tail(x, terms)
    return total


def log_gamma(xp: Arrays, x: Array) -> Array:
    """SciPy has this, but not for tensors, and importing it would add a fifth to a small run."""
    shifted = x + STIRLING_FLOOR
    of_shifted = _stirling(xp, shifted, len(STIRLING)) - shifted + HALF_LOG_TWO_PI
    outer = x * (x + 3)  # x (x + 1) (x + 2) (x + 3) = outer (outer + 2)
    return of_shifted - xp.log(outer) - xp.log(outer + 2)


def log_rising(xp: Arrays, x: Array, steps: Array) -> Array:
    """log Γ(x + steps) − log Γ(x), also past x ≈ 1e12, where that difference would be noise.

    Most of a fit's time is spent here, so its arithmetic is done in place.
    """
    low, high = xp.known_range(x)
    of_large = _plain_difference if high <= PLAIN_CEILING else _careful_difference
    if low >= STIRLING_FLOOR:
        return of_large(xp, x, steps, 2 if low >= TWO_TERM_FLOOR else len(STIRLING))
    # Γ(x + 4) = P(x) Γ(x), with P(x) = x (x + 1) (x + 2) (x + 3) = u (u + 2) for u = x (x + 3).
    # So this is the same difference at x + 4, less the log of the ratio P(x + steps) / P(x).
    first, last = x * (x + 3), x + steps
    last *= last + 3
    ratio = last / first
    last += 2
    last /= first + 2
    ratio *= last
    total = of_large(xp, x + STIRLING_FLOOR, steps, len(STIRLING))
    total -= xp.log(ratio)
    return total


def _plain_difference(xp: Arrays, x: Array, steps: Array, terms: int) -> Array:
    total = _stirling(xp, x + steps, terms)
    total -= _stirling(xp, x, terms)
    total -= steps
    return total


def _careful_difference(xp: Arrays, x: Array, steps: Array, terms: int) -> Array:
    """(x − ½) log(1 + steps / x) + steps (log(x + steps) − 1), and the two tails."""
    end = x + steps
    total, rise = xp.log1p(steps / x), xp.log(end)
    total *= x - 0.5
    rise -= 1
    rise *= steps
    total += rise
    total += _stirling_tail(end, terms)
    total -= _stirling_tail(x, terms)
    return total
