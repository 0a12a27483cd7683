"""One line for each row, group or level: forest plots, ranks and contrasts."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.effects import EffectSize
from bayesspec.analysis.exhibits.groupings import GroupedRows
from bayesspec.analysis.exhibits.trials import Trials
from bayesspec.analysis.study import CurveLine
from bayesspec.questions.summaries import Columns
from bayesspec.report.page.charts.axes import Axis, axis_over, spans_orders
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
from bayesspec.report.words.vocabulary import capitalised, plural

MOST_STRIPS, LEADING, TRAILING = 40, 15, 10
# Where a row has two intervals, its own lies above its estimate's.
ABOVE, BELOW = 700, 330


def _picks(order: NDArray) -> NDArray:
    return order if len(order) <= MOST_STRIPS else np.r_[order[:LEADING], order[-TRAILING:]]


def _part_text(count: int, nouns: str) -> str:
    return f"The first {LEADING} and the last {TRAILING} of {count:,} {nouns}." * (
        count > MOST_STRIPS
    )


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
    return f"{second} to {third}" if np.isnan(centre) else f"{first} ({second} to {third})"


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
    meaning = f"observed, with the {page.range_name} of its data alone"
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
    yield Strip(f"All {nouns[1]}, pooled", _reading(form, places, *pooled), marks, True, True)
    if new is not None:
        marks = interval_marks(axis, [np.nan, *new], "curve wide")
        yield Strip(f"A new {nouns[0]}", _reading(form, places, np.nan, *new), marks, True)


def _ends(numbers: Columns, *keys: str) -> NDArray:
    return np.array([numbers[key] for key in keys or ("estimate", "lower", "upper")], float)


def _value_axis(page: Page, ends: NDArray, *others: NDArray) -> Axis:
    """It stretches to the `others` only so far, since an observed value can be wild."""
    known = ends[np.isfinite(ends)]
    low, high = known.min(), known.max()
    near = [each.clip(low - (high - low) / 2, high + (high - low) / 2) for each in others]
    is_log = page.model.outcome.is_count and spans_orders(ends[0])
    return axis_over([ends, page.thresholds_near(known), *near], page.words.format, is_log=is_log)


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
    toward = "the prior's mean" if page.model.is_fixed else "the level that it is pulled toward"

    def extras(row: int) -> Iterator[Mark]:
        for (style, meaning), limit in zip(LIMITS.items(), page.limits, strict=True):
            if np.isfinite(limit[row]):
                yield mark("dots", style, axis.place(limit[row]), MIDDLE, meaning=meaning)
        if not is_flat and page.model.family.scales:
            yield upright("rule", axis.place(rows["curve"][row]), toward)
        if own:
            yield from _own_marks(page, axis, seen[:, row])
        else:
            yield from rings(axis.place(seen[0, row]), MIDDLE, "observed")

    meaning, more = f"{words.true_value}, with its {page.range_name}", [[*extras(r)] for r in picks]
    y = BELOW if own else MIDDLE
    strips = [*_strips(page.rows.labels, order, ends, axis, words.format, meaning, ROWS, more, y)]
    rules = [upright("threshold", axis.place(page.thresholds), page.threshold_name)]
    if is_flat:
        rules.append(upright("rule", axis.place(rows["curve"][0]), toward))
    if pooled:
        places = places_for(words.format, ends[0, picks], (ends[2] - ends[1])[picks] / 4)
        new = _ends(pooled.new_row, "lower", "upper")[:, 0] if pooled.new_row else None
        level, nouns = _ends(pooled.level)[:, 0], (words.row, words.rows)
        strips += _summary_strips(axis, words.format, places, nouns, level, new)
    title = f"Each {words.row}'s observed and {words.true_value}"
    return Forest(title, axis, strips, rules, page.value_name, _part_text(len(order), words.rows))


def group_forest(page: Page, grouping: GroupedRows) -> Forest:
    """Each group's true value; or its effect, where groups' rows are not alike in kind."""
    table, words, name = grouping.table, page.words, grouping.name
    is_mixed, is_ratio = has_case_mix(table), "ratio" in table.numbers
    measure, form, ends = words.true_value, words.format, _ends(table.numbers)
    if is_mixed:
        measure, form, ends = effects_of(table, words)
    order = best_first(ends[0], words)
    if is_mixed:
        axis = axis_over([ends[:, _picks(order)], int(is_ratio)], form, is_log=is_ratio)
        title, along = f"Each {name} against a typical one", f"{measure}, other things being equal"
        rules = [upright("rule", axis.place(int(is_ratio)), f"a typical {name}")]
    else:
        axis, along = _value_axis(page, ends[:, _picks(order)]), page.value_name
        title = f"{capitalised(measure)} by {name}"
        rules = [upright("threshold", axis.place(page.thresholds), page.threshold_name)]
        if are_sides(table, page.study):
            measure, along = "estimate", form.heading(AGAINST_AVERAGE)
            title = "Each side against an average one"
    meaning = f"{measure}, with its {page.range_name}"
    strips = [*_strips(table.labels, order, ends, axis, form, meaning, name)]
    return Forest(title, axis, strips, rules, along, _part_text(len(order), plural(name)))


def rank_forest(page: Page, ranks: Columns, names: NDArray, kind: str, nouns: str) -> Forest:
    ends = np.array([rank_from_best(ranks, e, page.words) for e in ("", "_lower", "_upper")])
    order, count = np.argsort(ends[0] + ends.mean(axis=0) / len(names), kind="stable"), len(names)
    axis = axis_over([1, count], WHOLE, is_whole=True)
    axis = axis.labelled({1: "1"} | {t.value: t.label for t in axis.ticks if 1 < t.value <= count})
    meaning = f"median rank, with its {page.range_name}"
    strips = [*_strips(names, order, ends, axis, WHOLE, meaning, kind)]
    first = "lowest" if page.words.better == "lower" else "highest"
    note = f"Where ranges overlap, the order is not settled. {_part_text(count, nouns)}"
    along = f"rank among {count:,} {nouns}, where 1 is the {first}"
    return Forest("How sure is the order?", axis, strips, [], along, note.strip())


def level_forest(page: Page, line: CurveLine) -> Forest:
    ends, name = _ends(line.numbers, "curve", "lower", "upper"), line.predictor
    is_few = len(line.at) <= FEW_ENTRIES
    order = np.arange(len(line.at)) if is_few else best_first(ends[0], page.words)
    axis, meaning = _value_axis(page, ends[:, _picks(order)]), f"curve, with its {page.range_name}"
    names = level_names(line, page.words)
    strips = [*_strips(names, order, ends, axis, page.words.format, meaning)]
    rules = [upright("threshold", axis.place(page.thresholds), page.threshold_name)]
    note = "Any other predictor is at its typical value. " * (len(page.study.curves) > 1)
    title = f"{capitalised(page.words.value or 'the curve')} by {name}"
    note += _part_text(len(order), "levels")
    return Forest(title, axis, strips, rules, page.value_name, note.strip())


def contrast_forest(page: Page, effects: Sequence[EffectSize]) -> Forest:
    """Levels, or arms, against one baseline."""
    form, names = (
        page.difference_format,
        np.array([against(e, page.words) for e in effects], object),
    )
    ends = np.array([each.difference for each in effects]).T
    axis, meaning = axis_over([ends, 0], form), f"difference, with its {page.range_name}"
    strips = [*_strips(names, np.arange(len(names)), ends, axis, form, meaning)]
    rules = [upright("rule", axis.place(0), "no difference")]
    title = f"The difference that {effects[0].term or f'the {page.words.row}'} makes"
    along = form.heading(f"difference in {value_name(page.study, page.words)}")
    return Forest(title, axis, strips, rules, along, _part_text(len(names), "levels"))


def trial_forest(page: Page, found: Trials, names: NDArray) -> Forest:
    """Each study's own ratio and its estimate, the pooled ratio, and the range for a new study."""
    noun, ratio, pooled = found.grouping, page.words.ratio, np.array(found.effect.ratio)
    order = best_first(found.estimates[0], page.words)
    picks = _picks(order)
    axis = axis_over(
        [found.estimates[:, picks], found.own[0, picks], found.new, 1], PLAIN, is_log=True
    )
    extras = [_own_marks(page, axis, found.own[:, study]) for study in picks]
    meaning = f"true {ratio}, with its {page.range_name}"
    strips = [*_strips(names, order, found.estimates, axis, RATIO, meaning, noun, extras, BELOW)]
    strips += _summary_strips(axis, RATIO, 2, (noun, plural(noun)), pooled, found.new[1:])
    title = f"The {ratio} in each {noun} ({against(found.effect, page.words)})"
    rules = [upright("rule", axis.place(1), "no difference")]
    return Forest(
        title, axis, strips, rules, f"{ratio} (log scale)", _part_text(len(names), plural(noun))
    )
