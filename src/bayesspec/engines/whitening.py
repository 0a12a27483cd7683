"""Coordinates for one group's effects in which they hardly depend on their sds and correlations.

The effects are root · z, with z standard normal. If the data were the normal measurements of the
pilot fit, z's posterior would have the precision P = 1 + rootᵀ · information · root = C Cᵀ and the
mean P⁻¹ rootᵀ score. What is sampled is Cᵀ (z − mean), which is then standard normal whatever the
root: centred where a group has much data, non-centred where it has little.

Matrices are lists of rows, and each entry is a vector over the groups.
"""

from collections.abc import Sequence
from typing import Any

from bayesspec.model.arrays import Array, Arrays

type Matrix = Sequence[Sequence[Array]]
type Column = dict[int, Array]  # the entries that are not zero, by row


def whiten(
    xp: Arrays, root: Sequence[Column], information: Matrix, score: Sequence[Array]
) -> tuple[Matrix, list[Array]]:
    """The lower triangle of C, and Cᵀ · mean."""
    factor: list[list[Any]] = []
    shift: list[Array] = []
    for i, column in enumerate(root):
        pulled = [_times(column, row) for row in information]
        factor.append([])
        for j in range(i + 1):
            rest = _times(root[j], pulled) - _dot(factor[i][:j], factor[j][:j])
            factor[i].append(rest / factor[j][j] if j < i else xp.sqrt(1 + rest))
        shift.append((_times(column, score) - _dot(factor[i][:i], shift)) / factor[i][i])
    return factor, shift


def _times(column: Column, vector: Sequence[Array]) -> Array:
    return sum(entry * vector[row] for row, entry in column.items())


def _dot(first: Sequence[Array], second: Sequence[Array]) -> Array:
    return sum(a * b for a, b in zip(first, second, strict=True))
