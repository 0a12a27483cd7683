"""`student-t` true values, as normal ones whose precision has a weight λ ~ Gamma(ν/2, ν/2) a row.

Given λ they integrate out, as under `normal`. Chains hold ξ, where λ^⅓ = 1 − c + ξ √c and
c = 2 / (9ν). That is nearly standard normal whatever ν is (Wilson and Hilferty 1931), so ν can move
while ξ stays. Arrays are (chain, row).
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.sparse import formulas
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.hmc import acceptance
from bayesspec.engines.sparse.scales import Scales
from bayesspec.model.arrays import NUMPY, log_gamma
from bayesspec.model.likelihood.conditional import draw_outcome
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.priors.distributions import student_t

WALK_LENGTHS = (1.5, 1.0, 1.0, 0.5)


def row_spreads(parameters: dict[str, NDArray], xi: NDArray) -> tuple[NDArray, NDArray]:
    """spread / √λ, as (row, chain); and the log density of ξ given ν."""
    root, shape = _cube_root(parameters, xi), parameters["nu"] / 2
    weights = root * root * root
    constant = shape * np.log(shape) - log_gamma(NUMPY, shape) - np.log(shape) / 2
    logs = (3 * shape - 1) * np.log(root).sum(axis=1) - shape * weights.sum(axis=1)
    return parameters["spread"] / np.sqrt(weights).T, logs + xi.shape[1] * constant


def draw_distances(
    evidence: Evidence, parameters: dict[str, NDArray], eta: NDArray, rng: Generator
) -> NDArray:
    """Of the true values from the curve, given λ."""
    law, eta = evidence.family.conjugate, eta.T
    assert law is not None
    scales, y = evidence.scales(parameters), evidence.y[:, None]
    y = y if evidence.ends is None else draw_outcome(evidence, eta, parameters, rng)
    prior = eta, scales["spread"]
    mean, sd = law.update(prior, evidence.outcome, y, evidence.size[:, None], scales)
    if evidence.has_zeros:  # The outcome of a row that is zero says nothing more.
        is_zero = rng.random(eta.shape) < evidence.chance_of_zero(eta, parameters)
        mean, sd = np.where(is_zero, eta, mean), np.where(is_zero, scales["spread"], sd)
    return rng.normal(mean.T, sd.T) - eta.T


def redrawn(
    field: Field,
    scales: Scales,
    state: tuple[NDArray, NDArray],
    distances: NDArray,
    rng: Generator,
    axes: NDArray | None = None,
) -> tuple[NDArray, NDArray]:
    """New ψ and ξ, given the true values' distances from the curve. `state` is ψ and γ.

    Where errors are small, ξ pins spread and ν. So they first take a random walk along `axes`, with
    λ integrated out; the two views cover each other's weakness (Yu and Meng 2011).
    """
    (points, scatter), chains = state, len(distances)
    is_own = np.zeros(scales.size)
    is_own[: len(field.model.free_scales)] = [
        n in ("spread", "nu") for n in field.model.free_scales
    ]

    def at(points: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        values, log_prior = scales.parameters(points)
        spread = field.evidence.scales(formulas.named(field.model, scatter) | values)["spread"]
        nu, spread = values["nu"][:, None], np.atleast_2d(spread).T
        return nu, spread, log_prior

    def log_density(points: NDArray) -> NDArray:
        nu, spread, log_prior = at(points)
        return log_prior + student_t(NUMPY, distances, nu, 0.0, spread).sum(axis=1)

    if axes is not None and is_own.any():
        height = log_density(points)
        for length in WALK_LENGTHS:
            trial = points + length * is_own * (rng.standard_normal(points.shape) @ axes.T)
            other = log_density(trial)
            is_accepted = rng.random(chains) < acceptance(other - height)
            points = np.where(is_accepted[:, None], trial, points)
            height = np.where(is_accepted, other, height)
    nu, spread, _ = at(points)
    weights = (
        2 * rng.standard_gamma((nu + 1) / 2, distances.shape) / (nu + (distances / spread) ** 2)
    )
    variance = 2 / (9 * nu)
    return points.copy(), (np.cbrt(weights) - 1 + variance) / np.sqrt(variance)


def _cube_root(parameters: dict[str, NDArray], xi: NDArray) -> NDArray:
    variance = 2 / (9 * parameters["nu"][:, None])
    return 1 - variance + xi * np.sqrt(variance)
