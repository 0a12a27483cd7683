"""Many units at once: a funnel plot, and where one of them stands among the rest."""

import numpy as np

from bayesspec.analysis.exhibits.distributions import Histogram
from bayesspec.analysis.exhibits.standing import Funnel
from bayesspec.analysis.row_table import RowTable
from bayesspec.report.page.charts.axes import SIDE, axis_over, spans_orders
from bayesspec.report.page.charts.captions import observed_text, one_text, with_range
from bayesspec.report.page.charts.forests import interval_marks
from bayesspec.report.page.charts.marks import Plot, bars, crowd, level, mark, owned, rings, upright
from bayesspec.report.page.content import Page
from bayesspec.report.tables.estimates import FEW_ROWS, data_heading
from bayesspec.report.words.formats import PLAIN
from bayesspec.report.words.language import _, sentences
from bayesspec.report.words.run import share_text

MOST_DOTS = 1500
# The heights in the chart of one unit: the tallest bar of the others, its estimate, its outcome.
OTHERS, ESTIMATE, OBSERVED = 480, 650, 870


def funnel_chart(page: Page, funnel: Funnel, kind: str, nouns: tuple[str, str]) -> Plot:
    outcome, (inner, outer) = page.model.outcome, funnel.limits.items()
    is_many, known = len(funnel.x) > MOST_DOTS, funnel.y[np.isfinite(funnel.y)]
    across = axis_over([funnel.at], PLAIN, is_log=funnel.at[-1] > 30 * funnel.at[0])
    shown = np.quantile(known, [0.01, 0.99]) if is_many else known
    middle = [end[len(end) // 2] for end in outer[1]]
    up = axis_over([shown, middle], PLAIN if funnel.is_ratio else page.words.format)
    at, x, y = across.place(funnel.at), across.place(funnel.x), up.place(funnel.y)
    marks = [
        mark("area", "band", at, *map(up.place, inner[1]), meaning=_limit_text(inner[0])),
        *(
            mark(
                "line",
                "curve outer",
                at,
                np.where(_is_within(end), end, np.nan),
                meaning=_limit_text(outer[0]),
            )
            for end in map(up.place, outer[1])
        ),
        level(
            "rule",
            up.place(funnel.centre),
            _("as expected") if funnel.is_ratio else _("all together"),
        ),
    ]
    for style, own, meaning in (
        ("estimate", ~funnel.is_outside, one_text(nouns[0])),
        ("alert", funnel.is_outside, _("beyond both limits")),
    ):
        few = [mark("dots", style + " small" * (len(x) > 100), x[own], y[own], meaning=meaning)]
        marks += crowd(f"crowd {style}", x[own], y[own], meaning) if is_many else few
    (targets,) = owned(kind, mark("dots", "chosen", x, y))
    is_side = any(each.name == kind and len(each.roles) > 1 for each in page.exhibits.groupings)
    along = page.words.column(data_heading(page.study, outcome.keys[1]))
    observed = _("observed {value}", value=page.value_name)
    if funnel.is_ratio:
        along, observed = _("expected count"), _("observed ÷ expected")
    elif is_side:
        observed = _("observed, from that side's view")
    title = _("Which {nouns} differ by more than luck?", nouns=nouns[1])
    note = _funnel_note(page, funnel, nouns[1])
    return Plot(title, across, up, marks, along, observed, note, "tall", targets=targets)


def _funnel_note(page: Page, funnel: Funnel, nouns: str) -> str:
    outside, known = funnel.is_outside.sum(), np.isfinite(funnel.y).sum()
    hidden = _("Not drawn, for a hidden value: {count:,} more.", count=funnel.hidden)
    if page.model.outcome.is_count:
        hidden = _("Not drawn, for a hidden count: {count:,} more.", count=funnel.hidden)
    return sentences(
        _("The limits are those of luck alone, if all {nouns} were truly alike.", nouns=nouns),
        _("{count:,} of {total:,} lie beyond the outer ones.", count=outside, total=known),
        hidden * bool(funnel.hidden),
    )


def _is_within(places: np.ndarray) -> np.ndarray:
    return (places >= 0) & (places <= SIDE)


def _limit_text(share: float) -> str:
    # Translators: of a funnel plot, as "95% limits".
    return _("{share} limits", share=share_text(share))


def standing_chart(
    page: Page,
    table: RowTable,
    kind: str,
    others: RowTable,
    spread: Histogram | None,
    nouns: str,
) -> Plot:
    """Any one unit of `table`, above the estimates of all the `others`."""
    numbers, everyone, words = table.numbers, others.numbers["estimate"], page.words
    ends = [numbers[key] for key in ("estimate", "lower", "upper")]
    wide = [np.nanquantile(ends[1], 0.02), np.nanquantile(ends[2], 0.98)]
    observed = numbers["observed"] if page.has_observed(table) else np.full(len(ends[0]), np.nan)
    known = observed[np.isfinite(observed)]
    usual = np.quantile(known, [0.1, 0.9]) if len(known) > FEW_ROWS else known
    is_log = page.model.outcome.is_count and spans_orders(everyone)
    axis = axis_over([everyone, ends[0], wide, usual], words.format, is_log=is_log)
    meaning = _("all {count:,} {nouns}", count=len(everyone), nouns=nouns)
    if spread:
        heights = OTHERS * spread.shares / spread.shares.max()
        rest = bars("rest", axis.place(spread.edges), heights, meaning=meaning)
    else:
        x = axis.place(everyone)
        rest = mark("segments", "observed", x, 0, x, OTHERS / 2, meaning=meaning)
    own = interval_marks(axis, ends, "estimate", with_range(page, words.true_value), ESTIMATE)
    marks = [
        rest,
        upright("threshold", axis.place(page.thresholds), page.threshold_name),
        *owned(kind, *own, *rings(axis.place(observed), OBSERVED, observed_text())),
    ]
    title = _("Among all {nouns}", nouns=nouns)
    return Plot(title, axis, None, marks, page.value_name, height="low")
