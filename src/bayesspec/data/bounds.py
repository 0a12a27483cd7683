"""Arithmetic on numbers of which some are known only as ranges."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.cells import is_number, number_texts
from bayesspec.data.column import Column, factorize
from bayesspec.data.expressions import Evaluator
from bayesspec.data.ranges import Ranges, range_in
from bayesspec.data.table import Table
from bayesspec.data.usage import amounts_of
from bayesspec.language.nodes import Node

type Ends = tuple[NDArray[np.float64], NDArray[np.float64]]

MOST_COLUMNS = 8


def column_bounds(column: Column, stated: Ranges, is_count: bool = True) -> Ends | None:
    """Each cell's lowest and highest number. None if no cell is a range, or one is another word."""
    if column.doubt or not (column.kind == "text" or any(map(is_number, stated))):
        return None
    ends = _ends(column, stated, is_count)
    hidden = ~np.isnan(ends[0])
    if not hidden.any() or (column.words & ~hidden).any():
        return None
    low, high = np.where(hidden, ends, column.numbers)
    return low, high


def is_range(column: Column, stated: Ranges, is_count: bool) -> NDArray[np.bool_]:
    if column.kind != "text":
        return np.zeros(len(column.numbers), dtype=bool)
    return ~np.isnan(_ends(column, stated, is_count)[0])


def _ends(column: Column, stated: Ranges, is_count: bool) -> NDArray[np.float64]:
    """(end, row), with NaN where a cell is not a range."""
    codes, texts = factorize(column.labels.tolist())
    found = [range_in(text, stated, is_count) or (np.nan, np.nan) for text in texts]
    return np.array(found, dtype=float).reshape(-1, 2)[codes].T


def bounds(node: Node, table: Table, stated: Ranges, is_count: bool = True) -> Ends | None:
    """The ends of a sum, difference or product, which are found at the ends of its columns."""
    columns = table.only(amounts_of(node)).columns
    ranged = {
        name: ends for name, c in columns.items() if (ends := column_bounds(c, stated, is_count))
    }
    if not 0 < len(ranged) <= MOST_COLUMNS:
        return None
    corners = []
    for corner in product(*ranged.values()):
        exact = table.with_columns(dict(zip(ranged, map(Column, corner), strict=True)))
        corners.append(Evaluator(exact).numbers(node))
    return np.min(corners, axis=0), np.max(corners, axis=0)


def ranged_column(low: NDArray[np.float64], high: NDArray[np.float64]) -> Column:
    """A column that spells each range as `3 to 12`, which `range_in` reads."""
    is_range = high > low
    lowest = np.where(is_range, np.ceil(np.maximum(np.round(low, 9), 0)), low)
    starts, stops = (
        np.array(number_texts(end), object) for end in (lowest, np.floor(np.round(high, 9)))
    )
    spans = np.where(np.isinf(high), starts + " or more", starts + " to " + stops)
    return Column(np.where(is_range, np.nan, low), np.where(is_range, spans, starts)).retyped()
