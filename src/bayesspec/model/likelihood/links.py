"""The links between a curve and the scale of an outcome."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesspec.model.arrays import NUMPY, Array, Arrays, logistic


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Arrays, Array], Array]
    support: tuple[float, float]
    of_normal_mean: Callable[[Array, Array], Array]  # (m, v): g(E g⁻¹(x)) for x ~ Normal(m, v)
    inside: tuple[float, float | None] | None = None  # the limits within which `forward` is finite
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


LOGIT = Link(
    "logit",
    lambda p: np.log(p) - np.log1p(-p),
    logistic,
    (0, 1),
    _logit_of_normal_mean,
    inside=(1e-100, 1 - 1e-15),
)
LOG = Link(
    "log", np.log, lambda xp, x: xp.exp(x), (0, math.inf), lambda m, v: m + v / 2, (1e-100, None)
)
IDENTITY = Link(
    "identity", lambda x: x, lambda xp, x: x, (-math.inf, math.inf), lambda m, v: m, has_units=True
)
