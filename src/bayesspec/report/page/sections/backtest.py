"""The back-test: its verdict and scores, the error through time, and the calibration."""

from collections.abc import Mapping

import numpy as np

from bayesspec.analysis.scoring import MODEL, Backtest
from bayesspec.report.page.blocks import Block, Columns, PageSection, Words
from bayesspec.report.page.charts.axes import SIDE, axis_over
from bayesspec.report.page.charts.marks import Plot, mark
from bayesspec.report.page.content import Page
from bayesspec.report.words.backtest import (
    TITLE,
    backtest_table,
    extent_text,
    forecaster_names,
    verdict_text,
)
from bayesspec.report.words.formats import PLAIN
from bayesspec.report.words.language import _, said

MOST_LINES, MOST_DOTS = 6, 40
WIDE_RATIO = 8  # Errors that differ by more are drawn on a log scale.


def backtest_section(page: Page) -> PageSection:
    run, words, blocks = page.run, page.words, list[Block]()
    if backtest := run.backtest:
        names = forecaster_names(run, backtest, words)
        drawn = {name: names[name] for name in [*dict.fromkeys([MODEL, *names])][:MOST_LINES]}
        has_times = len(backtest.through_time[0]) > 1
        charts = [_error_chart(page, backtest, drawn)] if has_times else []
        charts += [_calibration_chart(page, backtest, drawn)] if backtest.is_exact else []
        blocks = [
            Words(verdict_text(run, backtest, words)),
            Words(extent_text(backtest, words), "aside"),
            backtest_table(run, backtest, words),
            *([Columns([*charts])] if charts else []),
        ]
    return PageSection("backtest", said(TITLE), blocks)


def _error_chart(page: Page, backtest: Backtest, names: Mapping[str, str]) -> Plot:
    at, errors = backtest.through_time
    every = np.array([errors[name] for name in names])
    is_log = bool(every.max() > WIDE_RATIO * every.min() > 0)
    across = axis_over([at], page.words.format_of(backtest.along), bool((at % 1 == 0).all()))
    up, marks = axis_over([every], PLAIN, is_log=is_log), []
    for hue, (name, text) in enumerate(names.items()):
        points = across.place(at), up.place(errors[name])
        marks.append(mark("line", f"hue-{hue}" + " tint" * (name == MODEL), *points, meaning=text))
        if len(at) <= MOST_DOTS:
            marks.append(mark("dots", f"small hue-{hue}", *points, meaning=text))
    y_title = _("mean squared error") if backtest.is_exact else _("minus the mean log score")
    if is_log:
        y_title = _("{name}, on a log scale", name=y_title)
    x_title = page.words.column(backtest.along)
    return Plot(_("Error through time"), across, up, marks, x_title, y_title, height="tall")


def _calibration_chart(page: Page, backtest: Backtest, names: Mapping[str, str]) -> Plot:
    interval, marks = page.run.spec.inference.interval, []
    rivals = [name for name in names if backtest.forecasters[name].kind != "baseline"]
    bins = {name: backtest.calibration(name, interval) for name in rivals}
    # A rival's forecasts do not stretch the axes, since they may be in other units.
    axis = axis_over(bins[MODEL].values(), page.words.format)
    for name, own in bins.items():
        x, y, low, high = map(axis.place, own.values())
        style = f"hue-{[*names].index(name)}"
        if name == MODEL:
            marks.append(mark("dots", style, x, y, meaning=names[name]))
            marks.append(mark("segments", style, x, low, x, high, meaning=page.range_name))
        else:
            marks.append(mark("dots", f"small {style}", x, y, meaning=names[name]))
    marks.append(mark("line", "likelihood", [0, SIDE], [0, SIDE], meaning=_("as forecast")))
    note = _(
        "Each dot is the mean of {rows} with like forecasts. Dots that rise more slowly than the "
        "line show forecasts that are too extreme.",
        rows=page.words.rows,
    )
    x_title = _("forecast {value}", value=page.value_name)
    y_title = _("observed {value}", value=page.value_name)
    return Plot(_("Calibration"), axis, axis, marks, x_title, y_title, note, "tall")
