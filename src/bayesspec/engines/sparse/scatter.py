"""A move for many coefficients γ of `scatter`, given the field and ψ.

They then touch each row only through its log scale s = S γ. A normal row of variance V has the
information ½ (d log V / ds)² about it, which gives γ a surrogate of its own for split HMC.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.sparse import hmc
from bayesspec.engines.sparse.density import Conditional, Density, Position
from bayesspec.engines.sparse.surrogate import row_variances
from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.derivatives import differences
from bayesspec.model.likelihood.evidence import SCATTER
from bayesspec.model.priors.distributions import normal

DIFFERENCE = 1e-3
LONGEST_STEP = 1.0


@dataclass(frozen=True)
class ScatterMove:
    """γ = centre + z · colouring, with z nearly standard normal."""

    centre: NDArray
    colouring: NDArray
    whitening: NDArray
    steps: int = 4

    @classmethod
    def fitted(cls, density: Density, given: Conditional, position: Position) -> "ScatterMove":
        """Centred one step of Fisher scoring away from the lanes' mean."""
        field, design = density.field, density.field.model.evidence.design.scatter
        information = np.full(field.rows, 2.0)
        if not field.model.row_effect:
            lower, upper = (
                row_variances(field, density.surrogate.true, _shifted(density, given.parameters, h))
                for h in (-DIFFERENCE, DIFFERENCE)
            )
            information = np.mean((np.log(upper / lower) / (2 * DIFFERENCE)) ** 2 / 2, axis=0)
        centre = given.scatter.mean(axis=0)
        curvature = differences(lambda x: _log_prior(density, x), centre, DIFFERENCE)[2]
        whitening = np.linalg.cholesky((design.T * information) @ design - np.diag(curvature))
        colouring = np.linalg.inv(whitening)
        slope = _slope(density, given.parameters, position, given.scatter).mean(axis=0)
        step = (slope @ colouring.T @ colouring).clip(-LONGEST_STEP, LONGEST_STEP)
        return cls(centre + step, colouring, whitening)

    def adapted(self, acceptance: float) -> "ScatterMove":
        return replace(self, steps=hmc.adapted(self.steps, acceptance))

    def made(
        self, density: Density, given: Conditional, position: Position, rng: Generator
    ) -> tuple[NDArray, NDArray]:
        """Each lane's next γ, and the chance that it had of moving."""

        def log_density(scatter: NDArray) -> NDArray:
            rows = _row_logs(density, given.parameters | {SCATTER: scatter.T}, position)
            return rows.sum(axis=1) + _log_prior(density, scatter).sum(axis=1)

        def kick(z: NDArray) -> NDArray:
            scatter = self.centre + z @ self.colouring
            return z + _slope(density, given.parameters, position, scatter) @ self.colouring.T

        start = (given.scatter - self.centre) @ self.whitening
        z, kinetic_loss = hmc.trajectory(start, kick, self.steps, rng)
        scatter = self.centre + z @ self.colouring
        chance = hmc.acceptance(log_density(scatter) - log_density(given.scatter) + kinetic_loss)
        is_accepted = rng.random(len(chance)) < chance
        return np.where(is_accepted[:, None], scatter, given.scatter), chance


def _log_prior(density: Density, scatter: NDArray) -> NDArray:
    prior = density.field.model.priors.scatter
    assert prior
    return prior.log_density(NUMPY, scatter)


def _row_logs(density: Density, parameters: dict[str, NDArray], position: Position) -> NDArray:
    if not density.field.model.row_effect:
        return density.log_likelihood(position.linear, parameters)
    spread = density.evidence.scales(parameters)["spread"].T
    return normal(NUMPY, position.x[:, density.field.term_nodes[-1]], 0.0, spread)


def _shifted(density: Density, parameters: dict[str, NDArray], shift: float) -> dict[str, NDArray]:
    """Every row's log scale, moved by the same amount."""
    name = str(density.evidence.scattered)
    return parameters | {name: parameters[name] * np.exp(shift)}


def _slope(
    density: Density, parameters: dict[str, NDArray], position: Position, scatter: NDArray
) -> NDArray:
    below, above = (
        _row_logs(density, _shifted(density, parameters | {SCATTER: scatter.T}, h), position)
        for h in (-DIFFERENCE, DIFFERENCE)
    )
    prior = differences(lambda x: _log_prior(density, x), scatter, DIFFERENCE)[1]
    return density.field.scatter.gathered(above - below) / (2 * DIFFERENCE) + prior
