"""Finds the rows that are sums of other rows, by arithmetic alone.

Rows are put into slices that share some columns, such as the year and the sex, and keep their
order. A row's parts are then a stretch of that order: a run beside it, the rest of its slice, or
another slice. Cumulative sums find them all by bisection. Sums that are found stop counting as
parts, which uncovers the level above them.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import Codes, Index

type Mask = NDArray[np.bool_]

# How many matches chance may be expected to give, for them to be believed:
COVERING = 0.01  # where they and their parts are most of the rows, as in a table with totals
SCATTERED = 1e-5  # where they are not, which few publishers do
SPLIT_TWICE = 1e-3  # where a total equals a second set of rows
ROUNDED = 1e-4  # where a sum is near, and not exact
ROUNDING = 0.005  # Rounded parts miss their total by half a unit each, and by no more than this.
SAMPLE_ROWS = 20_000


class Sums(NamedTuple):
    found: Mask
    beside_parts: Mask  # those of them of which some part is kept
    by_chance: Mask  # rows that add up, as few would by chance, but too few to be believed


def find_sums(
    counts: NDArray, slack: NDArray, keys: Sequence[Codes], own: Sequence[Codes], kept: Mask
) -> Sums:
    """`counts` is (row, column), NaN where hidden, and may be off by the share `slack`.

    Slices are by any few of the `keys`, and by each of `own`.
    """
    search, tries = _Search(counts, slack, kept), 2 ** len(keys)
    for slices in (np.zeros(len(kept), dtype=np.intp), *own):
        search.run(slices, np.arange(len(kept)), 1)
    for slices in _slicings(keys):
        # A cross-table has the same totals in each slice, so a few slices show whether it has any.
        step = len(kept) // SAMPLE_ROWS + 1
        sample = np.flatnonzero(slices % step == slices[len(kept) // 2] % step)[:SAMPLE_ROWS]
        if search.run(slices, sample, tries) and len(sample) < len(kept):
            search.run(slices, np.arange(len(kept)), tries)
    found, beside_parts, by_chance = search.sums
    return Sums(found, beside_parts, by_chance & ~found)


def _slicings(keys: Sequence[Codes]) -> Iterator[Codes]:
    """Each row's slice, hashed, by up to three of the keys and by all but one or two."""
    random = np.random.default_rng(0)
    hashes = [random.integers(2**56, size=key.max() + 1)[key] for key in keys]
    for size in {1, 2, 3, len(keys) - 2, len(keys) - 1} & {*range(1, len(keys) + 1)}:
        yield from (reduce(np.add, some) for some in combinations(hashes, size))


class _Matches(NamedTuple):
    """Rows that equal the sum of the stretch `start:end` of an order."""

    row: Codes
    at: Codes  # its own place in the order
    start: Codes
    end: Codes
    parts: Codes
    chance: NDArray  # that the row would, if it were an ordinary one

    @property
    def is_within(self) -> Mask:
        return (self.start <= self.at) & (self.at < self.end)

    def take(self, index: Index) -> "_Matches":
        return _Matches._make(field[index] for field in self)

    def depth(self, length: int) -> Codes:
        """In how many of the stretches each place is."""
        edges = [np.bincount(edge, minlength=length + 1) for edge in (self.start, self.end)]
        return np.cumsum(edges[0] - edges[1])

    def holds(self, length: int) -> Mask:
        return self.depth(length) > 0


class _Search:
    def __init__(self, counts: NDArray, slack: NDArray, kept: Mask) -> None:
        values = np.nan_to_num(counts).clip(0)
        largest_first = np.argsort(-values.sum(axis=0), kind="stable")
        self.values, self.slack = values[:, largest_first], slack[largest_first]
        self.hidden, self.kept = np.isnan(counts)[:, largest_first], kept
        self.size = self.values[:, 0]
        self.by_size = np.argsort(self.size)
        self.sizes = self.size[self.by_size]
        self.sums = Sums(*np.zeros((3, len(kept)), dtype=bool))

    def run(self, slices: Codes, rows: Codes, tries: int) -> bool:
        """Searches these rows downwards and upwards, and says whether it found a sum."""
        order = rows[np.argsort(slices[rows], kind="stable")]
        same = np.diff(slices[order]) == 0
        order = order[np.append(same, False) | np.append(False, same)]
        is_cross_table = 2 * len(order) > len(rows)
        ways = (order, order[::-1]) if len(order) and (is_cross_table or tries == 1) else ()
        return sum(self._levels(way, slices[way], tries) for way in ways) > 0

    def _levels(self, order: Codes, slices: Codes, tries: int) -> bool:
        """Finds the sums of later rows, a level at a time."""
        found, leads = np.zeros_like(self.kept), False
        place = np.full(len(found), len(order))
        place[order] = np.arange(len(order))
        edges = np.flatnonzero(np.r_[True, np.diff(slices) != 0, True])
        kept, covered = _cumulative(self.kept[order]), np.zeros(len(order) + 1, dtype=bool)
        while True:
            is_part = ~found[order] & (self.size[order] > 0)
            matches = self._confirmed(self._stretches(order, edges, is_part, place), order, is_part)
            new = matches.take(~found[matches.row])
            new = new.take(np.unique(new.row, return_index=True)[1])
            sure, is_covering = self._believed(new.take(new.parts > 1), is_part, tries)
            covered |= sure.holds(len(order))
            # A total of one part is its twin. The other totals show which of the two comes first.
            leads |= bool(np.isin(sure.start - sure.at, (0, 1)).any())
            twins = new.take((new.parts == 1) & (new.start == new.at + 1) & ~covered[new.at])
            twins = twins.take(leads & (is_covering | (twins.chance < COVERING)))
            rare = matches.chance * found.sum() * tries < SPLIT_TWICE
            coarse, fine = _two_ways(matches.take(found[matches.row] & rare))
            fresh = np.r_[sure.row, twins.row, order[is_part & coarse.holds(len(order))[:-1]]]
            if not len(fresh):
                return bool(found.any())
            found[fresh] = self.sums.found[fresh] = True
            for each in (sure, twins, fine):
                others = kept[each.end] - kept[each.start] - (each.is_within & self.kept[each.row])
                self.sums.beside_parts[each.row[others > 0]] = True
            doubled = coarse.take(kept[fine.end] > kept[fine.start]).holds(len(order))
            self.sums.beside_parts[order[is_part & doubled[:-1]]] = True

    def _believed(self, matches: _Matches, is_part: Mask, tries: int) -> tuple[_Matches, bool]:
        """The matches that chance does not explain, and whether they cover the rows.

        Of n rows that each match with the chance p, m do with at most C(n, m) p^m.
        """
        rows = int(is_part.sum())
        outer = matches.take(matches.depth(len(is_part))[matches.at] == matches.is_within)
        is_free = np.append(is_part, False)
        is_free[outer.at] = False
        # Of the places where a run could have ended, only one is right before the next total.
        chance = outer.chance / np.where(is_free[outer.end] | outer.is_within, 1, outer.parts)
        m = np.arange(len(chance))
        joint = np.log(chance * (rows - m).clip(1) / (m + 1)).sum()
        if 2 * (is_free & ~outer.holds(len(is_part))).sum() < rows and joint < np.log(
            COVERING / tries
        ):
            return outer, True
        is_rare = matches.chance * rows * tries < COVERING
        if np.log(matches.chance[is_rare] * rows).sum() < np.log(SCATTERED / tries):
            return matches.take(is_rare), False
        if tries == 1:
            self.sums.by_chance[matches.row[is_rare | (matches.parts + 1 == rows)]] = True
        return matches.take(is_rare & False), False

    def _confirmed(self, matches: _Matches, order: Codes, is_part: Mask) -> _Matches:
        """Those that add up in every column, with their chances, the least likely first."""
        row, at, start, end, parts, density = matches
        values = self.values[order] * is_part[:, None]
        sums, hidden = _cumulative(values), _cumulative(self.hidden[order] & is_part[:, None])
        own, is_part_too = self.values[row], matches.is_within & np.append(is_part, False)[at]
        off = own * (1 + is_part_too[:, None]) - (sums[end] - sums[start])
        unit = _units(values, matches)
        rounding = np.minimum(unit * (parts[:, None] // 2), ROUNDING * own)
        is_near = np.abs(off) <= np.where(self.slack > 0, self.slack * own, rounding)
        is_open = self.hidden[row] | ((hidden[end] > hidden[start]) & (off > 0))
        # Given the first column, the others differ by Poisson noise at least.
        window = unit + 2 * np.abs(off)
        chances = window / np.sqrt(2 * np.pi * unit * own.clip(unit))
        chances[:, 0] = window[:, 0] * density
        chance = np.where(is_near, chances.clip(max=1), 1).prod(axis=1).clip(1e-300)
        is_exact = (off == 0) | (self.slack > 0) | (chance[:, None] < ROUNDED)
        fits = np.flatnonzero(is_near[:, 0] & (is_near & is_exact | is_open).all(axis=1))
        return matches._replace(chance=chance).take(fits[np.argsort(chance[fits])])

    def _stretches(self, order: Codes, edges: Codes, is_part: Mask, place: Codes) -> _Matches:
        """Matches by the first column alone. Their `chance` is for each unit of that column."""
        size, lengths = self.size[order], np.diff(edges)
        sums, number = _cumulative(size * is_part), _cumulative(is_part)
        first, last = np.repeat(edges[:-1], lengths), np.repeat(edges[1:], lengths)
        end = _nearest(sums, sums[1:] + size).clip(np.arange(1, len(sums)), last)
        tolerance = max(self.slack[0], ROUNDING) * size
        run = np.flatnonzero(np.abs(sums[end] - sums[1:] - size) < tolerance)
        half = np.flatnonzero(np.abs(sums[last] - sums[first] - 2 * size) < tolerance)
        other = self.by_size[_nearest(self.sizes, np.diff(sums[edges]))]
        old = np.flatnonzero(~is_part & (size > 0))
        beyond = _nearest(sums, sums[end[old]] + size[old]).clip(end[old], last[old])
        before = _nearest(sums, sums[old] - size[old]).clip(first[old], old)
        kinds = [  # row, start, end, and how many such stretches it was tried against
            (order[run], run + 1, end[run], 1),
            (order[half], first[half], last[half], 1),
            (other, edges[:-1], edges[1:], len(lengths) * len(place) // len(order)),
            (order[old], end[old], beyond, 1),
            (order[old], before, old, 1),
        ]
        row, start, end, tried = np.hstack([np.broadcast_arrays(*kind) for kind in kinds])
        at = place[row]
        is_within = (start <= at) & (at < end) & np.append(is_part, False)[at]
        parts = number[end] - number[start] - is_within
        # A run's sums are a part apart (the renewal theorem). A row outweighs the k others of its
        # slice with the chance 2^-k, if sizes are exponential.
        density = np.where(is_within, 0.5**parts, parts * tried) / self.size[row].clip(1e-9)
        return _Matches(row, at, start, end, parts, density).take(
            (parts > 0) & (self.size[row] > 0)
        )


def _two_ways(matches: _Matches) -> tuple[_Matches, _Matches]:
    """Where a total is split in two ways, as into town and country and into counties, each row of
    the coarser is made of rows of the finer. Gives the coarser stretches, and the finer."""
    matches = matches.take(np.lexsort((matches.start, matches.parts, matches.row)))
    one, next_one = matches.take(slice(None, -1)), matches.take(slice(1, None))
    are_apart = (one.end <= next_one.start) | (next_one.end <= one.start)
    pairs = are_apart & (one.row == next_one.row)
    return one.take(pairs), next_one.take(pairs)


def _units(values: NDArray, matches: _Matches) -> NDArray:
    """Each stretch's common divisor in each column. Round numbers add up more easily."""
    whole = np.vstack([values, values[:1]]).round().astype(np.int64)
    by_start = np.argsort(matches.start)
    ends = np.column_stack([matches.start, matches.end])[by_start].ravel()
    units = np.gcd.reduceat(whole, ends)[::2][np.argsort(by_start)]
    return np.where(matches.parts[:, None] > 1, units, np.gcd.reduce(whole)).clip(1)


def _cumulative(values: NDArray) -> NDArray:
    return np.concatenate([np.zeros_like(values[:1], dtype=int), np.cumsum(values, axis=0)])


def _nearest(rising: NDArray, targets: NDArray) -> Codes:
    above = np.searchsorted(rising, targets).clip(1, len(rising) - 1)
    return above - (targets - rising[above - 1] < rising[above] - targets)
