"""Each row's rank in every draw."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.nodes import Call
from bayesspec.questions.scope import Scope
from bayesspec.questions.values import Value
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import blocks, in_order

# Ranking needs every row of a draw at once, at 12 bytes a cell.
MAX_RANKED_CELLS = 400_000_000


def rank(node: Call, over: Value, scope: Scope) -> Value:
    rows, draws = over.rows, scope.simulation.draws
    if rows is None:
        raise node.mistake(
            f"`{node.arguments[0].text}` is one value, so it cannot be ranked",
            'rank first and select afterwards, as in `rank(true value)[name == "A"]`',
        )
    if len(rows) * draws > MAX_RANKED_CELLS:
        raise node.mistake(
            f"ranking {len(rows):,} rows in {draws:,} draws is beyond "
            f"the limit of {MAX_RANKED_CELLS:,} rows × draws",
            "narrow the question with `where` or `per`, or lower `inference.draws`",
        )
    ties = scope.simulation.stream / "ties" / int(rows[0])
    ranks = scope.once(lambda: _ranks(_gathered(over, (len(rows), draws)), ties))
    return Value(lambda wanted: ranks()[np.searchsorted(rows, wanted)], rows)


def _gathered(over: Value, shape: tuple[int, int]) -> NDArray:
    values, start = np.empty(shape), 0
    for block in over.in_blocks(shape[1], lambda block: block):
        values[start : start + len(block)] = block
        start += len(block)
    return values


def _ranks(values: NDArray, ties: Stream) -> NDArray:
    """1 for the highest of each draw, with ties broken at random: (row, draw) -> (row, draw)."""
    ranks, places = np.empty(values.shape, np.int32), np.arange(1, len(values) + 1)

    def rank_draws(part: slice) -> None:
        keys = np.ascontiguousarray(-values[:, part].T)
        order = np.argsort(keys, axis=1)
        ordered = np.take_along_axis(keys, order, 1)
        if (ordered[:, 1:] == ordered[:, :-1]).any():
            order = np.lexsort(((ties / part.start).generator().random(keys.shape), keys))
        found = np.empty(keys.shape, np.int32)
        np.put_along_axis(found, order, places, 1)
        ranks[:, part] = found.T

    list(in_order(rank_draws, blocks(values.shape[1], len(values) // 8)))
    return ranks
