"""Leave-one-out comparison of models, each row's true value integrated out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.budget import LOO
from bayesspec.engines.pareto import pareto_smoothed
from bayesspec.engines.posterior import Posterior, pareto_k_limit
from bayesspec.engines.weights import HARMLESS_WEIGHT
from bayesspec.model.arrays import log_sum_exp
from bayesspec.model.likelihood.marginal import log_marginal
from bayesspec.model.likelihood.outcomes import OUTCOMES
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters, count_draws, thin
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import blocks, in_order


@dataclass(frozen=True)
class Pointwise:
    """Each fitted row's outcome, how well the others predict it, and whether that is sure."""

    outcome: NDArray  # (row, 3): y, size, and the likelihood's place in `OUTCOMES`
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
    parameters, index = thin(posterior.parameters, LOO.draws(rows)), np.arange(len(evidence.y))

    def of_block(block: slice) -> tuple[NDArray, NDArray]:
        return _leave_out(log_predictive(model, parameters, index[block]))

    parts = list(in_order(of_block, blocks(len(index), count_draws(parameters))))
    score, reliable = (np.concatenate(part) for part in zip(*parts, strict=True))
    kind = np.full(len(index), list(OUTCOMES).index(model.rows.outcome))
    return Pointwise(np.column_stack([evidence.y, evidence.size, kind]), score, reliable)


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
    rows = model.evidence.take(index)
    eta = Simulation.posterior(model, parameters, Stream.seeded(0)).linear_at(rows.design)
    return log_marginal(rows, eta, parameters) + rows.log_constant[:, None]


def _leave_out(log_likelihood: NDArray) -> tuple[NDArray, NDArray]:
    """p(y | other rows) = 1 / E[1 / p(y | θ)], with weights Pareto-smoothed where they have a tail.

    Vehtari, Gelman and Gabry (2017).
    """
    logs = log_likelihood.min(axis=1, keepdims=True) - log_likelihood
    total = np.exp(logs).sum(axis=1)
    reliable = total * HARMLESS_WEIGHT >= logs.shape[1]
    if (wild := np.flatnonzero(~reliable)).size:
        logs[wild], k = pareto_smoothed(logs[wild])
        total[wild] = np.exp(logs[wild]).sum(axis=1)
        reliable[wild] = k < pareto_k_limit(logs.shape[1])
    return log_sum_exp(logs + log_likelihood, axis=1) - np.log(total), reliable
