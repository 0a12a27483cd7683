"""The field x: every latent value and free coefficient, so that η = A x + offset.

A is [Z | X]. Z is sparse, and X, the border, has the dense columns: coefficients and smooths.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.engines.sparse.blocks import node_blocks
from bayesspec.engines.sparse.coefficients import Coefficients
from bayesspec.engines.sparse.ordering import order_nodes, too_dense
from bayesspec.errors import FitError
from bayesspec.model.likelihood.evidence import ALL
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.model import Model
from bayesspec.model.terms.latent import Gaussian
from bayesspec.model.terms.scatter import SCATTER

DENSE_SHARE = 0.3
MOST_BORDER_WORK = 5e9  # rows × dense columns²
# In nanoseconds: about what blocks add to a step, and so what they must save of its factor.
SMALL_FACTOR, FACTOR_A_ROW = 5e5, 180
WELL_CONNECTED = 4  # rows for each group; with fewer, blocks are a last resort


@dataclass(frozen=True)
class Centred:
    """A matrix that is sparse but for a constant in each column, as centred indicators are.

    It stands in for one of `Design.formulas`, whose dense product would be most of the work.
    """

    matrix: sparse.csr_array
    constants: NDArray

    @classmethod
    def of(cls, dense: NDArray) -> "Centred":
        constants = dense.min(axis=0)
        return cls(sparse.csr_array(dense - constants), constants)

    def __getitem__(self, rows: NDArray | slice) -> "Centred":
        return self if rows is ALL else Centred(self.matrix[rows], self.constants)

    def __matmul__(self, values: NDArray) -> NDArray:
        return np.asfortranarray(self.matrix @ values) + self.constants @ values

    def gathered(self, slopes: NDArray) -> NDArray:
        """(chain, row) -> (chain, column)."""
        return (self._transposed @ slopes.T).T + slopes.sum(axis=1)[:, None] * self.constants

    @cached_property
    def _transposed(self) -> sparse.csr_array:
        return self.matrix.T.tocsr()


class Field:
    """What all chains share, and none changes."""

    def __init__(self, model: Model, may_split: bool = False) -> None:
        """If it `may_split`, a factor that would outweigh the rows' work is made in blocks."""
        evidence, self.model = model.evidence, model
        self.rows, self.unit = len(evidence.y), evidence.unit
        self.formulas = {name: Centred.of(x) for name, x in evidence.design.formulas.items()}
        stand_ins = cast(dict[str, NDArray], self.formulas)
        self.evidence = replace(evidence, design=replace(evidence.design, formulas=stand_ins))
        self.is_mixture = model.family.log_marginal is None and not model.row_effect
        if self.is_mixture:
            self.evidence = replace(self.evidence, family=FAMILIES["normal"])
        self.coefficients = Coefficients.of(model)
        self.offset = evidence.design.offset + evidence.design.matrix @ self.coefficients.held
        self.terms: list[Gaussian] = list(model.curve.latents)
        loadings = list(evidence.design.loadings)
        if model.row_effect:
            self.terms.append(replace(model.row_effect, scatter=stand_ins.get(SCATTER)))
            loadings.append(model.row_effect.loading)
        blocks = [own.matrix(term.size) for term, own in zip(self.terms, loadings, strict=True)]
        blocks = [b.toarray() if b.nnz > DENSE_SHARE * np.prod(b.shape) else b for b in blocks]
        blocks.append(self.coefficients.columns)
        is_dense = np.array([isinstance(block, np.ndarray) for block in blocks])
        widths = np.array([block.shape[1] for block in blocks])
        # Before they are ordered, nodes are numbered block by block, the dense blocks last.
        sequence, starts = np.argsort(is_dense, kind="stable"), np.zeros(len(blocks), int)
        starts[sequence] = np.cumsum(widths[sequence]) - widths[sequence]
        none = np.zeros((self.rows, 0))
        self.dense = np.asfortranarray(np.hstack([none, *compress(blocks, is_dense)]))
        if self.rows * self.dense.shape[1] ** 2 > MOST_BORDER_WORK:
            raise too_dense()
        scattered = [sparse.csr_array(none), *compress(blocks, ~is_dense)]
        design = sparse.hstack(scattered, format="csr")
        patterns = [*(term.pattern for term in self.terms), self.coefficients.pattern]
        links = [np.array(own) + start for own, start in zip(patterns, starts, strict=True)]
        kinds = np.repeat(np.flatnonzero(~is_dense), widths[~is_dense])
        graph, border = _graph(design, np.hstack(links)), self.dense.shape[1]
        groups = sum({term.grouping: len(term.levels) for term in model.curve.latents}.values())
        is_connected = may_split and self.rows >= WELL_CONNECTED * groups
        budget = SMALL_FACTOR + FACTOR_A_ROW * self.rows if is_connected else np.inf
        try:
            self.ordering = order_nodes(graph, kinds, border, budget)
        except FitError:
            if not (may_split and self.terms):
                raise
            each = [*node_blocks(self.terms, loadings), np.zeros(widths[-1], int)]
            labels = np.concatenate([np.zeros(0, int), *compress(each, ~is_dense)])
            self.ordering = order_nodes(graph, kinds, border, blocks=labels)
        self.size, position = self.ordering.size, self.ordering.position
        self.sparse = design[:, self.ordering.order[: design.shape[1]]]
        self.sparse.sum_duplicates()  # or SciPy would later reorder entries that others share
        *self.term_nodes, self.coefficient_nodes = (
            position[start : start + width] for start, width in zip(starts, widths, strict=True)
        )
        # The two nodes of each entry of the terms' precision Q, and where H keeps that entry.
        self.prior_pairs = position[np.hstack([np.zeros((2, 0), int), *links[:-1]])]
        self.prior_entries = self.ordering.entry(*self.prior_pairs)
        self.prior_counts = 2.0 - (self.prior_pairs[0] == self.prior_pairs[1])
        self.coefficient_pairs = position[links[-1]]
        self.coefficient_entries = self.ordering.entry(*self.coefficient_pairs)
        self.gram = self._gram()

    @property
    def is_split(self) -> bool:
        return self.ordering.blocks is not None

    @property
    def cells(self) -> int:
        """A rough measure of the work in one step of one chain."""
        return self.rows + self.size + self.ordering.corner_size**2 // 10

    def _gram(self) -> sparse.csc_array:
        """The linear map from the rows' weights w to the stored entries of ZᵀWZ."""
        design = self.sparse
        first, second = self.ordering.pairs(design.indptr, design.indices)
        entries = self.ordering.entry(design.indices[first], design.indices[second])
        starts = first.searchsorted(design.indptr)
        arrays = design.data[first] * design.data[second], entries, starts
        return sparse.csc_array(arrays, shape=(self.ordering.entries, self.rows))

    def effect_nodes(self) -> dict[str, NDArray]:
        """Where each of the curve's effects is in x."""
        return {
            effect.name: own
            for term, nodes in zip(self.model.curve.latents, self.term_nodes, strict=False)
            for effect, own in zip(term.effects, nodes.reshape(-1, term.size), strict=True)
        }


def _graph(design: sparse.csr_array, links: NDArray) -> sparse.csr_array:
    """Which sparse nodes share a row or a prior."""
    size, filled = design.shape[1], design.astype(bool)
    first, second = links[:, links[0] < size]
    prior = sparse.csr_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
    return sparse.csr_array(filled.T @ filled + prior + prior.T)
