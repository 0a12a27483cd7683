"""The density where H is factorised in blocks, so that a step costs in proportion to the rows.

Let L Lᵀ be H without its entries between blocks. In a well-connected design M = L⁻¹ H L⁻ᵀ is near
the identity (Papaspiliopoulos, Roberts and Zanella 2020), but for a few modes U, such as an
intercept against a grouping's mean. Those are factorised too, C Cᵀ ≈ Uᵀ M U, and

    x = origin + S (Sᵀ (b − H origin) + z),    S = L⁻ᵀ (I + U (C⁻ᵀ − I) Uᵀ).

Any S gives the exact posterior, with its determinant. What this one misses joins the kick.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.engines.sparse.cholesky import Cholesky, Factor, dense_factors
from bayesspec.engines.sparse.density import Conditional, Density, Slope
from bayesspec.engines.sparse.surrogate import Coupling, Surrogate

FEWEST_CANDIDATES, MOST_CANDIDATES, FULL = 12, 192, 0.8
MOST_CELLS = 1_000_000  # candidates × nodes
FEW_CHAINS = 4
FEWEST_POWERS, MOST_POWERS = 4, 20
# A mode is left to the kick if its eigenvalue is within this of 1.
NEAR = 0.6
MOST_GRADIENT_STEPS, SOLVED = 100, 0.1


class TwoLevel(Cholesky):
    """It has S⁻ᵀ in the place of L. A factor's `coarse` is C − I and C⁻¹ − I."""

    modes: NDArray

    def forward(self, factor: Factor, b: NDArray) -> NDArray:
        y = super().forward(factor, b)
        return y + np.matvec(factor.coarse[1], y @ self.modes.T) @ self.modes

    def backward(self, factor: Factor, y: NDArray) -> NDArray:
        y += np.vecmat(y @ self.modes.T, factor.coarse[1]) @ self.modes
        return super().backward(factor, y)

    def times_transposed(self, factor: Factor, x: NDArray) -> NDArray:
        y = super().times_transposed(factor, x)
        return y + np.vecmat(y @ self.modes.T, factor.coarse[0]) @ self.modes


class BlockedDensity(Density):
    cholesky: TwoLevel
    solver = TwoLevel

    def use(self, surrogate: Surrogate) -> None:
        nothing, coupling = np.zeros((0, self.field.size)), surrogate.coupling
        self.origin = nothing.sum(axis=0) if surrogate.origin is None else surrogate.origin
        self.cholesky.modes = coupling.modes if coupling else nothing
        super().use(surrogate)

    def placed(self, given: Conditional, z: NDArray) -> NDArray:
        return self.origin + super().placed(given, z)

    def standardised(self, given: Conditional, x: NDArray) -> NDArray:
        return super().standardised(given, x - self.origin)

    def kick(self, given: Conditional, z: NDArray, kind: Slope) -> NDArray:
        return given.centre + z + super().kick(given, z, kind)

    def mean(self, given: Conditional) -> NDArray:
        """It solves Sᵀ H S y = centre by conjugate gradients (Hestenes and Stiefel 1952)."""
        y, residual = np.zeros_like(given.centre), given.centre.copy()
        direction, squares = residual.copy(), np.vecdot(residual, residual)[:, None]
        for _ in range(MOST_GRADIENT_STEPS):
            if not squares.min() > SOLVED**2:
                break
            x = self.cholesky.backward(given.factor, direction.copy())
            product = self.cholesky.forward(given.factor, self._times(given, x))
            step = squares / np.vecdot(direction, product)[:, None]
            y, residual = y + step * direction, residual - step * product
            before, squares = squares, np.vecdot(residual, residual)[:, None]
            direction = residual + squares / before * direction
        return self.placed(given, y - given.centre)

    def adapt(self, given: Conditional, rng: Generator) -> None:
        """Finds the modes at the first chain's ψ."""
        field, surrogate = self.field, self.surrogate
        weights, entries = surrogate.rows.weights, self._entries(given.precision)[:1]
        scaling = self._mean(given.scaling)[0]
        gram = self._whole_gram(weights * given.scaling[0] / scaling)
        single = Cholesky(field.ordering, 1)
        factor = _of_first_chain(given.factor)

        def fields(y: NDArray) -> NDArray:
            return np.vstack([single.backward(factor, own[None].copy()) for own in y])

        def excess(y: NDArray) -> NDArray:
            x = fields(y)
            product = scaling * (gram @ x.T).T + self._prior_times(entries, x)
            return np.vstack([single.forward(factor, own[None]) for own in product]) - y

        start = surrogate.coupling.candidates if surrogate.coupling else np.zeros((0, field.size))
        found, values, slowest = _far_modes(excess, start, rng)
        is_far = np.abs(values) > NEAR
        modes, far_fields = found[is_far], fields(found)[is_far]
        ends = tuple(far_fields[:, nodes] for nodes in self._pairs)
        prior = _between(ends, entries * self._counts)[0]
        inner, whole = (np.diag(own) - prior for own in (np.ones(len(modes)), 1 + values[is_far]))
        parts = inner / scaling, whole / scaling, slowest, *self._cubic()
        self.use(replace(surrogate, coupling=Coupling(gram, found, modes, ends, *parts)))

    def _responses(self) -> NDArray:
        return super()._responses() - self.linear(np.tile(self.origin, (self.chains, 1)))[0]

    def _solved(
        self, system: tuple[NDArray, ...], precision: NDArray, scaling: NDArray
    ) -> tuple[Factor, NDArray]:
        """With V = L⁻ᵀU held at the ψ where it was found, C = chol(VᵀLLᵀV)⁻¹ chol(VᵀHV)."""
        values, beside, among, b = system
        fine, entries = self.cholesky.factorise(values, 0 * beside, among), self._entries(precision)
        root = np.zeros((self.chains, 0, 0))
        if coupling := self.surrogate.coupling:
            prior = _between(coupling.ends, entries * self._counts)
            rows = self._mean(scaling)[:, None, None]
            inner, whole = (
                dense_factors(rows * x + prior) for x in (coupling.inner, coupling.whole)
            )
            root = np.linalg.solve(inner, whole)
        logs = fine.log_determinant + np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
        coarse = tuple(each - np.eye(root.shape[1]) for each in (root, np.linalg.inv(root)))
        factor = replace(fine, log_determinant=logs, coarse=coarse)
        b -= self._prior_times(entries, self.origin[None])
        return factor, self.cholesky.forward(factor, b)

    def _rows_slope(self, given: Conditional, x: NDArray, kind: Slope) -> NDArray:
        """Less H (x − origin)."""
        coupling, distance = self.surrogate.coupling, x - self.origin
        if kind != Slope.OF_NODES or not coupling:
            return super()._rows_slope(given, x, kind) - self._times(given, distance)
        slope = -self._mean(given.scaling)[:, None] * _each(coupling.gram, distance)
        slope -= self._prior_times(self._entries(given.precision), distance)
        if not self.evidence.is_gaussian:  # A mode moves many nodes far, and their rows little.
            y = Cholesky.times_transposed(self.cholesky, given.factor, distance)
            y -= y @ coupling.modes.T @ coupling.modes
            own = Cholesky.backward(self.cholesky, given.factor, y)[:, : len(coupling.constant)]
            cubic = 2 * own * _each(coupling.cubic[0], own) + _each(coupling.cubic[1], own**2)
            slope[:, : own.shape[1]] += cubic + coupling.constant
        return slope

    def _times(self, given: Conditional, x: NDArray) -> NDArray:
        """H x."""
        rows = self._gathered(self.linear(x) * (self.surrogate.rows.weights * given.scaling))
        return rows + self._prior_times(self._entries(given.precision), x)

    def _mean(self, scaling: NDArray) -> NDArray:
        """Of each chain's scaling of the rows' weights."""
        weights = self.surrogate.rows.weights
        return scaling[:, 0] if scaling.shape[1] == 1 else scaling @ weights / weights.sum()

    def _cubic(self) -> tuple[tuple[sparse.csr_array, ...], NDArray]:
        """The rows' third-order terms in one node or two, as T and Tᵀ, and a constant.

        With Tⱼₖ = ½ ∑ aⱼ² aₖ E f‴, a third of that where j = k, the slope is 2 x ∘ T x + Tᵀx².
        """
        design, surrogate = self.field.sparse, self.surrogate
        if self.evidence.is_gaussian:
            return (), np.zeros(0)
        cubic = _weighted_product(design.power(2), surrogate.cubic / surrogate.rows.sds**2, design)
        cubic.setdiag(cubic.diagonal() / 3)
        return (cubic, cubic.T.tocsr()), -surrogate.cubic @ design

    def _whole_gram(self, weights: NDArray) -> sparse.csr_array:
        design, dense = self.field.sparse, self.field.dense
        within, beside = (
            _weighted_product(design, weights, design),
            design.T @ (dense.T * weights).T,
        )
        parts = [[within, beside], [beside.T, (dense.T * weights) @ dense]]
        return sparse.block_array(parts, format="csr")

    # The prior precision, of the terms and of the coefficients' sites, by its upper triangle

    def _entries(self, precision: NDArray) -> NDArray:
        return np.hstack([precision, np.tile(self._coefficient_precision, (len(precision), 1))])

    @cached_property
    def _pairs(self) -> NDArray:
        return np.hstack([self.field.prior_pairs, self.field.coefficient_pairs])

    @cached_property
    def _counts(self) -> NDArray:
        return 2.0 - (self._pairs[0] == self._pairs[1])

    @cached_property
    def _to_nodes(self) -> sparse.csr_array:
        halves, nodes = np.tile(self._counts / 2, 2), self._pairs.ravel()
        shape = self.field.size, len(nodes)
        return sparse.csr_array((halves, (nodes, np.arange(len(nodes)))), shape)

    def _prior_times(self, entries: NDArray, x: NDArray) -> NDArray:
        return (self._to_nodes @ (np.tile(entries, 2) * x[:, self._pairs[::-1].ravel()]).T).T


def _far_modes(
    excess: Callable[[NDArray], NDArray], start: NDArray, rng: Generator
) -> tuple[NDArray, NDArray, float]:
    """The leading eigenvectors and values of M − I, by subspace iteration (Rutishauser 1970).

    Also the least eigenvalue that M may have in any other direction.
    """
    product, size = start, start.shape[1]
    count, powers = len(start) or FEWEST_CANDIDATES, FEWEST_POWERS * bool(len(start))
    while True:
        fresh = rng.standard_normal((min(count, size) - len(product), size))
        found = np.linalg.qr(np.vstack([product, fresh]).T)[0].T
        product, powers = excess(found), powers + 1
        values, axes = np.linalg.eigh(found @ product.T)
        found, product = axes.T @ found, axes.T @ product
        if powers < FEWEST_POWERS:
            continue
        # Eigenvalues come in pairs of opposite sign, which too few candidates would average.
        lengths = np.sqrt(np.abs(np.linalg.eigvalsh(product @ product.T)))
        is_full = np.mean(lengths > NEAR) > FULL
        if is_full and count < min(MOST_CANDIDATES, MOST_CELLS / size):
            count, powers = 2 * count, 0
            continue
        errors = np.sum((product - values[:, None] * found) ** 2, axis=1) / (1 + values)
        if is_full or powers >= MOST_POWERS or (errors[np.abs(values) > NEAR] < SOLVED**2).all():
            return found, values, 1 - lengths.min()


def _each(matrix: sparse.csr_array, x: NDArray) -> NDArray:
    """Times each chain's x. For a few, SciPy is quicker with one at a time."""
    return np.array([matrix @ own for own in x]) if len(x) <= FEW_CHAINS else (matrix @ x.T).T


def _weighted_product(
    left: sparse.csr_array, w: NDArray, right: sparse.csr_array
) -> sparse.csr_array:
    """leftᵀ W right."""
    return (sparse.diags_array(w) @ left).T.tocsr() @ right


def _between(ends: tuple[NDArray, ...], entries: NDArray) -> NDArray:
    """Vᵀ Q V, (chain, mode, mode), where `entries` off the diagonal are doubled."""
    product = (ends[0] * entries[:, None]) @ ends[1].T
    return (product + product.mT) / 2


def _of_first_chain(factor: Factor) -> Factor:
    reciprocals, below = ([own[:1] for own in each] for each in (factor.reciprocals, factor.below))
    rest = factor.border[:1], factor.corner[:1], factor.inverse[:1], factor.log_determinant[:1]
    return Factor(reciprocals, below, *rest)
