"""The log posterior of a model whose true values integrate out, and its conditional modes.

Parameters are unconstrained here: coefficients are (coefficient, point), the one scale is (point,).
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.direct.interpolation import interpolated
from bayesspec.engines.pilot import pilot_fit
from bayesspec.model.arrays import NUMPY, Array
from bayesspec.model.likelihood.derivatives import differences, row_derivatives
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS, Parameters
from bayesspec.model.priors.prior import Held, Prior
from bayesspec.runtime.threads import blocks, in_order

MOST_NEWTON_STEPS = 100
POINTS_AT_ONCE = 4096
LITTLE_GAIN = 5


@dataclass(frozen=True)
class StoppingRule:
    """When Newton's method stops at a point."""

    least_gain: float  # in log density; a step that promises less is the last, and is not checked
    # So is one that promises little, and is too short on the link scale to change the curvature.
    short_step: float = 0
    # A point is left if `hope` times its gain would still put it `hopeless` below the best.
    hope: float = 10
    hopeless: float = 30


@dataclass(frozen=True)
class Modes:
    """At each value of the scale, the best coefficients and the normal that fits there."""

    scale: NDArray  # (point,)
    coefficients: NDArray  # (point, coefficient)
    height: NDArray  # (point,) log density
    factor: NDArray  # (point, coefficient, coefficient): a triangular root of the covariance
    converged: NDArray

    @property
    def log_marginal(self) -> NDArray:
        return self.height + np.log(np.diagonal(self.factor, axis1=1, axis2=2)).sum(axis=1)

    def near(self, scale: NDArray) -> NDArray:
        """Coefficients to start from at other values of the scale."""
        return self.coefficients[np.abs(self.scale - scale[:, None]).argmin(axis=1)]

    def merged(self, other: "Modes") -> "Modes":
        order = np.argsort(np.concatenate([self.scale, other.scale]))
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Modes(*(np.concatenate(pair)[order] for pair in pairs))


class Surface:
    """`with_priors=False` leaves the marginal likelihood alone."""

    def __init__(self, model: Model, with_priors: bool = True) -> None:
        beliefs, design = model.priors.coefficients, model.evidence.design
        self.model, self.with_priors = model, with_priors
        self.free = np.array([isinstance(belief, Prior) for belief in beliefs], bool)
        self.held = np.array([b.value if isinstance(b, Held) else 0.0 for b in beliefs])
        self.matrix = design.matrix[:, self.free]
        self.offset = design.offset + design.matrix @ self.held
        self.sharing: dict[Prior, list[int]] = defaultdict(list)
        for position, prior in enumerate(b for b in beliefs if isinstance(b, Prior)):
            self.sharing[prior].append(position)
        self.scale = next(iter(model.free_scales.items()), None)
        self.pilot = pilot_fit(model, rounds=1)
        bounded = [b.is_bounded for b in beliefs if isinstance(b, Prior)]
        self.is_bounded = np.array(bounded, bool)[:, None]
        self.unit = np.where(self.is_bounded, 1.0, self.pilot.unit)  # a large step in each

    def start(self) -> tuple[float, NDArray]:
        """A rough scale, and rough coefficients."""
        coefficients = self.pilot.coefficients[self.free]
        for prior, positions in self.sharing.items():
            coefficients[positions] = prior.unconstrain(coefficients[positions])
        if self.scale is None:
            return 0.0, coefficients
        name, prior = self.scale
        return float(prior.unconstrain(self.pilot.scales[name])), coefficients

    def parameters(self, scale: NDArray, coefficients: NDArray) -> Parameters:
        every, free = np.repeat(self.held[:, None], len(scale), axis=1), np.flatnonzero(self.free)
        for prior, positions in self.sharing.items():
            every[free[positions]] = prior.constrain(coefficients[positions])[0]
        scales = self._scale_values(scale)
        return {COEFFICIENTS: every} | {k: np.full(len(scale), v) for k, v in scales.items()}

    def log_density(self, scale: NDArray, coefficients: NDArray) -> NDArray:
        """At points that were drawn at random, around the posterior."""
        values, prior = self._coefficients(coefficients)

        def exact(chosen: NDArray) -> NDArray:
            parts = np.array_split(chosen, math.ceil(len(chosen) / POINTS_AT_ONCE))
            return np.concatenate([self._log_likelihood(scale[p], values[:, p]) for p in parts])

        points = np.vstack([scale, values]) if self.scale else values
        likelihood = interpolated(exact, points, len(self.matrix))
        return likelihood + prior.sum(axis=0) + self._scale_prior(scale)

    def _log_likelihood(self, scale: NDArray, coefficients: NDArray) -> NDArray:
        scales = self._scale_values(scale)

        def of_rows(rows: slice) -> NDArray:
            eta = self.matrix[rows] @ coefficients + self.offset[rows, None]
            return self.model.evidence.log_likelihood(eta, scales, rows).sum(axis=0)

        return sum(in_order(of_rows, blocks(len(self.matrix), len(scale))), np.zeros(len(scale)))

    def modes(self, scale: NDArray, start: NDArray, search: StoppingRule) -> Modes:
        """Newton's method at every value of the scale at once; a step that loses is shortened."""
        best = np.broadcast_to(start, (len(scale), len(self.matrix.T))).copy()
        height, slope, curvature = self._local_fit(scale, best)
        length = np.ones(len(scale))
        for _ in range(MOST_NEWTON_STEPS):
            step = np.linalg.solve(curvature, slope[..., None])[..., 0]
            gain = (step * slope).sum(axis=1) / 2
            is_short = np.abs(step / self.unit.T).sum(axis=1) < search.short_step
            close = gain < np.where(is_short, LITTLE_GAIN, search.least_gain)
            settled = close | (length < 1e-6)
            matters = height + search.hope * gain > height.max() - search.hopeless
            active = np.flatnonzero(matters & ~settled)
            if not active.size:
                break
            trial = best[active] + length[active, None] * step[active]
            fit = self._local_fit(scale[active], trial)
            gained = fit[0] > height[active]
            for kept, new in zip((best, height, slope, curvature), (trial, *fit), strict=True):
                kept[active[gained]] = new[gained]
            length[active] = np.where(gained, np.minimum(4 * length[active], 1), length[active] / 4)
        factor = np.linalg.inv(np.linalg.cholesky(curvature)).swapaxes(1, 2)
        return Modes(scale, best + step * close[:, None], height + gain * close, factor, settled)

    def _constrain(self, prior: Prior, free: NDArray) -> tuple[NDArray, NDArray]:
        value, log_slope = prior.constrain(free)
        if not self.with_priors:
            return value, np.zeros_like(value)
        return value, prior.log_density(NUMPY, value) + log_slope

    def _coefficients(self, free: NDArray) -> tuple[NDArray, NDArray]:
        """The coefficients at those points, and each one's log prior."""
        values, log_prior = np.empty_like(free), np.empty_like(free)
        for prior, positions in self.sharing.items():
            at = ..., positions, slice(None)
            values[at], log_prior[at] = self._constrain(prior, free[at])
        return values, log_prior

    def _scale_values(self, free: NDArray) -> dict[str, Array]:
        own = {self.scale[0]: self.scale[1].constrain(free)[0]} if self.scale else {}
        return self.model.held_scales | own

    def _scale_prior(self, free: NDArray) -> Array:
        if self.scale is None:
            return 0.0
        return self._constrain(self.scale[1], free)[1]

    def _local_fit(self, scale: NDArray, free: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The log density, its slope, and a positive definite stand-in for minus its curvature."""
        scales, scale_prior = self._scale_values(scale), self._scale_prior(scale)
        bounded, unit = self.is_bounded, self.unit
        # Each coefficient's value and log prior, with their first and second derivatives.
        (values, prior_height), (stretch, prior_slope), (second, prior_second) = differences(
            lambda x: np.stack(self._coefficients(x), axis=1), free.T, 1e-4 * unit
        )
        height, slope, curvature = self._likelihood_fit(values, scales)
        own = np.maximum(-prior_second - second * slope * bounded, 1e-4 / unit**2)
        curvature *= stretch.T[:, :, None] * stretch.T[:, None, :]
        np.einsum("pii->pi", curvature)[:] += own.T + 1e-10 * np.einsum("pii->pi", curvature)
        height = height + prior_height.sum(axis=0) + scale_prior
        slope = (slope * stretch + prior_slope).T
        broken = ~np.isfinite(height + slope.sum(axis=1) + curvature.sum(axis=(1, 2)))
        height[broken], slope[broken], curvature[broken] = -1e300, 0, np.eye(free.shape[1])
        return height, slope, curvature

    def _likelihood_fit(
        self, coefficients: NDArray, scales: dict[str, Array]
    ) -> tuple[NDArray, NDArray, NDArray]:
        """The log likelihood, its slope and its information, from those of each row's curve."""
        evidence = self.model.evidence

        def of_rows(rows: slice) -> tuple[NDArray, NDArray, NDArray]:
            matrix = self.matrix[rows]
            eta = matrix @ coefficients + self.offset[rows, None]
            height, slope, second = row_derivatives(evidence, eta, scales, rows)
            weights = np.maximum(-second, 0).T[:, None, :]
            return height.sum(axis=0), matrix.T @ slope, (matrix.T * weights) @ matrix

        parts = in_order(of_rows, blocks(len(self.matrix), 3 * coefficients.shape[1]))
        height, slope, curvature = next(parts)
        for more in parts:
            height, slope, curvature = height + more[0], slope + more[1], curvature + more[2]
        return height, slope, curvature
