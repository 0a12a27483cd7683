"""What a normal cavity misses where a row is predicted from a few small counts.

Another row j has the likelihood Lⱼ and not its normal site. To first order, the cavity of row i is
then the normal one times

    F(ηᵢ) = ∏ⱼ E[Lⱼ(ηⱼ) / siteⱼ(ηⱼ) | ηᵢ]

(Cseke and Heskes 2011), which is exact for rows that have one η, as in a group of `(1 | group)`.
Without it, groups of a few single trials or rare events score 0.01 to 0.03 a row too high.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.engines.sparse.field import Field
from bayesspec.model.arrays import log_sum_exp
from bayesspec.runtime.threads import blocks

# Of a row that shares a node with more rows than this, or is less correlated, little skew is left.
MOST_SHARING, LEAST_CORRELATION = 12, 0.5
THREE_NODES, THREE_LOG_WEIGHTS = np.sqrt(3) * np.array([-1, 0, 1]), np.log([1 / 6, 2 / 3, 1 / 6])


@dataclass(frozen=True)
class Partners:
    """Pairs of a wanted row and another whose η is much like its own."""

    owners: NDArray  # positions among the wanted rows
    rows: NDArray
    correlations: NDArray

    @classmethod
    def of(cls, field: Field, eta: NDArray, wanted: NDArray) -> Self:
        """Among rows with the same node or linked ones, by their draws of η: (row, draw)."""
        design, size = field.sparse.astype(bool), field.sparse.shape[1]
        design = design @ sparse.diags_array(1.0 * (design.sum(axis=0) <= MOST_SHARING))
        linked = field.prior_pairs[:, (field.prior_pairs < size).all(axis=0)]
        links = sparse.csr_array((np.ones(linked.shape[1]), tuple(linked)), (size, size))
        owners, rows = (design[wanted] @ (links + links.T) @ design.T).nonzero()
        standard = (eta - eta.mean(axis=1, keepdims=True)) / eta.std(axis=1, keepdims=True)
        correlations = np.empty(len(rows))
        for block in blocks(len(rows), eta.shape[1]):
            own, other = standard[wanted[owners[block]]], standard[rows[block]]
            correlations[block] = np.mean(own * other, axis=1).clip(-1, 1)
        kept = (np.abs(correlations) > LEAST_CORRELATION) & (rows != wanted[owners])
        return cls(owners[kept], rows[kept], correlations[kept])

    def log_factor(self, z: NDArray, log_ratio: Callable[[NDArray, NDArray], NDArray]) -> NDArray:
        """log F where the wanted rows' η are z sds from their means: (node, wanted row, draw).

        `log_ratio(rows, z)` is log L / site of these rows, likewise at z sds from their own means.
        """
        total = np.zeros_like(z)
        for block in blocks(len(self.rows), z[:, 0].size):
            owners, rho = self.owners[block], self.correlations[block, None]
            points = (rho * z[:, owners] + np.sqrt(1 - rho**2) * node for node in THREE_NODES)
            logs = np.array([log_ratio(self.rows[block], own) for own in points])
            mean = log_sum_exp(logs + THREE_LOG_WEIGHTS[:, None, None, None], axis=0)
            np.add.at(total.swapaxes(0, 1), owners, mean.swapaxes(0, 1))
        return total
