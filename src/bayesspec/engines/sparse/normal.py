"""The field's normal law when every row and coefficient has a normal site: each row's marginal.

A site is exp(pull · v − ½ weight · v²). The field then has the precision H = AᵀWA + Q, and row a
has the mean aᵀH⁻¹b and the variance aᵀH⁻¹a. That needs H⁻¹ only where H has entries, which costs
about as much as its factor (Takahashi, Fagan and Chin 1973). Arrays are (draw, ...).
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.engines.sparse.cholesky import Cholesky, Factor
from bayesspec.engines.sparse.field import Field

type Site = tuple[NDArray, NDArray]  # weights and pulls


class NormalField:
    """For some draws of the terms' scales. It holds working matrices, so it serves one thread."""

    def __init__(self, field: Field, parameters: Mapping[str, NDArray], draws: int) -> None:
        self.field, self.cholesky = field, Cholesky(field.ordering, draws)
        entries = (term.precision(parameters)[0] for term in field.terms)
        self.prior_precision = np.vstack([np.zeros((0, draws)), *entries]).T

    def marginals(self, rows: Site, coefficients: Site) -> tuple[NDArray, NDArray]:
        """The mean and variance of A x in each row: each (draw, row)."""
        field, factor = self.field, self._factor(rows[0], coefficients[0])
        b = np.hstack([rows[1] @ field.sparse, rows[1] @ field.dense])
        b[:, field.coefficient_nodes] += field.coefficients.pulled_back(coefficients[1])
        mean = self._linear(factor, self.cholesky.forward(factor, b))
        variance = (field.gram.T @ self._selected_inverse(factor)).T
        # H⁻¹ = L⁻ᵀL⁻¹ is a sum over the columns of L⁻ᵀ, of which the border's are still missing.
        for node in range(field.sparse.shape[1], field.size):
            axis = np.zeros_like(b)
            axis[:, node] = 1
            variance += self._linear(factor, axis) ** 2
        return mean, variance

    def _factor(self, weights: NDArray, coefficient_weights: NDArray) -> Factor:
        field = self.field
        values = np.ascontiguousarray((field.gram @ weights.T).T)
        values[:, field.prior_entries] += self.prior_precision
        values[:, field.coefficient_entries] += field.coefficients.precision(coefficient_weights)
        weighted = weights[..., None] * field.dense
        transposed = field.sparse.T
        beside = np.array([transposed @ own for own in weighted])
        return self.cholesky.factorise(values, beside, field.dense.T @ weighted)

    def _linear(self, factor: Factor, y: NDArray) -> NDArray:
        """A L⁻ᵀ y."""
        x, split = self.cholesky.backward(factor, y), self.field.sparse.shape[1]
        return (self.field.sparse @ x[:, :split].T).T + x[:, split:] @ self.field.dense.T

    def _selected_inverse(self, factor: Factor) -> NDArray:
        """Σ, the inverse of H without its border, doubled off the diagonal: (stored entry, draw).

        From the last node to the first, with uⱼ = Lⱼₖ / Lₖₖ over the later nodes j,

            Σᵢₖ = −∑ⱼ Σᵢⱼ uⱼ,    Σₖₖ = 1 / Lₖₖ² − ∑ⱼ uⱼ Σⱼₖ.
        """
        ordering, draws = self.field.ordering, len(factor.corner)
        inverse, size = np.zeros((ordering.entries, draws)), ordering.corner_size - ordering.border
        root = np.linalg.inv(factor.corner[:, :size, :size])
        corner = inverse[ordering.corner_entry :].reshape(*factor.corner.shape[1:], draws)
        corner[:size, :size] = (root.mT @ root * (2 - np.eye(size))).transpose(1, 2, 0)
        steps = zip(
            ordering.levels, ordering.updates, factor.reciprocals, factor.below, strict=True
        )
        for level, update, reciprocals, below in reversed(list(steps)):
            u, count = (below * reciprocals[:, level.columns]).T, level.below.nnz
            first = np.repeat(np.arange(count), np.diff(update.pattern.indptr))
            later = inverse[level.entries.stop :][update.pattern.indices]
            beside = -_sums(first, later * u[update.partners], count)
            beside -= _sums(update.partners, later * u[first], count)
            diagonal = reciprocals.T**2 - _sums(level.columns, u * beside, level.count) / 2
            inverse[level.entries] = np.vstack([diagonal, beside])
        return inverse


def _sums(groups: NDArray, values: NDArray, size: int) -> NDArray:
    """(item, draw) -> (group, draw)."""
    items = len(groups)
    return sparse.csc_array((np.ones(items), groups, np.arange(items + 1)), (size, items)) @ values
