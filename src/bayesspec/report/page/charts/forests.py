"""One line for each row, group or level: forest plots, ranks and contrasts."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesspec.analysis.exhibits.effects import EffectSize
from bayesspec.analysis.exhibits.groupings import GroupedRows
from bayesspec.analysis.exhibits.trials import Trials
from bayesspec.analysis.study import CurveLine
from bayesspec.questions.summaries import Columns
from bayesspec.report.page.charts.axes import Axis, axis_over, spans_orders
from bayesspec.report.page.charts.captions import (
    by_column,
    curve_text,
    observed_text,
    on_log_scale,
    with_range,
)
from bayesspec.report.page.charts.marks import (
    LIMITS,
    MIDDLE,
    Forest,
    Mark,
    Strip,
    mark,
    rings,
    upright,
)
from bayesspec.report.page.content import Page
from bayesspec.report.tables.estimates import (
    AGAINST_AVERAGE,
    FEW_ENTRIES,
    are_sides,
    best_first,
    effects_of,
    has_case_mix,
    level_names,
    rank_from_best,
    value_name,
)
from bayesspec.report.tables.listings import ROWS, places_for
from bayesspec.report.words.effects import against
from bayesspec.report.words.formats import PLAIN, RATIO, WHOLE, Format
from bayesspec.report.words.language import _, from_to, pgettext, sentences, with_aside
from bayesspec.report.words.vocabulary import capitalised

MOST_STRIPS, LEADING, TRAILING = 40, 15, 10
# Where a row has two intervals, its own lies above its estimate's.
ABOVE, BELOW = 700, 330


def _picks(order: NDArray) -> NDArray:
    return order if len(order) <= MOST_STRIPS else np.r_[order[:LEADING], order[-TRAILING:]]


def _part_text(count: int, nouns: str) -> str:
    if count <= MOST_STRIPS:
        return ""
    slots = {"first": LEADING, "last": TRAILING, "count": count, "nouns": nouns}
    return _("The first {first} and the last {last} of {count:,} {nouns}.", **slots)


def interval_marks(
    axis: Axis, ends: Iterable, style: str = "estimate", meaning: str = "", y: float = MIDDLE
) -> list[Mark]:
    """`ends` are the centre, the low end and the high end."""
    centre, low, high = (axis.place(end) for end in ends)
    return [
        mark("segments", style, low, y, high, y, meaning=meaning),
        mark("dots", style, centre, y, meaning=meaning),
    ]


def _reading(form: Format, places: int, centre: float, low: float, high: float) -> str:
    first, second, third = (form.bare.fixed(each, places) for each in (centre, low, high))
    span = from_to(second, third)
    return span if np.isnan(centre) else with_aside(first, span)


def _strips(
    names: NDArray,
    order: NDArray,
    ends: NDArray,
    axis: Axis,
    form: Format,
    meaning: str,
    kind: str | None = None,
    extras: Sequence[Sequence[Mark]] = (),
    y: float = MIDDLE,
) -> Iterator[Strip]:
    """`ends` is (centre, low or high; unit), and `extras` has more marks for each line."""
    picks = _picks(order)
    places = places_for(form, ends[0, picks], (ends[2] - ends[1])[picks] / 4)
    for line, unit in enumerate(picks.tolist()):
        marks = [
            *(extras[line] if extras else ()),
            *interval_marks(axis, ends[:, unit], "estimate", meaning, y),
        ]
        text, is_after_gap = (
            _reading(form, places, *ends[:, unit]),
            line == LEADING and len(picks) < len(order),
        )
        yield Strip(
            names[unit], text, marks, False, is_after_gap, None if kind is None else (kind, unit)
        )


def _own_marks(page: Page, axis: Axis, ends: NDArray) -> list[Mark]:
    meaning = _("observed, with the {range} of its data alone", range=page.range_name)
    span = interval_marks(axis, ends, "observed", meaning, ABOVE)[0]
    return [span, *rings(axis.place(ends[0]), ABOVE, meaning)]


def _summary_strips(
    axis: Axis,
    form: Format,
    places: int,
    nouns: tuple[str, str],
    pooled: NDArray,
    new: NDArray | None,
) -> Iterator[Strip]:
    """The pooled row, and the range in which a new unit's true value would lie."""
    marks = interval_marks(axis, pooled, "pooled")
    name = _("All {nouns}, pooled", nouns=nouns[1])
    yield Strip(name, _reading(form, places, *pooled), marks, True, True)
    if new is not None:
        marks = interval_marks(axis, [np.nan, *new], "curve wide")
        name = _("A new {noun}", noun=nouns[0])
        yield Strip(name, _reading(form, places, np.nan, *new), marks, True)


def _ends(numbers: Columns, *keys: str) -> NDArray:
    return np.array([numbers[key] for key in keys or ("estimate", "lower", "upper")], float)


def _value_axis(page: Page, ends: NDArray, *others: NDArray) -> Axis:
    """It stretches to the `others` only so far, since an observed value can be wild."""
    known = ends[np.isfinite(ends)]
    low, high = known.min(), known.max()
    near = [each.clip(low - (high - low) / 2, high + (high - low) / 2) for each in others]
    is_log = page.model.outcome.is_count and spans_orders(ends[0])
    parts: list[ArrayLike] = [ends, page.thresholds_near(known), _zero_near(page, known), *near]
    return axis_over(parts, page.words.format, is_log=is_log)


def _zero_near(page: Page, values: NDArray) -> list[float]:
    """Zero, if the values are effects: estimates with standard errors that lie around it."""
    is_near = np.abs(values).min() <= 2 * np.ptp(values)
    return [0] if "se" in page.rows.data and is_near else []


def _no_difference(axis: Axis, value: float, meaning: str = "") -> Mark:
    return upright("rule", axis.place(value), meaning or _("no difference"))


def _value_rules(page: Page, axis: Axis) -> list[Mark]:
    zero = [_no_difference(axis, 0)] if "se" in page.rows.data else []
    return [*zero, upright("threshold", axis.place(page.thresholds), page.threshold_name)]


def row_forest(page: Page) -> Forest:
    """Each row's own data beside its estimate, and then all rows pooled."""
    rows, words, pooled = page.rows.numbers, page.words, page.exhibits.pooled
    order, ends = best_first(rows["estimate"], words), _ends(rows)
    picks, own = _picks(order), page.exhibits.own_intervals
    seen = _ends(rows | own, "observed", "lower", "upper") if own else rows["observed"][None]
    shared = [*pooled.level.values(), *(pooled.new_row or {}).values()] if pooled else []
    shared += [limit[picks] for limit in page.limits]
    axis = _value_axis(page, ends[:, picks], seen[:, picks], rows["curve"][picks], *shared)
    is_flat = page.exhibits.is_flat
    toward = (
        _("the prior's mean") if page.model.is_fixed else _("the level that it is pulled toward")
    )

    def extras(row: int) -> Iterator[Mark]:
        for (style, meaning), limit in zip(LIMITS.items(), page.limits, strict=True):
            if np.isfinite(limit[row]):
                yield mark("dots", style, axis.place(limit[row]), MIDDLE, meaning=meaning)
        if not is_flat and page.model.family.scales:
            yield upright("reference", axis.place(rows["curve"][row]), toward)
        if own:
            yield from _own_marks(page, axis, seen[:, row])
        else:
            yield from rings(axis.place(seen[0, row]), MIDDLE, observed_text())

    meaning, more = with_range(page, words.true_value), [[*extras(r)] for r in picks]
    y = BELOW if own else MIDDLE
    strips = [*_strips(page.row_names, order, ends, axis, words.format, meaning, ROWS, more, y)]
    rules = _value_rules(page, axis)
    if is_flat:
        rules.append(upright("reference", axis.place(rows["curve"][0]), toward))
    if pooled:
        places = places_for(words.format, ends[0, picks], (ends[2] - ends[1])[picks] / 4)
        new = _ends(pooled.new_row, "lower", "upper")[:, 0] if pooled.new_row else None
        level, nouns = _ends(pooled.level)[:, 0], (words.row, words.rows)
        strips += _summary_strips(axis, words.format, places, nouns, level, new)
    title = _("Each {row}'s observed and {true_value}", row=words.row, true_value=words.true_value)
    return Forest(title, axis, strips, rules, page.value_name, _part_text(len(order), words.rows))


def group_forest(page: Page, grouping: GroupedRows) -> Forest:
    """Each group's true value; or its effect, where groups' rows are not alike in kind."""
    table, words, (noun, nouns) = grouping.table, page.words, page.words.nouns(grouping.name)
    is_mixed, is_ratio = has_case_mix(table), "ratio" in table.numbers
    measure, form, ends = words.true_value, words.format, _ends(table.numbers)
    if is_mixed:
        measure, form, ends = effects_of(table, words)
    order = best_first(ends[0], words)
    shown = ends[:, _picks(order)]
    if is_mixed:
        axis = axis_over([shown, int(is_ratio)], form, is_log=is_ratio)
        title = _("Each {noun} against a typical one", noun=noun)
        along = _("{measure}, other things being equal", measure=measure)
        rules = [_no_difference(axis, int(is_ratio), _("a typical {noun}", noun=noun))]
    elif are_sides(table, page.study):
        even = float(table.numbers["expected"][0])
        axis = _value_axis(page, np.append(shown, even))
        measure, along = _("estimate"), form.heading(_(AGAINST_AVERAGE))
        title = _("Each side against an average one")
        rules = [_no_difference(axis, even, _("an average side")), _value_rules(page, axis)[-1]]
    else:
        axis, along = _value_axis(page, shown), page.value_name
        title, rules = capitalised(by_column(measure, noun)), _value_rules(page, axis)
    names, meaning = words.names_in(table), with_range(page, measure)
    strips = [*_strips(names, order, ends, axis, form, meaning, grouping.name)]
    return Forest(title, axis, strips, rules, along, _part_text(len(order), nouns))


def rank_forest(page: Page, ranks: Columns, names: NDArray, kind: str, nouns: str) -> Forest:
    ends = np.array([rank_from_best(ranks, e, page.words) for e in ("", "_lower", "_upper")])
    order, count = np.argsort(ends[0] + ends.mean(axis=0) / len(names), kind="stable"), len(names)
    axis = axis_over([1, count], WHOLE, is_whole=True)
    axis = axis.labelled({1: "1"} | {t.value: t.label for t in axis.ticks if 1 < t.value <= count})
    meaning = with_range(page, _("median rank"))
    strips = [*_strips(names, order, ends, axis, WHOLE, meaning, kind)]
    note = sentences(_("Where ranges overlap, the order is not settled."), _part_text(count, nouns))
    along = _("rank among {count:,} {nouns}, where 1 is the highest", count=count, nouns=nouns)
    if page.words.better == "lower":
        along = _("rank among {count:,} {nouns}, where 1 is the lowest", count=count, nouns=nouns)
    return Forest(_("How sure is the order?"), axis, strips, [], along, note)


def level_forest(page: Page, line: CurveLine) -> Forest:
    ends, name = _ends(line.numbers, "curve", "lower", "upper"), page.words.column(line.predictor)
    is_few = len(line.at) <= FEW_ENTRIES
    order = np.arange(len(line.at)) if is_few else best_first(ends[0], page.words)
    axis, meaning = _value_axis(page, ends[:, _picks(order)]), with_range(page, curve_text())
    names = level_names(line, page.words)
    strips = [*_strips(names, order, ends, axis, page.words.format, meaning)]
    rules = _value_rules(page, axis)
    others = _("Any other predictor is at its typical value.") * (len(page.study.curves) > 1)
    note = sentences(others, _part_text(len(order), _levels_text()))
    title = capitalised(by_column(page.words.value or _("the curve"), name))
    return Forest(title, axis, strips, rules, page.value_name, note)


def _levels_text() -> str:
    return pgettext("of a factor", "levels")


def contrast_forest(page: Page, effects: Sequence[EffectSize]) -> Forest:
    """Levels, or arms, against one baseline."""
    form, names = (
        page.difference_format,
        np.array([against(e, page.words) for e in effects], object),
    )
    ends = np.array([each.difference for each in effects]).T
    axis, meaning = axis_over([ends, 0], form), with_range(page, _("difference"))
    strips = [*_strips(names, np.arange(len(names)), ends, axis, form, meaning)]
    title = _("The difference that the {row} makes", row=page.words.row)
    if term := effects[0].term:
        title = _("The difference that {column} makes", column=page.words.column(term))
    along = form.heading(_("difference in {value}", value=value_name(page.study, page.words)))
    note = _part_text(len(names), _levels_text())
    return Forest(title, axis, strips, [_no_difference(axis, 0)], along, note)


def trial_forest(page: Page, found: Trials, names: NDArray) -> Forest:
    """Each study's own ratio and its estimate, the pooled ratio, and the range for a new study."""
    kind, ratio, pooled = found.grouping, page.words.ratio, np.array(found.effect.ratio)
    nouns = page.words.nouns(kind)
    order = best_first(found.estimates[0], page.words)
    picks = _picks(order)
    axis = axis_over(
        [found.estimates[:, picks], found.own[0, picks], found.new, 1], PLAIN, is_log=True
    )
    extras = [_own_marks(page, axis, found.own[:, study]) for study in picks]
    meaning = with_range(page, _("true {value}", value=ratio))
    strips = [*_strips(names, order, found.estimates, axis, RATIO, meaning, kind, extras, BELOW)]
    strips += _summary_strips(axis, RATIO, 2, nouns, pooled, found.new[1:])
    title = _(
        "The {ratio} in each {noun} ({contrast})",
        ratio=ratio,
        noun=nouns[0],
        contrast=against(found.effect, page.words),
    )
    rules, note = [_no_difference(axis, 1)], _part_text(len(names), nouns[1])
    return Forest(title, axis, strips, rules, on_log_scale(ratio), note)
