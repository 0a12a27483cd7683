"""H = L Lᵀ for many matrices of one sparse pattern at once.

Arrays have a leading axis of chains, one for each matrix, so that small models share Python's
overhead. A chain whose matrix is not positive definite gets NaN, and disturbs no other.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.engines.sparse.ordering import Ordering

# A corner up to this size is inverted, so that one product solves every chain.
INVERTED_CORNER = 48


class Repeated:
    """A sparse matrix that is applied to each chain, with its own values or with the chain's."""

    def __init__(self, matrix: sparse.csr_array | sparse.csc_array, chains: int) -> None:
        height, width = self.shape = matrix.shape
        across = width if matrix.format == "csr" else height
        starts = np.append(_tiled(matrix.indptr[:-1], matrix.nnz, chains), matrix.nnz * chains)
        data = matrix.data if chains == 1 else np.tile(matrix.data, chains)
        arrays = data, _tiled(matrix.indices, across, chains), starts.astype(np.int32)
        self.matrix = type(matrix)(arrays, shape=(chains * height, chains * width))

    def times(self, x: NDArray, values: NDArray | None = None) -> NDArray:
        """(chain, column, ...) -> (chain, row, ...)."""
        if values is not None:
            self.matrix.data = values.ravel()
        chains, more = len(x), x.shape[2:]
        product = self.matrix @ x.reshape(self.matrix.shape[1], *more)
        return product.reshape(chains, self.shape[0], *more)


def _tiled(indices: NDArray, stride: int, chains: int) -> NDArray:
    if chains == 1:
        return indices.astype(np.int32, copy=False)
    return (indices + stride * np.arange(chains)[:, None]).astype(np.int32).ravel()


@dataclass(frozen=True)
class Factor:
    reciprocals: list[NDArray]  # of each level's diagonal
    below: list[NDArray]  # each level's other entries
    border: NDArray  # (chain, node before the corner, dense column)
    corner: NDArray
    inverse: NDArray  # of the corner, if that is small
    log_determinant: NDArray  # of L
    coarse: tuple[NDArray, ...] = ()  # see `blocked.py`


class Cholesky:
    """Factorises and solves, in the order of elimination. It serves one thread."""

    def __init__(self, ordering: Ordering, chains: int) -> None:
        self.ordering, self.levels = ordering, ordering.levels
        self.is_inverted = ordering.corner_size <= INVERTED_CORNER
        self._down = [Repeated(level.below, chains) for level in self.levels]
        self._up = [Repeated(level.below.T, chains) for level in self.levels]
        self._updates = [Repeated(update.pattern, chains) for update in ordering.updates]

    def factorise(self, values: NDArray, beside: NDArray, among: NDArray) -> Factor:
        """`values` are the stored entries, to which the border adds its entries `beside` the
        other nodes, (chain, node, dense column), and `among` its own. It overwrites the first two.

        Lᵢⱼ = (Hᵢⱼ − Σₖ Lᵢₖ Lⱼₖ) / Lⱼⱼ, a level at a time; then the corner's Schur complement.
        """
        ordering, chains = self.ordering, len(values)
        reciprocals, below, log_determinant = [], [], np.zeros(chains)
        for level, update, sums in zip(self.levels, ordering.updates, self._updates, strict=True):
            own = values[:, level.entries]
            reciprocals.append(1 / np.sqrt(own[:, : level.count]))
            below.append(
                own[:, level.count :] * reciprocals[-1].take(level.columns, 1, mode="clip")
            )
            partners = below[-1].take(update.partners, 1, mode="clip")
            values[:, level.entries.stop :] -= sums.times(below[-1], partners)
            log_determinant -= np.log(reciprocals[-1]).sum(axis=1)
        size, start = ordering.corner_size, ordering.corner_start
        corner = values[:, ordering.corner_entry :].reshape(chains, size, size)
        first = size - ordering.border
        if ordering.border:
            self._eliminate(beside, [r[..., None] for r in reciprocals], below)
            corner[:, first:, :first] += beside[:, start:].mT
            corner[:, first:, first:] += among - beside[:, :start].mT @ beside[:, :start]
        corner = dense_factors(corner)
        log_determinant += np.log(np.diagonal(corner, axis1=1, axis2=2)).sum(axis=1)
        inverse = np.empty((chains, 0))
        if self.is_inverted:
            is_sound = np.isfinite(log_determinant)[:, None, None]
            inverse = np.linalg.inv(np.where(is_sound, corner, np.eye(size)))
        return Factor(reciprocals, below, beside[:, :start], corner, inverse, log_determinant)

    def forward(self, factor: Factor, b: NDArray) -> NDArray:
        """L⁻¹ b, in place."""
        start, dense = self.ordering.corner_start, self.ordering.size - self.ordering.border
        self._eliminate(b[:, :dense], factor.reciprocals, factor.below)
        b[:, dense:] -= np.vecmat(b[:, :start], factor.border)
        b[:, start:] = self._solve_corner(factor, b[:, start:], transposed=False)
        return b

    def backward(self, factor: Factor, y: NDArray) -> NDArray:
        """L⁻ᵀ y, in place."""
        start, dense = self.ordering.corner_start, self.ordering.size - self.ordering.border
        y[:, start:] = self._solve_corner(factor, y[:, start:], transposed=True)
        y[:, :start] -= np.matvec(factor.border, y[:, dense:])
        for i, level in reversed(list(enumerate(self.levels))):
            own = y[:, level.nodes]
            own -= self._up[i].times(y[:, level.nodes.stop : dense], factor.below[i])
            own *= factor.reciprocals[i]
        return y

    def times_transposed(self, factor: Factor, x: NDArray) -> NDArray:
        """Lᵀ x."""
        start, dense = self.ordering.corner_start, self.ordering.size - self.ordering.border
        y = np.empty_like(x)
        y[:, :start] = np.matvec(factor.border, x[:, dense:])
        for i, level in enumerate(self.levels):
            y[:, level.nodes] += x[:, level.nodes] / factor.reciprocals[i]
            y[:, level.nodes] += self._up[i].times(x[:, level.nodes.stop : dense], factor.below[i])
        y[:, start:] = np.vecmat(x[:, start:], factor.corner)
        return y

    def _eliminate(self, b: NDArray, reciprocals: list[NDArray], below: list[NDArray]) -> None:
        for i, level in enumerate(self.levels):
            own = b[:, level.nodes]
            own *= reciprocals[i]
            b[:, level.nodes.stop :] -= self._down[i].times(own, below[i])

    def _solve_corner(self, factor: Factor, b: NDArray, transposed: bool) -> NDArray:
        if self.is_inverted:
            return np.vecmat(b, factor.inverse) if transposed else np.matvec(factor.inverse, b)
        solve = scipy.linalg.blas.dtrsv  # To Fortran, each factor is an upper triangle.
        pairs = zip(factor.corner, b, strict=True)
        return np.array([solve(corner.T, own, trans=not transposed) for corner, own in pairs])


def dense_factors(matrices: NDArray) -> NDArray:
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full_like(matrices, np.nan)
        return np.concatenate([dense_factors(half) for half in np.array_split(matrices, 2)])
