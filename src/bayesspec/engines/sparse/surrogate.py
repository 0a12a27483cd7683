"""A normal stand-in, −½ w (value − response)², for each row's likelihood and coefficient's prior.

Each is fitted over that value's own posterior sd, by Gauss-Hermite quadrature, which fits better
than a Taylor series at the mode (Opper and Archambeau 2009). It affects speed, never the answer.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.engines.sparse.field import Field
from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.derivatives import differences
from bayesspec.model.likelihood.evidence import ALL
from bayesspec.runtime.threads import blocks, in_order

NODES = np.array(
    [-2.8569700138728056, -1.355626179974266, 0, 1.355626179974266, 2.8569700138728056]
)
WEIGHTS = np.array(
    [0.011257411327721, 0.222075922005613, 8 / 15, 0.222075922005613, 0.011257411327721]
)
# Rows k = 0 to 4 give E f(mean + sd ξ) Heₖ(ξ) = sdᵏ E f⁽ᵏ⁾, for standard normal ξ.
HERMITE = WEIGHTS * [
    NODES**0,
    NODES,
    NODES**2 - 1,
    NODES**3 - 3 * NODES,
    NODES**4 - 6 * NODES**2 + 3,
]
NARROWEST, WIDEST = 0.05, 1.5  # of a row's own error; and on a link without units
LIGHTEST, HEAVIEST = 0.03, 100  # times a row's Fisher information
POLYNOMIAL_REACH, TREND_REACH = 4, 2
SHARED_ROWS = 100_000  # More are fitted on all cores.


@dataclass(frozen=True)
class Sites:
    weights: NDArray
    responses: NDArray
    centres: NDArray
    sds: NDArray


@dataclass(frozen=True)
class SurrogateTrend:
    """How the rows' sites change with ψ: linearly on either side of a centre, up to a limit."""

    centre: NDArray
    reaches: NDArray  # (side, coordinate): the signed distance at which each change was found
    log_weights: NDArray  # (side × coordinate, row)
    responses: NDArray

    def changes(self, points: NDArray) -> tuple[NDArray, NDArray]:
        shares = np.clip((points[:, None] - self.centre) / self.reaches, 0, TREND_REACH)
        shares = shares.reshape(len(points), -1)
        return np.exp(shares @ self.log_weights), shares @ self.responses


@dataclass(frozen=True)
class Coupling:
    """What a factor in blocks needs to know of the entries between them; see `blocked.py`."""

    gram: sparse.csr_array  # AᵀWA
    candidates: NDArray  # (direction, node): where the next search for modes starts
    modes: NDArray  # U, (mode, node)
    ends: tuple[NDArray, ...]  # V at the two nodes of each entry of the prior precision
    inner: NDArray  # the rows' part of VᵀLLᵀV
    whole: NDArray  # and of VᵀHV
    slowest: float  # the least eigenvalue of M that may be left
    cubic: tuple[sparse.csr_array, ...]  # the slope of the rows' third-order terms
    constant: NDArray


@dataclass(frozen=True)
class Surrogate:
    rows: Sites  # in A x, without the offset
    coefficients: Sites
    true: NDArray  # the rows' values, at which their `variances` are taken
    variances: NDArray
    cubic: NDArray  # E f‴ sd² / 2
    quartic: NDArray  # E f⁗ sd³ / 6
    shifts: NDArray | None  # `row_shifts` where it was fitted
    height: float = -np.inf  # the mean log density of all sites
    trend: SurrogateTrend | None = None
    origin: NDArray | None = None  # the field at which it was fitted
    coupling: Coupling | None = None

    def remainder_slope(self, linear: NDArray) -> NDArray:
        """The slope that the quadratic misses, by the next two Hermite polynomials."""
        t = (linear - self.rows.centres) / self.rows.sds
        np.clip(t, -POLYNOMIAL_REACH, POLYNOMIAL_REACH, out=t)
        slope = t * t
        slope -= 3
        slope *= self.quartic * t + self.cubic
        slope += 2 * self.cubic
        return slope


def row_variances(field: Field, true: NDArray, parameters: Mapping[str, NDArray]) -> NDArray:
    """Each row's variance about the curve, whose inverse its weight follows: (chain, row)."""
    evidence = field.evidence
    scales = {name: np.atleast_2d(x).T for name, x in evidence.scales(parameters).items()}
    variances = evidence.outcome.error_variance(true, evidence.size, scales)
    if evidence.family.log_marginal:
        variances = variances + evidence.family.variance(true, scales)
    return np.atleast_2d(variances) / evidence.weights


def row_shifts(field: Field, parameters: Mapping[str, NDArray]) -> NDArray | None:
    """Where the likelihood's own parameters put each row's best curve, if they move it.

    The responses follow, so that the field moves with ψ: (chain, row).
    """
    evidence = field.evidence
    rows = evidence.y[:, None], evidence.size[:, None]
    shifts = evidence.outcome.shift(*rows, evidence.scales(parameters))
    return None if shifts is None else shifts.T


def first_surrogate(field: Field, parameters: Mapping[str, NDArray]) -> Surrogate:
    """Each row at its observed value, and priors nearly flat, as least squares would start."""
    evidence, count = field.evidence, len(field.coefficients.priors)
    true, shifts = evidence.rough, row_shifts(field, parameters)
    variances, zeros = row_variances(field, true, parameters)[0], np.zeros(field.rows)
    observed = evidence.outcome.link.forward(true) - field.offset
    rows = Sites(1 / variances, observed, observed, np.sqrt(variances))
    wide = np.full(count, 100 * (field.unit + abs(observed.mean())))
    coefficients = Sites(wide**-2, np.zeros(count), np.zeros(count), wide)
    return Surrogate(rows, coefficients, true, variances, zeros, zeros, shifts)


def fit_surrogate(
    field: Field,
    parameters: Mapping[str, NDArray],
    linear: tuple[NDArray, NDArray],
    coefficients: tuple[NDArray, NDArray],
) -> Surrogate:
    """At one value of ψ, given the mean and sd of each row's A x and of each coefficient."""
    evidence, (mean, sd) = field.evidence, linear
    outcome, eta = evidence.outcome, mean + field.offset
    true = outcome.off_bounds(outcome.link.inverse(NUMPY, eta))
    variances = row_variances(field, true, parameters)[0]
    sd = np.maximum(sd, NARROWEST * np.minimum(np.sqrt(variances), field.unit))
    sd = sd if outcome.link.has_units else np.minimum(sd, WIDEST)

    def moments(rows: slice) -> NDArray:
        logs = evidence.log_likelihood(
            (eta[rows] + sd[rows] * NODES[:, None]).T, parameters, rows
        ).T
        found = HERMITE @ (logs - logs[2])
        found[0] += logs[2]
        return found

    is_shared = field.rows > SHARED_ROWS and not field.is_mixture  # whose spreads are of all rows
    parts = in_order(moments, blocks(field.rows, len(NODES)) if is_shared else [ALL])
    height, first, second, third, fourth = np.hstack([*parts])
    lightest = LIGHTEST**2 if evidence.has_zeros else LIGHTEST  # Most rows may say nothing.
    weights = np.clip(-second / sd**2, lightest / variances, HEAVIEST / variances)
    rows = Sites(weights, mean + first / sd / weights, mean, sd)
    priors, prior_height = coefficient_sites(field, *coefficients)
    total = float(np.sum(height) + prior_height)
    cubic, quartic, shifts = third / (2 * sd), fourth / (6 * sd), row_shifts(field, parameters)
    return Surrogate(rows, priors, true, variances, cubic, quartic, shifts, total)


def coefficient_sites(field: Field, mean: NDArray, sd: NDArray) -> tuple[Sites, float]:
    """A bound adds the log of its distance: an exponential's own mean and sd then come out."""
    low, high = field.coefficients.bounds

    def log_priors(values: NDArray) -> NDArray:
        distances = np.array([values - low, high - values])
        barrier = np.log(np.where(np.isinf(distances), 1, distances)).sum(axis=0)
        return field.coefficients.log_priors(values) + barrier

    step = np.minimum(np.sqrt(3) * sd, 0.2 * np.minimum(mean - low, high - mean))
    height, slope, curvature = differences(log_priors, mean, step)
    # In a heavy tail the curvature has the wrong sign, and the slope tells how wide the tail is.
    least = np.clip(slope**2 / 8, 1e-4 / sd**2, 0.25 / sd**2)
    weights = np.maximum(-curvature, least)
    return Sites(weights, mean + slope / weights, mean, sd), np.sum(
        height + curvature * step**2 / 6
    )
