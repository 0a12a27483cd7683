"""The order in which a sparse Cholesky factorisation eliminates its nodes.

Nodes that share no entry can be eliminated together, so each level is a few array operations
(multiple minimum degree, Liu 1985; on a chain it is cyclic reduction). What is left when the graph
has filled in is the corner, which LAPACK factorises as a dense matrix.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayesspec.engines.sparse.blocks import SHARED, are_joined
from bayesspec.errors import FitError, Problem

# Beyond either, one factorisation takes over a fifth of a second.
MOST_PRODUCTS, LARGEST_CORNER = 40_000_000, 2_500
# Rough costs in nanoseconds, by which a level is weighed against leaving its nodes to the corner.
LEVEL_COST, PRODUCT_COST, SQUARE_COST, CUBE_COST = 3_000, 3, 10, 0.01
INDEPENDENT_SET_PASSES = 3
USUAL_PAIRS = 15  # of nodes in a row, which cost no more than the rest of its work


def too_dense() -> FitError:
    fact = "the `sparse` engine cannot afford this model: too many of its levels share rows"
    remedy = (
        "use fewer terms that every row has, such as smooths; or the engine `pymc`, which `auto` "
        "tries on tables that it can finish"
    )
    return FitError(Problem(fact, remedy))


@dataclass(frozen=True)
class Level:
    nodes: slice  # in the order of elimination
    below: sparse.csc_array  # the pattern of these columns of L, over all later nodes
    first_entry: int  # its diagonal is stored from here, and then `below`

    @property
    def count(self) -> int:
        return self.nodes.stop - self.nodes.start

    @cached_property
    def columns(self) -> NDArray:
        """Of each entry of `below`."""
        return np.repeat(np.arange(self.count), np.diff(self.below.indptr))

    @cached_property
    def entries(self) -> slice:
        return slice(self.first_entry, self.first_entry + self.count + self.below.nnz)


@dataclass(frozen=True)
class Products:
    """Sums of products of a vector v's entries, as a sparse matrix of v[partners] times v."""

    pattern: sparse.csc_array
    partners: NDArray


@dataclass(frozen=True)
class Ordering:
    """A lower triangle is stored level by level, and then as the square of the corner.

    The last `border` nodes are dense columns. They belong to the corner, and their entries beside
    other nodes are kept apart, as a dense matrix.
    """

    order: NDArray  # the node at each position
    levels: tuple[Level, ...]
    border: int
    blocks: NDArray | None = None  # of the node at each position, if there are several

    def pairs(self, starts: NDArray, positions: NDArray) -> tuple[NDArray, NDArray]:
        """`pairs_within` runs of these positions, less those that have no entry."""
        first, second = pairs_within(starts)
        if self.blocks is None:
            return first, second
        is_kept = are_joined(self.blocks[positions[first]], self.blocks[positions[second]])
        return first[is_kept], second[is_kept]

    @property
    def size(self) -> int:
        return len(self.order)

    @property
    def corner_start(self) -> int:
        return self.levels[-1].nodes.stop if self.levels else 0

    @property
    def corner_entry(self) -> int:
        return self.levels[-1].entries.stop if self.levels else 0

    @property
    def corner_size(self) -> int:
        return self.size - self.corner_start

    @property
    def entries(self) -> int:
        return self.corner_entry + self.corner_size**2

    @cached_property
    def position(self) -> NDArray:
        return np.argsort(self.order)

    def entry(self, first: NDArray, second: NDArray) -> NDArray:
        """Where the entry between two positions is stored."""
        row, column = np.maximum(first, second).astype(np.int64), np.minimum(first, second)
        start, (keys, places) = self.corner_start, self._lookup
        found = self.corner_entry + (row - start) * self.corner_size + (column - start)
        early = np.flatnonzero(column < start)
        wanted = column[early].astype(np.int64) * self.size + row[early]
        found[early] = places[np.searchsorted(keys, wanted)]
        return found

    @cached_property
    def updates(self) -> list[Products]:
        """What each level takes from the later entries: Σₖ Lᵢₖ Lⱼₖ, over its own columns k."""
        updates = []
        for level in self.levels:
            rows, done = level.below.indices + level.nodes.stop, level.entries.stop
            first, second = self.pairs(level.below.indptr, rows)
            targets = (self.entry(rows[first], rows[second]) - done).astype(np.int32)
            starts = np.append(0, np.cumsum(np.bincount(first))).astype(np.int32)
            shape = self.entries - done, level.below.nnz
            pattern = sparse.csc_array((np.ones(len(targets), bool), targets, starts), shape=shape)
            updates.append(Products(pattern, second.astype(np.intp)))
        return updates

    @cached_property
    def _lookup(self) -> tuple[NDArray, NDArray]:
        keys, places = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for level in self.levels:
            nodes = np.arange(level.nodes.start, level.nodes.stop)
            columns = nodes[level.columns]
            rows = level.below.indices + level.nodes.stop
            keys += [nodes * (self.size + 1), columns * self.size + rows]
            places.append(np.arange(level.entries.start, level.entries.stop))
        order = np.argsort(joined := np.concatenate(keys), kind="stable")
        return joined[order], np.concatenate(places)[order]


def pairs_within(starts: NDArray) -> tuple[NDArray, NDArray]:
    """Every pair of positions, first ≥ second, within each of the runs that begin at `starts`."""
    positions = np.arange(starts[-1], dtype=np.int32)
    run_start = np.repeat(starts[:-1], np.diff(starts))
    partners = positions - run_start + 1
    if partners.sum(dtype=np.int64) > MOST_PRODUCTS + USUAL_PAIRS * len(starts):
        raise too_dense()
    before = np.repeat((np.cumsum(partners) - partners - run_start).astype(np.int32), partners)
    return np.repeat(positions, partners), np.arange(len(before), dtype=np.int32) - before


def order_nodes(
    pattern: sparse.csr_array,
    kinds: NDArray,
    border: int,
    budget: float = np.inf,
    blocks: NDArray | None = None,
) -> Ordering:
    """`pattern` is symmetric, and omits the border. Nodes of a kind, such as a term, are alike.

    `budget` is the most nanoseconds that a factorisation may take. With `blocks`, the `SHARED`
    nodes go first, and then all entries between blocks are dropped.
    """
    graph, left = _pruned(pattern, blocks), np.arange(pattern.shape[0])
    is_large = np.bincount(kinds) > LARGEST_CORNER  # One of these kinds must be eliminated whole.
    squares = np.bincount(kinds, np.diff(graph.indptr).astype(float) ** 2)[is_large]
    if blocks is None and squares.size and squares.min() / 2 > MOST_PRODUCTS:
        raise too_dense()
    steps, products = [], 0.0
    level_cost = min(LEVEL_COST + 10 * len(kinds), 50 * LEVEL_COST)  # Small models share it.
    while len(left):
        shared = np.zeros(1, bool) if blocks is None else blocks[left] == SHARED
        chosen = shared if shared.any() else _independent_set(graph, kinds[left])
        # Loops over columns of equal length are predicted by the processor, and run twice as fast.
        pivots = np.flatnonzero(chosen)[np.argsort(np.diff(graph.indptr)[chosen], kind="stable")]
        columns = graph[pivots][:, ~chosen]
        more = float(np.sum(np.diff(columns.indptr).astype(float) ** 2)) / 2
        saving = _corner_cost(len(left) + border) - _corner_cost(columns.shape[1] + border)
        passing = PRODUCT_COST * min(len(left), LARGEST_CORNER) ** 2  # over the later entries
        is_wasteful = level_cost + passing / 2 + PRODUCT_COST * more > saving
        is_dear = products + more > min(MOST_PRODUCTS, budget / PRODUCT_COST)
        if (is_wasteful or is_dear) and not shared.any():
            break
        products += more
        steps.append((left[pivots], left[~chosen], columns))
        graph, left = graph[~chosen][:, ~chosen] + columns.T @ columns, left[~chosen]
        graph = _pruned(graph, None if blocks is None else blocks[left])
    cost = PRODUCT_COST * products + _corner_cost(len(left) + border)
    if len(left) + border > LARGEST_CORNER or cost > budget:
        raise too_dense()
    order = np.concatenate([*(step[0] for step in steps), left, len(kinds) + np.arange(border)])
    position, levels, start, entry = np.argsort(order), [], 0, 0
    for nodes, later, columns in steps:
        stop = start + len(nodes)
        rows = (position[later][columns.indices] - stop).astype(np.int32)
        shape = len(kinds) - stop, len(nodes)
        below = sparse.csc_array((np.ones(len(rows)), rows, columns.indptr), shape=shape)
        below.sort_indices()
        levels.append(Level(slice(start, stop), below, entry))
        start, entry = stop, levels[-1].entries.stop
    return Ordering(
        order, tuple(levels), border, None if blocks is None else blocks[order[: len(kinds)]]
    )


def _corner_cost(size: int) -> float:
    return SQUARE_COST * size**2 + CUBE_COST * size**3


def _pruned(pattern: sparse.sparray, blocks: NDArray | None) -> sparse.csr_array:
    """Without its diagonal, or its entries between blocks."""
    graph = sparse.csr_array(pattern, dtype=bool, copy=True)
    rows = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
    graph.data = graph.indices != rows
    if blocks is not None:
        graph.data &= are_joined(blocks[rows], blocks[graph.indices])
    graph.eliminate_zeros()
    return graph


def _independent_set(graph: sparse.csr_array, kinds: NDArray) -> NDArray:
    """Nodes of which no two are neighbours, each with few neighbours of its own (Luby 1986).

    A kind's mean degree counts too: of two crossed terms, it is cheaper to eliminate one whole
    than the least connected levels of both.
    """
    degree = np.diff(graph.indptr)
    typical = np.bincount(kinds, degree) / np.maximum(np.bincount(kinds), 1)
    # Ties go to odd nodes, which halves a chain, and then by an evenly spread sequence.
    index = np.arange(len(degree))
    cost = degree + 4 * typical[kinds] - index % 2 / 2 + index * 0.6180339887 % 1 / 2
    is_open = cost <= 1.5 * _least_neighbour(graph, cost) + 2
    chosen = np.zeros(len(degree), bool)
    for _ in range(INDEPENDENT_SET_PASSES):
        chosen |= is_open & (cost < _least_neighbour(graph, np.where(is_open, cost, np.inf)))
        is_open &= ~(chosen | graph @ chosen)
    return chosen


def _least_neighbour(graph: sparse.csr_array, values: NDArray) -> NDArray:
    least = np.minimum.reduceat(np.append(values[graph.indices], np.inf), graph.indptr[:-1])
    return np.where(np.diff(graph.indptr) > 0, least, np.inf)
