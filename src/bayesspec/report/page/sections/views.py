"""What the view of one row, forecast or group has, besides its lines of the page's listings."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayesspec.report.page.blocks import View
from bayesspec.report.page.charts import along, standing
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.answers import contribution_listing
from bayesspec.report.tables.estimates import group_listing
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing
from bayesspec.report.words.answers import Stated


def views_of(page: Page) -> Iterator[View]:
    if page.study.estimates is None:
        return
    if not page.hides_rows:
        yield from _along_views(page)
    yield from _standing_views(page)
    for each in page.exhibits.groupings:
        if not each.is_modelled:
            yield View(group_listing(each.table, page.study, page.words))
    for stated in page.answers:
        shares = _shares(page, stated)
        if shares and shares.units not in page.hidden:
            yield View(shares)


def _along_views(page: Page) -> Iterator[View]:
    """A row is shown in the chart of its first group, or else in the main one."""
    tracked = [(each, each.along) for each in page.exhibits.groupings if each.along]
    for position, (grouping, column) in enumerate(tracked):
        kinds = [grouping.name, ROWS, FORECASTS] if position == 0 else [grouping.name]
        yield View(along.group_chart(page, grouping, column), kinds, grouping.name)
    for trend in [] if tracked else page.exhibits.trends[:1]:
        chart = along.trend_chart(page, trend)
        assert chart.targets is not None
        yield View(replace(chart, marks=[*chart.marks, chart.targets]), [ROWS])


def _standing_views(page: Page) -> Iterator[View]:
    spreads, rows, nouns = page.exhibits.spreads, page.rows, page.words.rows
    for kind, table in ((ROWS, rows), (FORECASTS, page.study.forecasts)):
        if table and kind not in page.hidden:
            chart = standing.standing_chart(page, table, kind, rows, spreads.get(None), nouns)
            yield View(chart, [kind])
    for each in page.exhibits.groupings:
        name, table = each.name, each.table
        if "estimate" in table.numbers:
            chart = standing.standing_chart(
                page, table, name, table, spreads.get(name), page.words.nouns(name)[1]
            )
            yield View(chart, [name])


def _shares(page: Page, stated: Stated) -> Listing | None:
    """The rows that each group's answer comes from."""
    answer = stated.answer
    found = [each.contributions for each in answer.details if each.contributions]
    if answer.is_single or not found or len(found[0].id_columns) != len(page.rows.names):
        return None
    keys = "ids", "labels", "values", "own"
    joined: dict[str, Any] = {
        key: np.concatenate([getattr(each, key) for each in found]) for key in keys
    }
    listing = contribution_listing(stated, replace(found[0], **joined))
    kept = np.flatnonzero(joined["own"] > 0)
    return (
        replace(listing, bars=listings.bars_of(joined["own"], reach=(0, 1))).only(kept)
        if kept.size
        else None
    )
