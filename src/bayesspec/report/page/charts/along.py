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
from bayesspec.report.page.charts.captions import by_column, curve_text, observed_text, with_range
from bayesspec.report.page.charts.marks import LIMITS, Mark, Plot, crowd, level, mark, owned, rings
from bayesspec.report.page.content import Page
from bayesspec.report.tables.estimates import observed_ends
from bayesspec.report.tables.listings import FORECASTS, ROWS
from bayesspec.report.words.language import _, pgettext, sentences
from bayesspec.report.words.vocabulary import capitalised

MOST_INTERVALS = 80
# With many rows, the wildest observed values would squash everything else. They are left off
# where all the values span over WILD times as much as the usual ones.
CROWD_RANGE, WILD = (0.1, 0.9), 2
# An observed value stretches a group's axis by at most this many times the estimates' own reach.
FARTHEST_OBSERVED = 0.75
# Rows that share a value of the column are spread over this share of the gap to the next.
JITTER, GOLDEN_RATIO = 0.7, 0.6180339887
# A forecast that takes less than this share of its chart gets a closer one. That looks back over
# so many times the forecast's length, and at least so many rows.
SHORT_FORECAST, LOOK_BACK, FEWEST_RECENT = 0.1, 3, 20


def trend_chart(page: Page, trend: Trend) -> Plot:
    column, words, later = trend.along, page.words, _shown_forecasts(page)
    is_crowd = len(page.rows.labels) > MOST_INTERVALS
    at = _jittered(column.fitted) if is_crowd else column.fitted
    across, up = _across(page, trend, at), _up(page, trend, is_crowd)
    x, marks, note, targets = across.place(at), [*_curves(page, trend, across, up)], "", None
    if not page.hides_rows:
        marks = _with_rows(page, trend, x, up, marks, is_crowd)
        note = _left_off_text(page, up) if page.has_observed(page.rows) else ""
        (targets,) = owned(ROWS, mark("dots", "chosen", x, up.place(page.rows.numbers["estimate"])))
    if later and (not trend.lines or len(column.forecast) <= MOST_INTERVALS):
        is_line = not trend.lines and len(column.forecast) > 2
        marks += _forecasts(page, across.place(column.forecast), up, later, is_line)
    marks.append(level("threshold", up.place(page.thresholds), page.threshold_name))
    name = along = words.column(column.name)
    title = by_column(_subject(page), name)
    if trend.factor:
        slots = {"subject": _subject(page), "column": name, "factor": words.column(trend.factor)}
        title = _("{subject} by {column} and {factor}", **slots)
    if trend.aliases and not page.hides_rows:
        across = across.with_details(trend.aliases)
        # Translators: an axis with two rows of labels, as "age, and year".
        along = _("{column}, and {other}", column=name, other=words.column(trend.alias_name))
    return Plot(
        capitalised(title), across, up, marks, along, page.value_name, note, "tall", targets=targets
    )


def closer_charts(page: Page) -> Iterator[Plot]:
    """The end of each series whose forecast is too short to be seen beside the whole of it."""
    if page.hides_rows or not (later := _shown_forecasts(page)):
        return
    for trend in page.exhibits.trends:
        x, ahead = trend.along.fitted, trend.along.forecast
        length = np.max(ahead - x.max(), initial=0, where=np.isfinite(ahead))
        if len(np.unique(x)) == len(x) and 0 < length < SHORT_FORECAST * np.ptp(x):
            count = max(np.sum(x >= x.max() - LOOK_BACK * length), FEWEST_RECENT)
            if count < len(x) / 2:
                yield _closer_chart(page, trend.along, np.argsort(x)[-count:], later)


def _closer_chart(page: Page, column: Along, recent: NDArray, later: Columns) -> Plot:
    rows, words, at = page.rows.numbers, page.words, column.fitted[recent]
    is_ahead, bands = column.forecast >= at[0], page.exhibits.bands or rows
    ahead, later = column.forecast[is_ahead], {key: own[is_ahead] for key, own in later.items()}
    line = {"curve": rows["curve"][recent]} | {k: bands[k][recent] for k in ("lower", "upper")}
    observed = rows["observed"][recent] if page.has_observed(page.rows) else np.nan
    is_line = len(ahead) > MOST_INTERVALS / 2
    keys = [
        "observed",
        "lower",
        "upper",
        *([] if is_line else ["observed_lower", "observed_upper"]),
    ]
    across = axis_over([at, ahead], words.format_of(column.name), _is_whole(at))
    up = axis_over([observed, *line.values(), *(later[key] for key in keys)], words.format)
    x = across.place(at)
    marks = [
        *_curve(x, up, line, _curve_name(page)),
        mark("dots", "observed small", x, up.place(observed), meaning=observed_text()),
        *_forecasts(page, across.place(ahead), up, later, is_line),
        level("threshold", up.place(page.thresholds), page.threshold_name),
    ]
    spots = np.full((2, len(is_ahead)), np.nan)
    spots[:, is_ahead] = across.place(ahead), up.place(later["estimate"])
    (targets,) = owned(FORECASTS, mark("dots", "chosen", *spots))
    title, along = _("A closer look at the forecast"), words.column(column.name)
    return Plot(title, across, up, marks, along, page.value_name, height="tall", targets=targets)


def _shown_forecasts(page: Page) -> Columns | None:
    later = page.study.forecasts
    return later.numbers if later and FORECASTS not in page.hidden else None


def _with_rows(
    page: Page, trend: Trend, x: NDArray, up: Axis, curves: list[Mark], is_crowd: bool
) -> list[Mark]:
    """A few rows lie over the curves, and a crowd under them. Censored rows come last."""
    if is_crowd:
        marks = _crowd(page, trend, x, up) + curves
    else:
        marks = curves + _rows(page, x, up, page.rows.numbers, trend.levels)
    for (style, meaning), y in zip(LIMITS.items(), map(up.place, page.limits), strict=True):
        if np.isfinite(y).any():
            few = [mark("dots", style, x, y, meaning=meaning)]
            marks += crowd(f"crowd {style}", x, y, meaning) if is_crowd else few
    return marks


def _subject(page: Page) -> str:
    return page.words.value or _("observed and true values")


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
    return axis_over([at, column.forecast], form, _is_whole(column.fitted), is_log)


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
        meaning = _level_text(page, trend.factor, name) if trend.factor else _curve_name(page)
        yield from _curve(across.place(line.at), up, line.numbers, meaning, hue if name else None)


def _level_text(page: Page, column: str, value: str) -> str:
    named = page.words.level_name(column, value)
    return named or _("{name}: {value}", name=page.words.column(column), value=value)


def _curve_name(page: Page) -> str:
    return with_range(page, pgettext("legend", "prior") if page.model.is_fixed else curve_text())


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
    marks, meaning = [], with_range(page, page.words.true_value)
    for hue in [None] if levels is None else np.unique(levels):
        own, style = (slice(None), "estimate") if levels is None else (levels == hue, f"hue-{hue}")
        if page.has_observed(page.rows):
            outer, hole = rings(x[own], observed[own], "" if hue else observed_text())
            marks += [outer if levels is None else replace(outer, style=style), hole]
        if page.model.family.scales:
            said = "" if hue else meaning
            marks += [
                mark("segments", style, x[own], low[own], x[own], high[own], meaning=said),
                mark("dots", style, x[own], estimate[own], meaning=said),
            ]
    return marks


def _crowd(page: Page, trend: Trend, x: NDArray, up: Axis) -> list[Mark]:
    """Specks, for rows that are too many to have intervals."""
    rows, marks = page.rows.numbers, list[Mark]()
    if page.has_observed(page.rows):
        marks += crowd("crowd observed", x, up.place(rows["observed"]), observed_text())
    # In a series the true values lie along the line, which they would only blur.
    if trend.lines and (page.model.family.scales or page.model.curve.latents):
        y, levels = up.place(rows["estimate"]), trend.levels
        for hue in [0] if levels is None else np.unique(levels):
            own = slice(None) if levels is None else levels == hue
            marks += crowd(f"crowd hue-{hue}", x[own], y[own], "" if hue else page.words.true_value)
    return marks


def _forecasts(page: Page, x: NDArray, up: Scale, rows: Columns, is_line: bool) -> list[Mark]:
    estimate, low, high = (up.place(rows[key]) for key in ("estimate", "lower", "upper"))
    meaning, seen = with_range(page, _("forecast")), up.place(rows["observed"])
    if is_line:
        order = np.argsort(x)
        line = {"curve": rows["estimate"][order]} | {k: rows[k][order] for k in ("lower", "upper")}
        dots = mark("dots", "observed crowd", x, seen)
        is_crowd = len(page.rows.labels) > MOST_INTERVALS
        return [*([dots] if is_crowd else rings(x, seen)), *_curve(x[order], up, line, meaning, 1)]
    luck = [up.place(rows[f"observed_{end}"]) for end in ("lower", "upper")]
    # Translators: in a legend, the wider range of what will be observed in a forecast row.
    outcome = _("its outcome, with luck")
    return [
        mark("segments", "forecast wide", x, luck[0], x, luck[1], meaning=outcome),
        mark("segments", "forecast", x, low, x, high, meaning=meaning),
        *rings(x, seen),
        mark("dots", "forecast", x, estimate, meaning=meaning),
    ]


def _left_off_text(page: Page, up: Axis) -> str:
    observed = np.concatenate([page.rows.numbers["observed"], *page.limits])
    hidden, known = np.sum((observed < up.low) | (observed > up.high)), np.isfinite(observed).sum()
    ends = observed_ends(page.rows, page.study)
    ranged = 0 if ends is None else np.sum(np.isfinite(ends).all(axis=0) & (ends[1] > ends[0]))
    beyond = _(
        "{count:,} of {total:,} observed values lie beyond the chart.", count=hidden, total=known
    )
    return sentences(
        beyond * bool(hidden),
        _("Not drawn, for being known only as a range: {count:,}.", count=ranged) * bool(ranged),
        _("A dot is drawn once, whatever its count.") * ("count" in page.rows.data),
    )


def group_chart(page: Page, grouping: GroupedRows, column: Along) -> Plot:
    """The chart of any one group. Every point is placed on its own group's axes."""
    assert page.exhibits.bands is not None
    frames, rows, later = _frames(page, grouping, column), page.rows.numbers, page.study.forecasts

    def scales(members: NDArray) -> list[Scale]:
        return [row_by_row(side, members[0]) for side in zip(*frames, strict=True)]

    across, up = scales(grouping.members)
    x, own = across.place(column.fitted), page.exhibits.bands | {"curve": rows["curve"]}
    spot = mark("dots", "chosen", x, up.place(rows["estimate"]))
    name = with_range(
        page, _("its own curve") if page.model.family.scales else page.words.true_value
    )
    marks = owned(ROWS, *_curve(x, up, own, name), spot, *_rows(page, x, up, rows))
    for value in page.thresholds:
        each = row_by_row([frame[1] for frame in frames], np.arange(len(frames))).place(value)
        marks += owned(grouping.name, level("threshold", each, page.threshold_name))
    if later:
        across, up = scales(grouping.forecast_members)
        x = across.place(column.forecast)
        ahead = mark("dots", "chosen", x, up.place(later.numbers["estimate"]))
        marks += owned(FORECASTS, ahead, *_forecasts(page, x, up, later.numbers, False))
    note = _("An observed value that rests on very little data can lie beyond the chart.")
    along, (targets,) = page.words.column(column.name), owned(ROWS, spot)
    title = by_column(_subject(page), along)
    return Plot(title, *frames[0], marks, along, page.value_name, note, "tall", frames, targets)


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
    title = with_range(page, _("Each model's curve"))
    along = page.words.column(first.predictor)
    return Plot(title, across, up, marks, along, page.value_name, height="tall")


def dated_groups_chart(page: Page, grouping: GroupedRows) -> Plot:
    """Groups that are years or dates, in their order."""
    assert grouping.values is not None
    numbers, name, words = grouping.table.numbers, grouping.name, page.words
    across = axis_over([grouping.values], words.format_of(name), _is_whole(grouping.values))
    up = axis_over([numbers[key] for key in ("observed", "lower", "upper")], words.format)
    order = np.argsort(grouping.values)
    x, own = across.place(grouping.values), {key: v[order] for key, v in numbers.items()}
    meaning = with_range(page, words.true_value)
    marks = [
        *_curve(x[order], up, own | {"curve": own["estimate"]}, meaning),
        mark("dots", "observed small", x, up.place(numbers["observed"]), meaning=observed_text()),
    ]
    (targets,) = owned(name, mark("dots", "chosen", x, up.place(numbers["estimate"])))
    along = words.column(name)
    title = _("All {rows} together, by {column}", rows=words.rows, column=along)
    return Plot(title, across, up, marks, along, page.value_name, height="tall", targets=targets)
