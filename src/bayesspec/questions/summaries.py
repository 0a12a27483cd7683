"""Summaries of draws. Each takes (row, draw) and gives (row,)."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.posterior import standard_error
from bayesspec.model.likelihood.families import Conjugate

type Columns = dict[str, NDArray]

MODE_QUANTILES = 400
MODE_BINS = 48


def join_columns(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def mean_and_error(values: NDArray, batches: NDArray) -> Columns:
    mean = values.mean(axis=1)
    is_constant = values.shape[1] == 1
    return {"value": mean, "mcse": mean * 0 if is_constant else standard_error(values, batches)}


def median_and_error(values: NDArray, batches: NDArray) -> Columns:
    """The median's error is that of the share of draws below it, turned into a distance."""
    ordered = np.sort(values, axis=1)
    median = _quantile(ordered, 0.5)
    share = mean_and_error(values <= median[:, None], batches)["mcse"]
    ends = np.rint((0.5 + np.outer(share, [-2, 2])).clip(0, 1) * (values.shape[1] - 1)).astype(int)
    return {"value": median, "mcse": np.diff(np.take_along_axis(ordered, ends, 1))[:, 0] / 4}


def spread(values: NDArray, interval: float) -> Columns:
    return spread_of_sorted(np.sort(values, axis=1), interval)


def spread_of_sorted(ordered: NDArray, interval: float) -> Columns:
    centred = ordered - ordered[:, ordered.shape[1] // 2, None]
    squares = np.einsum("rd,rd->r", centred, centred) / ordered.shape[1]
    variance = squares - centred.mean(axis=1) ** 2
    return {
        "sd": np.sqrt(np.maximum(variance, 0)),
        "median": _quantile(ordered, 0.5),
        "mode": _mode(ordered),
    } | bounds(ordered, interval)


def bounds(ordered: NDArray, interval: float) -> Columns:
    """The equal-tailed interval of draws that are already sorted."""
    return {
        "lower": _quantile(ordered, (1 - interval) / 2),
        "upper": _quantile(ordered, (1 + interval) / 2),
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


def _quantile(ordered: NDArray, share: float) -> NDArray:
    return ordered[:, round(share * (ordered.shape[1] - 1))].copy()  # A view would keep every draw.


def _mode(ordered: NDArray) -> NDArray:
    """The peak of a kernel density estimate; for whole numbers, the commonest one."""
    picks = ((np.arange(MODE_QUANTILES) + 0.5) * ordered.shape[1] / MODE_QUANTILES).astype(int)
    points = ordered[:, picks]
    if not np.isfinite(points[:, [0, -1]]).all():
        points = np.nan_to_num(points, posinf=1e300, neginf=-1e300)
    quartiles = points[:, [MODE_QUANTILES // 4, 3 * MODE_QUANTILES // 4]]
    reach = 1.5 * (quartiles[:, 1] - quartiles[:, 0])
    low = np.maximum(points[:, 0], quartiles[:, 0] - reach)
    width = (np.minimum(points[:, -1], quartiles[:, 1] + reach) - low) / (MODE_BINS - 1)
    position = (points - low[:, None]) / np.where(width > 0, width, np.inf)[:, None]
    mode = low + width * _densest(position, ordered.shape[1])
    for row in np.flatnonzero((points == np.rint(points)).all(axis=1) & (width > 0)):
        values, counts = np.unique(ordered[row], return_counts=True)
        mode[row] = values[counts.argmax()] if len(values) < MODE_BINS else mode[row]
    return mode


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
