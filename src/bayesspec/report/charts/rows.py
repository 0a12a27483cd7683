"""Charts of rows: estimates along a predictor, estimates in rank order, and one row's update."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.study import CurveLine
from bayesspec.questions.summaries import Columns
from bayesspec.report.blocks import Chart
from bayesspec.report.charts import canvas
from bayesspec.report.charts.canvas import BLUE, GREY, INK, PALE_BLUE, RED
from bayesspec.report.describe import fixed_arguments, fixed_prior, law_text
from bayesspec.report.numerals import number

MOST_INTERVALS, MOST_VECTOR_POINTS, MOST_THRESHOLDS = 80, 400, 3
MOST_RANKED, HIGHEST, LOWEST, ROW_HEIGHT = 40, 20, 10, 20
# With many rows, the wildest observed values would squash everything else.
CROWD_RANGE = (0.025, 0.975)


@dataclass(frozen=True)
class Scale:
    """The outcome's axis."""

    name: str
    interval: str  # such as "90%"
    thresholds: Sequence[float]

    @property
    def marked(self) -> Sequence[float]:
        return self.thresholds[:MOST_THRESHOLDS]

    @property
    def legend(self) -> dict[str, str]:
        values = ", ".join(f"{value:g}" for value in self.marked)
        return {"threshold": f"threshold, {values}"} if values else {}


def along_curve(
    title: str, x: NDArray, rows: Columns, curve: CurveLine, scale: Scale, is_wide: bool
) -> Chart:
    axes, band = canvas.new_axes(curve.predictor, scale.name), curve.numbers
    is_crowd = len(x) > MOST_INTERVALS
    axes.fill_between(curve.at, band["lower"], band["upper"], color=PALE_BLUE, alpha=0.7, lw=0)
    axes.plot(curve.at, band["curve"], color=INK, linewidth=1.5, zorder=3 if is_crowd else 1.5)
    note = _draw_crowd(axes, x, rows, scale) if is_crowd else _draw_few(axes, x, rows, is_wide)
    for threshold in scale.marked:
        axes.axhline(threshold, color=RED, linewidth=1.4, dashes=(4, 2.5), zorder=3)
    if x.min() > 0 and x.max() > 100 * x.min() and x.mean() > 1.5 * np.median(x):
        axes.set_xlim(x.min() / 1.3, x.max() * 1.3)
        canvas.use_log_x(axes)
    elif np.array_equal(x, x.round()):
        axes.locator_params(axis="x", integer=True)
    legend = {
        "speck" if is_crowd else "observed": "observed",
        "dot" if is_crowd else "estimate": "estimated true value"
        + f", with its {scale.interval} range" * (not is_crowd),
        "curve": f"curve, with its {scale.interval} band",
    }
    sizes = (300, 340) if is_wide else (250, None)
    return canvas.chart(axes, title, legend | scale.legend, note, *sizes)


def _draw_few(axes: Axes, x: NDArray, rows: Columns, is_wide: bool) -> str:
    size = 5.5 if is_wide else 4.5
    axes.vlines(x, rows["lower"], rows["upper"], color=BLUE, linewidth=1.4)
    axes.plot(x, rows["observed"], "o", color=GREY, markerfacecolor="white", markersize=size)
    axes.plot(x, rows["estimate"], "o", color=BLUE, markersize=size)
    return ""


def _draw_crowd(axes: Axes, x: NDArray, rows: Columns, scale: Scale) -> str:
    is_dense = len(x) > MOST_VECTOR_POINTS
    strength = float(np.clip(20 / np.sqrt(len(x)), 0.12, 0.7))
    for key, colour in (("observed", GREY), ("estimate", BLUE)):
        axes.plot(x, rows[key], "o", ms=3, mew=0, color=colour, alpha=strength, rasterized=is_dense)
    observed = rows["observed"][np.isfinite(rows["observed"])]
    kept = np.r_[np.quantile(observed, CROWD_RANGE), rows["estimate"], scale.marked]
    margin = 0.1 * np.ptp(kept)
    low, high = kept.min() - margin, kept.max() + margin
    hidden = np.sum((observed < low) | (observed > high))
    if not (hidden and margin):
        return ""
    axes.set_ylim(low, high)
    return f"{hidden:,} of {len(observed):,} observed values lie beyond the chart."


def ranked_rows(estimates: NDArray) -> NDArray:
    """The rows that a ranked chart has room for, highest first."""
    order = np.argsort(-estimates, kind="stable")
    return order if len(order) <= MOST_RANKED else np.r_[order[:HIGHEST], order[-LOWEST:]]


def ranked(
    title: str, names: Sequence[str], rows: Columns, count: int, scale: Scale, is_wide: bool
) -> Chart:
    """`rows` are those of `ranked_rows`, out of `count`."""
    axes, y = _intervals(names, rows["estimate"], rows, scale), np.arange(len(names))
    legend = {"estimate": f"estimated true value, with its {scale.interval} range"}
    if np.isfinite(rows["observed"]).any():
        axes.plot(rows["observed"], y, "o", color=GREY, mfc="white", markersize=5.5, zorder=1.9)
        legend = {"observed": "observed"} | legend
    if np.ptp(rows["curve"]) <= 1e-9 * np.abs(rows["curve"]).max():
        axes.axvline(rows["curve"][0], color=INK, linewidth=1, zorder=1)
    else:
        axes.plot(rows["curve"], y, "|", color=INK, markersize=11, markeredgewidth=1.4)
    legend["level"] = "the level that it is pulled toward"
    note = ""
    if len(names) < count:
        axes.axhline(HIGHEST - 0.5, color=GREY, linewidth=0.8, dashes=(1, 3))
        note = f"The highest {HIGHEST} and the lowest {LOWEST} of {count:,} rows."
    return _by_row(axes, title, legend | scale.legend, note, is_wide)


def by_level(curve: CurveLine, scale: Scale) -> Chart:
    picks = ranked_rows(curve.numbers["curve"])
    numbers = {key: values[picks] for key, values in curve.numbers.items()}
    axes = _intervals([str(level) for level in curve.at[picks]], numbers["curve"], numbers, scale)
    legend = {"estimate": f"curve, with its {scale.interval} range"} | scale.legend
    note = "Any other predictor is at its typical value."
    note += f" {len(picks)} of {len(curve.at):,} levels." * (len(picks) < len(curve.at))
    return _by_row(axes, f"The curve by {curve.predictor}", legend, note, is_wide=False)


def _intervals(names: Sequence[str], centres: NDArray, ends: Columns, scale: Scale) -> Axes:
    axes, y = canvas.new_axes(scale.name, has_y_scale=False), np.arange(len(names))
    axes.hlines(y, ends["lower"], ends["upper"], color=BLUE, linewidth=1.6)
    axes.plot(centres, y, "o", color=BLUE, markersize=5.5)
    for threshold in scale.marked:
        canvas.mark_x(axes, threshold)
    canvas.name_rows(axes, names)
    axes.locator_params(axis="x", nbins=4)
    return axes


def _by_row(axes: Axes, title: str, legend: Mapping[str, str], note: str, is_wide: bool) -> Chart:
    height = 76 + ROW_HEIGHT * len(axes.get_yticks())
    return canvas.chart(axes, title, legend, note, height, height if is_wide else None)


def update(title: str, fit: Fit, row: int, scale: Scale, is_wide: bool) -> Chart:
    """Under a fixed prior: the prior, one row's likelihood, and its posterior."""
    model, law = fit.model, fit.model.family.conjugate
    assert law is not None
    first, second = (float(part[0]) for part in fit.simulation.law(np.array([row])))
    prior, posterior = law.frozen(*fixed_arguments(model)), law.frozen(first, second)
    spans = np.array([prior.interval(0.998), posterior.interval(0.9998)])
    x = np.union1d(
        np.linspace(spans.min(), spans.max(), 160), np.linspace(spans[1, 0], spans[1, 1], 120)
    )
    low, high = model.outcome.link.support
    x = x[(x > low) & (x < high)]
    axes = canvas.new_axes(scale.name, has_y_scale=False)
    axes.fill_between(x, posterior.pdf(x), color=PALE_BLUE, alpha=0.7, linewidth=0)
    axes.plot(x, posterior.pdf(x), color=BLUE, linewidth=2)
    axes.plot(x, prior.pdf(x), color=GREY, linewidth=1.6)
    legend = {"prior": f"prior, {fixed_prior(model)}"}
    tallest = max(
        each.pdf(each.ppf(np.linspace(0.1, 0.9, 17))).max() for each in (prior, posterior)
    )
    if model.rows.size[row] > 0 and x.size:
        likelihood = _likelihood(fit, row, x)
        axes.plot(x, likelihood, color=INK, linewidth=1.6, dashes=(1, 1.8))
        tallest = max(tallest, min(likelihood.max(), 2 * tallest))
        legend["likelihood"] = "likelihood, scaled"
    legend["posterior"] = f"posterior, {law_text(model, first, second)}"
    for threshold in scale.marked:
        canvas.mark_x(axes, threshold)
    axes.set_ylim(0, 1.08 * tallest if 0 < tallest < np.inf else None)
    centres = {"mean": posterior.mean(), "median": posterior.median()}
    centres["mode"] = law.mode(np.float64(first), np.float64(second))
    summary = ", ".join(f"{k} {number(float(v), posterior.std())}" for k, v in centres.items())
    sizes = (240, 300) if is_wide else (190, None)
    return canvas.chart(axes, title, legend | scale.legend, f"Posterior {summary}.", *sizes)


def _likelihood(fit: Fit, row: int, x: NDArray) -> NDArray:
    """Scaled to enclose the same area as the densities beside it."""
    outcome, rows = fit.model.outcome, fit.model.rows
    logs = outcome.log_likelihood(rows.y[row], rows.size[row], outcome.link.forward(x), {})
    heights = np.exp(logs - logs.max())
    return heights / np.trapezoid(heights, x)
