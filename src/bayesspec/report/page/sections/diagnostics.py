"""Whether the model fits the rows, and whether the computation can be relied on."""

from collections.abc import Iterator

import numpy as np

from bayesspec.analysis.study import Study
from bayesspec.checks.predictive import UNUSUAL_SHARE, Predictive
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, GOOD_R_HAT, pareto_k_limit
from bayesspec.errors import listed
from bayesspec.report.page.blocks import Block, Columns, Fold, PageSection, Words
from bayesspec.report.page.charts import draws
from bayesspec.report.page.content import Page
from bayesspec.report.tables.estimates import observed_ends
from bayesspec.report.tables.listings import TextTable, range_text
from bayesspec.report.words.findings.notices import reason
from bayesspec.report.words.numerals import counted, number
from bayesspec.report.words.run import method_text

MOST_SURPRISES, FEWEST_SURPRISES, MOST_LEFT_OUT = 12, 5, 50
FEWER_IS_USUAL = " Fewer is usual where a curve rests on a few of them, because it follows them."


def check_section(page: Page) -> PageSection:
    blocks = [*_predictive_blocks(page), *_convergence_blocks(page), *_left_out_blocks(page.study)]
    return PageSection("checks", "Checks", blocks)


def _predictive_blocks(page: Page) -> Iterator[Block]:
    found, words = page.study.predictive, page.words
    if found is None or page.study.estimates is None:
        return
    yield Words(f"Does the model fit the {words.rows}?", "heading")
    yield _verdict(page, found)
    yield Words(
        f"Each {words.row} was simulated again many times from the fitted model. "
        f"{found.unusual:,} of {words.counted(len(found.rows))} "
        f"{'lies' if found.unusual == 1 else 'lie'} outside the middle "
        f"{1 - UNUSUAL_SHARE:.0%} of such replicas; chance alone would put about "
        f"{number(found.expected, 10)} there." + FEWER_IS_USUAL * found.has_too_few_unusual
    )
    if page.hides_rows:
        return
    replicas = page.exhibits.replicas
    charts = [draws.replica_chart(page, replicas, found)] if replicas else []
    yield Columns([*charts, *_surprise_tables(page, found)])


def _verdict(page: Page, found: Predictive) -> Words:
    """The run's own finding, so that the page cannot disagree with the status."""
    if faults := [notice.message for notice in page.notices if notice.topic == "fit"]:
        return Words(" ".join(faults), "caution")
    if len(found.misfits):
        return Words(f"Nearly: all but {page.words.counted(len(found.misfits))} fit.", "good")
    return Words(f"No {page.words.row} is further from the model than chance explains.", "good")


def _surprise_tables(page: Page, found: Predictive) -> Iterator[TextTable]:
    count = np.clip(len(found.misfits), min(FEWEST_SURPRISES, found.unusual), MOST_SURPRISES)
    entries = found.by_surprise[:count]
    firsts = np.unique(found.rows[entries], return_index=True)[1]  # A `count` repeats a row.
    entries = entries[np.sort(firsts)]
    words, numbers = page.words, page.rows.numbers
    form, ends = words.format.bare, observed_ends(page.rows, page.study)

    def observed(row: int) -> str:
        if page.model.outcome.levels and not words.categories:
            return str(page.rows.data[page.model.outcome.keys[0]][row])
        low, high = [numbers["observed"][row]] * 2 if ends is None else ends[:, row]
        places = form.places(low if np.isfinite(low) else high, numbers["sd"][row])
        return range_text(form, places, low, high)

    cells = [
        [
            page.rows.labels[row],
            f"1 in {float(f'{1 / tail:.2g}'):,.0f}",
            observed(row),
            form.text(numbers["curve"][row], numbers["sd"][row]),
        ]
        for row, tail in zip(found.rows[entries], found.tail[entries], strict=True)
        if tail < UNUSUAL_SHARE
    ]
    note = (
        "The chance is that of a replica at least as far out; it can be smaller still where no "
        f"replica was. Expect about one {words.row} at 1 in {len(found.rows):,}."
    )
    if cells:
        headings = [words.row, "chance", "observed", "curve"]
        yield TextTable(f"The most surprising {words.rows}", headings, cells, note)


def _convergence_blocks(page: Page) -> Iterator[Block]:
    study = page.study
    yield Words("Can the computation be relied on?", "heading")
    measured = [*_diagnostics(study)]
    yield _convergence_verdict(page, [name for name, *_, passes in measured if not passes])
    if measured:
        found = f"worst of {len(study.fits):,} fits" if len(study.fits) > 1 else "found"
        yield TextTable("", ["diagnostic", found, "should be"], [row[:3] for row in measured])
    if traces := page.exhibits.traces:
        slowest = study.fits[0].posterior.diagnostics.slowest
        text = "Each colour is one chain. Chains that agree overlap in an even band, with no drift."
        text += f" The slowest to mix was {slowest}." * bool(slowest)
        yield Fold("The chains", [Words(text, "aside"), Columns([*map(draws.trace_chart, traces)])])


def _diagnostics(study: Study) -> Iterator[tuple[str, str, str, bool]]:
    """Each one's name, its worst value in any fit, its limit, and whether it is within that."""
    largest_k = max(pareto_k_limit(fit.posterior.draws) for fit in study.fits)
    limits: dict[str, tuple[str, str, bool, float]] = {
        "effective_draws": ("effective draws", ",.0f", True, ENOUGH_EFFECTIVE),
        "tail_effective_draws": ("effective draws in the tails", ",.0f", True, ENOUGH_EFFECTIVE),
        "pareto_k": ("Pareto k of the weights", ".2f", False, largest_k),
        "r_hat": ("R-hat", ".3f", False, GOOD_R_HAT),
        "divergences": ("divergences", ",.0f", False, 0),
    }
    for key, (name, form, is_floor, limit) in limits.items():
        values = [getattr(fit.posterior.diagnostics, key) for fit in study.fits]
        if known := [value for value in values if value is not None and np.isfinite(value)]:
            worst, side = (min(known), " or more") if is_floor else (max(known), " or less")
            passes = worst >= limit if is_floor else worst <= limit
            yield name, format(worst, form), f"{limit:.3g}{side * bool(limit)}", passes


def _convergence_verdict(page: Page, short: list[str]) -> Words:
    """`short` names the lines of the table that miss their limits."""
    study = page.study
    how = f"{method_text(study, page.words)}."
    if study.status == "failed":
        return Words(f"No: the fit failed its checks. {how}", "failed")
    if study.is_approximate:
        return Words(f"Only roughly: no check measures an approximation's error. {how}", "caution")
    if short:
        text = f"With care: it misses the usual limit on {listed(short)}. More draws may help."
        return Words(f"{text} {how}", "caution")
    return Words(f"Yes, it passed every check. {how}", "good")


def _left_out_blocks(study: Study) -> Iterator[Block]:
    if not study.left_out:
        return
    groups = sorted(study.left_out, key=lambda out: not out.has_failed)
    rows = [
        [out.group.label, f"{'failed' if out.has_failed else 'too small'}: {reason(out)}"]
        for out in groups[:MOST_LEFT_OUT]
    ]
    note = f"The first {len(rows)}; answers.json has all." * (len(rows) < len(groups))
    yield Words(f"{counted(len(groups), 'group')} left out", "heading")
    yield TextTable("", [groups[0].group.column, "why"], rows, note, text_columns=2)
