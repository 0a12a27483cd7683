"""Which nodes are factorised together, where one factor for all would cost too much.

Crossed groupings fill a factor in, and nested ones do not. So a block has one group's nodes of
every term, with those of the groups inside it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.terms.latent import Gaussian, LatentTerm, Loading

SHARED = -1  # the label of a node that is joined to every block


def are_joined(first: NDArray, second: NDArray) -> NDArray:
    return (first == second) | (first == SHARED) | (second == SHARED)


def node_blocks(terms: Sequence[Gaussian], loadings: Sequence[Loading]) -> list[NDArray]:
    """The block of each node of each term, from 1 up. Any choice is exact; a poor one is slow.

    A row's own effect takes weight from all its groups alike, so it is shared.
    """
    pairs = zip(terms, loadings, strict=True)
    grouped = [(t, own.index[:, 0]) for t, own in pairs if isinstance(t, LatentTerm) and t.by]
    blocks: dict[str, NDArray] = {}  # of each grouping's groups
    outer: list[NDArray] = []  # of the rows, for each grouping that has none inside it
    used = 1 + len(terms)
    for term, nodes in sorted(grouped, key=lambda pair: pair[0].groups.max()):
        if term.grouping in blocks:
            continue
        own, rows = used + np.arange(term.groups.max() + 1), term.groups[nodes]
        blocks[term.grouping], used = own, used + len(own)
        if term.spec.has_sides:
            continue
        for position, around in reversed(list(enumerate(outer))):
            inherited = own.copy()
            inherited[rows] = around
            if np.array_equal(inherited[rows], around):
                blocks[term.grouping] = inherited
                del outer[position]  # A second grouping inside it might cross this one.
                break
        outer.append(blocks[term.grouping][rows])

    def of_term(position: int, term: Gaussian) -> NDArray:
        if not isinstance(term, LatentTerm):
            return np.full(term.size, SHARED)
        return blocks[term.grouping][term.groups] if term.by else np.full(term.size, position)

    return [np.tile(of_term(at, term), len(term.effects)) for at, term in enumerate(terms, 1)]
