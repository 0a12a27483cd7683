"""Finds rows that add up other rows: for certain if label and counts agree, else in doubt."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import Codes, factorize
from bayesspec.data.sums import Sums, find_sums
from bayesspec.data.table import Table

type Mask = NDArray[np.bool_]
type Names = tuple[str, ...]

MOST_KEYS = 7
RARE_LABEL = 0.005  # of the rows
_WORD = (
    r"(?:(?:grand|sub)[- ]?)?total(?:s|e|es|i|t)?|totaal|totaux|overall|(?:ins)?gesamt\w*|summe"
    r"|итого|всего|razem|ogółem|celkem|összesen|yhteensä|toplam|합계|소계"
)
_EVERY = "ages?|races?|sexes|causes|persons|groups|years|regions|sites|studies|teams|campaigns"
_LABELS = {
    "total": rf"\W*(?:{_WORD}|all|sum|summa|both sexes|[合小総总]?[計计]|総数)\W*",
    "surname": r"\w+ overall",
    # `Total: Search` and `East total`, but also `Total knee`.
    "phrase": rf"\W*(?:{_WORD}|all (?:{_EVERY}))\b.{{0,40}}"
    r"|.{0,40}(?:\b(?:(?:sub)?totals?|overall|gesamt)|[合小総总][計计])\W*",
    # The rest are hints, since TOT is also Tottenham, and `All Saints` a school.
    "stints": r"tot\.?|\d+ ?(?:tms?|teams)",
    "span": r"career|通算|\d+ (?:yrs?|seasons)\b.*|all .{1,30}",
    "summary": r"(?:.{0,20} )?(?:average|avg\.?|mean|pooled|combined)|.*平均|\w+[- ]effects? model",
}
says_total = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _LABELS.items()), re.I).fullmatch


class Totals(NamedTuple):
    certain: Mask
    labelled: Mask  # The label says total, and the counts do not bear it out.
    unlabelled: Mask  # The counts say total, and no label does.
    by_chance: Mask  # Likewise, but as small or round numbers often do.
    stints: Mask  # One name's total, beside its parts.
    names: Names  # The columns that set each of those and its parts apart, if any do.


def find_totals(
    table: Table, counts: Names, ids: Names, sums_ids: bool, asked: set[str], kept: Mask
) -> Totals:
    """`counts` are the columns that a total adds up, `asked` labels that the spec quotes, and
    `kept` the rows that its steps may keep."""
    sums, kinds = _Sums(table, counts, ids), _kinds(table)
    (total, surname, phrase, stints, span, summary), plain = kinds, ~kinds.any(axis=0)
    # A summary ends a table. Among other rows, `average` is a category.
    is_inner = np.maximum.accumulate(plain) & np.maximum.accumulate(plain[::-1])[::-1]
    closing = (summary | span) & ~is_inner & ~(summary & is_inner).any() & (plain.mean() >= 0.5)
    # Among hundreds of rows, a few called `Orval Overall` are a hint, unless they end the table.
    is_rare = surname.mean() < RARE_LABEL and is_inner[surname].all()
    phrase, span = phrase | surname & ~is_rare, span | surname & is_rare
    # A hint, or having no name, counts only if most such rows add up.
    hinted = stints | span | np.all([table.column(n).blank for n in sums.naming or table.names], 0)
    adds_up = hinted & (sums.parts(total | phrase | closing | hinted) > 1)
    hinted = adds_up & (2 * adds_up.sum() > hinted.sum())
    stints = stints & (hinted | sums.beside_namesake(stints))
    parts = sums.parts(marked := total | phrase | closing | hinted | stints)
    if (parts[total] < 0).any():  # `Total knee` or `average` may be one of the parts above it.
        fewer = marked & (total | hinted | stints | (total.cumsum() == total.sum()))
        if ((again := sums.parts(fewer))[total] >= 0).all():
            marked, parts = fewer, again
    # Where few names have a total, it is not plain whether it or its parts are the rows.
    loose = total & ~_kinds(table.only(ids))[0] if total.any() else total
    names = sums.pairing(stints if stints.any() else loose, marked, parts > 1)
    if not stints.any() and names and np.median(np.bincount(sums.groups(names))) == 1:
        stints = loose
    if sums_ids:  # The parts become one row, so nothing is in doubt.
        stints = stints & ~sums.agree(sums.values, sums.others(ids, marked)[:, :-1])
    certain = (total | phrase | hinted) & marked & ~stints & (parts >= 0) & (parts > 1).any()
    found, unlabelled, by_chance = sums.found(~(stints | closing & summary), kept, ids * sums_ids)
    if not kept.all():  # The rows that the spec leaves out may have hidden a sum.
        unlabelled = unlabelled | sums.found(kept & ~marked, kept, ids * sums_ids).found
    certain |= (total | phrase) & marked & found
    doubts = np.array(
        [marked & ~certain & ~stints, unlabelled & ~marked, by_chance & ~marked, stints]
    )
    chosen = _chosen(table, asked, kept) & ~plain if marked.any() else np.zeros_like(kept)
    return Totals._make([certain & ~chosen, *(doubts & kept & ~chosen), names])


def _chosen(table: Table, asked: set[str], kept: Mask) -> Mask:
    """The rows with no label but those that the spec quotes, or that all its rows share."""
    texts = {n: set(c.labels[kept]) for n, c in table.columns.items() if c.kind == "text"}
    shared = [own for own in texts.values() if len(own) == 1]
    varied = table.only(name for name, own in texts.items() if len(own) > 1)
    return kept & ~_kinds(varied, asked.difference(*shared)).any(axis=0)


def _kinds(table: Table, ignored: Collection[str] = ()) -> Mask:
    """(kind of label, row). A column that says `All ages` in every row marks none."""
    kinds = np.zeros((len(_LABELS), len(table)), dtype=bool)
    for column in table.columns.values():
        codes, texts = factorize(column.labels.tolist() if column.kind == "text" else [])
        matches = [None if text in ignored else says_total(text) for text in texts]
        if any(matches) and len(texts) > 1:
            found = np.array([match.lastgroup if match else "" for match in matches])
            kinds |= (found == np.array([*_LABELS])[:, None])[:, codes]
    return kinds


class _Sums:
    """The arithmetic: which rows equal the sum of which others."""

    def __init__(self, table: Table, counts: Names, ids: Names) -> None:
        self.table, self.counts = table, _numbers(table, counts)
        self.values = np.nan_to_num(self.counts)
        others = [name for name in table.names if name not in counts]
        self.keys = tuple(sorted(others, key=lambda n: (table.is_numeric(n), n not in ids)))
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

    def agree(self, values: NDArray, total: NDArray) -> Mask:
        return (np.abs(values - total) <= self.slack * total).all(axis=-1) & bool(len(self.slack))

    def others(self, by: Names | Codes, marked: Mask, shift: int = 0) -> NDArray:
        """(row, column): the sums of the unmarked rows in each row's group, then their number."""
        groups = self.groups(by) if isinstance(by, tuple) else by
        sums = [np.bincount(groups, v * ~marked, len(marked) + 2) for v in (*self.values.T, 1)]
        return np.transpose(sums)[groups + shift]

    def parts(self, marked: Mask) -> NDArray:
        """How many rows each marked row adds up, or -1: a run beside it, or those that match it."""
        parts, runs = np.full(len(marked), -1.0), np.cumsum(marked & ~np.roll(marked, 1))
        ways: list[tuple[Names | Codes, int]] = [(runs, -1), (runs, 0)]
        for by, shift in [*ways, *((keys, 0) for keys in self._key_sets(marked))]:
            if (parts[marked] < 2).any():
                sums = self.others(by, marked, shift)
                adds_up = marked & self.agree(self.values, sums[:, :-1])
                parts = np.where(adds_up, np.maximum(parts, sums[:, -1]), parts)
        return parts

    def pairing(self, rows: Mask, marked: Mask, adds_up: Mask) -> Names:
        """The columns that put each of these rows with its own parts, and with no other row."""
        scores, own = {}, self.values[rows]
        for keys in filter(None, self._key_sets(rows)):
            parts, sizes = np.hsplit(self.others(keys, marked)[rows], [-1])
            fits = sizes.all() and (parts <= own * (1 + self.slack)).all()
            is_one_each = np.bincount(self.groups(keys)[rows]).max() == 1
            if fits and is_one_each and self.agree(own, parts)[adds_up[rows]].all():
                scores[keys] = sizes.sum()
        return min(scores, key=scores.__getitem__, default=())

    def beside_namesake(self, rows: Mask) -> Mask:
        """Whether a neighbour has the same name, in a table with a column of names."""
        named = [self.groups((name,)) for name in self.naming if rows.any()]
        named = [codes for codes in named if len(rows) / 2 < codes.max() + 1 < len(rows)]
        same = np.diff(max(named, key=np.max)) == 0 if named else np.zeros(len(rows) - 1, bool)
        return np.append(same & ~rows[1:], False) | np.append(False, same & ~rows[:-1])

    def found(self, rows: Mask, kept: Mask, summed_by: Names) -> Sums:
        """Among these rows, the sums of others."""
        sums = np.zeros((3, len(rows)), dtype=bool)
        if not len(self.slack):  # With no counts to go by, any column may show a first or last one.
            order = np.flatnonzero(rows)
            for column in np.nan_to_num(_numbers(self.table, self.keys))[order].T:
                if np.count_nonzero(column > 0) > 4 and (column >= 0).all():
                    sums[:2, order[[0, -1]]] |= 2 * column[[0, -1]] == column.sum()
        elif rows.sum() > 2:
            codes = (self.groups((name,))[rows] for name in self.keys[:30])
            # A code and its name are one key.
            keys = {c.tobytes(): c for c in codes if 0 < c.max() < len(self.table) / 2}
            own = [self.groups(summed_by)[rows]] if summed_by else []
            sums[:, rows] = find_sums(
                self.counts[rows], self.slack, [*keys.values()][:MOST_KEYS], own, kept[rows]
            )
        return Sums(*sums)

    def _key_sets(self, rows: Mask) -> Iterator[Names]:
        """Up to three of the columns in which these rows have what some other row has."""
        codes = ((name, self.groups((name,))) for name in self.keys[:30] if rows.any())
        shared = [name for name, c in codes if c.any() and np.isin(c[rows], c[~rows]).any()]
        return (keys for size in range(4) for keys in combinations(shared[:MOST_KEYS], size))


def _numbers(table: Table, names: Names) -> NDArray:
    """(row, column), with NaN for a cell that holds no number."""
    numbers = np.reshape([table.column(name).numbers for name in names], (len(names), len(table)))
    return np.where(np.abs(numbers) < 1e15, numbers, np.nan).T
