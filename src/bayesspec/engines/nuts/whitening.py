"""Coordinates for a group's effects in which they hardly depend on their sds and correlations.

The effects are root · z, with z standard normal. If the data were the normal measurements of the
pilot fit, z's posterior would have the precision P = 1 + rootᵀ · information · root = C Cᵀ and the
mean P⁻¹ rootᵀ score. What is sampled is Cᵀ (z − mean), which is then standard normal whatever the
root: centred where a group has much data, non-centred where it has little.
"""

import pytensor.tensor as pt

from bayesspec.model.arrays import Array
from bayesspec.model.terms.correlation import Triangle, dot


def whiten(
    size: int, root: Array, information: Array, score: Array
) -> tuple[Triangle, list[Array]]:
    """C and Cᵀ · mean, whose entries are vectors over the groups.

    `root` is (effect, effect), `information` (effect × effect, group), `score` (effect, group).
    """
    pairs = (root.T[:, None, :, None] * root.T[None, :, None, :]).reshape((size**2, size**2))
    precision, pull = pairs @ information, root.T @ score
    factor: Triangle = []
    shift: list[Array] = []
    for i in range(size):
        row: list[Array] = []
        for j in range(i):
            row.append((precision[i * size + j] - dot(row, factor[j])) / factor[j][j])
        diagonal = pt.sqrt(1 + precision[i * size + i] - dot(row, row))
        shift.append((pull[i] - dot(row, shift)) / diagonal)
        factor.append([*row, diagonal])
    return factor, shift
