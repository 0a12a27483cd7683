"""A rough fit, which tells samplers where to start and what scales to use.

It is penalised quasi-likelihood (Breslow and Clayton 1993): each row becomes a normal measurement
of its true value, and the coefficients and each effect are refitted in turn by least squares.
Nothing here can change a posterior, only how fast it is explored.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY, Array
from bayesspec.model.likelihood.derivatives import row_derivatives
from bayesspec.model.model import Model
from bayesspec.model.priors.prior import Held
from bayesspec.model.terms.latent import Effect, LatentTerm, Loading

# On the logit or log scale, the furthest that a round moves a row's true value.
LONGEST_STEP = 2.0
LEAST_INFORMATION = 1e-6
PROBES = 4


@dataclass(frozen=True)
class Pilot:
    unit: float  # a large step on the link scale
    coefficients: NDArray
    covariance: NDArray  # of the coefficients, given the effects; zero for those that are held
    scales: dict[str, float]
    effects: dict[str, NDArray]
    residual: NDArray  # each row's measurement less its curve
    error_variance: NDArray  # of that measurement about the true value
    weights: NDArray  # its precision about the curve


class _Backfit:
    """One effect, x ~ Normal(0, sd² Q⁻¹), fitted while the rest of the curve is held."""

    def __init__(self, model: Model, term: LatentTerm, effect: Effect, loading: Loading) -> None:
        self.effect, self.design = effect, loading.matrix(term.size)
        self.is_held, self.values = effect.sd in model.held_scales, np.zeros(term.size)
        self.variance = model.held_scales.get(effect.sd, 0.0) ** 2
        medians = {name: prior.quantile(0.5) for name, prior in model.priors.scales.items()}
        nodes, transition = np.arange(term.size), term.transition(NUMPY, medians)
        phi, step = (np.broadcast_to(part, (term.size, 1))[:, 0] for part in transition)
        parents = nodes if term.parents is None else term.parents
        where = np.tile(nodes, 2), np.concatenate([nodes, parents])
        innovations = scipy.sparse.csr_array((np.concatenate([1 / step, -phi / step]), where))
        self.precision = innovations.T @ innovations
        self.probes = np.random.default_rng(0).choice([-1.0, 1.0], (term.size, PROBES))

    def update(self, residual: NDArray, weights: NDArray, unit: float) -> NDArray:
        """Refits `residual` in place, and gives the variance that this leaves in each row.

        The sd moves by MacKay's (1992) rule, sd² = xᵀQx / the effective number of values, with one
        more value of the present sd so that it never reaches zero.
        """
        variance = self.variance or (0.2 * unit / self.effect.unit) ** 2
        residual += self.design @ self.values
        information = self.design.T @ (self.design * weights[:, None])
        total = (information + self.precision / variance).tocsc()
        targets = np.column_stack([self.design.T @ (weights * residual), information @ self.probes])
        solved = scipy.sparse.linalg.splu(total, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(
            targets
        )
        self.values = solved[:, 0]
        residual -= self.design @ self.values
        if not self.is_held:
            effective = max(np.sum(self.probes * solved[:, 1:]) / PROBES, 0)  # Hutchinson's trace
            squares = self.values @ (self.precision @ self.values)
            self.variance = float(squares + variance) / (effective + 1)
        return self.design**2 @ (1 / total.diagonal())


def pilot_fit(model: Model, rounds: int) -> Pilot:
    outcome, family, held = model.outcome, model.family, model.held_scales
    evidence = model.evidence
    design, unit, pooled = evidence.design, evidence.unit, evidence.pooled
    own = {name: held.get(name, rough) for name, rough in evidence.rough_scales(unit).items()}
    learns_spread = any(name not in held for name in family.scales[:1])
    spread = (0.3 * unit) ** 2 if learns_spread else family.variance(pooled, held)  # τ²
    backfits = [
        _Backfit(model, term, effect, loading)
        for term, whole in zip(model.curve.latents, design.loadings, strict=True)
        for effect, loading in zip(term.effects, by_effect(whole), strict=True)
    ]
    beliefs = model.priors.coefficients
    coefficients = np.array([b.value if isinstance(b, Held) else 0.0 for b in beliefs])
    free = np.flatnonzero([not isinstance(belief, Held) for belief in beliefs])
    matrix = design.matrix if len(free) == len(beliefs) else design.matrix[:, free]
    ridge = np.eye(len(free)) / (100 * unit) ** 2 * (not outcome.link.has_units)
    jitter = 1 + 1e-12 * np.eye(len(free))  # so that weights of any size leave an inverse
    curve = design.offset + design.matrix @ coefficients
    true = outcome.link.forward(evidence.rough)
    for _ in range(rounds):
        measured, error = _linearise(model, true, own)
        weights = 1 / (error + spread)
        residual = measured - curve + matrix @ coefficients[free]
        inverse = np.linalg.inv((matrix.T * weights) @ matrix * jitter + ridge)
        coefficients[free] = inverse @ (matrix.T @ (weights * residual))
        residual -= matrix @ coefficients[free]
        uncertainty = sum(backfit.update(residual, weights, unit) for backfit in backfits)
        squares = residual**2 + uncertainty
        if learns_spread:
            excess = (squares - error) @ weights**2 / (weights @ weights)
            # Below about its own standard error, the data cannot tell τ² from zero.
            spread = max(float(excess), 0.1 * spread, 0.3 / float(np.linalg.norm(weights)))
        if outcome.has_noise and "noise" not in held:
            relative = squares * error * weights / outcome.relative_variance(pooled, evidence.size)
            own["noise"] = math.sqrt(np.average(relative, weights=evidence.weights)) or unit
        curve = measured - residual
        shrunk = measured - residual * error * weights
        true = shrunk.clip(true - LONGEST_STEP, true + LONGEST_STEP)
    scales = own | {b.effect.sd: math.sqrt(b.variance) for b in backfits}
    if learns_spread:
        scales[family.scales[0]] = family.scale_giving(math.sqrt(spread), pooled)
    covariance = np.zeros((len(beliefs), len(beliefs)))
    covariance[np.ix_(free, free)] = inverse
    effects = {backfit.effect.name: backfit.values for backfit in backfits}
    return Pilot(unit, coefficients, covariance, scales | held, effects, residual, error, weights)


def by_effect(loading: Loading) -> list[Loading]:
    return [Loading(loading.index, weights[None]) for weights in loading.weights]


def _linearise(model: Model, true: NDArray, own: dict[str, float]) -> tuple[NDArray, NDArray]:
    """The normal measurement, and its variance, with the likelihood's derivatives at `true`."""
    evidence, outcome = model.evidence, model.outcome
    if not outcome.is_discrete:
        error = outcome.error_variance(evidence.pooled, evidence.size, own) / evidence.weights
        return outcome.link.forward(evidence.rough), error
    # Given its true value, a row depends on none of the family's scales.
    unused: dict[str, Array] = dict.fromkeys(model.family.scales, 1.0) | own
    unused |= {each.name: np.zeros((len(each.columns), 1)) for each in evidence.formulas}
    _, slope, curvature = row_derivatives(evidence, true[:, None], unused, given_true=True)
    error = 1 / np.fmax(-curvature[:, 0], LEAST_INFORMATION)
    return true + slope[:, 0] * error, error
