"""A row's log likelihood near a point, as a quadratic in its curve or true value."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import Array
from bayesspec.model.likelihood.evidence import ALL, Evidence

# Differences are taken over this share of a standard deviation, far below where curvature changes.
STEP = 0.02
# A count n brings a rounding error of about 5e-15 n, so beyond this one the step grows as √n.
LARGE_COUNT = 2e8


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
    rough = evidence.rough[rows, None]
    variance = outcome.error_variance(rough, size, scales)
    if evidence.family.log_marginal and not given_true:
        variance = variance + evidence.family.variance(rough, scales)
    sd = np.sqrt(variance)
    if not outcome.link.has_units:
        sd = sd.clip(max=1)
    if outcome.is_count:
        count = size if outcome.has_trials else evidence.y[rows, None]
        sd = sd * np.sqrt(count / LARGE_COUNT).clip(min=1)
    return differences(
        lambda x: evidence.log_likelihood(x, parameters, rows, given_true), eta, STEP * sd
    )
