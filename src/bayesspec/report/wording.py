"""Phrases about a run as a whole, which the terminal and the page share."""

from collections.abc import Sequence

from bayesspec.analysis.study import Study
from bayesspec.data.rows import Rows
from bayesspec.engines.capabilities import ENGINES
from bayesspec.report.numerals import counted
from bayesspec.report.vocabulary import YEARS, Vocabulary

UNTRUSTED = "This fit cannot be trusted. Do not quote the numbers below."


def labelled(title: str, is_approximate: bool) -> str:
    return title + " (approximate)" * is_approximate


def share_text(share: float) -> str:
    return f"{share * 100:g}%"


def range_heading(interval: float) -> str:
    return f"{share_text(interval)} range"


def in_a_sentence(label: str, noun: str) -> str:
    """A bare code needs its noun, as in "hospital 17". A year does not."""
    is_code = label.isdecimal() and not (len(label) == 4 and YEARS[0] < int(label) < YEARS[1])
    return f"{noun} {label}" if is_code or len(label) == 1 else label


def separately_text(groups: int, column: str) -> str:
    return (
        f"It is fitted to each of the {groups:,} values of {column} alone. "
        "Defaults follow each group's data; these are the first one's."
    )


def counted_rows(parts: Sequence[Rows], words: Vocabulary) -> str:
    written, total = sum(map(len, parts)), sum(rows.frequencies.sum() for rows in parts)
    return words.counted(written) + f" (standing for {total:,.0f})" * bool(total != written)


def method_text(study: Study, words: Vocabulary) -> str:
    fits, draws = study.fits, min(fit.posterior.draws for fit in study.fits)
    groups = f" in {counted(len(fits), 'separate fit')}" if fits.column else ""
    how = "closed form" if fits[0].simulation.is_exact else ENGINES[study.engine].method
    others = [fit.posterior.engine for fit in fits if fit.posterior.engine != study.engine]
    rows = counted_rows([fit.model.rows for fit in fits], words)
    return (
        f"{rows}{groups}; engine {study.engine} ({how})"
        + (f", {' or '.join(sorted({*others}))} for {len(others):,} of them" if others else "")
        + f"; {draws:,} draws; seed {study.spec.inference.seed}"
    )
