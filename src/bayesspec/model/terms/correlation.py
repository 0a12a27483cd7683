"""LKJ correlation matrices, built from independent partial correlations (a C-vine).

Matrices are lists of rows, and entries are arrays over draws or PyTensor scalars.
"""

from collections.abc import Sequence
from itertools import combinations

from bayesspec.model.arrays import Array, Arrays

type Triangle = list[list[Array]]


def partial_shapes(size: int, lkj: float) -> list[float]:
    """Under LKJ, each pair's (partial correlation + 1) / 2 is Beta(shape, shape)."""
    return [lkj + (size - 2 - first) / 2 for first, _ in combinations(range(size), 2)]


def cholesky(xp: Arrays, size: int, partials: Sequence[Array]) -> Triangle:
    by_pair = {pair: partials[i] for i, pair in enumerate(combinations(range(size), 2))}
    factor = []
    for row in range(size):
        entries, left = [], 1.0
        for column in range(row):
            entries.append(by_pair[column, row] * left)
            left = left * xp.sqrt(1 - by_pair[column, row] ** 2)
        factor.append([*entries, left])
    return factor


def correlations(factor: Triangle) -> list[Array]:
    return [dot(first, second) for first, second in combinations(factor, 2)]


def correlate(factor: Triangle, independent: Sequence[Array]) -> list[Array]:
    return [dot(row, independent) for row in factor]


def dot(shorter: Sequence[Array], longer: Sequence[Array]) -> Array:
    return sum(entry * longer[i] for i, entry in enumerate(shorter))
