"""Phrases about a run as a whole, which the terminal and the page share."""

from collections.abc import Sequence

from bayesspec.analysis.study import Study
from bayesspec.data.rows import Rows
from bayesspec.engines.capabilities import ENGINES
from bayesspec.messages import Message
from bayesspec.report.words.language import _, ngettext, with_aside
from bayesspec.report.words.vocabulary import Vocabulary

UNTRUSTED = Message("This fit cannot be trusted. Do not quote the numbers below.")


def labelled(title: str, is_approximate: bool) -> str:
    return with_aside(title, _("approximate") * is_approximate)


def share_text(share: float) -> str:
    return f"{share * 100:g}%"


def range_heading(interval: float) -> str:
    return _("{share} range", share=share_text(interval))


def separately_text(groups: int, column: str) -> str:
    return _(
        "It is fitted to each of the {count:,} values of {column} alone. "
        "Defaults follow each group's data; these are the first one's.",
        count=groups,
        column=column,
    )


def counted_rows(parts: Sequence[Rows], words: Vocabulary) -> str:
    written, total = sum(map(len, parts)), sum(rows.frequencies.sum() for rows in parts)
    aside = _("standing for {count:,.0f}", count=total) if total != written else ""
    return with_aside(words.counted(written), aside)


def method_text(study: Study, words: Vocabulary) -> str:
    fits, rows = study.fits, counted_rows([fit.model.rows for fit in study.fits], words)
    if fits.column:
        rows = ngettext(
            "{rows} in {count:,} separate fit",
            "{rows} in {count:,} separate fits",
            len(fits),
            rows=rows,
        )
    how = _("closed form") if fits[0].simulation.is_exact else ENGINES[study.engine].method
    engine = with_aside(study.engine, how)
    if others := [fit.posterior.engine for fit in fits if fit.posterior.engine != study.engine]:
        engine = _(
            "{engine}, {others} for {count:,} of them",
            engine=engine,
            others=sorted({*others}),
            count=len(others),
        )
    return _(
        "{rows}; engine {engine}; {draws:,} draws; seed {seed}",
        rows=rows,
        engine=engine,
        draws=min(fit.posterior.draws for fit in fits),
        seed=study.spec.inference.seed,
    )


def words_of(study: Study) -> Vocabulary:
    return Vocabulary.of(study.spec, study.model)
