"""Summaries of data over groups of rows: (values, each value's group, groups) -> (group,)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type Aggregate = Callable[[NDArray, NDArray, int], NDArray]


def _sum(values: NDArray, groups: NDArray, count: int) -> NDArray:
    return np.bincount(groups, weights=values, minlength=count).astype(float)


def _mean(values: NDArray, groups: NDArray, count: int) -> NDArray:
    with np.errstate(invalid="ignore"):
        return _sum(values, groups, count) / np.bincount(groups, minlength=count)


def _extreme(pick: np.ufunc, of_nothing: float = np.nan) -> Aggregate:
    def aggregate(values: NDArray, groups: NDArray, count: int) -> NDArray:
        extremes = np.full(count, of_nothing)
        extremes[groups] = values
        with np.errstate(invalid="ignore"):
            pick.at(extremes, groups, values)
        return extremes

    return aggregate


AGGREGATES: dict[str, Aggregate] = {
    "max": _extreme(np.maximum),
    "min": _extreme(np.minimum),
    "mean": _mean,
    "sum": _sum,
    "count": _sum,
    "any": _extreme(np.maximum, of_nothing=0.0),
    "all": _extreme(np.minimum, of_nothing=1.0),
}


def rank(values: NDArray, groups: NDArray) -> NDArray:
    """1 is the highest of its group, ties share the better rank, and a blank has none."""
    distinct, places = np.unique(-values, return_inverse=True)
    group_starts = groups * len(distinct)
    ordered = np.sort(group_starts + places)
    above = ordered.searchsorted(group_starts + places) - ordered.searchsorted(group_starts)
    return np.where(np.isnan(values), np.nan, above + 1.0)
