"""Many units at once: a funnel plot, and where one of them stands among the rest."""

import numpy as np

from bayesspec.analysis.exhibits.distributions import Histogram
from bayesspec.analysis.exhibits.standing import Funnel
from bayesspec.analysis.row_table import RowTable
from bayesspec.report.page.charts.axes import SIDE, axis_over, spans_orders
from bayesspec.report.page.charts.forests import interval_marks
from bayesspec.report.page.charts.marks import Plot, bars, crowd, level, mark, owned, rings, upright
from bayesspec.report.page.content import Page
from bayesspec.report.tables.estimates import FEW_ROWS, data_heading
from bayesspec.report.words.formats import PLAIN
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
            "rule", up.place(funnel.centre), "as expected" if funnel.is_ratio else "all together"
        ),
    ]
    for style, own, meaning in (
        ("estimate", ~funnel.is_outside, f"one {nouns[0]}"),
        ("alert", funnel.is_outside, "beyond both limits"),
    ):
        few = [mark("dots", style + " small" * (len(x) > 100), x[own], y[own], meaning=meaning)]
        marks += crowd(f"crowd {style}", x[own], y[own], meaning) if is_many else few
    size = data_heading(page.study, outcome.keys[1])
    note = (
        f"The limits are those of luck alone, if all {nouns[1]} were truly alike. "
        f"{funnel.is_outside.sum():,} of {len(known):,} lie beyond the outer ones."
    )
    if funnel.hidden:
        what = "count" if outcome.is_count else "value"
        note += f" Not drawn, for a hidden {what}: {funnel.hidden:,} more."
    (targets,) = owned(kind, mark("dots", "chosen", x, y))
    is_side = any(each.name == kind and len(each.roles) > 1 for each in page.exhibits.groupings)
    observed = "observed, from that side's view" if is_side else f"observed {page.value_name}"
    return Plot(
        f"Which {nouns[1]} differ by more than luck?",
        across,
        up,
        marks,
        "expected count" if funnel.is_ratio else size,
        "observed ÷ expected" if funnel.is_ratio else observed,
        note,
        "tall",
        targets=targets,
    )


def _is_within(places: np.ndarray) -> np.ndarray:
    return (places >= 0) & (places <= SIDE)


def _limit_text(share: float) -> str:
    return f"{share_text(share)} limits"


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
    meaning = f"all {len(everyone):,} {nouns}"
    if spread:
        heights = OTHERS * spread.shares / spread.shares.max()
        rest = bars("rest", axis.place(spread.edges), heights, meaning=meaning)
    else:
        x = axis.place(everyone)
        rest = mark("segments", "observed", x, 0, x, OTHERS / 2, meaning=meaning)
    own = interval_marks(
        axis, ends, "estimate", f"{words.true_value}, with its {page.range_name}", ESTIMATE
    )
    marks = [
        rest,
        upright("threshold", axis.place(page.thresholds), page.threshold_name),
        *owned(kind, *own, *rings(axis.place(observed), OBSERVED, "observed")),
    ]
    return Plot(f"Among all {nouns}", axis, None, marks, page.value_name, height="low")
