"""A rough fit by penalised least squares. It tells samplers where to start and what scales to use.

Nothing here can change a posterior, only how fast it is explored.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import data_scale
from bayesspec.model.terms.curve import Effect


@dataclass(frozen=True)
class RoughEffect:
    """An effect's values, and what the data alone say about each."""

    values: NDArray
    information: dict[str, NDArray]  # the precision, jointly with each effect of the same groups
    slope: NDArray  # of the log likelihood


@dataclass(frozen=True)
class Pilot:
    unit: float  # a large step on the link scale
    coefficients: NDArray
    covariance: NDArray
    scales: dict[str, float]
    effects: dict[str, RoughEffect]
    working: NDArray  # each row's outcome, as a normal measurement of its true value's link
    error_variance: NDArray  # of that measurement
    weights: NDArray  # each row's precision about the curve


class _Backfit:
    """The state of one effect while the others are held."""

    def __init__(self, effect: Effect, values: NDArray, index: NDArray | None, sd: float) -> None:
        self.effect, self.values, self.index, self.variance = effect, values, index, sd**2
        self.estimate = np.zeros(effect.size)

    def _gather(self, per_level: NDArray, power: int = 1) -> NDArray:
        if self.index is None:
            return self.values**power @ per_level
        return self.values**power * per_level[self.index]

    def _scatter(self, per_row: NDArray, power: int = 1) -> NDArray:
        if self.index is None:
            return per_row @ self.values**power
        return np.bincount(self.index, per_row * self.values**power, self.effect.size)

    def update(self, residual: NDArray, weights: NDArray, learn: bool) -> NDArray:
        """Refits in place, and returns the uncertainty that it leaves in each row."""
        residual += self._gather(self.estimate)
        doubt = 1 / (self._scatter(weights, 2) + 1 / self.variance)
        self.estimate = doubt * self._scatter(weights * residual)
        residual -= self._gather(self.estimate)
        if learn:
            self.variance = float(np.mean(self.estimate**2 + doubt))
        return self._gather(doubt, 2)

    def summary(self, fits: list["_Backfit"], residual: NDArray, weights: NDArray) -> RoughEffect:
        alike = [self] if self.index is None else [b for b in fits if b.index is self.index]
        information = {
            b.effect.name: self._scatter(weights, 2)
            if b is self
            else self._scatter(weights * b.values)
            for b in alike
        }
        return RoughEffect(self.estimate, information, self._scatter(weights * residual))


def pilot_fit(model: Model, rounds: int) -> Pilot:
    outcome, evidence, held = model.outcome, model.evidence, model.held_scales
    y, size, design = evidence.y, evidence.size, evidence.design
    unit = data_scale(outcome, y, size)
    noise = {name: held.get(name, unit * math.sqrt(np.median(size))) for name in outcome.scales}
    true = outcome.link.forward(outcome.rough(y, size))
    pooled = outcome.pooled(y, size)
    learns_scatter = any(name not in held for name in model.family.scales[:1])
    scatter = (0.3 * unit) ** 2 if learns_scatter else model.family.variance(pooled, held)
    backfits = _backfits(model, unit)
    matrix, curve = design.matrix, design.offset
    coefficients = np.zeros(matrix.shape[1])
    for _ in range(rounds):
        working, error = _linearise(model, true, noise, unit)
        weights = 1 / (error + scatter)
        residual = working - curve + matrix @ coefficients
        ridge = np.eye(len(coefficients)) / (100 * unit) ** 2 * (not outcome.link.has_units)
        covariance = np.linalg.pinv((matrix.T * weights) @ matrix + ridge, hermitian=True)
        coefficients = covariance @ (matrix.T @ (weights * residual))
        residual -= matrix @ coefficients
        doubt = sum(b.update(residual, weights, b.effect.sd not in held) for b in backfits)
        squares = residual**2 + doubt
        if learns_scatter:
            excess = np.average(squares - error, weights=weights**2)
            scatter = max(float(excess), 0.1 * scatter, 1e-3 / weights.max())
        for name in noise.keys() - held.keys():
            noise[name] = math.sqrt(np.mean(size * squares * error * weights)) or unit
        curve = working - residual
        true = working - residual * error * weights
    scales = noise | {b.effect.sd: math.sqrt(b.variance) for b in backfits}
    scales |= {name: _scale_giving(model, scatter, pooled) for name in model.family.scales[:1]}
    effects = {b.effect.name: b.summary(backfits, residual, weights) for b in backfits}
    return Pilot(unit, coefficients, covariance, scales, effects, working, error, weights)


def _backfits(model: Model, unit: float) -> list[_Backfit]:
    design, held = model.evidence.design, model.held_scales
    parts: list[tuple[Effect, NDArray, NDArray | None]] = [
        (smooth.effect, basis, None)
        for smooth, basis in zip(model.curve.smooths, design.smooths, strict=True)
    ]
    for grouping, members in zip(model.curve.groupings, design.groups, strict=True):
        parts += [(e, members.values[:, i], members.index) for i, e in enumerate(grouping.effects)]
    return [
        _Backfit(effect, values, index, held.get(effect.sd, 0.2 * unit / effect.unit))
        for effect, values, index in parts
    ]


def _linearise(
    model: Model, true: NDArray, noise: dict[str, float], unit: float
) -> tuple[NDArray, NDArray]:
    """The normal measurement that has the likelihood's slope and curvature at `true`."""
    outcome, y, size = model.outcome, model.evidence.y, model.evidence.size
    if outcome.link.has_units:
        return y, outcome.error_variance(y, size, noise)
    rough = outcome.link.forward(outcome.rough(y, size))
    true = true.clip(rough - 5, rough + 5)
    mean = outcome.link.inverse(NUMPY, true)
    error = outcome.error_variance(mean, size, noise)
    # Both links are canonical, so the slope is the count less its expectation.
    return true + np.clip((y - size * mean) * error, -4 * unit, 4 * unit), error


def _scale_giving(model: Model, variance: float, curve: float) -> float:
    """The family's scale at which τ² is `variance`; τ² is a power of that scale."""
    name = model.family.scales[0]
    at_one, at_e = (model.family.variance(curve, {name: value}) for value in (1.0, math.e))
    return float((variance / at_one) ** (1 / math.log(at_e / at_one)))
