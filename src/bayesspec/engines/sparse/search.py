"""Where the chains start: the mode of ψ, its curvature there, and the surrogate that fits there."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

from bayesspec.engines.sparse import formulas
from bayesspec.engines.sparse.cholesky import Factor
from bayesspec.engines.sparse.density import Conditional
from bayesspec.engines.sparse.ensemble import Ensemble
from bayesspec.engines.sparse.mixture import draw_distances, redrawn
from bayesspec.engines.sparse.scatter import ScatterDensity, ScatterMove
from bayesspec.engines.sparse.shape import Shape
from bayesspec.engines.sparse.surrogate import Surrogate, SurrogateTrend, fit_surrogate

MOST_NEWTON_STEPS, MOST_HALVINGS = 40, 8
LONGEST_STEP = 1.5
STEP_LENGTHS = np.array([0.25, 0.6, 1.0, 1.8])
SETTLED = 0.4  # the gain in log density below which a search ends
LEAST_CURVATURE = 0.3
# With more nodes than this, one random z is typical, and avoids the bias of Laplace's method.
MANY_NODES = 400
ROUGH_DRAWS, FINE_DRAWS = 6, 32


class Search:
    """Newton's method on ψ alternates with Newton's method on the field."""

    def __init__(self, ensemble: Ensemble, rng: Generator) -> None:
        self.ensemble, self.rng, self.density = ensemble, rng, ensemble.batches[0].density
        field, scales = ensemble.field, self.density.scales
        self.point = scales.start()
        self.scatter = np.zeros(sum(formulas.widths(field.model)) - scales.scatter_count)
        self.mixing = np.zeros(field.rows * field.is_mixture)
        self.scatter_move: ScatterMove | None = None
        self.x: NDArray | None = None
        self._is_large = field.rows > 5_000
        self._seed = rng.integers(2**62)

    def run(self) -> Shape:
        size, nodes = len(self.point), self.ensemble.field.size
        z = self.rng.standard_normal(nodes) * (nodes > MANY_NODES)
        covariance, is_near = np.eye(size) / 10, False
        self.refit(self.point, 6, ROUGH_DRAWS)
        for _ in range(MOST_NEWTON_STEPS if size else 0):
            height, slope, curvature = self._derivatives(z, np.sqrt(covariance.diagonal()), is_near)
            covariance = np.linalg.inv(curvature)
            if is_near and slope @ covariance @ slope / 2 < SETTLED:
                self.point = self.point + covariance @ slope
                break
            damping = np.maximum(np.abs(slope) / LONGEST_STEP - curvature.diagonal(), 0)
            step = np.linalg.solve(curvature + np.diag(damping), slope)
            step /= max(np.abs(step).max() / LONGEST_STEP, 1)
            trials = self.point + STEP_LENGTHS[:, None] * step
            gains = self.ensemble.log_density(trials, self.others(), z) - height
            if is_near and gains.max() <= 0:
                break
            is_near = is_near or gains.max() <= 0 or np.abs(step).max() < LONGEST_STEP / 2
            if gains.max() > 0:
                self.point = trials[gains.argmax()]
                self.refit(self.point, 2, ROUGH_DRAWS)
        self.refit(self.point, 6, FINE_DRAWS)
        return Shape(self.point, np.linalg.cholesky(covariance))

    def follow(self, bulk: Shape, visited: NDArray) -> None:
        """Refits the surrogate amid the `visited` points, and learns how it changes around them."""
        centre, density = np.median(visited, axis=0), self.density
        self.refit(centre, 8, FINE_DRAWS)
        base, x = density.surrogate, self.x
        reaches, log_weights, responses = np.outer([-1.5, 1.5], bulk.widths), [], []
        for side, axis in np.ndindex(reaches.shape):
            point = centre.copy()
            point[axis] += reaches[side, axis]
            while density.scales.log_prior(point[None])[0] == -np.inf:
                reaches[side, axis] *= 0.7
                point[axis] = centre[axis] + reaches[side, axis]
            density.use(base)
            self.x = x
            given = self._given(point)
            scaling, followed = given.scaling[0], base.rows.responses + given.shifts[0]
            self.refit(point, 8, FINE_DRAWS)
            log_weights.append(np.log(density.surrogate.rows.weights / base.rows.weights / scaling))
            responses.append(density.surrogate.rows.responses - followed)
        trend = SurrogateTrend(centre, reaches, np.array(log_weights), np.array(responses))
        self.ensemble.use(replace(base, trend=trend))

    def refit(self, point: NDArray, most_steps: int, draws: int) -> None:
        """Newton steps for the field at this ψ, each with the surrogate fitted anew."""
        density, sds = self.density, None
        for step in range(most_steps):
            given = self._given(point)
            target = density.mean(given)[0]
            if not np.isfinite(target).all():
                raise RuntimeError("its density cannot be computed where the data point")
            if sds is None or step % 2:
                sds = self._sds(given.factor, draws)
            parameters = {name: values[..., :1] for name, values in given.parameters.items()}
            gain = self._approach(target, parameters, given.precision, sds)
            if self.scatter.size or self.mixing.size:
                self._update_others(given)
            elif step and gain < SETTLED and (step > 3 or draws < FINE_DRAWS or self._is_large):
                break
        if draws == FINE_DRAWS or not density.surrogate.coupling:
            density.adapt(self._given(point), self.rng)
        self.ensemble.use(density.surrogate)

    def _update_others(self, given: Conditional) -> None:
        """One step of stochastic EM."""
        density, field = self.density, self.ensemble.field
        typical = density.at(given, self.rng.standard_normal(given.centre.shape))
        if self.scatter.size:
            self.scatter_move = ScatterMove.fitted(ScatterDensity(density, given, typical))
            self.scatter = self.scatter_move.centre
        if self.mixing.size:
            eta = typical.linear + field.offset
            distances = draw_distances(field.evidence, given.parameters, eta, self.rng)
            state = given.points, given.scatter
            self.mixing = redrawn(field, density.scales, state, distances, self.rng)[1][0]

    def others(self) -> list[NDArray]:
        """What H depends on beside ψ, for each chain of a batch."""
        return [np.tile(own, (self.density.chains, 1)) for own in (self.scatter, self.mixing)]

    def _given(self, point: NDArray) -> Conditional:
        return self.density.given(np.tile(point, (self.density.chains, 1)), *self.others())

    def _sds(self, factor: Factor, draws: int) -> tuple[NDArray, NDArray]:
        """Of each row's curve and each coefficient, under the surrogate.

        The same random numbers serve every time, so that two surrogates differ only as ψ does.
        """
        density, rows, coefficients, rng = self.density, [], [], default_rng(self._seed)
        for _ in range(-(-draws // density.chains)):
            z = rng.standard_normal((density.chains, density.field.size))
            x = density.cholesky.backward(factor, z)
            rows.append(np.mean(density.linear(x) ** 2, axis=0))
            coefficients.append(np.mean(density.coefficients(x) ** 2, axis=0))
        return np.sqrt(np.mean(rows, axis=0)), np.sqrt(np.mean(coefficients, axis=0))

    def _approach(
        self,
        target: NDArray,
        parameters: dict[str, NDArray],
        precision: NDArray,
        sds: tuple[NDArray, NDArray],
    ) -> float:
        """Moves the field toward `target`, as far as that gains; and returns the gain."""
        density, field = self.density, self.ensemble.field

        def fitted(x: NDArray) -> tuple[Surrogate, float]:
            chains = np.tile(x, (density.chains, 1))
            rows, values = density.linear(chains)[0], density.coefficients(chains)[0]
            surrogate = fit_surrogate(field, parameters, (rows, sds[0]), (values, sds[1]))
            surrogate = replace(surrogate, origin=x, coupling=density.surrogate.coupling)
            return surrogate, surrogate.height - density.quadratic_form(precision, chains)[0] / 2

        if self.x is None:
            nodes = field.coefficient_nodes
            target[nodes] = field.coefficients.inside(target[nodes])
            self.x = target
            density.use(fitted(target)[0])
            return np.inf
        gain = 0.0
        surrogate, before = fitted(self.x)
        for halving in range(MOST_HALVINGS):
            trial = self.x + (target - self.x) / 2**halving
            other, after = fitted(trial)
            if after > before - SETTLED:
                self.x, surrogate, gain = trial, other, (after - before) + halving
                break
        density.use(surrogate)
        return gain

    def _derivatives(
        self, z: NDArray, sds: NDArray, with_pairs: bool
    ) -> tuple[float, NDArray, NDArray]:
        """The log density, its slope, and a positive definite stand-in for minus its curvature."""
        size, steps = len(self.point), np.minimum(sds / 5, 0.05)
        first, second = np.triu_indices(size if with_pairs else 0, 1)
        axes = np.diag(steps)
        shifts = np.vstack([np.zeros(size), axes, -axes, axes[first] + axes[second]])
        logs = self.ensemble.log_density(self.point + shifts, self.others(), z)
        if not np.isfinite(logs).all():
            if steps.max() > 1e-5:  # ψ may be beside values that the rest rules out.
                return self._derivatives(z, steps / 2, with_pairs)
            raise RuntimeError("its density cannot be computed where the data point")
        above, below, both = np.split(logs[1:] - logs[0], [size, 2 * size])
        curvature = np.diag(-(above + below))
        curvature[second, first] = above[first] + above[second] - both
        values, vectors = np.linalg.eigh(curvature / np.outer(steps, steps))
        curvature = vectors * np.maximum(np.abs(values), LEAST_CURVATURE) @ vectors.T
        return logs[0], (above - below) / (2 * steps), curvature
