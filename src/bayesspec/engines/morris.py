"""The `morris` engine: parametric empirical Bayes, after Morris (1983, JASA 78, section 5).

With k rows, r coefficients, error variances Vᵢ, weights Wᵢ = 1 / (Vᵢ + A), and the residuals eᵢ and
leverages hᵢ of weighted least squares:

    A = max(0, Σ Wᵢ (k eᵢ² / (k − r) − Vᵢ) / Σ Wᵢ)
    Bᵢ = (k − r − 2) / (k − r) × Vᵢ Wᵢ
    trueᵢ ~ Normal(yᵢ − Bᵢ eᵢ, Vᵢ (1 − (1 − hᵢ) Bᵢ) + 2 / (k − r − 2) × Bᵢ² (V̄ + A) Wᵢ eᵢ²)

V̄ is the weighted mean of V. That variance allows for not knowing the curve or A, but the rows are
drawn independently.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.posterior import Diagnostics, Posterior, Settings, independent_batches
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS, LATENT

BISECTIONS = 60


@dataclass(frozen=True)
class Regression:
    weights: NDArray
    coefficients: NDArray
    covariance: NDArray
    residuals: NDArray


def fit(model: Model, settings: Settings) -> Posterior:
    evidence, draws, rng = model.evidence, settings.draws, settings.stream.generator()
    matrix, y, errors = evidence.design.matrix, evidence.y, evidence.size**2
    shifted, freedom = y - evidence.design.offset, len(y) - matrix.shape[1]
    variance = _between_variance(matrix, shifted, errors)
    line = _regress(matrix, shifted, errors + variance)
    weights, residuals = line.weights, line.residuals
    leverage = weights * np.einsum("ij,ij->i", matrix @ line.covariance, matrix)
    shrinkage = (freedom - 2) / freedom * errors * weights
    typical = np.average(errors, weights=weights) + variance
    shrinkage_variance = 2 / (freedom - 2) * shrinkage**2 * typical * weights
    sd = np.sqrt(errors * (1 - (1 - leverage) * shrinkage) + shrinkage_variance * residuals**2)
    true = rng.standard_normal((len(y), draws))
    true *= sd[:, None]
    true += (y - shrinkage * residuals)[:, None]
    scatter = np.linalg.cholesky(line.covariance) @ rng.standard_normal((matrix.shape[1], draws))
    parameters = {
        COEFFICIENTS: line.coefficients[:, None] + scatter,
        "spread": np.full(draws, math.sqrt(variance)),
        LATENT: true,
    }
    return Posterior("morris", parameters, independent_batches(draws), Diagnostics())


def _regress(matrix: NDArray, y: NDArray, variances: NDArray) -> Regression:
    weighted = matrix.T / variances
    covariance = np.linalg.inv(weighted @ matrix)
    coefficients = covariance @ (weighted @ y)
    return Regression(1 / variances, coefficients, covariance, y - matrix @ coefficients)


def _between_variance(matrix: NDArray, y: NDArray, errors: NDArray) -> float:
    """A, by bisection, since repeating its equation can cycle. It is never exactly zero."""
    inflation = len(y) / (len(y) - matrix.shape[1])
    low, high = 0.0, float(4 * inflation * np.max(y**2) + errors.max())
    for _ in range(BISECTIONS + math.ceil(math.log2(high / errors.min()))):
        middle = (low + high) / 2
        line = _regress(matrix, y, errors + middle)
        implied = np.average(inflation * line.residuals**2 - errors, weights=line.weights)
        low, high = (middle, high) if implied > middle else (low, middle)
    return high
