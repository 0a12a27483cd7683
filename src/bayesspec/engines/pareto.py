"""Pareto-smoothed importance weights (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

A generalised Pareto law is fitted to the largest weights, and its quantiles replace them. ArviZ has
this too, but importing it would add over a second to a small run.
"""

import math

import numpy as np
from numpy.typing import NDArray

SHORTEST_TAIL = 5
PRIOR_SHAPE, PRIOR_DRAWS = 0.5, 10  # which steady the estimate from a short tail


def pareto_smoothed(logs: NDArray) -> tuple[NDArray, NDArray]:
    """Log weights, less their largest, and each tail's shape k: (row, draw) -> that, and (row,).

    A tail that is too short or too tied to fit is left as it is, and its k is infinite.
    """
    logs, draws = logs - logs.max(axis=1, keepdims=True), logs.shape[1]
    size = int(min(draws / 5, 3 * math.sqrt(draws)))
    if size < SHORTEST_TAIL:
        return logs, np.full(len(logs), np.inf)
    rows, order = np.arange(len(logs))[:, None], np.argsort(logs, axis=1)[:, -size - 1 :]
    cutoff, tail = np.split(np.exp(logs[rows, order]), [1], axis=1)
    with np.errstate(all="ignore"):
        k, scale = _generalised_pareto(tail - cutoff)
        k = (size * k + PRIOR_DRAWS * PRIOR_SHAPE) / (size + PRIOR_DRAWS)
        shares = (np.arange(size) + 0.5) / size
        quantiles = cutoff + scale * np.expm1(-k * np.log1p(-shares)) / k
        is_fitted = np.isfinite(k[:, 0])
        smoothed = np.minimum(np.log(quantiles), 0)
    logs[rows[is_fitted], order[is_fitted, 1:]] = smoothed[is_fitted]
    return logs, np.where(is_fitted, k[:, 0], np.inf)


def _generalised_pareto(excess: NDArray) -> tuple[NDArray, NDArray]:
    """The shape k and scale σ of each row's sorted excesses x: each (row, 1).

    Given θ = −k / σ, the likeliest k is the mean of log(1 − θ x), and the log likelihood of n
    excesses is then n (log(−θ / k) − k − 1). θ is averaged over a grid by that likelihood (Zhang
    and Stephens 2009, Technometrics 51).
    """
    size = excess.shape[1]
    nodes, quartile = 30 + math.isqrt(size), excess[:, [int(size / 4 + 0.5) - 1]]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, :, None] * excess[:, None, :]).mean(axis=2)
    logs = size * (np.log(-grid / shapes) - shapes)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    theta = np.sum(weights * grid, axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    k = np.log1p(-theta * excess).mean(axis=1, keepdims=True)
    return k, -k / theta
