"""Rows along a column: against the curve, through time with a forecast, and one group at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesspec.analysis.exhibits.curves import Trend
from bayesspec.analysis.exhibits.groupings import Along, GroupedRows
from bayesspec.analysis.study import CurveLine
from bayesspec.questions.summaries import Columns
from bayesspec.report.page.charts.axes import (
    Axis,
    Scale,
    axis_between,
    axis_over,
    row_by_row,
    spans_orders,
)
from bayesspec.report.page.charts.marks import LIMITS, Mark, Plot, crowd, level, mark, owned, rings
from bayesspec.report.page.content import Page
from bayesspec.report.tables.estimates import observed_ends
from bayesspec.report.tables.listings import FORECASTS, ROWS
from bayesspec.report.words.vocabulary import capitalised

MOST_INTERVALS = 80
# With many rows, the wildest observed values would squash everything else. They are left off
# where all the values span over WILD times as much as the usual ones.
CROWD_RANGE, WILD = (0.1, 0.9), 2
# An observed value stretches a group's axis by at most this many times the estimates' own reach.
FARTHEST_OBSERVED = 0.75
# Rows that share a value of the column are spread over this share of the gap to the next.
JITTER, GOLDEN_RATIO = 0.7, 0.6180339887


def trend_chart(page: Page, trend: Trend) -> Plot:
    column, rows, is_crowd = trend.along, page.rows.numbers, len(page.rows.labels) > MOST_INTERVALS
    shown = None if FORECASTS in page.hidden else page.study.forecasts
    later = shown.numbers if shown else None
    at = _jittered(column.fitted) if is_crowd else column.fitted
    across, up = _across(page, trend, at), _up(page, trend, is_crowd)
    x = across.place(at)
    marks = [*_curves(page, trend, across, up)]
    if is_crowd and not page.hides_rows:
        marks = _crowd(page, trend, x, up, marks)
    elif not page.hides_rows:
        marks += _rows(page, x, up, rows, trend.levels)
    for (style, meaning), y in zip(LIMITS.items(), map(up.place, page.limits), strict=True):
        if np.isfinite(y).any() and not page.hides_rows:
            few = [mark("dots", style, x, y, meaning=meaning)]
            marks += crowd(f"crowd {style}", x, y, meaning) if is_crowd else few
    if later and (not trend.lines or len(column.forecast) <= MOST_INTERVALS):
        marks += _forecasts(page, across.place(column.forecast), up, later, not trend.lines)
    marks.append(level("threshold", up.place(page.thresholds), page.threshold_name))
    (targets,) = owned(ROWS, mark("dots", "chosen", x, up.place(rows["estimate"])))
    by = f"{column.name} and {trend.factor}" if trend.factor else column.name
    return Plot(
        f"{capitalised(_subject(page))} by {by}",
        across,
        up,
        marks,
        f"{column.name}, and {trend.alias_name}" if trend.aliases else column.name,
        page.value_name,
        _left_off_text(page, up) if page.has_observed(page.rows) and not page.hides_rows else "",
        "tall",
        targets=None if page.hides_rows else targets,
    )


def _subject(page: Page) -> str:
    return page.words.value or "observed and true values"


def _is_whole(values: NDArray) -> bool:
    return bool(np.array_equal(values, values.round()))


def _jittered(x: NDArray) -> NDArray:
    distinct = np.unique(x)
    if len(distinct) > len(x) / 3:
        return x
    return x + JITTER * np.diff(distinct).min() * (np.arange(len(x)) * GOLDEN_RATIO % 1 - 0.5)


def _across(page: Page, trend: Trend, at: NDArray) -> Axis:
    column = trend.along
    form, is_log = page.words.format_of(column.name), spans_orders(column.fitted)
    axis = axis_over([at, column.forecast], form, _is_whole(column.fitted), is_log)
    return axis.with_details(trend.aliases) if trend.aliases else axis


def _up(page: Page, trend: Trend, is_crowd: bool) -> Axis:
    rows, later = page.rows.numbers, page.study.forecasts
    observed = np.concatenate([rows["observed"], *page.limits])
    observed = observed[np.isfinite(observed) & page.has_observed(page.rows)]
    parts: list[ArrayLike] = [
        rows["estimate"],
        page.thresholds_near(np.r_[rows["lower"], rows["upper"]]),
    ]
    parts += [*(line.numbers["curve"] for line in trend.lines.values())]
    if is_crowd and observed.size:
        usual = np.quantile(observed, CROWD_RANGE)
        is_wild = trend.lines and np.ptp(observed) > WILD * np.ptp(usual)
        parts.append(usual if is_wild else observed)
    else:
        parts += [observed, rows["lower"], rows["upper"]]
    if later and (not trend.lines or len(later.labels) <= MOST_INTERVALS):
        parts += [later.numbers[key] for key in ("lower", "upper", "observed")]
    is_log = page.model.outcome.is_count and spans_orders(rows["estimate"])
    return axis_over(parts, page.words.format, is_log=is_log)


def _curves(page: Page, trend: Trend, across: Axis, up: Axis) -> Iterator[Mark]:
    """The population's lines, or the one line of a series."""
    if not trend.lines and page.exhibits.bands:
        order = np.argsort(trend.along.fitted)
        own = {key: values[order] for key, values in page.exhibits.bands.items()}
        own["curve"] = page.rows.numbers["curve"][order]
        yield from _curve(across.place(trend.along.fitted[order]), up, own, _curve_name(page))
    for hue, (name, line) in enumerate(trend.lines.items()):
        meaning = f"{trend.factor}: {name}" if trend.factor else _curve_name(page)
        yield from _curve(across.place(line.at), up, line.numbers, meaning, hue if name else None)


def _curve_name(page: Page) -> str:
    return f"{'prior' if page.model.is_fixed else 'curve'}, with its {page.range_name}"


def _curve(
    x: NDArray, up: Scale, line: Columns, meaning: str, hue: int | None = None
) -> list[Mark]:
    band, middle = ("band", "curve") if hue is None else [f"tint hue-{hue}"] * 2
    low, centre, high = (up.place(line[key]) for key in ("lower", "curve", "upper"))
    return [
        mark("area", band, x, low, high, meaning=meaning),
        mark("line", middle, x, centre, meaning=meaning),
    ]


def _rows(
    page: Page, x: NDArray, up: Scale, rows: Columns, levels: NDArray | None = None
) -> list[Mark]:
    """Each row's observed value and, unless the curve is all there is, its true value."""
    observed, estimate, low, high = (
        up.place(rows[key]) for key in ("observed", "estimate", "lower", "upper")
    )
    marks, meaning = [], f"{page.words.true_value}, with its {page.range_name}"
    for hue in [None] if levels is None else np.unique(levels):
        own, style = (slice(None), "estimate") if levels is None else (levels == hue, f"hue-{hue}")
        if page.has_observed(page.rows):
            outer, hole = rings(x[own], observed[own], "observed" if not hue else "")
            marks += [outer if levels is None else replace(outer, style=style), hole]
        if page.model.family.scales:
            said = "" if hue else meaning
            marks += [
                mark("segments", style, x[own], low[own], x[own], high[own], meaning=said),
                mark("dots", style, x[own], estimate[own], meaning=said),
            ]
    return marks


def _crowd(page: Page, trend: Trend, x: NDArray, up: Axis, curves: list[Mark]) -> list[Mark]:
    """Too many rows for intervals: specks, under the curves."""
    rows, marks = page.rows.numbers, list[Mark]()
    if page.has_observed(page.rows):
        marks += crowd("crowd observed", x, up.place(rows["observed"]), "observed")
    # In a series the true values lie along the line, which they would only blur.
    if trend.lines and (page.model.family.scales or page.model.curve.latents):
        y, levels = up.place(rows["estimate"]), trend.levels
        for hue in [0] if levels is None else np.unique(levels):
            own = slice(None) if levels is None else levels == hue
            marks += crowd(f"crowd hue-{hue}", x[own], y[own], "" if hue else page.words.true_value)
    return marks + curves


def _forecasts(page: Page, x: NDArray, up: Scale, rows: Columns, is_series: bool) -> list[Mark]:
    estimate, low, high = (up.place(rows[key]) for key in ("estimate", "lower", "upper"))
    meaning, seen = f"forecast, with its {page.range_name}", up.place(rows["observed"])
    if is_series and len(x) > 2:
        order = np.argsort(x)
        line = {"curve": rows["estimate"][order]} | {k: rows[k][order] for k in ("lower", "upper")}
        dots = mark("dots", "observed crowd", x, seen)
        is_crowd = len(page.rows.labels) > MOST_INTERVALS
        return [*([dots] if is_crowd else rings(x, seen)), *_curve(x[order], up, line, meaning, 1)]
    luck = [up.place(rows[f"observed_{end}"]) for end in ("lower", "upper")]
    return [
        mark("segments", "forecast wide", x, luck[0], x, luck[1], meaning="its outcome, with luck"),
        mark("segments", "forecast", x, low, x, high, meaning=meaning),
        *rings(x, seen),
        mark("dots", "forecast", x, estimate, meaning=meaning),
    ]


def _left_off_text(page: Page, up: Axis) -> str:
    observed = np.concatenate([page.rows.numbers["observed"], *page.limits])
    hidden, known = np.sum((observed < up.low) | (observed > up.high)), np.isfinite(observed).sum()
    note = f"{hidden:,} of {known:,} observed values lie beyond the chart." if hidden else ""
    ends = observed_ends(page.rows, page.study)
    if ends is not None and (ranged := np.sum(np.isfinite(ends).all(axis=0) & (ends[1] > ends[0]))):
        note += f" Not drawn, for being known only as a range: {ranged:,}."
    note += " A dot is drawn once, whatever its count." * ("count" in page.rows.data)
    return note.strip()


def group_chart(page: Page, grouping: GroupedRows, column: Along) -> Plot:
    """The chart of any one group. Every point is placed on its own group's axes."""
    assert page.exhibits.bands is not None
    frames, rows, later = _frames(page, grouping, column), page.rows.numbers, page.study.forecasts

    def scales(members: NDArray) -> list[Scale]:
        return [row_by_row(side, members[0]) for side in zip(*frames, strict=True)]

    across, up = scales(grouping.members)
    x, own = across.place(column.fitted), page.exhibits.bands | {"curve": rows["curve"]}
    spot = mark("dots", "chosen", x, up.place(rows["estimate"]))
    name = f"its own curve, with its {page.range_name}"
    if not page.model.family.scales:
        name = f"{page.words.true_value}, with its {page.range_name}"
    marks = owned(ROWS, *_curve(x, up, own, name), spot, *_rows(page, x, up, rows))
    for value in page.thresholds:
        each = row_by_row([y for _, y in frames], np.arange(len(frames))).place(value)
        marks += owned(grouping.name, level("threshold", each, page.threshold_name))
    if later:
        across, up = scales(grouping.forecast_members)
        x = across.place(column.forecast)
        ahead = mark("dots", "chosen", x, up.place(later.numbers["estimate"]))
        marks += owned(FORECASTS, ahead, *_forecasts(page, x, up, later.numbers, False))
    note = "An observed value that rests on very little data can lie beyond the chart."
    title = f"{_subject(page)} by {column.name}"
    (targets,) = owned(ROWS, spot)
    return Plot(
        title, *frames[0], marks, column.name, page.value_name, note, "tall", frames, targets
    )


def _frames(page: Page, grouping: GroupedRows, column: Along) -> list[tuple[Axis, Axis]]:
    count, rows, later = len(grouping.table.labels), page.rows.numbers, page.study.forecasts

    def reach(*pairs: tuple[NDArray, NDArray]) -> NDArray:
        """Each group's least and greatest value. Rows of no group go to a last, unused one."""
        ends = np.full((2, count + 1), np.nan)
        for members, values in pairs:
            np.fmin.at(ends[0], members[0], values)
            np.fmax.at(ends[1], members[0], values)
        return ends[:, :-1]

    fitted, ahead = grouping.members, grouping.forecast_members
    keys = ("lower", "upper", "observed_lower", "observed_upper")
    parts = [(fitted, rows[key]) for key in keys[:2]]
    parts += [(ahead, later.numbers[key]) for key in keys] if later else []
    low, high = reach(*parts)
    margin = FARTHEST_OBSERVED * (high - low)
    others = [rows["observed"], *(np.full(fitted.shape[1], value) for value in page.thresholds)]
    for values in others:
        is_near = (values >= (low - margin)[fitted[0]]) & (values <= (high + margin)[fitted[0]])
        parts.append((fitted, np.where(is_near, values, np.nan)))
    across = np.nan_to_num(reach((fitted, column.fitted), (ahead, column.forecast)))
    form, is_whole = page.words.format_of(column.name), _is_whole(column.fitted)
    return [
        (axis_between(left, right, form, is_whole), axis_between(down, up, page.words.format))
        for left, right, down, up in np.r_[across, np.nan_to_num(reach(*parts))].T.tolist()
    ]


def rivals_chart(page: Page, lines: Mapping[str, CurveLine]) -> Plot:
    """The population's curve under each model."""
    first = next(iter(lines.values()))
    form, is_log = page.words.format_of(first.predictor), spans_orders(first.at)
    across = axis_over([first.at], form, is_log=is_log)
    up = axis_over([v for line in lines.values() for v in line.numbers.values()], page.words.format)
    marks = [
        each
        for hue, (name, line) in enumerate(lines.items())
        for each in _curve(across.place(line.at), up, line.numbers, name, hue)
    ]
    title = f"Each model's curve, with its {page.range_name}"
    return Plot(title, across, up, marks, first.predictor, page.value_name, height="tall")


def dated_groups_chart(page: Page, grouping: GroupedRows) -> Plot:
    """Groups that are years or dates, in their order."""
    assert grouping.values is not None
    numbers, name, words = grouping.table.numbers, grouping.name, page.words
    across = axis_over([grouping.values], words.format_of(name), _is_whole(grouping.values))
    up = axis_over([numbers[key] for key in ("observed", "lower", "upper")], words.format)
    order = np.argsort(grouping.values)
    x, own = across.place(grouping.values), {key: v[order] for key, v in numbers.items()}
    meaning = f"{words.true_value}, with its {page.range_name}"
    marks = [
        *_curve(x[order], up, own | {"curve": own["estimate"]}, meaning),
        mark("dots", "observed small", x, up.place(numbers["observed"]), meaning="observed"),
    ]
    (targets,) = owned(name, mark("dots", "chosen", x, up.place(numbers["estimate"])))
    title = f"All {words.rows} together, by {name}"
    return Plot(title, across, up, marks, name, page.value_name, height="tall", targets=targets)
