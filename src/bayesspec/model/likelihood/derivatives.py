"""A row's log likelihood near a point, as a quadratic in its curve or true value."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import Array
from bayesspec.model.likelihood.evidence import ALL, Evidence

# Differences are taken over this share of a standard deviation: far above rounding error, even
# with 1e8 trials a row, and far below where the curvature changes.
STEP = 0.02


def differences(
    function: Callable[[NDArray], NDArray], x: NDArray, step: Array
) -> tuple[NDArray, NDArray, NDArray]:
    """f(x), and f′ and f″ by central differences. `function` gets the three points at once.

    With a step of √3 sd, these are the means of f′ and f″ over Normal(x, sd), by three-point
    Gauss-Hermite quadrature.
    """
    below, middle, above = function(np.stack([x - step, x + 0 * step, x + step]))
    return middle, (above - below) / (2 * step), (above - 2 * middle + below) / step**2


def row_derivatives(
    evidence: Evidence,
    eta: NDArray,
    parameters: Mapping[str, Array],
    rows: NDArray | slice = ALL,
    given_true: bool = False,
) -> tuple[NDArray, NDArray, NDArray]:
    """`Evidence.log_likelihood` with its first and second derivatives in eta: each (row, draw)."""
    outcome, size, scales = (
        evidence.outcome,
        evidence.size[rows, None],
        evidence.scales(parameters, rows),
    )
    rough = outcome.rough(evidence.y[rows, None], size)
    variance = outcome.error_variance(rough, size, scales)
    if evidence.family.log_marginal and not given_true:
        variance = variance + evidence.family.variance(rough, scales)
    sd = np.sqrt(variance) if outcome.link.has_units else np.sqrt(variance).clip(max=1)
    return differences(
        lambda x: evidence.log_likelihood(x, parameters, rows, given_true), eta, STEP * sd
    )
