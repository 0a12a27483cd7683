"""Finds rows that add up other rows: for certain if label and counts agree, else in doubt."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bayesspec.data.column import factorize
from bayesspec.data.sums import Mask, Sums
from bayesspec.data.table import Table

_WORD = (
    r"(?:(?:grand|sub)[- ]?)?total(?:s|e|es|i|t)?|totaal|totaux|overall|(?:ins)?gesamt\w*|summe"
    r"|итого|всего|razem|ogółem|celkem|összesen|yhteensä|toplam|합계|소계"
)
_EVERY = "ages?|races?|sexes|causes|persons|groups|years|regions|sites|studies|teams|campaigns"
_LABELS = {
    "total": rf"\W*(?:{_WORD}|all|sum|summa|both sexes|[合小総总]?[計计]|総数)\W*",
    # `Total: Search` and `East total`, but also `Total knee`.
    "phrase": rf"\W*(?:{_WORD}|all (?:{_EVERY}))\b.{{0,40}}"
    r"|.{0,40}(?:\b(?:(?:sub)?totals?|overall|gesamt)|[合小総总][計计])\W*",
    # The rest are hints, since TOT is also Tottenham, and `All Saints` a school.
    "stints": r"tot\.?|\d+ ?(?:tms?|teams)",
    "span": r"career|通算|\d+ (?:yrs?|seasons)\b.*|all .{1,30}",
    "summary": r"(?:.{0,20} )?(?:average|avg\.?|mean|pooled|combined)|.*平均|\w+[- ]effects? model",
}
_LABEL = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _LABELS.items()))


@dataclass(frozen=True)
class Totals:
    certain: Mask
    labelled: Mask  # The label says total, and the counts do not bear it out.
    unlabelled: Mask  # The counts say total, and no label does.
    by_chance: Mask  # Likewise, but as small or round numbers often do.
    stints: Mask  # One name's total, beside its parts.
    names: tuple[str, ...]  # The columns that set each of those and its parts apart, if any do.


def says_total(text: str) -> bool:
    return _LABEL.fullmatch(text.lower()) is not None


def find_totals(
    table: Table, counts: Sequence[str], ids: Sequence[str], is_summed: bool, asked: Collection[str]
) -> Totals:
    """`counts` are the columns that a total adds up, and `asked` labels that the spec quotes."""
    sums, kinds = Sums(table, counts, ids), _kinds(table)
    total, phrase, stints, span, summary = kinds
    nameless = np.all([table.column(name).blank for name in sums.naming or table.names], axis=0)
    plain = ~kinds.any(axis=0)
    is_inner = np.maximum.accumulate(plain) & np.maximum.accumulate(plain[::-1])[::-1]
    # A summary ends a table. Among other rows, `average` is a category.
    closing = (summary | span) & ~(summary & is_inner).any() & (plain.mean() >= 0.5)
    said = total | phrase | (closing & ~is_inner)
    # A hint counts only if most rows that have one add up.
    hinted = stints | span | nameless
    adds_up = hinted & (sums.parts(said | hinted) > 1)
    hinted = adds_up & (2 * adds_up.sum() > hinted.sum())
    stints = stints & (hinted | sums.beside_namesake(stints))
    marked = said | hinted | stints
    parts = sums.parts(marked)
    if (parts[total] < 0).any():  # `Total knee` or `average` may be one of the parts above it.
        fewer = marked & (total | hinted | stints | (total.cumsum() == total.sum()))
        if ((again := sums.parts(fewer))[total] >= 0).all():
            marked, parts = fewer, again
    # Where few names have a total, it is not plain whether it or its parts are the rows.
    loose = total & ~_kinds(table.only(ids))[0] if total.any() else total
    names = sums.pairing(stints if stints.any() else loose, marked)
    if not stints.any() and names and np.median(np.bincount(sums.groups(names))) == 1:
        stints = loose
    if is_summed:
        stints = stints & ~sums.adds_up(sums.groups(tuple(ids)), marked)[0]
    certain = (total | phrase | hinted) & marked & ~stints & (parts >= 0) & (parts > 1).any()
    unlabelled, by_chance = sums.unlabelled(~marked, tuple(ids) * is_summed)
    unasked = plain | _kinds(table, asked).any(axis=0) if asked else True
    found = (certain, marked & ~certain & ~stints, unlabelled, by_chance, stints)
    certain, labelled, unlabelled, by_chance, stints = (rows & unasked for rows in found)
    return Totals(certain, labelled, unlabelled, by_chance, stints, names)


def _kinds(table: Table, ignored: Collection[str] = ()) -> Mask:
    """(kind of label, row). A column that says `All ages` in every row marks none."""
    kinds = np.zeros((len(_LABELS), len(table)), dtype=bool)
    for column in table.columns.values():
        codes, texts = factorize(column.labels.tolist() if column.kind == "text" else [])
        matches = [None if text in ignored else _LABEL.fullmatch(text.lower()) for text in texts]
        if any(matches) and len(texts) > 1:
            found = np.array([match.lastgroup if match else "" for match in matches])
            kinds |= (found == np.array([*_LABELS])[:, None])[:, codes]
    return kinds
