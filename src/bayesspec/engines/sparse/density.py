"""The posterior of (ψ, z), where z is the field standardised by the surrogate.

Under the surrogate, x given ψ is normal with precision H = AᵀWA + Q(ψ) = L Lᵀ and mean H⁻¹ b. With

    x = L⁻ᵀ (L⁻¹ b + z),    log p(ψ, z | y) = log p(y | x, ψ) + log p(x | ψ) + log p(ψ) − log det L,

z is nearly standard normal whatever ψ is, so there is no funnel. Arrays are (chain, ...).
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.sparse import formulas
from bayesspec.engines.sparse.cholesky import Cholesky, Factor, Repeated
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.hmc import Walls
from bayesspec.engines.sparse.mixture import row_spreads
from bayesspec.engines.sparse.scales import Scales
from bayesspec.engines.sparse.surrogate import Surrogate, row_shifts, row_variances

DIFFERENCE = 0.01  # of a value's sd
STRONGEST_PULL = 10  # times the slope of a site at one of its own sds


class Slope(IntEnum):
    """Ways to the slope of the rows' log likelihood, from the cheapest to the surest."""

    OF_NODES = 0  # a cubic in each pair of nodes, which touches no row; for blocks
    POLYNOMIAL = 1  # a quartic in each row
    EXACT = 2


@dataclass(frozen=True)
class Conditional:
    """What follows from ψ and the other parameters on which H depends."""

    points: NDArray
    scatter: NDArray  # the coefficients of formulas that are no part of ψ
    mixing: NDArray  # ξ, for each row of a scale mixture
    parameters: dict[str, NDArray]  # these end in the axis of chains, as the model's do
    log_prior: NDArray  # of ψ
    log_constant: NDArray  # that, with ½ log det Q − log det L
    precision: NDArray  # the entries of Q
    scaling: NDArray  # of the surrogate's weights: (chain, row), or (chain, 1) if all are alike
    shifts: NDArray  # of the surrogate's responses, likewise
    factor: Factor
    centre: NDArray  # L⁻¹ b


@dataclass(frozen=True)
class Position:
    z: NDArray
    x: NDArray
    linear: NDArray  # A x
    log_density: NDArray


class Density:
    """It holds working matrices, so it serves one thread."""

    solver = Cholesky

    def __init__(self, field: Field, scales: Scales, surrogate: Surrogate, chains: int) -> None:
        self.field, self.scales, self.chains = field, scales, chains
        self.evidence = evidence = field.evidence
        self.cholesky = self.solver(field.ordering, chains)
        self._design, self._transposed, self._gram = (
            Repeated(matrix, chains) for matrix in (field.sparse, field.sparse.T, field.gram)
        )
        scatter = field.model.curve.scatter
        learned = field.model.free_scales.keys() | {scatter and scatter.scale}
        is_integrated = bool(evidence.family.log_marginal and evidence.family.scales)
        self._rescales = field.is_mixture or bool(
            learned & {"noise", *evidence.family.scales * is_integrated}
        )
        self._is_uniform = not self._rescales or not (is_integrated or scatter)
        self.use(surrogate)

    @property
    def surest(self) -> Slope:
        """The first way that misses nothing."""
        if not self.evidence.is_gaussian:
            return Slope.EXACT
        return Slope.OF_NODES if self._is_uniform else Slope.POLYNOMIAL

    def use(self, surrogate: Surrogate) -> None:
        self.surrogate, coefficients = surrogate, self.field.coefficients
        sites = surrogate.coefficients
        self._columns = np.column_stack([self.field.dense, self._responses()]).copy("C")
        self._coefficient_precision = coefficients.precision(sites.weights)
        self._coefficient_pull = coefficients.pulled_back(sites.weights * sites.responses)
        self._unscaled = None
        if self._is_uniform and not surrogate.trend:
            self._unscaled = self._weighted(np.tile(surrogate.rows.weights, (self.chains, 1)))

    def adapt(self, given: Conditional, rng: Generator) -> None:
        """Fits to this ψ whatever the factor leaves out. A whole one leaves out nothing."""

    def given(self, points: NDArray, scatter: NDArray, mixing: NDArray) -> Conditional:
        field, surrogate = self.field, self.surrogate
        parameters, log_prior = self.scales.parameters(points)
        parameters |= formulas.named(field.model, scatter)
        precision, log_det = self.precision(parameters)
        log_constant = log_prior + log_det / 2
        if field.is_mixture:
            parameters["spread"], log_mixing = row_spreads(parameters, mixing)
            log_constant += log_mixing
        scaling = np.ones((self.chains, 1))
        if self._rescales:
            scaling = surrogate.variances / row_variances(field, surrogate.true, parameters)
        shifts = np.zeros((self.chains, 1))
        if surrogate.shifts is not None and (moved := row_shifts(field, parameters)) is not None:
            shifts = shifts + moved - surrogate.shifts
        if surrogate.trend:
            factors, learned = surrogate.trend.changes(points)
            scaling, shifts = scaling * factors, shifts + learned
        if self._unscaled:
            scaling = scaling[:, :1].copy()
            values, beside, among, b = (
                part * scaling.reshape(-1, *[1] * (part.ndim - 1)) for part in self._unscaled
            )
        else:
            values, beside, among, b = self._weighted(surrogate.rows.weights * scaling)
        if surrogate.trend or surrogate.shifts is not None:
            b += self._gathered(surrogate.rows.weights * scaling * shifts)
        values[:, field.prior_entries] += precision
        values[:, field.coefficient_entries] += self._coefficient_precision
        b[:, field.coefficient_nodes] += self._coefficient_pull
        factor, centre = self._solved((values, beside, among, b), precision, scaling)
        log_constant -= factor.log_determinant
        return Conditional(
            points,
            scatter,
            mixing,
            parameters,
            log_prior,
            log_constant,
            precision,
            scaling,
            shifts,
            factor,
            centre,
        )

    def placed(self, given: Conditional, z: NDArray) -> NDArray:
        """The field x."""
        return self.cholesky.backward(given.factor, given.centre + z)

    def mean(self, given: Conditional) -> NDArray:
        """Of the field under the surrogate."""
        return self.placed(given, np.zeros_like(given.centre))

    def at(self, given: Conditional, z: NDArray) -> Position:
        x = self.placed(given, z)
        linear, field = self.linear(x), self.field
        logs = self.log_likelihood(linear, given.parameters).sum(axis=1) + given.log_constant
        logs += field.coefficients.log_priors(self.coefficients(x)).sum(axis=1)
        logs -= self.quadratic_form(given.precision, x) / 2
        return Position(z, x, linear, np.where(np.isfinite(logs), logs, -np.inf))

    def standardised(self, given: Conditional, x: NDArray) -> NDArray:
        return self.cholesky.times_transposed(given.factor, x) - given.centre

    def kick(self, given: Conditional, z: NDArray, kind: Slope) -> NDArray:
        """The slope in z of the log density that the surrogate misses, or something near it."""
        field, surrogate, x = self.field, self.surrogate, self.placed(given, z)
        slope = self._rows_slope(given, x, kind)
        sites, values = surrogate.coefficients, self.coefficients(x)
        low, high = field.coefficients.bounds
        step = DIFFERENCE * np.minimum(sites.sds, np.minimum(values - low, high - values))
        below, above = field.coefficients.log_priors(np.array([values - step, values + step]))
        own = (above - below) / (2 * step)
        own = np.where(np.isfinite(own), own + sites.weights * (values - sites.responses), 0)
        slope[:, field.coefficient_nodes] += field.coefficients.pulled_back(own)
        return self.cholesky.forward(given.factor, slope)

    def _rows_slope(self, given: Conditional, x: NDArray, kind: Slope) -> NDArray:
        if self.evidence.is_gaussian:
            return np.zeros_like(x)
        if kind == Slope.EXACT:
            return self._gathered(self._remainder_slope(given, self.linear(x)))
        remainder = self.surrogate.remainder_slope(self.linear(x) - given.shifts)
        return self._gathered(remainder * given.scaling)

    def walls(self, given: Conditional) -> Walls | None:
        """The bounds of the coefficients' priors. Node j moves from its centre by (L⁻¹ eⱼ) · z."""
        field, normals, limits = self.field, [], []
        if not field.coefficients.is_bounded:
            return None
        centre = self.placed(given, 0 * given.centre)
        for bounds, sign in zip(field.coefficients.bounds, (1, -1), strict=True):
            for position in np.flatnonzero(np.isfinite(bounds)):
                axis = np.zeros((self.chains, field.size))
                axis[:, node := field.coefficient_nodes[position]] = sign
                normals.append(self.cholesky.forward(given.factor, axis))
                limits.append(sign * (bounds[position] - centre[:, node]))
        return Walls(np.stack(normals, axis=1), np.stack(limits, axis=1))

    def precision(self, parameters: dict[str, NDArray]) -> tuple[NDArray, NDArray]:
        """The entries of Q, and its log determinant."""
        parts = [term.precision(parameters) for term in self.field.terms]
        entries = np.hstack([np.zeros((self.chains, 0)), *(part[0].T for part in parts)])
        return entries, sum((part[1] for part in parts), np.zeros(self.chains))

    def quadratic_form(self, precision: NDArray, x: NDArray) -> NDArray:
        """xᵀ Q x."""
        first, second = self.field.prior_pairs
        products = x.take(first, axis=1, mode="clip") * x.take(second, axis=1, mode="clip")
        products *= precision
        return products @ self.field.prior_counts

    def linear(self, x: NDArray) -> NDArray:
        split = self.field.sparse.shape[1]
        linear = self._design.times(x[:, :split])
        linear += x[:, split:] @ self.field.dense.T
        return linear

    def coefficients(self, x: NDArray) -> NDArray:
        return self.field.coefficients.values(x[:, self.field.coefficient_nodes])

    def log_likelihood(self, linear: NDArray, parameters: dict[str, NDArray]) -> NDArray:
        return self.evidence.log_likelihood((linear + self.field.offset).mT, parameters).mT

    def _responses(self) -> NDArray:
        return self.surrogate.rows.responses

    def _solved(
        self, system: tuple[NDArray, ...], precision: NDArray, scaling: NDArray
    ) -> tuple[Factor, NDArray]:
        """L and L⁻¹ b, from the three parts of H, and b."""
        factor = self.cholesky.factorise(*system[:-1])
        return factor, self.cholesky.forward(factor, system[-1])

    def _gathered(self, slopes: NDArray) -> NDArray:
        """Aᵀ slopes."""
        return np.hstack([self._transposed.times(slopes), slopes @ self.field.dense])

    def _remainder_slope(self, given: Conditional, linear: NDArray) -> NDArray:
        sites = self.surrogate.rows
        step, weights = DIFFERENCE * sites.sds, sites.weights * given.scaling
        around = np.array([linear - step, linear + step])
        below, above = self.log_likelihood(around, given.parameters)
        linear = linear - given.shifts
        limit = STRONGEST_PULL * (1 / self.field.unit + np.sqrt(weights))
        limit = limit + np.abs(weights * (linear - sites.centres))
        slope = (above - below) / (2 * step) + weights * (linear - sites.responses)
        return np.fmin(np.fmax(slope, -limit), limit)

    def _weighted(self, weights: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """The entries of ZᵀWZ; ZᵀWX; XᵀWX; and b = AᵀW responses."""
        weighted = weights[..., None] * self._columns
        beside, among = self._transposed.times(weighted), self.field.dense.T @ weighted
        b = np.hstack([beside[..., -1], among[..., -1]])
        return self._gram.times(weights), beside[..., :-1].copy(), among[..., :-1], b
