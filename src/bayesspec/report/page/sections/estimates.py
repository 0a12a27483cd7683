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
from bayesspec.report.words.comparisons import Comparison, Condition
from bayesspec.report.words.effects import against, conditions_of
from bayesspec.report.words.formats import PLAIN, Format
from bayesspec.report.words.language import _, sentences
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.run import share_text
from bayesspec.report.words.vocabulary import capitalised

MOST_FACTORS, MOST_CHARTED_GROUPINGS, MOST_STATED = 4, 3, 5


def sections(page: Page) -> Iterator[PageSection]:
    if page.study.estimates is None:
        return
    trends = [along.trend_chart(page, trend) for trend in page.exhibits.trends]
    trends += along.closer_charts(page)
    effects, rows = [*_effect_blocks(page)], [*_row_blocks(page)]
    groupings = [each for each in page.exhibits.groupings if each.is_modelled]
    yield PageSection("outcomes", _("Outcomes"), [*_outcome_blocks(page)])
    if groupings or effects:
        yield PageSection("curve", _("Effects") if effects else _("Curve"), [*trends, *effects])
    for position, each in enumerate(groupings):
        blocks = [*_group_charts(page, each)] if position < MOST_CHARTED_GROUPINGS else []
        listing = group_listing(each.table, page.study, page.words)
        if each.values is not None:
            listing = replace(listing, order=np.argsort(each.values, kind="stable"))
        blocks.append(replace(listing, title=""))
        yield PageSection(f"groups{position or ''}", listing.title, blocks)
    title = capitalised(page.words.rows) if page.run.spec.words.row else _("Estimates")
    yield PageSection("estimates", title, rows if groupings or effects else [*trends, *rows])


def _outcome_blocks(page: Page) -> Iterator[Block]:
    if survival := page.exhibits.survival:
        yield outcomes.survival_chart(page, survival)
    if shares := page.exhibits.shares:
        yield outcomes.share_chart(page, shares)
        yield Fold(_("The shares as a table"), [outcomes.share_table(page, shares)])


def _row_blocks(page: Page) -> Iterator[Block]:
    exhibits, words, labels = page.exhibits, page.words, page.row_names
    if page.hides_rows:
        text = _(
            "This page does not list the {total}, which may be people. To list them, give the "
            "spec a `label`.",
            total=words.counted(len(labels)),
        )
        yield Words(text, "aside")
        return
    is_grouped = any(each.is_modelled for each in exhibits.groupings)
    are_distinct = page.model.family.scales or len(labels) <= forests.MOST_STRIPS
    if len(labels) == 1 and exhibits.updates:
        yield draws.update_chart(page, exhibits.updates[0], _("From prior to posterior"))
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
        yield Fold(_("The ranks as a chart"), [chart])
    if len(labels) > 1 and exhibits.updates:
        title = _("From prior to posterior")
        if len(exhibits.updates) < len(labels):
            title = _("From prior to posterior, for the first {count}", count=len(exhibits.updates))
        yield Words(title, "heading")
        yield Columns([draws.update_chart(page, u, labels[u.row]) for u in exhibits.updates])


def _predictor_columns(page: Page) -> Iterator[ListingColumn]:
    words = page.words
    for name, found in page.exhibits.predictors.items():
        if isinstance(found, Along) and words.has_level_names(name):
            values, codes = np.unique(found.fitted, return_inverse=True)
            names = [words.level(name, f"{value:g}") for value in values]
            yield listings.as_levels(words.column(name), codes, names)
        elif isinstance(found, Along):
            yield listings.as_given(words.column(name), found.fitted, form=words.format_of(name))
        else:
            levels, codes = np.unique(found.astype(str), return_inverse=True)
            names = [words.level(name, level) for level in levels.tolist()]
            yield listings.as_levels(words.column(name), codes, names)


def _shrinkage_text(page: Page) -> str:
    model, weights = page.model, page.rows.numbers["shrinkage"]
    centre = _("the pooled level") if page.exhibits.is_flat else _("the curve")
    centre = _("the prior") if model.is_fixed else centre
    typical = np.sort(weights)[len(weights) // 2]
    if model.has_zeros:  # A row may be pulled to zero, so no one weight says how far.
        centre, typical = _("zero or toward the rest"), np.nan
    why = _(
        "An observed value is partly luck, so each estimate is pulled toward {centre}.",
        centre=centre,
    )
    if np.isnan(typical):
        return sentences(why, _("One with less data is pulled further."))
    slots = {"row": page.words.row, "share": f"{typical:.0%}"}
    return sentences(
        why, _("A typical {row} moves {share} of the way, and one with less data further.", **slots)
    )


def _group_charts(page: Page, grouping: GroupedRows) -> Iterator[Block]:
    name, table, nouns = grouping.name, grouping.table, page.words.nouns(grouping.name)
    if grouping.values is not None and len(table.labels) > 2:
        yield along.dated_groups_chart(page, grouping)
        return
    if page.exhibits.trials and page.exhibits.trials.grouping == name:
        return
    yield forests.group_forest(page, grouping)
    if funnel := page.exhibits.funnels.get(name):
        yield standing.funnel_chart(page, funnel, name, nouns)
    if "rank" in table.numbers and len(table.labels) > 2:
        chart = forests.rank_forest(page, table.numbers, page.words.names_in(table), name, nouns[1])
        yield Fold(_("The ranks as a chart"), [chart])


def _effect_blocks(page: Page) -> Iterator[Block]:
    exhibits, study = page.exhibits, page.study
    effects = [*exhibits.effects, *exhibits.contrasts]
    yield from (Words(_effect_text(page, each), "sentence") for each in effects[:MOST_STATED])
    if exhibits.trials:
        (table,) = (g.table for g in exhibits.groupings if g.name == exhibits.trials.grouping)
        yield forests.trial_forest(page, exhibits.trials, page.words.names_in(table))
    if effects:
        yield _effect_table(page, effects)
    if effects and effects[0].by_category:
        yield _category_table(page, effects)
    lines = level_lines(study)[:MOST_FACTORS]
    charts: list[Block] = [forests.level_forest(page, line) for line in lines]
    levels = (each for each in effects if each.level is not None)
    contrasts = [list(own) for _term, own in groupby(levels, lambda each: each.term)]
    # With several factors, the table and their levels say it all.
    if len(contrasts) == 1:
        charts.append(forests.contrast_forest(page, contrasts[0]))
    if charts:
        yield Columns(charts)


def _effect_text(page: Page, effect: EffectSize) -> str:
    """As a ratio where that is one of rates or of means, and else in the outcome's own units."""
    words, (new, old) = page.words, conditions_of(effect, page.words)
    share = share_text(page.run.spec.inference.interval)
    if effect.ratio and words.link == "log" and not words.has_zeros:
        comparison, ends = Comparison.of_effect(new, old, words), effect.ratio
    else:
        measure = _("the expected {value}", value=words.measure)
        measure = measure if effect.term else _("the true {value}", value=words.measure)
        comparison, ends = Comparison(measure, new, old), effect.difference
    claim = comparison.statement(ends, page.difference_format, share)
    if effect.within:
        within = Condition.of(*effect.within, words).phrase
        return _("Only {condition}: {claim}.", condition=within, claim=claim)
    if effect.term and (len(page.study.curves) > 1 or page.model.curve.latents):
        return _("Other things being equal, {claim}.", claim=claim)
    return capitalised(_("{claim}.", claim=claim))


def _span(form: Format, interval: Interval) -> tuple[str, str]:
    centre, low, high = interval
    places = form.places(centre, (high - low) / 4)
    return form.bare.fixed(centre, places), form.bare.span(low, high, places)


def _category_table(page: Page, effects: Sequence[EffectSize]) -> TextTable:
    words = page.words

    def name(effect: EffectSize, category: str) -> str:
        within = Condition.named(words.column(category)).phrase
        return _("{change}, {condition}", change=against(effect, words), condition=within)

    rows = [
        [name(effect, category), *_span(PLAIN, ratio)]
        for effect in effects
        for category, ratio in effect.by_category.items()
    ]
    note = _("Each is out of the trials that the categories before it have left.")
    return TextTable(_("For each category"), ["", words.ratio, page.range_name], rows, note)


def _effect_table(page: Page, effects: Sequence[EffectSize]) -> TextTable:
    words, form = page.words, page.difference_format
    measures = {form.heading(_("difference")): [_span(form, each.difference) for each in effects]}
    if ratios := [_span(PLAIN, each.ratio) for each in effects if each.ratio]:
        measures = {words.ratio: ratios} | measures
    columns = [("", [against(each, words) for each in effects])]
    for heading, cells in measures.items():
        columns += [(heading, [c[0] for c in cells]), (page.range_name, [c[1] for c in cells])]
    columns.append((_("chance that it is higher"), [percent(e.chance_higher) for e in effects]))
    note = sentences(
        _("A difference is in {value}.", value=value_name(page.study, words)),
        _("Everything else is at its typical value.") * bool(page.exhibits.effects),
        _("The difference and its chance include the zeros.") * words.has_zeros,
    )
    return replace(TextTable.of_columns("", columns), note=note)
