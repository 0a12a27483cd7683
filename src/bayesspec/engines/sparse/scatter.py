"""A move for many coefficients γ of `scatter` and `zeros`, given the curve and ψ.

They then touch each row only through its log scale s = S γ. A normal row of variance V has the
information ½ (d log V / ds)² about it, which gives γ a surrogate of its own for split HMC. For
`zeros`, a row's squared score stands in for its information.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.linalg import block_diag

from bayesspec.engines.sparse import formulas, hmc
from bayesspec.engines.sparse.density import Conditional, Density, Position
from bayesspec.engines.sparse.surrogate import row_variances
from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.derivatives import differences
from bayesspec.model.priors.distributions import normal
from bayesspec.model.terms.scatter import ParameterFormula

DIFFERENCE = 1e-3
LONGEST_STEP = 1.0


class ScatterDensity:
    """The log density of γ, (chain, coefficient), with the rest of a chain's state held.

    A row effect is carried along, at a fixed standardised distance from its mean under the
    surrogate. If it were held too, it would pin its own spread.
    """

    def __init__(self, density: Density, given: Conditional, position: Position) -> None:
        self.density, self.given, self.position, self.field = (
            density,
            given,
            position,
            density.field,
        )
        self.has_row_effect = bool(self.field.model.row_effect)
        if self.has_row_effect:
            sites, effects = density.surrogate.rows, position.x[:, self.field.term_nodes[-1]]
            self._curve, self._weights = position.linear - effects, sites.weights * given.scaling
            self._pull = self._weights * (sites.responses + given.shifts - self._curve)
            precision = self._weights + self._spread(given.parameters) ** -2
            self._standard = (effects - self._pull / precision) * np.sqrt(precision)

    def __call__(self, scatter: NDArray) -> NDArray:
        return self._rows(self._parameters(scatter)).sum(axis=1) + self.prior(scatter).sum(axis=1)

    def prior(self, scatter: NDArray) -> NDArray:
        return formulas.log_priors(self.field.model, scatter)

    def slope(self, scatter: NDArray) -> NDArray:
        rows = [
            self.field.formulas[formula.name].gathered(self._scores(scatter, formula))
            for formula in self.field.evidence.formulas
        ]
        return np.hstack(rows) + differences(self.prior, scatter, DIFFERENCE)[1]

    def _scores(self, scatter: NDArray, formula: ParameterFormula) -> NDArray:
        """The slope of each row's log density in its own value of the formula."""
        below, above = (
            self._rows(self._parameters(scatter, formula, h)) for h in (-DIFFERENCE, DIFFERENCE)
        )
        return (above - below) / (2 * DIFFERENCE)

    def information(self, formula: ParameterFormula) -> NDArray:
        """Of each row about its own value of the formula, on average over the chains."""
        counts = self.field.model.rows.frequencies[self.field.model.informative]
        if formula.is_share:
            return np.mean(self._scores(self.given.scatter, formula) ** 2, axis=0) / counts

        def variances(shift: float) -> NDArray:
            parameters = self._parameters(self.given.scatter, formula, shift)
            if self.has_row_effect:
                return 1 / self._weights + self._spread(parameters) ** 2
            return row_variances(self.field, self.density.surrogate.true, parameters)

        slopes = np.log(variances(DIFFERENCE) / variances(-DIFFERENCE)) / (2 * DIFFERENCE)
        return np.mean(slopes**2 / 2, axis=0) * self.field.evidence.weights

    def carried(self, scatter: NDArray) -> NDArray:
        """The field x at that γ."""
        x = self.position.x.copy()
        if self.has_row_effect:
            spread = self._spread(self._parameters(scatter))
            x[:, self.field.term_nodes[-1]] = self._row_effects(spread)[0]
        return x

    def _parameters(
        self, scatter: NDArray, formula: ParameterFormula | None = None, shift: float = 0.0
    ) -> dict[str, NDArray]:
        """`shift` moves every row's value of one formula by the same amount."""
        parameters = self.given.parameters | formulas.named(self.field.model, scatter)
        if formula:
            parameters[formula.scale] = formula.moved(
                NUMPY, parameters[formula.scale], np.float64(shift)
            )
        return parameters

    def _spread(self, parameters: dict[str, NDArray]) -> NDArray:
        return np.atleast_2d(self.field.evidence.scales(parameters)["spread"]).T

    def _row_effects(self, spread: NDArray) -> tuple[NDArray, NDArray]:
        """Their values, and their sds under the surrogate."""
        sd = 1 / np.sqrt(self._weights + spread**-2)
        return sd * (sd * self._pull + self._standard), sd

    def _rows(self, parameters: dict[str, NDArray]) -> NDArray:
        if not self.has_row_effect:
            return self.density.log_likelihood(self.position.linear, parameters)
        effects, sd = self._row_effects(spread := self._spread(parameters))
        likelihood = self.density.log_likelihood(self._curve + effects, parameters)
        return likelihood + normal(NUMPY, effects, 0.0, spread) + np.log(sd)


@dataclass(frozen=True)
class ScatterMove:
    """γ = centre + z · colouring, with z nearly standard normal."""

    centre: NDArray
    colouring: NDArray
    whitening: NDArray
    steps: int = 4

    @classmethod
    def fitted(cls, target: ScatterDensity) -> "ScatterMove":
        """Centred one step of Fisher scoring away from the chains' mean."""
        evidence, scatter = target.field.model.evidence, target.given.scatter
        pairs = ((evidence.design.formulas[each.name], each) for each in evidence.formulas)
        information = block_diag(*((x.T * target.information(each)) @ x for x, each in pairs))
        centre = scatter.mean(axis=0)
        # In a heavy tail the curvature has the wrong sign.
        prior = np.diag(np.minimum(differences(target.prior, centre, DIFFERENCE)[2], -1e-2))
        whitening = np.linalg.cholesky(information - prior)
        colouring = np.linalg.inv(whitening)
        step = target.slope(scatter).mean(axis=0) @ colouring.T @ colouring
        return cls(centre + step.clip(-LONGEST_STEP, LONGEST_STEP), colouring, whitening)

    def adapted(self, acceptance: float) -> "ScatterMove":
        return replace(self, steps=hmc.adapted(self.steps, acceptance))

    def made(self, target: ScatterDensity, rng: Generator) -> tuple[NDArray, NDArray]:
        """Each chain's next γ, and the chance that it had of moving."""

        def kick(z: NDArray) -> NDArray:
            return z + target.slope(self.centre + z @ self.colouring) @ self.colouring.T

        before = target.given.scatter
        z, loss = hmc.trajectory((before - self.centre) @ self.whitening, kick, self.steps, rng)
        after = self.centre + z @ self.colouring
        chance = hmc.acceptance(target(after) - target(before) + loss)
        return np.where((rng.random(len(chance)) < chance)[:, None], after, before), chance
