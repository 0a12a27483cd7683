"""Functions of rows in order: `lag`, `rolling` and `streak`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.aggregates import arguments_of, kind_kept, omits_blanks
from bayesspec.language.arguments import constant
from bayesspec.language.context import Context
from bayesspec.language.grouped import Grouped
from bayesspec.language.nodes import Call, Node, Operation
from bayesspec.language.rounding import through
from bayesspec.language.tables import refuse_undefined
from bayesspec.language.values import At, Value, of_data

# A longer window is computed once for every row, rather than again for each block of rows.
SHORT_WINDOW = 32


def lag(context: Context, call: Call) -> Value:
    """The value in the row before, whatever the gap; with `lag(x, 2, ...)`, two rows before."""
    given = arguments_of(call, ["x", "n", "along"] if len(call.arguments) > 1 else ["x", "along"])
    over, back = context.value(given["x"]), _length(given["n"]) if "n" in given else 1
    grouped, _ = _in_order(context, call, over, given)
    place = grouped.places()
    within = np.arange(len(grouped.rows)) - grouped.starts.repeat(grouped.sizes)
    has_one = np.append(within >= back, False)[place]
    before = np.append(grouped.rows, 0)[np.where(has_one, place - back, -1)]
    span = grouped.span_of_rows.without(~has_one & grouped.span_of_rows.selected)
    if over.varies:
        moved = through(over, lambda at: lambda rows: at(before[rows]))
        return replace(moved, span=span, is_single=False)
    data = np.where(has_one, context.spread_out(over)[before], np.nan)
    is_written = over.cells is not None and not over.is_single
    cells = over.cells.take(before).blanked(~has_one) if over.cells and is_written else None
    return of_data(data, span, over.kind, cells=cells, has_blanks=over.has_blanks)


def rolling(context: Context, call: Call) -> Value:
    """The mean of `n` consecutive rows, ending at this one."""
    given = arguments_of(call, ["x", "n", "along"])
    over, length = context.number(given["x"]), _length(given["n"])
    grouped, times = _in_order(context, call, over, given)
    positions = np.arange(len(times))
    run_starts = np.where(_continues(grouped, times, given), 0, positions)
    is_full = positions - np.maximum.accumulate(run_starts) >= length - 1
    place = grouped.places()
    has_one = np.append(is_full, False)[place]
    span = grouped.span_of_rows.without(~has_one & grouped.span_of_rows.selected)
    if not has_one.any():
        return of_data(np.full(len(place), np.nan), span, kind_kept(over))
    if over.varies and length <= SHORT_WINDOW:

        def windows(at: At) -> At:
            def of_rows(rows: NDArray) -> NDArray:
                ends = place[rows].clip(min=length - 1)
                needed = np.unique(ends[:, None] - np.arange(length))
                values = at(grouped.rows[needed])
                values = np.broadcast_to(values, (len(needed), values.shape[1]))
                return _moving_mean(values, length)[needed.searchsorted(ends)]

            return of_rows

        means = through(replace(over, linked=None), windows)
        return replace(means, span=span, kind=kind_kept(over), is_single=False)
    compute = grouped.by_draws(over, lambda x, _: _moving_mean(x, length), len(times), float)
    means = grouped.for_rows(compute, over, kind_kept(over))
    if means.data is None:
        return replace(means, span=span)
    return of_data(np.where(has_one, means.data, np.nan), span, means.kind)


def streak(context: Context, call: Call) -> Value:
    """The longest run of consecutive rows that pass."""
    given = arguments_of(call, ["condition", "along"])
    over = context.truth(given["condition"])
    if not omits_blanks(context, over):
        context.require_defined(given["condition"], over, over.span)
    grouped, times = _in_order(context, call, over, given)
    begins = ~_continues(grouped, times, given)[:, None]

    def longest(values: NDArray, _: slice) -> NDArray:
        passes = values == 1
        so_far = np.cumsum(passes, axis=0, dtype=np.int32)
        before_run = np.maximum.accumulate((so_far - passes) * (begins | ~passes), axis=0)
        return np.maximum.reduceat(so_far - before_run, grouped.starts, axis=0)

    compute = grouped.by_draws(over, longest, len(grouped.starts), np.float32)
    return grouped.for_groups(compute, over, "number", of_nothing=0)


def _length(node: Node) -> int:
    length = constant(node)
    if not 1 <= length <= 1e9 or length % 1:
        raise node.mistake(f"{length:g} is not a number of rows", "give a whole number, such as 5")
    return int(length)


def _in_order(
    context: Context, call: Call, over: Value, given: Mapping[str, Node]
) -> tuple[Grouped, NDArray]:
    """The rows by group and then by `along`, and their values of `along`."""
    if over.is_single and (over.varies or over.span):
        over = replace(over, span=over.span or context.everywhere)
    along, grouped = given["along"], Grouped.of(context, call, over, given.get("per"))
    times, rows = context.spread_out(context.known(along)), grouped.rows
    if (undated := ~np.isfinite(times[rows])).any():
        if not (context.aggregates_omit_blanks or context.words_are_blank):
            refuse_undefined(along, context.table, ~np.isfinite(times))
        rows = rows[~undated]
    codes = np.zeros(len(times), int) if grouped.codes is None else grouped.codes
    rows = rows[np.lexsort((times[rows], codes[rows]))]
    if (is_repeat := (np.diff(times[rows]) == 0) & (np.diff(codes[rows]) == 0)).any():
        repeats = np.zeros(len(times), bool)
        repeats[rows[1:][is_repeat]] = True
        context.table.refuse(
            repeats,
            lambda row: f"another row has the same `{along.text}`, so neither comes first",
            f"say whose rows follow one another, as in `{call.function}(..., per=player)` or "
            "`per=[player, league]`, or add such rows up with `data.sum`",
            along.place,
        )
    return replace(grouped, rows=rows), times[rows]


def _continues(grouped: Grouped, times: NDArray, given: Mapping[str, Node]) -> NDArray:
    """Whether each row directly follows the one before it, in the same group."""
    along, continues = given["along"], np.zeros(len(times), bool)
    spacing = grouped.context.spacing(along)
    continues[1:] = spacing.follows(times)
    continues[grouped.starts] = False
    intervals = len(times) - len(grouped.starts)
    if spacing.is_uneven and (gaps := intervals - continues.sum()) > intervals / 2:
        per = f", per={given['per'].text}" if "per" in given else ""
        subject = f"({along.text})" if isinstance(along, Operation) else along.text
        raise along.mistake(
            f"`{along.text}` has no regular step, so {gaps:,} of its {intervals:,} intervals "
            "would be gaps, and each would end a run",
            f"write `along=rank(-{subject}{per})` to take the rows in order, whatever their gaps",
        )
    return continues


def _moving_mean(values: NDArray, length: int) -> NDArray:
    """The mean of each row and the `length` − 1 before it: (row, draw) -> (row, draw).

    Sums of 1, 2, 4, ... rows are built by doubling, so a blank spoils only its own windows.
    """
    count = len(values) - length + 1
    means, sums, done = np.zeros(values.shape), values.astype(float, copy=False), 0
    for width in (1 << bit for bit in range(length.bit_length())):
        if length & width:
            means[length - 1 :] += sums[done : done + count]
            done += width
        if 2 * width <= length:
            sums = sums[:-width] + sums[width:]
    return means / length
