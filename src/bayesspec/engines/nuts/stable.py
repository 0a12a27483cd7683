"""PyMC's overdispersed counts, with densities that hold for any precision.

PyMC's own subtract one log-gamma from another. Where the data allow a precision in the millions, as
a steady career does, NUTS then follows a gradient that is mostly rounding, and diverges.
"""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.random.basic import BetaBinomialRV, NegBinomialRV

from bayesspec.engines.nuts.distributions import TENSOR
from bayesspec.model.arrays import Array, log_rising


# PyMC finds a density by the class of its random variable.
class _BetaBinomialRV(BetaBinomialRV):
    pass


class _NegBinomialRV(NegBinomialRV):
    pass


class BetaBinomial(pm.BetaBinomial):
    rv_op = _BetaBinomialRV()

    def logp(value: Array, n: Array, alpha: Array, beta: Array) -> Array:
        y = pt.clip(value, 0, n).astype(float)
        logs = log_rising(TENSOR, alpha, y) + log_rising(TENSOR, beta, n - y)
        logs -= log_rising(TENSOR, alpha + beta, n)
        logs += pt.gammaln(n + 1) - pt.gammaln(y + 1) - pt.gammaln(n - y + 1)
        return pt.where(pt.eq(y, value), logs, -float("inf"))


class NegativeBinomial(pm.NegativeBinomial):
    rv_op = _NegBinomialRV()

    def logp(value: Array, n: Array, p: Array) -> Array:
        """p is a sigmoid, so PyTensor turns both of its logarithms into softplus."""
        y = pt.maximum(value, 0).astype(float)
        logs = log_rising(TENSOR, n, y) - pt.gammaln(y + 1) + n * pt.log(p) + y * pt.log(1 - p)
        return pt.where(pt.eq(y, value), logs, -float("inf"))


class ZeroInflatedNegativeBinomial:
    def __new__(cls, name: str, psi: Array, mu: Array, alpha: Array, **more: Any) -> Array:
        return pm.Mixture(name, *cls._mixture(psi, mu, alpha), **more)

    @classmethod
    def dist(cls, psi: Array, mu: Array, alpha: Array, **more: Any) -> Array:
        return pm.Mixture.dist(*cls._mixture(psi, mu, alpha), **more)

    @staticmethod
    def _mixture(psi: Array, mu: Array, alpha: Array) -> tuple[Array, list[Array]]:
        parts = [pm.DiracDelta.dist(0), NegativeBinomial.dist(mu, alpha)]
        return pt.stack([1 - psi, psi], axis=-1), parts


STABLE = {
    each.__name__: each for each in (BetaBinomial, NegativeBinomial, ZeroInflatedNegativeBinomial)
}
