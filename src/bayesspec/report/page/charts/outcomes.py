"""The fitted law of outcomes beside the observed one: survival curves, and stacked shares."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.outcomes import Shares, Survival
from bayesspec.checks.survival import SurvivalCurve
from bayesspec.report.page.charts.axes import SIDE, Axis, axis_over
from bayesspec.report.page.charts.captions import with_range
from bayesspec.report.page.charts.marks import Forest, Mark, Plot, Strip, mark
from bayesspec.report.page.content import Page
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.words.formats import PERCENT, PLAIN
from bayesspec.report.words.language import _, pgettext, sentences
from bayesspec.report.words.numerals import percent

SHARES = Axis(0, 1).labelled({quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)})
HUES, PALEST = 5, 0.22  # The sixth hue is grey, which is kept for zeros and for what is left.
BOTTOM, TOP, TICK = 110, 890, 14


def survival_chart(page: Page, found: Survival) -> Plot:
    across, up = axis_over([found.times], page.words.format), axis_over([0, 1], PERCENT)
    x, marks = across.place(found.times), list[Mark]()
    for hue, (name, line) in enumerate(found.fitted.items()):
        meaning = _cohort(page, found.factor, name) or with_range(
            page, pgettext("legend", "fitted")
        )
        low, centre, high = (up.place(line[key]) for key in ("lower", "value", "upper"))
        marks += [
            mark("area", f"tint hue-{hue}", x, low, high, meaning=meaning),
            mark("line", f"tint hue-{hue}", x, centre, meaning=meaning),
        ]
    for hue, steps in enumerate(found.observed.values()):
        marks += _steps(steps, found.times[0], across, up, f"steps hue-{hue}")
    note = sentences(
        _(
            "A smooth line is the model's, averaged over the {rows} that it is about, "
            "with its {range}.",
            rows=page.words.rows,
            range=page.range_name,
        ),
        _("The steps are the data alone (Kaplan-Meier), and a tick is a censored outcome.")
        if found.observed
        else _("There is no Kaplan-Meier curve, since some outcomes are known only as ranges."),
        _part_text(page, len(found.fitted)),
    )
    has_units = page.model.outcome.link.has_units
    title = _("The share that is above each value") if has_units else _("The share that lasts")
    title = _by_factor(page, title, found.factor)
    return Plot(title, across, up, marks, page.value_name, _("share beyond it"), note, "tall")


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


def _cohort(page: Page, factor: str, level: str) -> str:
    return factor and page.words.condition(factor, level)


def _by_factor(page: Page, title: str, factor: str) -> str:
    # Translators: as "The share that lasts, by arm".
    return (
        _("{title}, by {column}", title=title, column=page.words.column(factor))
        if factor
        else title
    )


def _part_text(page: Page, shown: int) -> str:
    total = len(page.study.fits)
    text = _("These are the first {count} of {total:,} fits.", count=shown, total=total)
    return text * (shown < total)


def _level_names(page: Page, found: Shares) -> list[str]:
    outcome, words = page.model.outcome, page.words
    if outcome.levels:
        return words.outcome_levels
    if not found.cuts:
        return [_("exactly zero"), _("below zero"), _("above zero")]
    cuts = [*map((PLAIN if outcome.is_count else words.format).exact, found.cuts)]
    between = [_("over {low}, up to {high}", low=low, high=high) for low, high in pairwise(cuts)]
    return [_("zero"), *between, _("over {low}", low=cuts[-1])]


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
        name = _cohort(page, found.factor, level) or _("all {nouns}", nouns=page.words.rows)
        yield _("{name}, fitted", name=name), fitted, True
        if found.observed:
            yield _("{name}, observed", name=name), found.observed[level], False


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
        # Translators: the share of outcomes that are zero, as "31% zero".
        text = _("{share} zero", share=percent(shares[0]))
        if levels:
            text = _("mean {value}", value=page.words.format.text(float(shares @ levels.scores)))
        strips.append(Strip(name, text, marks, follows_gap=is_first and bool(strips)))
    whole = page.words.rows
    title = _("The share at each level") if levels else _("The zeros beside the rest")
    if page.words.categories:
        whole, title = _("trials"), _("The share in each category")
    note = _("These are shares of the true values, which are never observed.")
    if levels or found.cuts:
        note = _(
            "A fitted bar is the true shares, averaged over the {nouns} that it is about.",
            nouns=whole,
        )
    note = sentences(note, _part_text(page, len(found.fitted)))
    title = _by_factor(page, title, found.factor)
    return Forest(title, SHARES, strips, [], _("share of {nouns}", nouns=whole), note)


def share_table(page: Page, found: Shares) -> TextTable:
    rows = [[stack[0], *map(percent, stack[1].tolist())] for stack in _stacks(page, found)]
    return TextTable("", ["", *_level_names(page, found)], rows)
