"""The arithmetic of totals: which rows equal the sum of which others."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import Codes, factorize
from bayesspec.data.table import Table

type Mask = NDArray[np.bool_]
type Floats = NDArray[np.float64]
type Names = tuple[str, ...]

MOST_KEYS = 7
LONGEST_RUN = 5_000


class Sums:
    def __init__(self, table: Table, counts: Sequence[str], ids: Sequence[str]) -> None:
        self.table, self.values = table, _numbers(table, counts)
        others = [name for name in table.names if name not in counts]
        self.keys = sorted(others, key=lambda name: (table.is_numeric(name), name not in ids))
        self.naming = [name for name in self.keys if name in ids or not table.is_numeric(name)]
        # Decimals are rounded, or count thirds, so beside whole counts they need only be near.
        whole = (self.values % 1 == 0).all(axis=0)
        self.slack = np.where(whole, 0, 0.05 if whole.any() else 0.002)
        self._groups: dict[Names, Codes] = {(): np.zeros(len(table), dtype=np.intp)}

    def groups(self, names: Names) -> Codes:
        if len(names) == 1 and names not in self._groups:
            self._groups[names] = factorize(self.table.labels(names[0]).tolist())[0]
        elif names not in self._groups:
            both = self.groups(names[:-1]) * len(self.table) + self.groups(names[-1:])
            self._groups[names] = np.unique(both, return_inverse=True)[1]
        return self._groups[names]

    def agree(self, values: Floats, total: Floats) -> Mask:
        return (np.abs(values - total) <= self.slack * total).all(axis=-1) & bool(len(self.slack))

    def totals(self, groups: Codes, rows: Mask) -> Floats:
        """(group, column), with room for a group beyond either end."""
        sums = [np.bincount(groups, each * rows, len(rows) + 2) for each in (*self.values.T, 1)]
        return np.transpose(sums)

    def adds_up(self, groups: Codes, marked: Mask, shift: int = 0) -> tuple[Mask, Floats]:
        """Whether each row is the sum of its group's unmarked rows, and how many those are."""
        totals = self.totals(groups, ~marked)[groups + shift]
        return self.agree(self.values, totals[:, :-1]), totals[:, -1]

    def parts(self, marked: Mask) -> Floats:
        """How many rows each marked row adds up, or -1.

        They are the run above it or below it, or the rows that match it in up to three columns.
        """
        parts, runs = np.full(len(marked), -1.0), np.cumsum(marked & ~np.roll(marked, 1))
        for keys in self._key_sets(marked):
            for groups, shift in [(self.groups(keys), 0), *[(runs, -1), (runs, 0)] * (not keys)]:
                adds, sizes = self.adds_up(groups, marked, shift)
                parts = np.where(marked & adds, np.maximum(parts, sizes), parts)
            if (parts[marked] > 1).all():
                break
        return parts

    def pairing(self, rows: Mask, marked: Mask) -> Names:
        """The columns that put each of these rows with its own parts, and with no other row."""
        scores: dict[Names, tuple[int, float]] = {}
        for keys in filter(None, self._key_sets(rows)):
            groups = self.groups(keys)
            sums = self.totals(groups, ~marked)[groups[rows]]
            parts, sizes = sums[:, :-1], sums[:, -1]
            fits = sizes.all() and (parts <= self.values[rows] * (1 + self.slack)).all()
            if fits and np.bincount(groups[rows]).max() == 1:
                scores[keys] = self.agree(self.values[rows], parts).sum(), -sizes.sum()
        best = max(scores, key=scores.__getitem__, default=())
        return best if best and scores[best][0] >= (self.parts(marked)[rows] > 1).sum() else ()

    def beside_namesake(self, rows: Mask) -> Mask:
        """Whether a neighbour has the same name, in a table with a column of names."""
        named = [self.groups((name,)) for name in self.naming if rows.any()]
        named = [codes for codes in named if len(rows) / 2 < codes.max() + 1 < len(rows)]
        same = np.diff(max(named, key=np.max)) == 0 if named else np.zeros(len(rows) - 1, bool)
        return np.append(same & ~rows[1:], False) | np.append(False, same & ~rows[:-1])

    def unlabelled(self, rows: Mask, summed_by: Names) -> tuple[Mask, Mask]:
        """Among these rows, the sums of others: those beyond easy chance, and those within it."""
        likely, possible, order = np.zeros_like(rows), np.zeros_like(rows), np.flatnonzero(rows)
        if not len(self.slack):  # With no counts to go by, any column may show a first or last one.
            for column in _numbers(self.table, self.keys)[order].T if len(order) > 4 else ():
                is_half = (2 * column == column.sum()) & (np.count_nonzero(column > 0) > 4)
                likely[order[[0, -1]]] |= is_half[[0, -1]] & (column >= 0).all()
            return likely, possible
        for keys in dict.fromkeys([(), summed_by, *((name,) for name in self.keys[:MOST_KEYS])]):
            groups = self.groups(keys)
            totals = self.totals(groups, rows)
            is_large = (totals[:, -1] > 2) & totals[:, :-1].any(axis=1)
            halves = self.agree(self.values, totals[groups, :-1] - self.values)
            found = np.flatnonzero(halves & rows & is_large[groups])
            if 2 * len(found) > is_large.sum():
                others = (order[(groups[order] == groups[at]) & (order != at)] for at in found[:50])
                is_sure = any(map(self._is_beyond_chance, others))
                (likely if is_sure else possible)[found] |= is_sure or (
                    not keys and len(found) == 1
                )
        for direction in (order, order[::-1]):
            likely[self._subtotals(direction)] = True
        return likely, possible & ~likely

    def _subtotals(self, order: Codes) -> list[int]:
        """Rows that each close a run, if the runs cover the table; and then their own total."""
        runs: dict[int, Codes] = {}
        while len(order) > 1:
            values = self.values[order[:LONGEST_RUN]]
            if not (closes := self.agree(values[1:], values.cumsum(axis=0)[:-1])).any():
                break
            end = int(closes.argmax()) + 1
            runs[int(order[end])], order = order[:end], order[end + 1 :]
            if len(runs) == 20 and not any(map(self._is_beyond_chance, runs.values())):
                break
        if len(order) > 2 or not any(map(self._is_beyond_chance, runs.values())):
            return []
        return [*runs, *order[self.agree(self.values[order], self.values[[*runs]].sum(axis=0))]]

    def _is_beyond_chance(self, parts: Codes) -> bool:
        """Whether there are four parts, or their sums could have been 100 other round values."""
        values = self.values[parts][:, self.slack == 0].astype(np.int64)
        values = values[:, np.count_nonzero(values, axis=0) > 1]
        steps = values.sum(axis=0) / np.maximum(np.gcd.reduce(values), 1)
        return bool(values.any(axis=1).sum() > 3 or steps.prod() >= 100)

    def _key_sets(self, rows: Mask) -> Iterator[Names]:
        if rows.any():
            codes = ((name, self.groups((name,))) for name in self.keys[: 4 * MOST_KEYS])
            shared = [name for name, c in codes if c.any() and np.isin(c[rows], c[~rows]).any()]
            yield from (keys for n in range(4) for keys in combinations(shared[:MOST_KEYS], n))


def _numbers(table: Table, names: Sequence[str]) -> Floats:
    """(row, column), with zero for a cell that holds no number."""
    numbers = np.reshape([table.column(name).numbers for name in names], (len(names), len(table)))
    return np.where(np.abs(numbers) < 1e15, numbers, 0.0).T
