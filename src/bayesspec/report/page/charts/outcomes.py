"""The fitted law of outcomes beside the observed one: survival curves, and stacked shares."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.outcomes import Shares, Survival
from bayesspec.checks.survival import SurvivalCurve
from bayesspec.report.page.charts.axes import SIDE, Axis, axis_over
from bayesspec.report.page.charts.marks import Forest, Mark, Plot, Strip, mark
from bayesspec.report.page.content import Page
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.words.formats import PERCENT, PLAIN
from bayesspec.report.words.numerals import percent

SHARES = Axis(0, 1).labelled({quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)})
HUES, PALEST = 5, 0.22  # The sixth hue is grey, which is kept for zeros and for what is left.
BOTTOM, TOP, TICK = 110, 890, 14


def survival_chart(page: Page, found: Survival) -> Plot:
    across, up = axis_over([found.times], page.words.format), axis_over([0, 1], PERCENT)
    x, marks = across.place(found.times), list[Mark]()
    for hue, (name, line) in enumerate(found.fitted.items()):
        meaning = _cohort(found.factor, name, f"fitted, with its {page.range_name}")
        low, centre, high = (up.place(line[key]) for key in ("lower", "value", "upper"))
        marks += [
            mark("area", f"tint hue-{hue}", x, low, high, meaning=meaning),
            mark("line", f"tint hue-{hue}", x, centre, meaning=meaning),
        ]
    for hue, steps in enumerate(found.observed.values()):
        marks += _steps(steps, found.times[0], across, up, f"steps hue-{hue}")
    note = f"A smooth line is the model's, averaged over the {page.words.rows} that it is about, "
    note += f"with its {page.range_name}. " + (
        "The steps are the data alone (Kaplan-Meier), and a tick is a censored outcome."
        if found.observed
        else "There is no Kaplan-Meier curve, since some outcomes are known only as ranges."
    )
    title = "The share that is above each value" if page.model.outcome.link.has_units else ""
    title = (title or "The share that lasts") + f", by {found.factor}" * bool(found.factor)
    note += _part_text(page, len(found.fitted))
    return Plot(title, across, up, marks, page.value_name, "share beyond it", note, "tall")


def _steps(curve: SurvivalCurve, start: float, across: Axis, up: Axis, style: str) -> list[Mark]:
    """Steps too small to see are merged, so that the page does not grow with the rows."""
    x, y = across.place(np.r_[start, curve.times]).round(), up.place(np.r_[1, curve.survival])
    is_last = np.r_[np.diff(x) > 0, True]
    corners = np.repeat(x[is_last], 2), np.r_[y[0], np.repeat(y[is_last], 2)[:-1]]
    is_censored = -np.diff(curve.at_risk, append=0) > curve.events
    at, first = np.unique(x[1:][is_censored], return_index=True)
    height = y[1:][is_censored][first]
    return [
        mark("line", style, *corners),
        mark("segments", style, at, height - TICK, at, height + TICK),
    ]


def _cohort(factor: str, level: str, everyone: str) -> str:
    return f"{factor} {level}" if factor else everyone


def _part_text(page: Page, shown: int) -> str:
    total = len(page.study.fits)
    return f" These are the first {shown} of {total:,} fits." * (shown < total)


def _level_names(page: Page, found: Shares) -> list[str]:
    outcome = page.model.outcome
    if outcome.levels:
        return [*outcome.levels.names]
    if not found.cuts:
        return ["exactly zero", "below zero", "above zero"]
    show = (PLAIN if outcome.is_count else page.words.format).exact
    between = [f"over {show(low)}, up to {show(high)}" for low, high in pairwise(found.cuts)]
    return ["zero", *between, f"over {show(found.cuts[-1])}"]


def _looks(page: Page, count: int) -> list[tuple[str, float]]:
    """Each level's style and shade. Ordered levels darken, and categories differ in hue."""
    grey = f"hue-{HUES}", 0.4
    if page.words.categories:
        return [*((f"hue-{i % HUES}", 0.9 * 0.55 ** (i // HUES)) for i in range(count - 1)), grey]
    if page.model.has_zeros:
        return [
            grey,
            *(("hue-0", shade) for shade in np.linspace(1, 1.5 * PALEST, count - 1)[::-1]),
        ]
    return [("hue-0", shade) for shade in np.linspace(PALEST, 1, count)]


def _stacks(page: Page, found: Shares) -> Iterator[tuple[str, NDArray, bool]]:
    """Each bar's name and shares, and whether it starts a cohort."""
    for level, fitted in found.fitted.items():
        name = _cohort(found.factor, level, f"all {page.words.rows}")
        yield f"{name}, fitted", fitted, True
        if found.observed:
            yield f"{name}, observed", found.observed[level], False


def share_chart(page: Page, found: Shares) -> Forest:
    names, levels, strips = _level_names(page, found), page.model.outcome.levels, list[Strip]()
    for name, shares, is_first in _stacks(page, found):
        ends = pairwise(SIDE * np.r_[0, np.cumsum(shares)])
        marks = [
            replace(mark("area", f"stack {style}", x, BOTTOM, TOP, meaning=meaning), shade=shade)
            for x, meaning, (style, shade) in zip(
                ends, names, _looks(page, len(names)), strict=True
            )
        ]
        text = f"{percent(shares[0])} zero"
        if levels:
            text = f"mean {page.words.format.text(float(shares @ levels.scores))}"
        strips.append(Strip(name, text, marks, follows_gap=is_first and bool(strips)))
    whole = "trials" if page.words.categories else page.words.rows
    title = "The zeros beside the rest" if not levels else "The share at each level"
    title = "The share in each category" if page.words.categories else title
    note = f"A fitted bar is the true shares, averaged over the {whole} that it is about."
    if not (levels or found.cuts):
        note = "These are shares of the true values, which are never observed."
    title += f", by {found.factor}" * bool(found.factor)
    note += _part_text(page, len(found.fitted))
    return Forest(title, SHARES, strips, [], f"share of {whole}", note)


def share_table(page: Page, found: Shares) -> TextTable:
    rows = [[name, *map(percent, shares.tolist())] for name, shares, _ in _stacks(page, found)]
    return TextTable("", ["", *_level_names(page, found)], rows)
