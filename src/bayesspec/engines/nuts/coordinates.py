"""Coordinates in which the posterior is nearly a standard normal, whatever the data's units.

A model states its unknowns plainly, and NUTS moves in these. Each unknown is a function of its own
coordinate and of those before it, so the Jacobian is block triangular.

Latent values are partly centred (Papaspiliopoulos, Roberts and Sköld 2007). If a value has the
prior μ + s z, and the pilot's measurements give it the information I and the score g, then

    z | the rest ~ Normal(k s (g − I μ), k),    k = 1 / (1 + I s²),

and its coordinate is its standardised distance from that mean. This is centred where the data say
much, and non-centred where they say little, for any s.
"""

import math
from collections.abc import Sequence

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayesspec.engines.nuts.distributions import TENSOR
from bayesspec.engines.pilot import by_effect, pilot_fit
from bayesspec.model.arrays import Array
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS, LATENT, linear_predictor
from bayesspec.model.priors.hyperpriors import Joint, coefficient_names
from bayesspec.model.priors.prior import Belief, Held, Prior
from bayesspec.model.terms import correlation
from bayesspec.model.terms.latent import LatentTerm, Loading

PILOT_ROUNDS = 20
STEP = 0.3  # a moderate one in a log, a logit or a scatter coefficient
OUTLYING = 3.0  # standard errors from the curve
ROWS, DISTANCE = "true", "true_distance"


def standard(name: str) -> str:
    """The name of the standardised values behind an effect."""
    return f"{name}_z"


def partial(name: str) -> str:
    return f"{name}_partial"


def joint_names(model: Model) -> list[str]:
    return [*coefficient_names(model.curve), *model.family.scales[:1]]


def data(value: Array) -> Array:
    """A number or array that is given at run time, and so stays out of compiled code."""
    return pytensor.shared(np.asarray(value, float))


class Coordinates:
    """`values` and `log_jacobian` as functions of `parts`, vectors whose lengths are `sizes`.

    `values` has the model's `parameters`, and the unknowns behind them. With `has_rows`, those
    include each row's true value.
    """

    def __init__(self, model: Model, has_rows: bool) -> None:
        self.model, self.pilot = model, pilot_fit(model, PILOT_ROUNDS)
        self.parts: list[Array] = []
        self.sizes: list[int] = []
        self.log_jacobian: Array = 0.0
        self.parameters: dict[str, Array] = {}
        self._behind: dict[str, Array] = {}
        priors, design = model.priors, model.evidence.design
        shared = model.family.scales[:1] if priors.joint else ()
        for name, belief in priors.scales.items():
            if name not in shared:
                # The data rule out a precision of zero, so that would be a wall and not a point.
                is_precision = name in model.family.scales[:1] and model.family.power < 0
                start = self.pilot.scales.get(name)
                self.parameters[name] = self._scale(belief, start, may_be_zero=not is_precision)
        for formula in model.curve.formulas:
            # A factor has a column for each level, and so an axis that only the prior measures.
            columns = design.formulas[formula.name]
            axes = np.linalg.eigh(columns.T @ columns)[1]
            self.parameters[formula.name] = STEP * axes @ self._next(len(axes))
        self.parameters[COEFFICIENTS] = self._coefficients()
        if priors.joint:
            self._joint(priors.joint, shared)
        shift = self.parameters[COEFFICIENTS] - self.pilot.coefficients
        residual = self.pilot.residual - design.matrix @ shift
        terms = zip(model.curve.latents, design.loadings, strict=True)
        # Terms with many nodes come last, and so follow those with few.
        for term, loading in sorted(terms, key=lambda pair: pair[0].size):
            residual = self._latent(term, loading, residual)
        if has_rows:
            self._rows(residual)

    @property
    def values(self) -> dict[str, Array]:
        return self.parameters | self._behind

    def _next(self, size: int) -> Array:
        self.parts.append(pt.tensor(dtype="float64", shape=(1 if size == 1 else None,)))
        self.sizes.append(size)
        return self.parts[-1]

    def _scale(
        self, belief: Belief, start: float | None, size: int = 0, may_be_zero: bool = True
    ) -> Array:
        """A positive number, or `size` of them.

        One that may well be zero is unit × sinh |u|. On the log scale it would have a long flat
        tail; here zero is an ordinary point, and large values are still on a log scale.
        """
        if isinstance(belief, Held):
            return data(np.full(size or (), belief.value))
        start = start or belief.quantile(0.5)
        moved = STEP * (self._next(size) if size else self._next(1)[0])
        if not (may_be_zero and belief.is_flat_at_zero):
            return self._constrained(belief, data(belief.unconstrain(start)) + moved)
        free = math.asinh(1) + moved
        self.log_jacobian += pt.log(pt.cosh(free)).sum()
        return data(min(start, belief.quantile(0.9))) * pt.sinh(pt.abs(free))

    def _constrained(self, prior: Prior, free: Array) -> Array:
        """`Prior.constrain`, for a prior with a lower bound."""
        low, high = prior.bounds
        if math.isinf(high):
            self.log_jacobian += free.sum()
            return data(low) + pt.exp(free)
        self.log_jacobian += pt.sum(free - 2 * pt.softplus(free))
        return data(low) + data(high - low) * pt.sigmoid(free)

    def _coefficients(self) -> Array:
        """They are only as well known as the mean of the effects beside them: to sd / √groups.

        So their steps follow the sds, and few groups make no funnel.
        """
        beliefs, pilot = self.model.priors.coefficients, self.pilot
        free = np.flatnonzero([isinstance(belief, Prior) for belief in beliefs])
        if not free.size:
            return data(pilot.coefficients)
        middle, precision = _rough_normal([beliefs[position] for position in free])
        covariance = pilot.covariance[np.ix_(free, free)]
        variance = data(np.diag(covariance))
        for sd, part in self._confounding(free):
            covariance = covariance + pilot.scales[sd] ** 2 * part
            variance += self.parameters[sd] ** 2 * np.diag(part)
        gain = np.linalg.solve(covariance + np.diag(1 / precision), covariance).T
        centre = pilot.coefficients[free] + gain @ (middle - pilot.coefficients[free])
        moved = _correlation_root(gain / precision) @ self._next(len(free))
        step = (1 / variance + precision) ** -0.5
        self.log_jacobian += pt.log(step).sum()
        values = centre + step * moved
        for i, position in enumerate(free):
            if isinstance(prior := beliefs[position], Prior) and prior.is_bounded:
                start = prior.unconstrain(centre[i])
                slope = np.maximum(np.exp(prior.constrain(start)[1]), math.sqrt(covariance[i, i]))
                inside = self._constrained(prior, data(start) + step[i] * moved[i] / data(slope))
                values = values[i].set(inside)
        return values if len(free) == len(beliefs) else data(pilot.coefficients)[free].set(values)

    def _confounding(self, free: NDArray) -> list[tuple[str, NDArray]]:
        """For each effect, what an sd of 1 adds to the covariance of least-squares coefficients."""
        design, found = self.model.evidence.design, []
        estimator = design.matrix @ self.pilot.covariance[:, free] * self.pilot.weights[:, None]
        for term, loading in zip(self.model.curve.latents, design.loadings, strict=True):
            for effect, own in zip(term.effects, by_effect(loading), strict=True):
                slopes = own.matrix(term.size).T @ estimator
                found.append((effect.sd, slopes.T @ slopes))
        return found

    def _whitened(
        self, size: int, sd: Array, information: Array, score: Array, nu: Array = None
    ) -> tuple[Array, Array]:
        """z and k, for values whose prior mean is already taken out of `score`.

        With `nu`, z is Student-t: a sinh draws in its tails, wherever the data do not cut them off.
        """
        shrinkage, moved = 1 / (1 + information * sd**2), self._next(size)
        self.log_jacobian += 0.5 * pt.log(shrinkage).sum()
        if nu is not None:
            bend = shrinkage / pt.sqrt(nu + 1)
            self.log_jacobian += pt.log(pt.cosh(bend * moved)).sum()
            moved = pt.sinh(bend * moved) / bend
        return shrinkage * sd * score + pt.sqrt(shrinkage) * moved, shrinkage

    def _freed(self, z: Array, shrinkage: Array) -> Array:
        """Where rows see only differences, as in `versus`, the mean of z is left non-centred.

        That adds a rank-one term to the Jacobian, whose determinant gains the factor mean(1 / √k).
        """
        self.log_jacobian += pt.log(pt.mean(shrinkage**-0.5))
        return z + pt.mean(self.parts[-1] - z)

    def _correlations(self, name: str, size: int) -> correlation.Triangle:
        if size == 1:
            return [[1.0]]
        free = STEP * self._next(size * (size - 1) // 2)
        self.log_jacobian += pt.sum(free - 2 * pt.softplus(free))
        self._behind[partial(name)] = pt.sigmoid(free)
        return correlation.cholesky(TENSOR, size, 2 * pt.sigmoid(free) - 1)

    def _latent(self, term: LatentTerm, loading: Loading, residual: Array) -> Array:
        """Each effect in turn, given those before it. Gives the residual that is then left."""
        z: list[Array] = []
        factor, weights = None, self.pilot.weights
        if term.correlation:
            factor = self._correlations(term.correlation, len(term.effects))
            self.parameters[term.correlation] = pt.stack(correlation.correlations(factor))
        for i, (effect, own) in enumerate(zip(term.effects, by_effect(loading), strict=True)):
            rough, sd = self.pilot.effects[effect.name], self.parameters[effect.sd]
            information = (own.matrix(term.size) ** 2).T @ weights
            score = information * rough + _transposed(own, term.size, weights * residual)
            if term.parents is None:
                mean = sd * correlation.dot(z, factor[i]) if factor and z else 0.0
                sd = sd * factor[i][i] if factor else sd
                own_z, shrinkage = self._whitened(
                    term.size, sd, information, score - information * mean
                )
                z.append(own_z if own.weights.sum(axis=2).any() else self._freed(own_z, shrinkage))
                values = mean + sd * z[-1]
            else:  # μ = φ · the parent's value, which keeps the share k of its pull.
                phi, step = (part[:, 0] for part in term.transition(TENSOR, self.parameters))
                alone, shrinkage = self._whitened(term.size, sd * step, information, score)
                values = term.accumulate(shrinkage * phi, sd * step * alone)
                z.append(alone - shrinkage * sd * step * information * phi * values[term.parents])
            self.parameters[effect.name], self._behind[standard(effect.name)] = values, z[-1]
            residual = residual - own.times([(values - rough)[:, None]])[:, 0]
        return residual

    def _rows(self, residual: Array) -> None:
        model, evidence = self.model, self.model.evidence
        columns = {name: x[:, None] if x.ndim else x for name, x in self.parameters.items()}
        eta = linear_predictor(model.curve, evidence.design, columns)
        curve, scales = model.outcome.link.inverse(TENSOR, eta), evidence.scales(columns, xp=TENSOR)
        sd = pt.sqrt(model.family.variance(curve, scales))
        sd, information = sd[:, 0] if sd.ndim else sd, 1 / self.pilot.error_variance
        reach = sd
        if "nu" in scales:  # A Student-t is a mixture of normals, and an outlier's is a wide one.
            excess = pt.maximum(residual**2 - OUTLYING**2 / information, 0)
            reach = pt.sqrt(sd**2 + excess / (scales["nu"] + 1))
            self.log_jacobian += pt.log(reach / sd).sum()
        score = information * residual
        z = self._whitened(len(information), reach, information, score, scales.get("nu"))[0]
        self._behind |= {standard(ROWS): reach / sd * z, DISTANCE: reach * z}
        if model.samples_true_values:
            self.parameters[LATENT] = eta[:, 0] + reach * z

    def _joint(self, joint: Joint, scales: Sequence[str]) -> None:
        """θ = mean + sd · L z. The data pin θ down, so θ and z are sampled and the mean follows.

        The mean's prior then measures sd · L z, as the data measure an effect.
        """
        theta = [self.parameters[COEFFICIENTS][i] for i in range(len(self.pilot.coefficients))]
        for name in scales:
            theta.append(data(math.log(self.pilot.scales[name])) + STEP * self._next(1)[0])
            self.parameters[name] = pt.exp(theta[-1])
        sds = self._scale(joint.sd, None, len(theta))
        factor = self._correlations("joint_cor", len(theta))
        middle, precision = (data(part[0]) for part in _rough_normal([joint.mean]))
        z: list[Array] = []
        for i, row in enumerate(factor):
            score = precision * (theta[i] - middle - sds[i] * correlation.dot(z, row))
            z.append(self._whitened(1, sds[i] * row[i], precision, score)[0][0])
        mean = pt.stack(theta) - sds * pt.stack(correlation.correlate(factor, z))
        self._behind |= {"joint_mean": mean, "joint_sd": sds, standard("joint"): pt.stack(z)}


def _rough_normal(priors: Sequence[Belief]) -> tuple[NDArray, NDArray]:
    """The mean and precision of the normal with each prior's middle 95%."""
    low, middle, high = np.array([p.quantile(np.array([0.025, 0.5, 0.975])) for p in priors]).T
    return middle, (3.92 / (high - low)) ** 2


def _correlation_root(covariance: NDArray) -> NDArray:
    sds = np.sqrt(np.diag(covariance))
    variances, axes = np.linalg.eigh(covariance / np.outer(sds, sds))
    return axes * np.sqrt(variances.clip(1e-12)) @ axes.T


def _transposed(loading: Loading, size: int, by_row: Array) -> Array:
    """Aᵀ · by_row for one effect's design A, as the gradient of A x."""
    x = pt.as_tensor(np.zeros(size))
    return pt.grad(None, x, known_grads={loading.times([x[:, None]]): by_row[:, None]})
