"""The curve's free coefficients as nodes of the field, and their priors."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.priors.prior import Held, Prior

# With more coefficients than this, written columns are used if few of their cells are filled.
WIDE, SPARSE_SHARE = 24, 0.15


@dataclass(frozen=True)
class Coefficients:
    """The nodes are the coefficients themselves, or else those of the columns as written.

    A factor's orthogonal columns are dense, and AᵀWA would cost rows × levels² for each ψ. Its
    indicators are sparse, and `to_coefficients` leads back from them.
    """

    priors: tuple[Prior, ...]
    is_free: NDArray
    held: NDArray  # zero where free
    columns: NDArray | sparse.csr_array
    to_coefficients: NDArray | None = None

    @classmethod
    def of(cls, model: Model) -> "Coefficients":
        beliefs, common = model.priors.coefficients, model.curve.common
        priors = tuple(belief for belief in beliefs if isinstance(belief, Prior))
        is_free = np.array([isinstance(belief, Prior) for belief in beliefs], bool)
        held = np.array([b.value if isinstance(b, Held) else 0.0 for b in beliefs])
        if len(priors) > WIDE and is_free.all() and not any(p.is_bounded for p in priors):
            written = sparse.csr_array(model.curve.written_columns(model.rows.table))
            if written.nnz < SPARSE_SHARE * np.prod(written.shape):
                first, back = int(common.has_intercept), np.eye(len(priors))
                back[first:, first:], back[:first, first:] = (
                    np.linalg.inv(common.transform),
                    common.centre,
                )
                ones = sparse.csr_array(np.ones((len(model.informative), first)))
                columns = sparse.hstack([ones, written[model.informative]], format="csr")
                return cls(priors, is_free, held, columns, back)
        return cls(priors, is_free, held, model.evidence.design.matrix[:, is_free])

    def values(self, nodes: NDArray) -> NDArray:
        return nodes if self.to_coefficients is None else nodes @ self.to_coefficients.T

    def pulled_back(self, slopes: NDArray) -> NDArray:
        """Slopes in the coefficients, as slopes in the nodes."""
        return slopes if self.to_coefficients is None else slopes @ self.to_coefficients

    @cached_property
    def pattern(self) -> tuple[NDArray, NDArray]:
        """The entries of the nodes' precision that the priors reach."""
        nodes = np.arange(len(self.priors))
        return (nodes, nodes) if self.to_coefficients is None else np.triu_indices(len(nodes))

    def precision(self, weights: NDArray) -> NDArray:
        """Those entries, if each coefficient's prior were normal with that precision."""
        back = self.to_coefficients
        return weights if back is None else ((back.T * weights) @ back)[self.pattern]

    @cached_property
    def bounds(self) -> tuple[NDArray, NDArray]:
        low, high = np.reshape([prior.bounds for prior in self.priors], (-1, 2)).T
        return low, high

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    def inside(self, values: NDArray) -> NDArray:
        """One chain's values, each moved within its prior's bounds."""
        pairs = zip(self.priors, values, strict=True)
        return np.array([prior.constrain(prior.unconstrain(value))[0] for prior, value in pairs])

    def log_priors(self, values: NDArray) -> NDArray:
        logs, (low, high) = np.empty_like(values), self.bounds
        for positions, prior in self._alike:
            logs[..., positions] = prior.log_density(NUMPY, values[..., positions])
        return np.where((values > low) & (values < high), logs, -np.inf)

    @cached_property
    def _alike(self) -> list[tuple[list[int], Prior]]:
        """Priors of one distribution as one, whose arguments are arrays where they differ."""
        positions = defaultdict(list)
        for position, prior in enumerate(self.priors):
            positions[prior.distribution].append(position)
        alike = []
        for distribution, own in positions.items():
            numbers = np.array([(self.priors[i].factor, *self.priors[i].arguments) for i in own])
            factor, *arguments = (x if np.ptp(x) else float(x[0]) for x in numbers.T)
            alike.append((own, Prior(distribution, tuple(arguments), factor)))
        return alike
