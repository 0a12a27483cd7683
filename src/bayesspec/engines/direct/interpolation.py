"""A log likelihood of many rows at many points, from its exact values at a few of them.

With many rows it is close to a quadratic over the bulk of the posterior, and a quartic in the
whitened parameters is as good as exact. That is checked on points which the fit has not seen. Far
points are always computed exactly, and so are all if the check fails.
"""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

DEGREE, POINTS_A_TERM, CHECKED = 4, 3, 60
FAR_SHARE = 0.04
# At the worst checked point. The usual error is a tenth of it, and changes a weight by 0.1%.
TOLERANCE = 0.01
FEWEST_ROWS = 300


def interpolated(exact: Callable[[NDArray], NDArray], points: NDArray, rows: int) -> NDArray:
    """`points` are (parameter, point), in random order; `exact` takes positions among them."""
    size, count = points.shape
    terms = math.comb(size + DEGREE, DEGREE)
    known = POINTS_A_TERM * terms + 2 * CHECKED
    if rows < max(FEWEST_ROWS, terms) or 3 * known > count:
        return exact(np.arange(count))
    white, order = _whitened(points)
    near = order[: int(count * (1 - FAR_SHARE))]
    # The farthest of the near points are where a polynomial is weakest: half fit it, half check it.
    edge, inner = near[-2 * CHECKED :], np.sort(near[: -2 * CHECKED])
    checked = np.concatenate([edge[::2], inner[:CHECKED]])
    fitted, rest = np.concatenate([edge[1::2], inner[CHECKED:known]]), inner[known:]
    logs, computed = np.empty(count), np.concatenate([checked, fitted, order[len(near) :]])
    logs[computed] = exact(computed)
    level = logs[fitted].mean()
    if np.isfinite(level):
        weights = np.linalg.lstsq(_monomials(white[:, fitted]).T, logs[fitted] - level)[0]
        errors = level + weights @ _monomials(white[:, checked]) - logs[checked]
        if np.abs(errors).max() < TOLERANCE:
            logs[rest] = level + weights @ _monomials(white[:, rest])
            return logs
    logs[rest] = exact(rest)
    return logs


def _whitened(points: NDArray) -> tuple[NDArray, NDArray]:
    """The points with a round bulk, and their order from its centre outward."""
    low, centre, high = np.quantile(points, [0.16, 0.5, 0.84], axis=1, keepdims=True)
    standard = (points - centre) / (high - low)
    bulk = standard[:, np.abs(standard).max(axis=0) < 2]
    white = np.linalg.solve(np.linalg.cholesky(np.atleast_2d(np.cov(bulk))), standard)
    return white, np.argsort(np.einsum("ip,ip->p", white, white))


def _monomials(white: NDArray) -> NDArray:
    """Every product of up to `DEGREE` parameters: (term, point)."""
    products: dict[tuple[int, ...], NDArray] = {(): np.ones(white.shape[1])}
    for degree in range(1, DEGREE + 1):
        for factors in combinations_with_replacement(range(len(white)), degree):
            products[factors] = products[factors[:-1]] * white[factors[-1]]
    return np.array(list(products.values()))
