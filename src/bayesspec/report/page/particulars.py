"""What a search shows beside each name, so that namesakes can be told apart: years, team, size."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.groupings import Along, GroupedRows, along, is_time
from bayesspec.analysis.row_table import RowTable
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.estimates import data_heading
from bayesspec.report.tables.listings import ListingColumn
from bayesspec.report.words.formats import WHOLE

SIZES = ("trials", "exposure")


def of_rows(page: Page, table: RowTable) -> list[ListingColumn]:
    """A row's name has its year already, and the script knows its groups."""
    return [
        listings.as_given(data_heading(page.study, key), table.data[key])
        for key in SIZES
        if key in table.data and (table.data[key] != 1).any()
    ]


def of_groups(page: Page, grouping: GroupedRows) -> list[ListingColumn]:
    table, is_plain = grouping.table, len(grouping.roles) == 1 and grouping.values is None
    sizes = [] if page.hides_rows else of_rows(page, table)
    sizes = sizes or [listings.in_format(page.words.rows, WHOLE, 0, table.numbers["rows"])]
    return [*(_from_rows(page, grouping) if is_plain and not page.hides_rows else ()), *sizes]


def _from_rows(page: Page, grouping: GroupedRows) -> Iterator[ListingColumn]:
    """The span of each time in the rows' ids, and the usual value of each other name."""
    words, members, count = page.words, grouping.members[0], len(grouping.table.labels)
    others = {
        each.name: words.names_in(each.table)[each.members[0]]
        for each in page.exhibits.groupings
        if each is not grouping and len(each.roles) == 1 and each.members.min() >= 0
    }
    for name, labels in (page.rows.names | others).items():
        column = along(page.study, name)
        if name in grouping.table.names:
            continue
        if column and is_time(page.study, column):
            ends = _spans(column, members, count)
            yield listings.as_given(words.column(name), *ends, form=words.format_of(name))
        elif name in others or not column:
            levels, codes = np.unique(labels.astype(str), return_inverse=True)
            usual = _majorities(codes, members, count)
            if np.isfinite(usual).any():
                names = [words.level(name, level) for level in levels.tolist()]
                yield listings.as_levels(words.column(name), usual, names)


def _spans(column: Along, members: NDArray, count: int) -> NDArray:
    """(first or last, group). Rows of no group go to a last, unused one."""
    ends = np.full((2, count + 1), np.nan)
    np.fmin.at(ends[0], members, column.fitted)
    np.fmax.at(ends[1], members, column.fitted)
    return ends[:, :-1]


def _majorities(codes: NDArray, members: NDArray, count: int) -> NDArray:
    """The code that over half of each group's rows have; NaN where there is none."""
    groups, base = members % (count + 1), codes.max() + 1
    pairs, rows = np.unique(groups * base + codes, return_counts=True)
    group, code = np.divmod(pairs, base)
    is_most = 2 * rows > np.bincount(groups)[group]
    found = np.full(count + 1, np.nan)
    found[group[is_most]] = code[is_most]
    return found[:-1]
