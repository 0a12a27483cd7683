"""The array functions that densities are written over, so that NumPy and PyTensor share them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

type Array = Any  # a NumPy array, a number or a PyTensor variable

HALF_LOG_TWO_PI = 0.9189385332046727
# Stirling's series is good to 3e-9 from here up; smaller arguments are shifted by this much.
STIRLING_FLOOR = 4


@dataclass(frozen=True)
class Arrays:
    log: Callable[[Array], Array]
    log1p: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    sqrt: Callable[[Array], Array]
    softplus: Callable[[Array], Array]
    known_at_least: Callable[[Array, float], bool]


NUMPY = Arrays(
    log=np.log,
    log1p=np.log1p,
    exp=np.exp,
    sqrt=np.sqrt,
    softplus=lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    known_at_least=lambda x, floor: bool(np.min(x) >= floor),
)


def logistic(xp: Arrays, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def _stirling_tail(x: Array) -> Array:
    """log Γ(x) less (x − ½) log x − x + ½ log 2π."""
    inverse = 1 / x
    square = inverse * inverse
    return inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))


def log_gamma(xp: Arrays, x: Array) -> Array:
    shifted = x + STIRLING_FLOOR
    leading = (shifted - 0.5) * xp.log(shifted) - shifted + HALF_LOG_TWO_PI
    outer = x * (x + 3)  # x (x + 1) (x + 2) (x + 3) = outer (outer + 2)
    return leading + _stirling_tail(shifted) - xp.log(outer) - xp.log(outer + 2)


def log_rising(xp: Arrays, x: Array, steps: Array) -> Array:
    """log Γ(x + steps) − log Γ(x), also past x ≈ 1e12, where that difference would be noise."""
    if xp.known_at_least(x, STIRLING_FLOOR):
        return _log_rising_of_large(xp, x, steps)
    first, last = x * (x + 3), (x + steps) * (x + steps + 3)
    shift = xp.log(last / first * ((last + 2) / (first + 2)))
    return _log_rising_of_large(xp, x + STIRLING_FLOOR, steps) - shift


def _log_rising_of_large(xp: Arrays, x: Array, steps: Array) -> Array:
    end = x + steps
    leading = (x - 0.5) * xp.log1p(steps / x) + steps * (xp.log(end) - 1)
    return leading + (_stirling_tail(end) - _stirling_tail(x))
