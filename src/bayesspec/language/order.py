"""Functions that sort the rows in each draw: `rank` and `median`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.aggregates import arguments_of, kind_kept, omits_blanks
from bayesspec.language.context import Context, checked, lazily
from bayesspec.language.grouped import Grouped, with_draws
from bayesspec.language.nodes import Call, Node, listed_in
from bayesspec.language.values import Value
from bayesspec.runtime.randomness import Stream


def rank(context: Context, call: Call) -> Value:
    """1 is the highest. Tied data share the better rank.

    Ties go by `then`, a value or a list of them. Draws that still tie are put in a random order,
    so that the rows' chances of being first add up to 1.
    """
    given = arguments_of(call, ["x"], "then")
    per, over = given.get("per"), _rankable(context, call, given["x"])
    for node in listed_in(given.get("then")):
        both = over, _rankable(context, call, node)
        ranks = [_ranks(context, call, value, per, shares_ties=True) for value in both]
        # No rank exceeds the number of rows, so the second orders only what the first ties.
        over = context.combine(call, lambda a, b: -(np.float64(len(context.table)) * a + b), ranks)
    return _ranks(context, call, over, per, shares_ties=not over.varies)


def _rankable(context: Context, call: Call, node: Node) -> Value:
    value = context.number(node)
    if value.is_single and value.varies:
        raise call.mistake(
            f"`{node.text}` is one value, so it cannot be ranked",
            'rank first and select afterwards, as in `rank(x)[name == "A"]`',
        )
    return replace(value, at=checked(node, value))


def _ranks(context: Context, call: Call, over: Value, per: Node | None, shares_ties: bool) -> Value:
    grouped = Grouped.of(context, call, over, per)
    classes, stream = grouped.by_size(), context.ties()
    residuals = over.residual and lazily(grouped.gathered(with_draws(over, over.residual)))

    def of_tile(values: NDArray, tile: slice) -> NDArray:
        ranks = np.empty(values.shape, np.float32)
        for _, places in classes:
            keys = -_by_draw(values, places)
            order = np.argsort(keys)
            ordered = np.take_along_axis(keys, order, 2)
            is_tied = ordered[..., 1:] == ordered[..., :-1]
            found = np.arange(1, places.shape[1] + 1)
            if shares_ties:
                found = np.maximum.accumulate(
                    np.where(np.insert(is_tied, 0, False, 2), 0, found), 2
                )
            elif is_tied.any():
                finer = [-_by_draw(residuals().tile(tile), places)] if residuals else []
                order = _untied(keys, finer, stream / tile.start / places.shape[1])
            own = np.empty(keys.shape, np.float32)
            np.put_along_axis(own, order, found, 2)
            ranks[places] = np.moveaxis(own, 2, 1)
        return np.where(np.isnan(values), np.nan, ranks)

    compute = grouped.by_draws(over, of_tile, len(grouped.rows), np.float32)
    return grouped.for_rows(compute, replace(over, is_discrete=False), "number")


def _untied(keys: NDArray, finer: list[NDArray], stream: Stream) -> NDArray:
    return np.lexsort((stream.generator().random(keys.shape), *finer, keys))


def median(context: Context, call: Call) -> Value:
    given = arguments_of(call, ["x"])
    over = context.number(given["x"])
    grouped = Grouped.of(context, call, over, given.get("per"))
    classes, omits = grouped.by_size(), omits_blanks(context, over)

    def middle(values: NDArray, finer: NDArray | None = None) -> NDArray:
        """Each group's median; with `finer`, the residual of that median."""
        medians = np.empty((len(grouped.starts), values.shape[1]))
        for groups, places in classes:
            keys = _by_draw(values, places)
            known = (~np.isnan(keys)).sum(axis=2, keepdims=True)
            if finer is None:
                ordered = np.sort(keys)
            else:
                ordered = _by_draw(finer, places)
                ordered = np.take_along_axis(ordered, np.lexsort((ordered, keys)), 2)
            low, high = (np.take_along_axis(ordered, at // 2, 2) for at in (known - 1, known))
            is_whole = omits | (known == places.shape[1])
            medians[groups] = np.where(is_whole, (low + high) / 2, np.nan)[..., 0]
        return medians

    count = len(grouped.starts)
    compute = grouped.by_draws(over, lambda values, _: middle(values), count, float)
    found = grouped.for_groups(compute, over, kind_kept(over))
    if over.residual is None or not found.varies:
        return found
    finer = lazily(grouped.gathered(with_draws(over, over.residual)))
    compute = grouped.by_draws(over, lambda x, tile: middle(x, finer().tile(tile)), count, float)
    residuals = replace(grouped, is_eager=False).for_groups(compute, over, "number")
    return replace(found, residual=residuals.at)


def _by_draw(values: NDArray, places: NDArray) -> NDArray:
    """The rows of groups of one size, laid out for sorting: (row, draw) -> (group, draw, row)."""
    return np.ascontiguousarray(np.moveaxis(values[places], 1, 2), float)
