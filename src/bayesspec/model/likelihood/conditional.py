"""Draws of what a row's outcome leaves unknown, given the curve and the scales."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.derivatives import row_derivatives
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.priors.distributions import student_t

NEWTON_STEPS, SWEEPS, FREEDOM = 8, 3, 6.0


def draw_count(
    row: Evidence, eta: NDArray, parameters: Mapping[str, NDArray], rng: Generator
) -> NDArray:
    """The count of one row that is known as a range, by its inverse distribution function."""
    assert row.ranges is not None
    logs = row.log_count_probabilities(eta, parameters)[:, 0]
    cumulative = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
    return row.ranges.counts[0, 0] + (cumulative < rng.random(eta.shape[-1]) * cumulative[-1]).sum(
        0
    )


def draw_true(
    row: Evidence, eta: NDArray, parameters: Mapping[str, NDArray], rng: Generator
) -> NDArray:
    """One row's true value, on the link scale, where the family has no conjugate law.

    Independence Metropolis steps (Tierney 1994) run in every draw at once. Most proposals are
    Student-t around the mode, and nine in ten of those are taken, so the start is soon forgotten.
    The others are at the curve and at the outcome, where a heavy-tailed family has its two modes.
    """
    outcome, family, scales = row.outcome, row.family, row.scales(parameters)
    rough = outcome.rough(row.y[:, None], row.size[:, None])
    observed, variance = outcome.link.forward(rough), family.variance(rough, scales)
    error = outcome.error_variance(rough, row.size[:, None], scales)

    def log_target(x: NDArray) -> NDArray:
        assert family.log_density is not None
        likelihood = row.log_likelihood(x, parameters, given_true=True)
        return likelihood + family.log_density(NUMPY, x, eta, scales)

    mode = eta + variance / (variance + error) * (observed - eta)
    for _ in range(NEWTON_STEPS):
        _, slope, second = row_derivatives(row, mode, parameters, given_true=True)
        precision = np.maximum(-second, 0) + 1 / variance
        step = (slope - (mode - eta) / variance) / precision
        mode = mode + (step if outcome.link.has_units else step.clip(-2, 2))
    proposals = [(mode, precision**-0.5)] * 2 + [(eta, variance**0.5), (observed, error**0.5)]
    x = mode + precision**-0.5 * rng.standard_normal(mode.shape)
    height = log_target(x)
    for centre, width in proposals * SWEEPS:
        new = centre + width * rng.standard_t(FREEDOM, x.shape)
        new_height = log_target(new)
        back, forth = (student_t(NUMPY, point, FREEDOM, centre, width) for point in (x, new))
        taken = -rng.standard_exponential(x.shape) < new_height - height + back - forth
        x, height = np.where(taken, new, x), np.where(taken, new_height, height)
    return x
