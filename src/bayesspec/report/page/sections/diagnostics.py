"""Whether the model fits the rows, and whether the computation can be relied on."""

from collections.abc import Iterator

import numpy as np

from bayesspec.analysis.study import Study
from bayesspec.analysis.work import LeftOut
from bayesspec.checks.predictive import UNUSUAL_SHARE, Predictive
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, GOOD_R_HAT, pareto_k_limit
from bayesspec.report.page.blocks import Block, Columns, PageSection, Words
from bayesspec.report.page.charts import draws
from bayesspec.report.page.content import Page
from bayesspec.report.tables.estimates import observed_ends
from bayesspec.report.tables.listings import TextTable, range_text
from bayesspec.report.words.findings.notices import reason
from bayesspec.report.words.findings.table import as_sentence, rows_out_of
from bayesspec.report.words.language import _, ngettext, pgettext, sentences
from bayesspec.report.words.numerals import number
from bayesspec.report.words.run import method_text
from bayesspec.report.words.vocabulary import Vocabulary

MOST_SURPRISES, FEWEST_SURPRISES, MOST_LEFT_OUT = 12, 5, 50


def check_section(page: Page) -> PageSection:
    blocks = [*_predictive_blocks(page), *_convergence_blocks(page), *_left_out_blocks(page)]
    return PageSection("checks", _("Checks"), blocks)


def _predictive_blocks(page: Page) -> Iterator[Block]:
    found, words = page.study.predictive, page.words
    if found is None or page.study.estimates is None:
        return
    yield Words(_("Does the model fit the {rows}?", rows=words.rows), "heading")
    yield _verdict(page, found)
    yield Words(_replica_text(found, words))
    if page.hides_rows:
        return
    replicas = page.exhibits.replicas
    charts = [draws.replica_chart(page, replicas, found)] if replicas else []
    yield Columns([*charts, *_surprise_tables(page, found)])


def _verdict(page: Page, found: Predictive) -> Words:
    """The run's own finding, so that the page cannot disagree with the status."""
    if faults := [notice.message for notice in page.notices if notice.topic == "fit"]:
        return Words(sentences(*faults), "caution")
    if len(found.misfits):
        misfits = page.words.counted(len(found.misfits))
        return Words(_("Nearly: all but {rows} fit.", rows=misfits), "good")
    text = _("No {row} is further from the model than chance explains.", row=page.words.row)
    return Words(text, "good")


def _replica_text(found: Predictive, words: Vocabulary) -> str:
    count = ngettext(
        "{some} lies outside the middle {share:.0%} of such replicas; chance alone would put about "
        "{expected} there.",
        "{some} lie outside the middle {share:.0%} of such replicas; chance alone would put about "
        "{expected} there.",
        found.unusual,
        some=rows_out_of(words, found.unusual, len(found.rows)),
        share=1 - UNUSUAL_SHARE,
        expected=number(found.expected, 10),
    )
    fewer = _("Fewer is usual where a curve rests on a few of them, because it follows them.")
    return sentences(
        _("Each {row} was simulated again many times from the fitted model.", row=words.row),
        count,
        fewer if found.has_too_few_unusual else "",
    )


def _surprise_tables(page: Page, found: Predictive) -> Iterator[TextTable]:
    count = np.clip(len(found.misfits), min(FEWEST_SURPRISES, found.unusual), MOST_SURPRISES)
    entries = found.by_surprise[:count]
    firsts = np.unique(found.rows[entries], return_index=True)[1]  # A `count` repeats a row.
    entries = entries[np.sort(firsts)]
    words, numbers = page.words, page.rows.numbers
    form, ends = words.format.bare, observed_ends(page.rows, page.study)

    def observed(row: int) -> str:
        if page.model.outcome.levels and not words.categories:
            rating = str(page.rows.data[page.model.outcome.keys[0]][row])
            return words.level(words.rating_column, rating)
        low, high = [numbers["observed"][row]] * 2 if ends is None else ends[:, row]
        places = form.places(low if np.isfinite(low) else high, numbers["sd"][row])
        return range_text(form, places, low, high)

    cells = [
        [
            page.row_names[row],
            _("1 in {count:,.0f}", count=float(f"{1 / tail:.2g}")),
            observed(row),
            form.text(numbers["curve"][row], numbers["sd"][row]),
        ]
        for row, tail in zip(found.rows[entries], found.tail[entries], strict=True)
        if tail < UNUSUAL_SHARE
    ]
    note = _(
        "The chance is that of a replica at least as far out; it can be smaller still where no "
        "replica was. Expect about one {row} at 1 in {count:,}.",
        row=words.row,
        count=len(found.rows),
    )
    if cells:
        headings = [
            words.row_heading,
            pgettext("of so far an outcome", "chance"),
            _("observed"),
            _("curve"),
        ]
        yield TextTable(_("The most surprising {rows}", rows=words.rows), headings, cells, note)


def _convergence_blocks(page: Page) -> Iterator[Block]:
    study = page.study
    yield Words(_("Can the computation be relied on?"), "heading")
    measured = [*_diagnostics(study)]
    yield _convergence_verdict(page, [row[0] for row in measured if not row[-1]])
    if measured:
        found = pgettext("a diagnostic's value", "found")
        if len(study.fits) > 1:
            found = _("worst of {count:,} fits", count=len(study.fits))
        yield TextTable("", [_("diagnostic"), found, _("should be")], [row[:3] for row in measured])


def _diagnostics(study: Study) -> Iterator[tuple[str, str, str, bool]]:
    """Each one's name, its worst value in any fit, its limit, and whether it is within that."""
    largest_k = max(pareto_k_limit(fit.posterior.draws) for fit in study.fits)
    limits: dict[str, tuple[str, str, bool, float]] = {
        "effective_draws": (_("effective draws"), ",.0f", True, ENOUGH_EFFECTIVE),
        "tail_effective_draws": (_("effective draws in the tails"), ",.0f", True, ENOUGH_EFFECTIVE),
        "pareto_k": (_("Pareto k of the weights"), ".2f", False, largest_k),
        "r_hat": ("R-hat", ".3f", False, GOOD_R_HAT),
        "divergences": (_("divergences"), ",.0f", False, 0),
    }
    for key, (name, form, is_floor, limit) in limits.items():
        values = [getattr(fit.posterior.diagnostics, key) for fit in study.fits]
        if known := [value for value in values if value is not None and np.isfinite(value)]:
            worst = min(known) if is_floor else max(known)
            passes = worst >= limit if is_floor else worst <= limit
            yield name, format(worst, form), _limit_text(limit, is_floor), passes


def _limit_text(limit: float, is_floor: bool) -> str:
    if is_floor:
        return _("{limit:.3g} or more", limit=limit)
    return _("{limit:.3g} or less", limit=limit) if limit else "0"


def _convergence_verdict(page: Page, short: list[str]) -> Words:
    """`short` names the lines of the table that miss their limits."""
    study = page.study
    if study.status == "failed":
        text, tone = _("No: the fit failed its checks."), "failed"
    elif study.is_approximate:
        text, tone = _("Only roughly: no check measures an approximation's error."), "caution"
    elif short:
        text = _(
            "With care: it misses the usual limit on {names}. More draws may help.", names=short
        )
        tone = "caution"
    else:
        text, tone = _("Yes, it passed every check."), "good"
    return Words(sentences(text, as_sentence(method_text(study, page.words))), tone)


def _left_out_blocks(page: Page) -> Iterator[Block]:
    groups, words = sorted(page.study.left_out, key=lambda out: not out.has_failed), page.words
    if not groups:
        return
    column = groups[0].group.column
    rows = [
        [words.level(column, out.group.label), _why(out, words)] for out in groups[:MOST_LEFT_OUT]
    ]
    note = _("The first {count}; `answers.json` has all.", count=len(rows))
    yield Words(
        ngettext("{count:,} group left out", "{count:,} groups left out", len(groups)), "heading"
    )
    headings = [words.column(column), _("why")]
    yield TextTable(
        "", headings, rows, note * (len(rows) < len(groups)), text_columns=2, has_code=True
    )


def _why(out: LeftOut, words: Vocabulary) -> str:
    if out.has_failed:
        return _("failed: {reason}", reason=reason(out, words))
    return _("too small: {reason}", reason=reason(out, words))
