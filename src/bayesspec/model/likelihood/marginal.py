"""The likelihood of rows given their curve alone, for every family."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.derivatives import differences
from bayesspec.model.likelihood.evidence import Evidence

type Parameters = Mapping[str, NDArray]

NODES = np.linspace(-6, 6, 41)
NEWTON_STEPS = 4


def log_marginal(rows: Evidence, eta: NDArray, parameters: Parameters) -> NDArray:
    """log p(y | eta), less `log_constant`, with each true value integrated out: (row, draw)."""
    if rows.family.log_marginal:
        return rows.log_likelihood(eta, parameters)
    return _integrate(rows, eta, parameters)


def _integrate(rows: Evidence, eta: NDArray, parameters: Parameters) -> NDArray:
    """log ∫ p(y | x) p(x | eta) dx, by the trapezoid rule in t, where x = mode + sd · sinh t.

    The steps widen with distance, and so reach long tails.
    """
    outcome, family, scales = rows.outcome, rows.family, rows.scales(parameters)

    def log_joint(x: NDArray) -> NDArray:
        assert family.log_density is not None
        likelihood = rows.log_likelihood(x, parameters, given_true=True)
        return likelihood + family.log_density(NUMPY, x, eta, scales)

    size = rows.size[:, None]
    rough = rows.rough[:, None]
    observed, error = outcome.link.forward(rough), outcome.error_variance(rough, size, scales)
    variance = family.variance(rough, scales)
    weight = variance / (variance + error)
    # Under a heavy-tailed family the mode can be at the curve or at the outcome, not in between.
    starts = np.array([eta + share * (observed - eta) for share in (0, weight, 1)])
    start = np.take_along_axis(starts, log_joint(starts).argmax(axis=0)[None], 0)[0]
    mode, sd = _mode(log_joint, start, np.sqrt(weight * error), np.sqrt(variance + error))
    total = np.full(eta.shape, -np.inf)
    for node in NODES:
        total = np.logaddexp(total, log_joint(mode + sd * np.sinh(node)) + np.log(np.cosh(node)))
    return total + np.log(sd * (NODES[1] - NODES[0]))


def _mode(
    log_density: Callable[[NDArray], NDArray], x: NDArray, sd: NDArray, widest: NDArray
) -> tuple[NDArray, NDArray]:
    """Each cell's mode and the sd of the normal that fits there, by Newton's method."""
    for _ in range(NEWTON_STEPS):
        value, slope, second = differences(log_density, x, 0.1 * sd)
        sd = np.fmax(-second, widest**-2.0) ** -0.5
        moved = x + slope * sd**2
        x = np.where(log_density(moved) > value, moved, x)
    return x, sd
