"""The scales on which NUTS samples a variable. Each reads the last inputs of its variable."""

import math
from dataclasses import replace
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayesspec.model.arrays import Array
from bayesspec.model.priors.prior import Prior


class Folded(Transform):
    """sd = unit × sinh |value|, for an sd that may well be zero.

    On the log scale such an sd has a long flat tail, which NUTS walks slowly. Here zero is an
    ordinary point, and large values are still on a log scale. Either sign gives the same sd.
    """

    name, ndim_supp = "folded", 0

    def forward(self, sd: Array, *inputs: Array) -> Array:
        return pt.arcsinh(sd / inputs[-1])

    def backward(self, value: Array, *inputs: Array) -> Array:
        return inputs[-1] * pt.sinh(pt.abs(value))

    def log_jac_det(self, value: Array, *inputs: Array) -> Array:
        return pt.log(inputs[-1] * pt.cosh(value) / 2)


class Standardised(Transform):
    """x = centre + width × value, which straightens a funnel if the width follows its neck."""

    name, ndim_supp = "standardised", 0

    def forward(self, x: Array, *inputs: Array) -> Array:
        return (x - inputs[-2]) / inputs[-1]

    def backward(self, value: Array, *inputs: Array) -> Array:
        return inputs[-2] + inputs[-1] * value

    def log_jac_det(self, value: Array, *inputs: Array) -> Array:
        return pt.log(inputs[-1]) + pt.zeros_like(value)


def unconstraining(prior: Prior) -> Any:
    """PyMC's form of `Prior.unconstrain`."""
    if not prior.is_bounded:
        return None
    if prior.bounds == (0, math.inf):
        return pm.distributions.transforms.log

    def bounds(rng: Any, size: Any, factor: Array, *arguments: Array) -> tuple[Array, Array]:
        low, high = replace(prior, factor=factor, arguments=arguments).bounds
        return low, None if math.isinf(prior.bounds[1]) else high

    return pm.distributions.transforms.Interval(bounds_fn=bounds)
