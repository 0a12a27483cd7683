"""Whether the model fits the rows, and whether the computation can be relied on."""

from collections.abc import Iterator

import numpy as np

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.study import RowTable, Study
from bayesspec.checks.predictive import UNUSUAL_SHARE, Predictive, check_predictions
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, GOOD_R_HAT, MAX_PARETO_K
from bayesspec.errors import listed
from bayesspec.model.parameters import own_units
from bayesspec.report import wording
from bayesspec.report.blocks import Block, Columns, Section, Table, Words
from bayesspec.report.charts import draws
from bayesspec.report.numerals import counted, number

MOST_SURPRISES, FEWEST_SURPRISES, MOST_TRACES, MOST_LEFT_OUT = 12, 5, 6, 50
# Each diagnostic's name, which of several fits is the worst, its format, and what is good.
DIAGNOSTICS = {
    "effective_draws": ("effective draws", min, ",.0f", f"{ENOUGH_EFFECTIVE} or more"),
    "pareto_k": ("Pareto k of the weights", max, ".2f", f"below {MAX_PARETO_K}"),
    "r_hat": ("R-hat", max, ".3f", f"{GOOD_R_HAT} or less"),
    "divergences": ("divergences", max, ",", "0"),
}
FEWER_IS_USUAL = " Fewer is usual where a curve rests on a few rows, because it follows them."


def check_section(study: Study) -> Section:
    blocks = [*_predictive_blocks(study), *_convergence_blocks(study), *_left_out_blocks(study)]
    return Section("checks", "Checks", blocks)


def _predictive_blocks(study: Study) -> Iterator[Block]:
    found, rows = check_predictions(study.fits), study.estimates
    if found is None or rows is None:
        return
    misfits = found.misfits
    worst = [rows.caption(row) for row in found.rows[misfits[:MOST_SURPRISES]]]
    yield Words("Does the model fit the rows?", "heading")
    yield _verdict(found, worst, len(misfits))
    yield Words(
        "Each row was simulated again many times, with a new true value from the fitted model. "
        f"{found.unusual:,} of {counted(len(found.rows), 'row')} "
        f"{'lies' if found.unusual == 1 else 'lie'} outside the middle "
        f"{1 - UNUSUAL_SHARE:.0%} of such replicas; chance alone would put about "
        f"{number(found.expected, 10)} there." + FEWER_IS_USUAL * found.has_too_few_unusual
    )
    parts = [draws.replicas(found, worst)] * (len(found.rows) > 1)
    yield Columns([*parts, *_surprise_tables(found, rows, len(misfits))])


def _verdict(found: Predictive, worst: list[str], misfits: int) -> Words:
    if misfits:
        named = listed(worst[:FEWEST_SURPRISES]) + " and others" * (misfits > FEWEST_SURPRISES)
        text = (
            f"The model fits {counted(misfits, 'row')} badly, beyond what chance explains: "
            f"{named}. Look for a mistake in the data, or for something that the model leaves out."
        )
        return Words(text, "caution")
    if found.has_too_many_unusual:
        return Words("The rows scatter more widely than the model expects.", "caution")
    return Words("No row is further from the model than chance explains.", "good")


def _surprise_tables(found: Predictive, rows: RowTable, misfits: int) -> Iterator[Table]:
    entries = found.by_surprise[: int(np.clip(misfits, FEWEST_SURPRISES, MOST_SURPRISES))]
    tails, numbers = found.tail[entries], rows.numbers
    cells = [
        [
            rows.caption(row),
            *(number(numbers[key][row]) for key in ("observed", "curve")),
            f"1 in {float(f'{1 / tail:.2g}'):,.0f}",
        ]
        for row, tail in zip(found.rows[entries], tails, strict=True)
        if tail < UNUSUAL_SHARE
    ]
    note = (
        "The chance is that of a replica at least as far out; it can be smaller still for a "
        f"row that no replica reached. Expect about one row at 1 in {len(found.rows):,}."
    )
    if cells:
        headings = [" ".join(rows.names), "observed", "curve", "chance"]
        yield Table("The most surprising rows", headings, cells, note)


def _convergence_blocks(study: Study) -> Iterator[Block]:
    yield Words("Can the computation be relied on?", "heading")
    yield _convergence_verdict(study)
    rows = []
    for key, (name, worst, form, good) in DIAGNOSTICS.items():
        values = [getattr(fit.posterior.diagnostics, key) for fit in study.fits]
        if known := [value for value in values if value is not None and np.isfinite(value)]:
            rows.append([name, format(worst(known), form), good])
    if rows:
        found = f"worst of {len(study.fits):,} fits" if len(study.fits) > 1 else "found"
        yield Table("", ["diagnostic", found, "should be"], rows)
    if len(study.fits) == 1 and study.fits[0].posterior.chains > 1:
        yield from _traces(study.fits[0])


def _convergence_verdict(study: Study) -> Words:
    how = f"{wording.method_text(study)}."
    if study.status == "failed":
        return Words(f"No: the fit failed its checks. {how}", "failed")
    if any(fit.posterior.shortfalls for fit in study.fits):
        return Words(f"With care: see the caution at the top of the page. {how}", "caution")
    if study.is_approximate:
        return Words(f"Only roughly: no check measures an approximation's error. {how}", "caution")
    return Words(f"Yes, it passed every check. {how}", "good")


def _traces(fit: Fit) -> Iterator[Block]:
    model, posterior = fit.model, fit.posterior
    named = {k: v for k, v in own_units(model, posterior.parameters).items() if np.ptp(v) > 0}
    slowest = posterior.diagnostics.slowest
    first = sorted(named, key=lambda name: (name != slowest, name not in model.priors.scales))
    if first:
        yield Words(
            "Each colour is one chain. Chains that agree overlap in an even band, with no drift."
            + f" The slowest to mix was {slowest}." * bool(slowest),
            "aside",
        )
        yield Columns(
            [
                draws.trace(name, named[name], posterior.chains, name in model.priors.scales)
                for name in first[:MOST_TRACES]
            ]
        )


def _left_out_blocks(study: Study) -> Iterator[Block]:
    if not study.left_out:
        return
    groups = sorted(study.left_out, key=lambda out: not out.has_failed)
    rows = [
        [out.group.label, f"{'failed' if out.has_failed else 'too small'}: {out.reason}"]
        for out in groups[:MOST_LEFT_OUT]
    ]
    note = f"The first {len(rows)}; answers.json has all." * (len(rows) < len(groups))
    yield Words(f"{counted(len(groups), 'group')} left out", "heading")
    yield Table("", [groups[0].group.column, "why"], rows, note, text_columns=2)
