"""Leave-one-out comparison of models, each row's true value integrated out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.engines.posterior import MAX_PARETO_K, Posterior
from bayesspec.engines.weights import HARMLESS_WEIGHT
from bayesspec.model.arrays import NUMPY
from bayesspec.model.distributions import normal
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters, count_draws, linear_predictor, thin
from bayesspec.threads import blocks, in_order

MOST_DRAWS, FEWEST_DRAWS, AFFORDABLE_CELLS = 4000, 500, 2_000_000
QUADRATURE_NODES = 15


@dataclass(frozen=True)
class Pointwise:
    """For each fitted row: its outcome, how well the others predict it, and whether that is sure."""

    outcome: NDArray  # (row, 2): y and size
    log_score: NDArray
    is_reliable: NDArray


@dataclass(frozen=True)
class Loo:
    elpd: float
    se: float
    difference: float  # from the main model; above 0 is better
    difference_se: float
    unreliable_rows: int


def pointwise(model: Model, posterior: Posterior, rows: int) -> Pointwise:
    evidence = model.evidence
    draws = int(np.clip(AFFORDABLE_CELLS // rows, FEWEST_DRAWS, MOST_DRAWS))
    parameters, index = thin(posterior.parameters, draws), np.arange(len(evidence.y))

    def of_block(block: slice) -> tuple[NDArray, NDArray]:
        return _leave_out(log_predictive(model, parameters, index[block]))

    parts = list(in_order(of_block, blocks(len(index), count_draws(parameters))))
    score, reliable = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Pointwise(np.column_stack([evidence.y, evidence.size]), score, reliable)


def compare[K](main: Pointwise, others: Mapping[K, Pointwise]) -> dict[K, Loo]:
    """Scores for those of `others` that have the same rows and outcome as `main`."""

    def total(values: NDArray) -> tuple[float, float]:
        return float(values.sum()), float(np.std(values) * np.sqrt(len(values)))

    return {
        name: Loo(
            *total(other.log_score),
            *total(other.log_score - main.log_score),
            int(np.sum(~other.is_reliable)),
        )
        for name, other in others.items()
        if np.array_equal(other.outcome, main.outcome)
    }


def log_predictive(model: Model, parameters: Parameters, index: NDArray) -> NDArray:
    """The log probability of informative rows' outcomes given the parameters: (row, draw)."""
    evidence, outcome, family = model.evidence, model.outcome, model.family
    y, size = evidence.y[index, None], evidence.size[index, None]
    eta = linear_predictor(model.curve, evidence.design.take(index), parameters)
    if family.log_marginal is None:
        return _integrate(model, parameters, y, size, eta)
    kernel = family.log_marginal(NUMPY, outcome, y, size, eta, parameters)
    return kernel + outcome.log_constant(y, size)


def _integrate(
    model: Model, scales: Parameters, y: NDArray, size: NDArray, eta: NDArray
) -> NDArray:
    """Gauss-Hermite quadrature around the curve, the outcome and their compromise, since the
    mass can lie at any of the three."""
    outcome, family = model.outcome, model.family
    assert family.log_density is not None
    rough = outcome.rough(y, size)
    observed, error = outcome.link.forward(rough), outcome.error_variance(rough, size, scales)
    scatter = family.variance(rough, scales)
    weight = scatter / (scatter + error)
    normals = [
        (eta, np.sqrt(scatter)),
        (observed, np.sqrt(error)),
        (eta + weight * (observed - eta), np.sqrt(weight * error)),
    ]
    nodes, weights = np.polynomial.hermite_e.hermegauss(QUADRATURE_NODES)
    total = np.full(eta.shape, -np.inf)
    for mean, sd in normals:
        for node, share in zip(nodes, weights / weights.sum(), strict=True):
            x = mean + sd * node + np.zeros_like(eta)
            cover = np.log(sum(np.exp(normal(NUMPY, x, *pair)) for pair in normals))
            joint = outcome.log_kernel(NUMPY, y, size, x, scales) + family.log_density(
                NUMPY, x, eta, scales
            )
            total = np.logaddexp(total, joint - cover + np.log(share))
    return total + outcome.log_constant(y, size)


def _leave_out(log_likelihood: NDArray) -> tuple[NDArray, NDArray]:
    """Importance sampling, Pareto-smoothed for the rows whose weights have a tail."""
    logs = scipy.special.log_softmax(-log_likelihood, axis=1)
    reliable = logs.max(axis=1) <= np.log(HARMLESS_WEIGHT / logs.shape[1])
    if not reliable.all():
        from arviz_stats.base import array_stats

        logs[~reliable], k = array_stats.psislw(log_likelihood[~reliable], axis=-1)
        reliable[~reliable] = k < MAX_PARETO_K
    return scipy.special.logsumexp(logs + log_likelihood, axis=1), reliable
