"""Charts of draws: an answer's distribution, prior against posterior, traces and replicas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from bayesspec.checks.predictive import UNUSUAL_SHARE, Predictive
from bayesspec.report.blocks import Chart
from bayesspec.report.charts import canvas
from bayesspec.report.charts.canvas import BLUE, FAINT, GREY, INK, PALE_BLUE, RED

BINS, SHOWN_SHARES = 44, (0.001, 0.999)
MOST_TRACE_POINTS, MOST_CHAINS = 250, 4
CHAIN_COLOURS = (BLUE, "#d98a1f", "#2a8a6b", "#8a5fb0")
MOST_DOTS, MOST_NAMED, POSITION_BINS = 200, 3, 10


def distribution(
    name: str, draws: NDArray, lit: tuple[float, float], meaning: str, threshold: float | None
) -> Chart | None:
    """A histogram, darker from `lit[0]` to `lit[1]`. None if the draws hardly vary."""
    finite = draws[np.isfinite(draws)].astype(float)
    if not finite.size or np.ptp(finite) == 0:
        return None
    is_whole = np.array_equal(finite, finite.round())
    is_log = (
        not is_whole and finite.min() > 0 and np.quantile(finite, 0.999) > 8 * np.median(finite)
    )
    edges = _edges(np.log(finite) if is_log else finite, is_whole)
    edges = np.exp(edges) if is_log else edges
    heights = np.histogram(finite, edges)[0] / len(draws)
    has_bars = is_whole and edges[1] - edges[0] == 1
    axes = canvas.new_axes(name, has_y_scale=has_bars)
    axes.stairs(heights, edges, fill=True, color=PALE_BLUE)
    _light(axes, heights, edges, (lit[0] - has_bars / 2, lit[1] + has_bars / 2))
    legend = {"lit": meaning}
    if has_bars:
        axes.vlines(edges, 0, heights.max(), color="white", linewidth=1.5)
        axes.locator_params(axis="x", integer=True)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if threshold is not None:
        canvas.mark_x(axes, threshold)
        legend["threshold"] = f"threshold, {threshold:g}"
    if is_log:
        axes.set_xlim(edges[0], edges[-1])
        canvas.use_log_x(axes)
    return canvas.chart(axes, "The values that are plausible, given the data", legend, height=200)


def _edges(values: NDArray, is_whole: bool) -> NDArray:
    low, high = np.quantile(values, SHOWN_SHARES, method="nearest")
    if low == high:
        low, high = values.min(), values.max()
    if not is_whole:
        return np.linspace(low, high, BINS + 1)
    step = np.ceil((high - low + 1) / BINS)
    return np.arange(low - 0.5, high + step, step)


def _light(axes: Axes, heights: NDArray, edges: NDArray, lit: tuple[float, float]) -> None:
    inside = edges.clip(*lit)
    kept = np.flatnonzero(np.diff(inside) > 0)
    if kept.size:
        axes.stairs(heights[kept], inside[kept[0] : kept[-1] + 2], fill=True, color=BLUE)


def prior_and_posterior(name: str, prior: NDArray, posterior: NDArray, note: str) -> Chart:
    axes = canvas.new_axes(f"{name} (log scale)", has_y_scale=False)
    before, after = (np.log10(draws.clip(1e-100, 1e100)) for draws in (prior, posterior))
    x, heights = _density(after, (0.002, 0.995))
    axes.fill_between(10**x, heights, color=PALE_BLUE, alpha=0.7, linewidth=0)
    axes.plot(10**x, heights, color=BLUE, linewidth=2)
    wider, heights = _density(before, (0.02, 0.98), covering=x)
    axes.plot(10**wider, heights, color=GREY, linewidth=1.6)
    axes.set(xlim=10 ** wider[[0, -1]], ylim=(0, None))
    canvas.use_log_x(axes)
    legend = {"prior": "prior", "posterior": "posterior"}
    return canvas.chart(axes, f"What the data say about the {name}", legend, note, 200)


def _density(
    values: NDArray, shares: tuple[float, float], covering: Sequence[float] | NDArray = ()
) -> tuple[NDArray, NDArray]:
    """A lightly smoothed histogram, scaled so that its peak is 1."""
    ends = np.r_[np.quantile(values, shares), covering]
    margin = 0.06 * np.ptp(ends) or 0.1
    counts, edges = np.histogram(values, 90, (ends.min() - margin, ends.max() + margin))
    heights = np.convolve(counts, np.hanning(7 if len(values) > 2000 else 17), "same")
    return (edges[1:] + edges[:-1]) / 2, heights / heights.max()


def trace(name: str, draws: NDArray, chains: int, is_scale: bool) -> Chart:
    axes = canvas.new_axes("draw")
    is_log = is_scale and draws.min() > 0 and draws.max() > 30 * draws.min()
    values = np.log10(draws) if is_log else draws
    for chain, colour in zip(np.array_split(values, chains), CHAIN_COLOURS, strict=False):
        at = np.arange(0, len(chain), -(-len(chain) // MOST_TRACE_POINTS))
        axes.plot(at, chain[at], color=colour, linewidth=0.7, alpha=0.8)
    axes.locator_params(nbins=4)
    return canvas.chart(axes, f"log₁₀ {name}" if is_log else name, {}, height=160)


def replicas(found: Predictive, worst: Sequence[str]) -> Chart:
    """`worst` names the first of `found.misfits`."""
    title = "Where outcomes fall among their replicas"
    if len(found.rows) > MOST_DOTS:
        return _positions(title, found.position)
    axes, z = canvas.new_axes("rows, in the data's order", "percentile"), _z(found.mid_p)
    axes.axhspan(*_z(np.array([UNUSUAL_SHARE / 2, 1 - UNUSUAL_SHARE / 2])), color=FAINT, zorder=0)
    axes.plot(z, "o", color=BLUE, markersize=5 if len(z) < 50 else 3.5)
    axes.plot(found.misfits, z[found.misfits], "o", color=RED, markersize=6)
    for entry, name in zip(found.misfits[:MOST_NAMED], worst, strict=False):
        side, align = (-7, "right") if entry > len(z) / 2 else (7, "left")
        where: dict[str, Any] = {"textcoords": "offset points", "ha": align, "va": "center"}
        axes.annotate(canvas.clipped(name, 16), (entry, z[entry]), (side, 0), color=RED, **where)
    shares, reach = np.array([0.001, 0.05, 0.5, 0.95, 0.999]), max(3.3, np.abs(z).max() + 0.3)
    axes.set_yticks(_z(shares), [f"{100 * share:g}" for share in shares])
    axes.set(xticks=[], ylim=(-reach, reach))
    legend = {"dot": "a row", "usual": "where 9 rows in 10 should lie"}
    return canvas.chart(axes, title, legend)


def _positions(title: str, positions: NDArray) -> Chart:
    axes = canvas.new_axes("percentile among the row's replicas", "share of rows")
    counts, edges = np.histogram(100 * positions, POSITION_BINS, (0, 100))
    axes.stairs(counts / len(positions), edges, fill=True, color=PALE_BLUE)
    axes.axhline(1 / POSITION_BINS, color=INK, linewidth=1.5)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return canvas.chart(axes, title, {"line": "the flat line that a perfect model would give"})


def _z(shares: NDArray) -> NDArray:
    return scipy.special.ndtri(shares)
