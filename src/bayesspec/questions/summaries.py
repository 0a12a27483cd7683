"""Summaries of draws. Each takes (row, draw) and gives (row,)."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.posterior import standard_error
from bayesspec.model.likelihood.families import Conjugate
from bayesspec.questions.tails import Tail, has_long_tail
from bayesspec.runtime.threads import blocks, in_order

type Columns = dict[str, NDArray]

MODE_QUANTILES, DRAWS_A_QUANTILE = (100, 400), 10
MODE_BINS = 48


def join_columns(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def summarise(draws: NDArray, interval: float, tail: Tail, as_one: bool = False) -> Columns:
    """Each row's `value`, `sd`, `median`, `lower` and `upper`, as a question about it gives them.

    The value is the mean, or else the median, with no sd. `as_one` gives all rows one statistic.
    """

    def of_block(block: slice) -> Columns:
        values = draws[block].astype(float, copy=False)
        ordered, mean = np.sort(values, axis=1), values.mean(axis=1)
        found = {"value": mean, "by_median": needs_median(ordered, mean, tail)}
        return found | spread(ordered, interval)

    found = join_columns(list(in_order(of_block, blocks(*draws.shape))))
    by_median = found.pop("by_median")
    by_median |= as_one and by_median.any()
    found["value"][by_median], found["sd"][by_median] = found["median"][by_median], np.nan
    return found


def needs_median(
    ordered: NDArray, mean: NDArray, tail: Tail, is_among_many: bool = False
) -> NDArray:
    is_long = has_long_tail(ordered, is_among_many) if tail == Tail.OPEN else tail == Tail.HEAVY
    return ~np.isfinite(mean) | is_long


def error(values: NDArray, batches: NDArray, ordered: NDArray | None = None) -> NDArray:
    """The Monte Carlo error of the mean; or, given the draws in order, of the median.

    The median's is that of the share of draws below it, turned into a distance.
    """
    if ordered is None:
        return np.zeros(len(values)) if values.shape[1] == 1 else standard_error(values, batches)
    share = error(values <= quantile(ordered, 0.5)[:, None], batches)
    ends = np.rint((0.5 + np.outer(share, [-2, 2])).clip(0, 1) * (values.shape[1] - 1)).astype(int)
    return np.diff(np.take_along_axis(ordered, ends, 1))[:, 0] / 4


def spread(ordered: NDArray, interval: float) -> Columns:
    """The sd, the median and the equal-tailed interval of draws that are already sorted."""
    median = quantile(ordered, 0.5)
    centred = ordered - median[:, None]
    squares = np.einsum("rd,rd->r", centred, centred) / ordered.shape[1]
    return {
        "sd": np.sqrt(np.maximum(squares - centred.mean(axis=1) ** 2, 0)),
        "median": median,
        "lower": quantile(ordered, (1 - interval) / 2),
        "upper": quantile(ordered, (1 + interval) / 2),
    }


def closed_form(law: Conjugate, arguments: tuple[NDArray, NDArray], interval: float) -> Columns:
    mean, variance = law.moments(*arguments)
    shares = 0.5, (1 - interval) / 2, (1 + interval) / 2
    median, lower, upper = (law.quantile(share, *arguments) for share in shares)
    return {
        "value": mean,
        "mcse": np.zeros(len(lower)),
        "sd": np.sqrt(variance),
        "median": median,
        "mode": law.mode(*arguments),
        "lower": lower,
        "upper": upper,
    }


def reweighted(values: NDArray, weights: NDArray, by_median: bool) -> NDArray:
    """The mean or median under each column of weights: (row, weighting)."""
    if values.shape[1] == 1:
        return values * weights.sum(axis=0)
    if not by_median:
        return values @ weights
    order = np.argsort(values, axis=1)
    middle = (np.cumsum(weights[order], axis=1) < 0.5).sum(axis=1).clip(max=values.shape[1] - 1)
    return np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1) * weights.sum(axis=0)


def q_values(probabilities: NDArray) -> NDArray:
    """For each row, the mean of 1 − P over the rows that are at least as probable."""
    errors = np.sort(1 - probabilities)
    count = np.searchsorted(errors, 1 - probabilities, side="right")
    return np.cumsum(errors)[count - 1] / count


def quantile(ordered: NDArray, share: float) -> NDArray:
    return ordered[:, round(share * (ordered.shape[1] - 1))].copy()  # A view would keep every draw.


def mode(ordered: NDArray) -> NDArray:
    """The peak of a kernel density estimate; for whole numbers, the commonest one."""
    count = int(np.clip(ordered.shape[1] // DRAWS_A_QUANTILE, *MODE_QUANTILES))
    picks = ((np.arange(count) + 0.5) * ordered.shape[1] / count).astype(int)
    points = ordered[:, picks]
    if not np.isfinite(points[:, [0, -1]]).all():
        points = np.nan_to_num(points, posinf=1e300, neginf=-1e300)
    quartiles = points[:, [count // 4, 3 * count // 4]]
    reach = 1.5 * (quartiles[:, 1] - quartiles[:, 0])
    low = np.maximum(points[:, 0], quartiles[:, 0] - reach)
    width = (np.minimum(points[:, -1], quartiles[:, 1] + reach) - low) / (MODE_BINS - 1)
    position = (points - low[:, None]) / np.where(width > 0, width, np.inf)[:, None]
    modes = low + width * _densest(position, ordered.shape[1])
    for row in np.flatnonzero((points == np.rint(points)).all(axis=1) & (width > 0)):
        values, counts = np.unique(ordered[row], return_counts=True)
        modes[row] = values[counts.argmax()] if len(values) < MODE_BINS else modes[row]
    return modes


def _densest(position: NDArray, draws: int) -> NDArray:
    """Where points on the bins' scale are densest, after linear binning and smoothing."""
    inside = (position >= 0) & (position <= MODE_BINS - 1)
    lower = position.clip(0, MODE_BINS - 2).astype(int)
    cells = (lower + MODE_BINS * np.arange(len(position))[:, None])[inside]
    upper_share, size = (position - lower)[inside], MODE_BINS * len(position)
    counts = np.bincount(cells, 1 - upper_share, size) + np.bincount(cells + 1, upper_share, size)
    return refined_argmax(counts.reshape(-1, MODE_BINS) @ _kernel(draws))


@lru_cache(maxsize=16)
def _kernel(draws: int) -> NDArray:
    bins = np.arange(MODE_BINS)
    kernel = np.exp(-0.5 * ((bins - bins[:, None]) / (8 * draws ** (-1 / 7))) ** 2)
    # Dividing by the kernel's mass within the range lets the mode lie at a bound.
    return kernel / kernel.sum(axis=0)


def refined_argmax(heights: NDArray) -> NDArray:
    """The position of each row's highest point, by a parabola through it and its neighbours."""
    last = heights.shape[1] - 1
    centre = heights.argmax(axis=1).clip(1, last - 1)
    before, at, after = heights[np.arange(len(heights)), centre + np.arange(-1, 2)[:, None]]
    curvature = before - 2 * at + after
    shift = np.where(
        curvature < 0, (before - after) / (2 * curvature), np.where(after > before, 1, -1)
    )
    return (centre + shift).clip(0, last)
