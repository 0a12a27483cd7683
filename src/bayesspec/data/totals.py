"""Finds rows that add up other rows, by their arithmetic.

A real row can equal the sum of others by chance, most easily among a few round numbers. So a sum
is weighed by the odds against that, and by whether the row is labelled unlike the rest.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import Codes
from bayesspec.data.table import Table

type Mask = NDArray[np.bool_]
type Totals = dict[int, Codes]  # a row -> the rows that it adds up

LIKELY_ODDS = 100
CERTAIN_ODDS = 1e6
MANY_ADDENDS = 4

# Words never make a row a total. They only tip the balance where the sums alone could be chance.
_TOTAL_WORDS = re.compile(
    r"\b(?:(?:sub)?tot(?:als?|ale|aal|alt|aux)?|sum(?:me?|m?a)?|(?:ins)?gesamt\w*|overall|career"
    r"|average|mean|итого|всего|razem|celkem|yhteensä|toplam)\b|^all$|[合小総总][計计]|^計$|通算|平均|합계"
)


class Verdict(IntEnum):
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


def find_totals(
    table: Table, counts: Iterable[str], ids: Iterable[str], groups: Codes | None
) -> dict[int, Verdict]:
    """The rows that look like totals.

    `counts` are columns that any total adds up; `groups` are the rows that `sum` will merge.
    """
    names = [name for name, c in table.columns.items() if np.isfinite(c.numbers).mean() > 0.5]
    if len(table) < 3 or not names:
        return {}
    numbers = np.column_stack([table.columns[name].numbers for name in names])
    counted, naming = table.only(counts).names, table.only(ids).names
    numbers = np.where(np.abs(numbers) < 1e100, numbers, 0.0)
    sums = _Sums(
        numbers,
        whole=(numbers == np.round(numbers)).all(axis=0),
        required=np.array([name in counted for name in names]),
        eligible=np.array([name not in naming for name in names]),
    )
    worded, order = _worded_rows(table), np.arange(len(table))
    marked = worded | _odd_rows(table, naming)
    found = (
        _marked_totals(sums, marked, worded)
        or _graded(sums, _grand_total(sums, order))
        or _graded(sums, _subtotals(sums, order))
        or _graded(sums, _subtotals(sums, order[::-1]))
    )
    suspects = [*_summaries(sums, found, marked, worded), *_totals_of_groups(sums, groups)]
    return dict.fromkeys(suspects, Verdict.LIKELY) | found


@dataclass(frozen=True)
class _Sums:
    values: NDArray[np.float64]  # (row, column), with zero for a blank
    required: Mask  # the columns that must add up
    whole: Mask  # the columns of whole numbers
    eligible: Mask  # the columns whose adding up means anything

    def matches(self, rows: int | Codes, total: NDArray[np.float64]) -> Mask:
        """The columns in which a row is this total; none, unless the required ones all are."""
        # A printed total of decimals is rounded.
        slack = np.where(self.whole, 0.0, np.minimum(1e-3 * np.abs(total), 1.0))
        equal = np.abs(self.values[rows] - total) <= slack
        return (
            equal
            & self.eligible
            & (total != 0)
            & equal[..., self.required].all(axis=-1, keepdims=True)
        )

    def odds(self, row: int, addends: Codes) -> float:
        """Roughly, the odds against a real row matching: the round values that each sum skips."""
        parts = self.values[addends]
        telling = self.matches(row, parts.sum(axis=0)) & ((parts > 0).sum(axis=0) > 1)
        telling &= (parts >= 0).all(axis=0)
        if not telling.any() or (telling.sum() == 1 and len(addends) < MANY_ADDENDS):
            return 0.0
        thousandths = np.round(np.minimum(parts[:, telling], 1e12) * 1000).astype(np.int64)
        steps = thousandths.sum(axis=0, dtype=float) / np.maximum(np.gcd.reduce(thousandths), 1)
        odds = math.prod(steps.tolist())
        return max(odds, LIKELY_ODDS) if len(addends) >= MANY_ADDENDS else odds


def _worded_rows(table: Table) -> Mask:
    worded = np.zeros(len(table), dtype=bool)
    for column in table.columns.values():
        if column.kind == "text":
            labels = column.labels.tolist()
            words = {text for text in set(labels) if _TOTAL_WORDS.search(text.lower())}
            rows = np.fromiter(map(words.__contains__, labels), bool, len(labels))
            worded |= rows & (rows.mean() <= 0.5)
    return worded


def _odd_rows(table: Table, naming: Iterable[str]) -> Mask:
    """Rows with no name where others have one, or named by text where others have a number."""
    odd = np.zeros(len(table), dtype=bool)
    for column in table.only([*naming, table.names[0]]).columns.values():
        for rows in (column.blank, column.words):
            odd |= rows & (rows.mean() < 0.5)
    return odd


def _marked_totals(sums: _Sums, marked: Mask, worded: Mask) -> dict[int, Verdict]:
    """Marked rows that add up all plain rows, or the run of them just above or below."""
    plain, rows = np.flatnonzero(~marked), np.flatnonzero(marked)
    cuts = np.concatenate([[0], plain.searchsorted(rows), [len(plain)]])
    running = np.cumsum(np.vstack([np.zeros_like(sums.values[0]), sums.values[plain]]), axis=0)
    addends = np.cumsum(np.vstack([np.zeros_like(sums.values[0]), sums.values[plain] != 0]), axis=0)

    def adds_up(start: Codes, end: Codes) -> tuple[Mask, Mask]:
        """Whether each marked row is the sum of its run, and whether that says anything."""
        matched = sums.matches(rows, running[end] - running[start])
        is_backed = sums.required.any() | worded[rows] | (matched.sum(axis=1) > 1)
        has_parts = (matched & (addends[end] - addends[start] > 1)).any(axis=1)
        return matched.any(axis=1), has_parts & is_backed

    _, is_grand = adds_up(cuts[:1], cuts[-1:])
    closes, telling = np.logical_or(adds_up(cuts[:-2], cuts[1:-1]), adds_up(cuts[1:-1], cuts[2:]))
    # A category called "average" or "all" marks many rows, of which a few add up by chance.
    are_subtotals = telling.any() and (closes | is_grand).mean() > 2 / 3
    return dict.fromkeys(rows[is_grand | (closes & are_subtotals)].tolist(), Verdict.CERTAIN)


def _grand_total(sums: _Sums, order: Codes) -> Totals:
    """A row that holds half of everything. Without counts to go by, only the first or the last."""
    halves = sums.matches(order, sums.values.sum(axis=0) / 2).any(axis=1)
    halves[1:-1] &= sums.required.any()
    return {int(row): order[order != row] for row in np.flatnonzero(halves)[:3]}


def _subtotals(sums: _Sums, order: Codes) -> Totals:
    """Rows that close runs which cover the table, and the total of those runs if it follows."""
    last, rest = int(order[-1]), order[:-1]
    if sums.matches(last, sums.values[rest].sum(axis=0) / 2).any() and (runs := _runs(sums, rest)):
        return runs | {last: rest[:0]}
    return _runs(sums, order)


def _runs(sums: _Sums, order: Codes) -> Totals:
    sizes = np.abs(sums.values[:, sums.required][order]).sum(axis=1)
    running = np.concatenate([[0.0], sizes.cumsum()])
    runs, end = {}, len(order) - 1
    while end > 0:
        start = int(running.searchsorted(running[end] - sizes[end] * (1 + 1e-9)))
        row, addends = int(order[end]), order[start:end]
        if not sums.matches(row, sums.values[addends].sum(axis=0)).any():
            return {}
        runs[row], end = addends, start - 1
    return runs if end < 0 else {}


def _graded(sums: _Sums, totals: Totals) -> dict[int, Verdict]:
    odds = {row: sums.odds(row, addends) for row, addends in totals.items()}
    best = max(odds.values(), default=0.0)
    is_certain = best >= CERTAIN_ODDS and bool(sums.required.any())
    return dict.fromkeys(totals, Verdict(1 + (best >= LIKELY_ODDS) + is_certain)) if best else {}


def _totals_of_groups(sums: _Sums, groups: Codes | None) -> list[int]:
    """A traded player's line for the whole season, among his stints: `sum` would count it twice."""
    if groups is None or not sums.required.any():
        return []
    totals = np.column_stack([np.bincount(groups, weights=values) for values in sums.values.T])
    sizes, order = np.bincount(groups), np.arange(len(groups))
    halves = order[sums.matches(order, totals[groups] / 2).any(axis=1) & (sizes[groups] > 2)]
    if 2 * len(halves) <= (sizes > 2).sum():
        return []
    odds = (sums.odds(row, order[(groups == groups[row]) & (order != row)]) for row in halves[:50])
    return halves.tolist() if max(odds) >= LIKELY_ODDS else []


def _summaries(sums: _Sums, found: dict[int, Verdict], marked: Mask, worded: Mask) -> Iterator[int]:
    """Marked rows at an end of the table that sit beside a total, or are stale totals or means."""
    plain = np.flatnonzero(~marked)
    if len(plain) < 2:
        return
    total = sums.values[plain].sum(axis=0)
    mean = total / len(plain)
    for block in (range(plain[0]), range(plain[-1] + 1, len(marked))):
        has_total = any(found.get(row) == Verdict.CERTAIN for row in block)
        for row in block:
            values = sums.values[row]
            exceeds = sums.required.any() and (values >= total)[sums.required].all() and total.any()
            near = np.isclose(values, mean, rtol=5e-3) & (values != sums.values[plain[0]])
            is_mean = near[sums.required].all() and (near & sums.eligible).any()
            if has_total or (worded[row] and (exceeds or is_mean)):
                yield row
