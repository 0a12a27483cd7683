"""The rows, the groups and the effects: the report's main charts, and the tables beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from bayesspec.analysis.exhibits.effects import EffectSize, Interval
from bayesspec.analysis.exhibits.groupings import Along, GroupedRows
from bayesspec.report.page.blocks import Block, Columns, Fold, PageSection, Words
from bayesspec.report.page.charts import along, draws, forests, outcomes, standing
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.estimates import (
    estimate_listing,
    group_listing,
    level_lines,
    value_name,
)
from bayesspec.report.tables.listings import ROWS, ListingColumn, TextTable
from bayesspec.report.words.formats import PLAIN, Format
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.units import one_more
from bayesspec.report.words.vocabulary import capitalised, plural

MOST_FACTORS, MOST_CHARTED_GROUPINGS = 4, 3


def sections(page: Page) -> Iterator[PageSection]:
    if page.study.estimates is None:
        return
    trends = [along.trend_chart(page, trend) for trend in page.exhibits.trends]
    effects, rows = [*_effect_blocks(page)], [*_row_blocks(page)]
    groupings = [each for each in page.exhibits.groupings if each.is_modelled]
    yield PageSection("outcomes", "Outcomes", [*_outcome_blocks(page)])
    if groupings or effects:
        yield PageSection("curve", "Effects" if effects else "Curve", [*trends, *effects])
    for position, each in enumerate(groupings):
        blocks = [*_group_charts(page, each)] if position < MOST_CHARTED_GROUPINGS else []
        listing = group_listing(each.table, page.study, page.words)
        if each.values is not None:
            listing = replace(listing, order=np.argsort(each.values, kind="stable"))
        blocks.append(replace(listing, title=""))
        yield PageSection(f"groups{position or ''}", listing.title, blocks)
    title = capitalised(page.words.rows) if page.run.spec.words.row else "Estimates"
    yield PageSection("estimates", title, rows if groupings or effects else [*trends, *rows])


def _outcome_blocks(page: Page) -> Iterator[Block]:
    if survival := page.exhibits.survival:
        yield outcomes.survival_chart(page, survival)
    if shares := page.exhibits.shares:
        yield outcomes.share_chart(page, shares)
        yield Fold("The shares as a table", [outcomes.share_table(page, shares)])


def _row_blocks(page: Page) -> Iterator[Block]:
    exhibits, words, labels = page.exhibits, page.words, page.rows.labels
    if page.hides_rows:
        text = f"This page does not list the {words.counted(len(labels))}, which may be people. "
        yield Words(text + "To list them, give the spec a label.", "aside")
        return
    is_grouped = any(each.is_modelled for each in exhibits.groupings)
    are_distinct = page.model.family.scales or len(labels) <= forests.MOST_STRIPS
    if len(labels) == 1 and exhibits.updates:
        yield draws.update_chart(page, exhibits.updates[0], "From prior to posterior")
    elif are_distinct and not (exhibits.trends or is_grouped):
        yield forests.row_forest(page)
    if page.model.family.scales:
        yield Words(_shrinkage_text(page), "aside")
    if funnel := exhibits.funnels.get(None):
        yield standing.funnel_chart(page, funnel, ROWS, (words.row, words.rows))
    ranks = None if is_grouped else exhibits.ranks
    listing = estimate_listing(page.study, words, ranks)
    more = [each for each in _predictor_columns(page) if each.heading not in listing.headings]
    yield replace(listing, title="", columns=[*listing.columns, *more])
    if ranks and not exhibits.trends:
        chart = forests.rank_forest(page, ranks, labels, ROWS, words.rows)
        yield Fold("The ranks as a chart", [chart])
    if len(labels) > 1 and exhibits.updates:
        which = f", for the first {len(exhibits.updates)}" * (len(exhibits.updates) < len(labels))
        yield Words(f"From prior to posterior{which}", "heading")
        yield Columns([draws.update_chart(page, u, labels[u.row]) for u in exhibits.updates])


def _predictor_columns(page: Page) -> Iterator[ListingColumn]:
    for name, found in page.exhibits.predictors.items():
        if isinstance(found, Along):
            yield listings.as_given(name, found.fitted, form=page.words.format_of(name))
        else:
            levels, codes = np.unique(found.astype(str), return_inverse=True)
            yield listings.as_levels(name, codes, levels.tolist())


def _shrinkage_text(page: Page) -> str:
    model, words, weights = page.model, page.words, page.rows.numbers["shrinkage"]
    is_flat = page.exhibits.is_flat
    centre = "the prior" if model.is_fixed else "the pooled level" if is_flat else "the curve"
    typical = np.sort(weights)[len(weights) // 2]
    how_far = "" if np.isnan(typical) else f": {typical:.0%} of the way for a typical {words.row}"
    if model.has_zeros:  # A row may be pulled to zero, so no one weight says how far.
        centre, how_far = "zero or toward the rest", ""
    return (
        f"An observed value is partly luck, so each estimate is pulled toward {centre}{how_far}, "
        "and further for one with less data."
    )


def _group_charts(page: Page, grouping: GroupedRows) -> Iterator[Block]:
    name, table = grouping.name, grouping.table
    if grouping.values is not None and len(table.labels) > 2:
        yield along.dated_groups_chart(page, grouping)
        return
    if page.exhibits.trials and page.exhibits.trials.grouping == name:
        return
    yield forests.group_forest(page, grouping)
    if funnel := page.exhibits.funnels.get(name):
        yield standing.funnel_chart(page, funnel, name, (name, plural(name)))
    if "rank" in table.numbers and len(table.labels) > 2:
        chart = forests.rank_forest(page, table.numbers, table.labels, name, plural(name))
        yield Fold("The ranks as a chart", [chart])


def _effect_blocks(page: Page) -> Iterator[Block]:
    exhibits, study = page.exhibits, page.study
    effects = [*exhibits.effects, *exhibits.contrasts]
    if exhibits.trials:
        names = next(
            g.table.labels for g in exhibits.groupings if g.name == exhibits.trials.grouping
        )
        yield forests.trial_forest(page, exhibits.trials, names)
    if effects:
        yield _effect_table(page, effects)
    if effects and effects[0].by_category:
        yield _category_table(page, effects)
    lines = level_lines(study)[:MOST_FACTORS]
    charts: list[Block] = [forests.level_forest(page, line) for line in lines]
    levels = (each for each in effects if each.level is not None)
    contrasts = [list(own) for _, own in groupby(levels, lambda each: each.term)]
    # With several factors, the table and their levels say it all.
    if len(contrasts) == 1:
        charts.append(forests.contrast_forest(page, contrasts[0]))
    if charts:
        yield Columns(charts)


def _effect_name(page: Page, effect: EffectSize) -> str:
    if effect.level is not None:
        return f"{effect.term}: " * bool(effect.term) + forests.against(effect)
    return one_more(effect.term, page.words)


def _span(form: Format, interval: Interval) -> tuple[str, str]:
    centre, low, high = interval
    places = form.places(centre, (high - low) / 4)
    return form.bare.fixed(centre, places), form.bare.span(low, high, places)


def _category_table(page: Page, effects: Sequence[EffectSize]) -> TextTable:
    rows = [
        [f"{_effect_name(page, effect)}, for {category}", *_span(PLAIN, ratio)]
        for effect in effects
        for category, ratio in effect.by_category.items()
    ]
    note = "Each is out of the trials that the categories before it have left."
    return TextTable("For each category", ["", page.words.ratio, page.range_name], rows, note)


def _effect_table(page: Page, effects: Sequence[EffectSize]) -> TextTable:
    words, form = page.words, page.difference_format
    measures = {form.heading("difference"): [_span(form, each.difference) for each in effects]}
    if ratios := [_span(PLAIN, each.ratio) for each in effects if each.ratio]:
        measures = {words.ratio: ratios} | measures
    columns = [("", [_effect_name(page, each) for each in effects])]
    for heading, cells in measures.items():
        columns += [(heading, [c[0] for c in cells]), (page.range_name, [c[1] for c in cells])]
    columns.append(("chance that it is higher", [percent(e.chance_higher) for e in effects]))
    note = f"A difference is in {value_name(page.study, words)}"
    note += ", with everything else at its typical value." if page.exhibits.effects else "."
    note += " The difference and its chance include the zeros." * words.has_zeros
    return replace(TextTable.of_columns("", columns), note=note)
