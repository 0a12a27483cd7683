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

from bayesspec.data.table import Table

type Mask = NDArray[np.bool_]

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


def find_totals(table: Table, counts: Iterable[str], ids: Iterable[str]) -> dict[int, Verdict]:
    """The rows that look like totals. `counts` names columns that any total would add up."""
    names = [name for name, c in table.columns.items() if np.isfinite(c.numbers).mean() > 0.5]
    if len(table) < 3 or not names:
        return {}
    numbers = np.column_stack([table.columns[name].numbers for name in names])
    counted, naming = table.only(counts).names, table.only(ids).names
    sums = _Sums(
        np.where(np.abs(numbers) < 1e100, numbers, 0.0),
        required=np.array([name in counted for name in names]),
        eligible=np.array([name not in naming for name in names]),
    )
    worded, odd = _worded_rows(table), _odd_rows(table, naming)
    found = dict(_marked_totals(sums, worded, odd))
    if not found:
        found = _closing_totals(sums, np.arange(len(table))) or _closing_totals(
            sums, np.arange(len(table))[::-1]
        )
    return dict(_summaries(sums, found, worded, odd)) | found


@dataclass(frozen=True)
class _Sums:
    values: NDArray[np.float64]  # (row, column), with zero for a blank
    required: Mask  # the columns that must add up
    eligible: Mask  # the columns whose adding up means anything

    def matches(self, row: int, total: NDArray[np.float64]) -> Mask:
        """The columns in which a row is this total; none, unless the required ones all are."""
        # A printed total of decimals is rounded.
        slack = np.where(total % 1 == 0, 0.0, 1e-3 * np.abs(total))
        equal = np.abs(self.values[row] - total) <= slack
        return equal & self.eligible & (total != 0) & equal[self.required].all()

    def odds(self, row: int, addends: NDArray[np.intp]) -> float:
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
            if words := {text for text in set(labels) if _TOTAL_WORDS.search(text.lower())}:
                worded |= np.fromiter(map(words.__contains__, labels), bool, len(labels))
    return worded if worded.mean() <= 0.6 else ~worded & worded


def _odd_rows(table: Table, naming: Iterable[str]) -> Mask:
    """Rows with no name where others have one, or with text where others have a number."""
    odd = np.zeros(len(table), dtype=bool)
    for name, column in table.columns.items():
        if name in (*naming, table.names[0]) and column.blank.mean() < 0.5:
            odd |= column.blank
        if column.kind == "text" and name in (*naming, table.names[0]):
            odd |= column.words & (column.words.mean() < 0.5)
    return odd


def _marked_totals(sums: _Sums, worded: Mask, odd: Mask) -> Iterator[tuple[int, Verdict]]:
    """Marked rows that add up all plain rows, or a run of them just above or below."""
    plain = np.flatnonzero(~(worded | odd))
    running = np.cumsum(np.vstack([np.zeros_like(sums.values[0]), sums.values[plain]]), axis=0)
    marked = np.flatnonzero(worded | odd)
    cuts = [0, *plain.searchsorted(marked).tolist(), len(plain)]
    for position, row in enumerate(marked.tolist()):
        before, here, after = cuts[position : position + 3]
        for start, end in ((0, len(plain)), (before, here), (here, after)):
            matched = sums.matches(row, running[end] - running[start])
            is_enough = sums.required.any() or worded[row] or matched.sum() > 1 or end - start > 3
            if matched.any() and is_enough and (worded[row] or end - start > 1):
                yield row, Verdict.CERTAIN
                break


def _closing_totals(sums: _Sums, order: NDArray[np.intp]) -> dict[int, Verdict]:
    """The last row if it adds up all others, or rows that close runs which cover the table."""
    last, rest = int(order[-1]), order[:-1]
    runs = {last: rest}
    if not sums.odds(last, rest):
        has_grand_total = sums.matches(last, sums.values[rest].sum(axis=0) / 2).any()
        runs = _runs(sums, rest) if has_grand_total else {}
        runs = runs | {last: rest[:0]} if runs else _runs(sums, order)
    odds = max((sums.odds(row, addends) for row, addends in runs.items()), default=0.0)
    if not odds:
        return {}
    grade = Verdict(
        1 + (odds >= LIKELY_ODDS) + (odds >= CERTAIN_ODDS and bool(sums.required.any()))
    )
    return dict.fromkeys(runs, grade)


def _runs(sums: _Sums, order: NDArray[np.intp]) -> dict[int, NDArray[np.intp]]:
    """Subtotal -> its addends, if from the end backwards such runs cover all the rows."""
    sizes = np.abs(sums.values[order][:, sums.required]).sum(axis=1)
    running = np.concatenate([[0.0], sizes.cumsum()])
    runs, end = {}, len(order) - 1
    while end > 0:
        start = int(running.searchsorted(running[end] - sizes[end] * (1 + 1e-9)))
        row, addends = int(order[end]), order[start:end]
        if not sums.matches(row, sums.values[addends].sum(axis=0)).any():
            return {}
        runs[row], end = addends, start - 1
    return runs if end < 0 else {}


def _summaries(
    sums: _Sums, found: dict[int, Verdict], worded: Mask, odd: Mask
) -> Iterator[tuple[int, Verdict]]:
    """Marked rows at an end of the table that sit beside a total, or are stale totals or means."""
    plain = np.flatnonzero(~(worded | odd))
    if len(plain) < 2:
        return
    total = sums.values[plain].sum(axis=0)
    mean = total / len(plain)
    for block in (range(plain[0]), range(plain[-1] + 1, len(worded))):
        has_total = any(found.get(row) == Verdict.CERTAIN for row in block)
        for row in block:
            values = sums.values[row]
            exceeds = sums.required.any() and (values >= total)[sums.required].all()
            near = np.isclose(values, mean, rtol=5e-3) & sums.eligible & (mean != 0)
            is_mean = near[sums.required].all() and near.any()
            if has_total or (worded[row] and (exceeds or is_mean)):
                yield row, Verdict.LIKELY
