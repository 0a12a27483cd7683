"""Which nodes are factorised together, where one factor for all would cost too much.

Crossed groupings fill a factor in, and nested ones do not. So a block has one group's nodes of
every term, with those of the groups inside it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.terms.latent import Gaussian, LatentTerm, Loading


def node_blocks(terms: Sequence[Gaussian], loadings: Sequence[Loading]) -> list[NDArray]:
    """The block of each node of each term, from 1 up. Any choice is exact; a poor one is slow."""
    groupings, groups = zip(*map(_grouping, terms), strict=True)
    blocks: dict[str, NDArray] = {}
    outer: list[NDArray] = []  # for each grouping with none inside it, its rows' blocks
    used = 1
    for at in np.argsort([own.max() for own in groups], kind="stable"):
        if groupings[at] in blocks:
            continue
        rows, count = groups[at][loadings[at].index[:, 0]], groups[at].max() + 1
        blocks[groupings[at]], used = used + np.arange(count), used + count
        if count == 1 or (isinstance(term := terms[at], LatentTerm) and term.spec.has_sides):
            continue
        for position, around in reversed(list(enumerate(outer))):
            inherited = blocks[groupings[at]].copy()
            inherited[rows] = around
            if np.array_equal(inherited[rows], around):
                blocks[groupings[at]] = inherited
                del outer[position]  # A second grouping inside it might cross this one.
                break
        outer.append(blocks[groupings[at]][rows])
    return [
        np.tile(blocks[grouping][own], len(term.effects))
        for term, grouping, own in zip(terms, groupings, groups, strict=True)
    ]


def _grouping(term: Gaussian) -> tuple[str, NDArray]:
    """Its name, and each node's group."""
    if not isinstance(term, LatentTerm):
        return "\0row", np.arange(term.size)
    return (term.grouping, term.groups) if term.by else (term.name, np.zeros(term.size, int))
