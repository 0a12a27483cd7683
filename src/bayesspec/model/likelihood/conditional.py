"""Draws of what a row's outcome leaves unknown, given the curve and the scales."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.derivatives import row_derivatives
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.priors.distributions import student_t

NEWTON_STEPS, METROPOLIS_STEPS, FREEDOM = 6, 24, 3.0


def draw_outcome(
    rows: Evidence, eta: NDArray, parameters: Mapping[str, NDArray], rng: Generator
) -> NDArray:
    """Outcomes within their ranges, under a conjugate family: (row, draw). Counts come singly.

    A normal one is drawn by its inverse cdf, on the side of the mean where that keeps its digits.
    """
    assert rows.ends is not None
    if rows.outcome.is_count:
        return _draw_count(rows, eta, parameters, rng)[None]
    scales = rows.scales(parameters)
    error = rows.outcome.error_variance(eta, rows.size[:, None], scales)
    sd = np.sqrt(error + rows.family.variance(eta, scales))
    ends = (rows.ends[..., None] - eta) / sd
    sign = np.where(ends[0] > -ends[1], -1, 1)
    low, high = NUMPY.log_ndtr(np.sort(sign * ends, axis=0))
    mark = high + np.log1p(rng.random(eta.shape) * np.expm1(low - high))
    drawn = eta + sd * sign * scipy.special.ndtri_exp(mark)
    return np.where(rows.widths[:, None] > 0, drawn, rows.y[:, None])


def _draw_count(
    row: Evidence, eta: NDArray, parameters: Mapping[str, NDArray], rng: Generator
) -> NDArray:
    """The count of one row that is known as a range; in a narrow one, by its inverse cdf."""
    assert row.ends is not None
    if not row.narrow_ranges:
        law = row.count_law(np.arange(1), eta, parameters).take(np.ones(eta.shape, bool))
        low, high = np.repeat(row.ends, eta.size, axis=1)
        return law.draw_between(low, high, rng)
    logs = row.log_count_probabilities(eta, parameters)[:, 0]
    logs -= logs.max(axis=0)
    cumulative = np.exp(logs, out=logs)
    for before, own in pairwise(cumulative):  # `cumsum` is slow along the first axis.
        own += before
    marks = rng.random(eta.shape[-1]) * cumulative[-1]
    return row.ends[0, 0] + (cumulative < marks).sum(axis=0, dtype=np.int16)


def draw_true(
    row: Evidence, eta: NDArray, parameters: Mapping[str, NDArray], rng: Generator
) -> NDArray:
    """One row's true value, on the link scale, where the family has no conjugate law.

    Independence Metropolis steps (Tierney 1994) run in every draw at once. They propose from equal
    shares of Student-t laws at the mode, the curve and the outcome; a heavy-tailed family has a
    mode at each of the last two. Each step forgets the start with a chance near a third.
    """
    outcome, family, scales = row.outcome, row.family, row.scales(parameters)
    rough = row.rough[:, None]
    observed, variance = outcome.link.forward(rough), family.variance(rough, scales)
    error = outcome.error_variance(rough, row.size[:, None], scales)

    mode = eta + variance / (variance + error) * (observed - eta)
    for _ in range(NEWTON_STEPS):
        _, slope, second = row_derivatives(row, mode, parameters, given_true=True)
        precision = np.maximum(-second, 0) + 1 / variance
        step = (slope - (mode - eta) / variance) / precision
        mode = mode + (step if outcome.link.has_units else step.clip(-2, 2))
    centres = np.array(np.broadcast_arrays(mode, eta, observed))
    widths = np.sqrt(np.broadcast_arrays(1 / precision, variance, 3 * error))

    def log_weight(x: NDArray) -> NDArray:
        assert family.log_density is not None
        prior = family.log_density(NUMPY, x, eta, scales)
        proposal = np.exp(student_t(NUMPY, x, FREEDOM, centres, widths)).sum(axis=0)
        return row.log_likelihood(x, parameters, given_true=True) + prior - np.log(proposal)

    x, weight = mode, np.full(mode.shape, -np.inf)
    for _ in range(METROPOLIS_STEPS):
        part = rng.integers(len(centres), size=x.shape)
        new = part.choose(centres) + part.choose(widths) * rng.standard_t(FREEDOM, x.shape)
        new_weight = log_weight(new)
        taken = new_weight + rng.standard_exponential(x.shape) > weight
        x, weight = np.where(taken, new, x), np.where(taken, new_weight, weight)
    return x
