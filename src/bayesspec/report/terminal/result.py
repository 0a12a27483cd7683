"""What `run` and `ask` print: the answers, the findings and one table, or else everything."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from rich.console import Console, RenderableType

from bayesspec.analysis.run import Run
from bayesspec.analysis.study import Study
from bayesspec.messages import Message
from bayesspec.questions.answer import Answer
from bayesspec.report.tables.answers import answer_listing, split_at_the_list
from bayesspec.report.tables.estimates import (
    FEW_ROWS,
    MOST_ENTRIES,
    estimate_listing,
    forecast_listing,
    group_listing,
    level_lines,
    level_listing,
)
from bayesspec.report.tables.listings import Listing, TextTable
from bayesspec.report.tables.scores import in_each, loo_gain_text, loo_note, model_name, score_table
from bayesspec.report.terminal.lines import FittedTable, Lines, line, show, table
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.backtest import TITLE, backtest_table, extent_text, verdict_text
from bayesspec.report.words.conclusions import conclusion
from bayesspec.report.words.findings.notices import Notice, depends_on_prior, notices
from bayesspec.report.words.inputs import input_lines
from bayesspec.report.words.language import _, said, sentences, speaking
from bayesspec.report.words.model import law_text
from bayesspec.report.words.remarks import dissent, on_the_stored_scale, remarks, sources
from bayesspec.report.words.run import UNTRUSTED, labelled, method_text, words_of
from bayesspec.report.words.vocabulary import Vocabulary

LEVELS = {
    "note": (Message("note: {text}"), "cyan"),
    "caution": (Message("caution: {text}"), "yellow"),
    "failed": (Message("failed: {text}"), "bold red"),
}


def result_text(run: Run, is_verbose: bool = False) -> str:
    file = io.StringIO()
    with speaking(run.spec.words.language):
        lines = [*_result_lines(run, is_verbose)]
    show(lines, Console(file=file, width=100, force_jupyter=False))
    return file.getvalue()


def result_lines(run: Run, is_verbose: bool = False) -> list[RenderableType]:
    with speaking(run.spec.words.language):
        hint = [] if is_verbose else [line(_("`--verbose` prints every table."), "dim")]
        return [*_result_lines(run, is_verbose), *hint]


def saved_text(run: Run, path: Path) -> str:
    with speaking(run.spec.words.language):
        return _("Results: {path}", path=path)


def answer_lines(
    answer: Answer, interval: float, is_approximate: bool, words: Vocabulary, is_verbose: bool
) -> list[RenderableType]:
    """Of an answer that carries its findings, as one from `ask` does."""
    stated, findings = Stated(answer, words, interval), answer.findings
    with speaking(words.language):
        lines = _answer_lines(stated, findings, is_approximate, is_verbose, has_table=True)
        return [*lines, *_finding_lines(findings)]


def _result_lines(run: Run, is_verbose: bool) -> Lines:
    study, words = run.study, words_of(run.study)
    findings = notices(run.findings, words)
    yield line(said(run.title), "bold")
    yield from (line(text, "dim") for text in input_lines(run.data))
    if run.status == "failed":
        yield from ("", line(said(UNTRUSTED), "bold red"))
    if general := [finding for finding in findings if finding.answer is None]:
        yield from ("", *_finding_lines(general, indent=0))
    tabled = [name for name, answer in study.answers.items() if not answer.is_single]
    for name in study.answers:
        stated, own = state(study, name, words), [f for f in findings if f.answer == name]
        has_table = is_verbose or name in tabled[:1]
        yield from ("", *_answer_lines(stated, own, study.is_approximate, is_verbose, has_table))
        yield from (line(text, indent=2) for text in dissent(run, stated))
        yield from _finding_lines(own)
    if run.backtest:
        yield from ("", line(said(TITLE), "bold"))
        yield line(extent_text(run.backtest, words), "dim", 2)
        yield line(verdict_text(run, run.backtest, words), "bold green", 2)
    tables = _tables(run, words, is_verbose)
    for lines in tables if is_verbose else islice(tables, not tabled):
        yield from lines
    yield from ("", line(method_text(study, words), "dim"))


def _finding_lines(findings: Iterable[Notice], indent: int = 2) -> Lines:
    for finding in findings:
        template, style = LEVELS[finding.level]
        yield line(_(template, text=sentences(finding.message, finding.help)), style, indent)


def _answer_lines(
    stated: Stated,
    findings: Sequence[Notice],
    is_approximate: bool,
    is_verbose: bool,
    has_table: bool,
) -> Lines:
    """A question with no text is headed by its code, since the sentence gives it in words."""
    answer, text = stated.answer, stated.answer.question.text
    yield line(labelled(text or stated.code, is_approximate), "bold")
    if text and is_verbose:
        yield line(stated.code, "dim", 2)
    yield line(conclusion(stated), "bold green", 2)
    if answer.is_single:
        priors = stated.prior_range if is_verbose or depends_on_prior(findings) else {}
        doubts = priors | (stated.error if is_verbose or stated.is_rough else {})
        for facts in filter(None, (doubts, sources(stated))):
            texts = (_("{name}: {text}.", name=name, text=own) for name, own in facts.items())
            yield line(sentences(*texts), indent=2)
    elif has_table:
        listing = answer_listing(stated, depends_on_prior(findings))
        columns = [column for column in listing.columns if is_verbose or not column.is_detail]
        listing = replace(listing, columns=columns)
        passing = split_at_the_list(listing, answer)[0] if answer.question.fdr else None
        yield from _listing_lines(passing or listing, "answers.json", is_verbose)
    if aside := sentences(remarks(stated), on_the_stored_scale(stated)):
        yield line(aside, indent=2)


def _tables(run: Run, words: Vocabulary, is_verbose: bool) -> Iterator[Iterable[RenderableType]]:
    """Those besides the answers' own, from the one that says most."""
    study, is_approximate = run.study, run.study.is_approximate
    if run.backtest:
        yield _table_lines(backtest_table(run, run.backtest, words))
    if study.scores:
        yield "", *_table_lines(score_table(run, words), is_approximate)
    if run.alternatives:
        yield "", *_table_lines(_alternative_table(run))
    for listing, file in _listings(study, words):
        yield "", *_listing_lines(listing, file, is_verbose, is_approximate)


def _listings(study: Study, words: Vocabulary) -> Iterator[tuple[Listing, str]]:
    """Each with the file that has all of it."""
    if study.forecasts:
        yield forecast_listing(study, words), "forecasts.csv"
    for groups in sorted(study.groups.values(), key=lambda table: -len(table.labels))[:1]:
        yield group_listing(groups, study, words), "groups.csv"
    model, levels = study.model, level_lines(study)
    # With one factor and no scatter, every row of a level has the same estimate.
    if len(levels) == len(study.curves) == 1 and not (model.family.scales or model.curve.latents):
        yield level_listing(levels[0], study, words), "curve.csv"
    # Single trials in groups say nothing that their groups do not.
    elif study.estimates and not (study.groups and np.all(study.estimates.data.get("trials") == 1)):
        listing, fit = estimate_listing(study, words), study.fits[0]
        if fit.simulation.is_exact and len(listing.order) == 1:
            arguments = (part[0] for part in fit.simulation.conjugate_arguments(np.arange(1)))
            law = law_text(fit.model, *arguments)
            listing = replace(listing, note=_("The posterior is {law}.", law=law))
        yield listing, "estimates.csv"


def _alternative_table(run: Run) -> TextTable:
    studies = list(run.studies.values())
    columns = [("", [model_name(*pair) for pair in run.studies.items()])]
    for name in (name for name, answer in run.answers.items() if answer.is_single):
        columns.append((name, in_each(studies, name, Stated.headline)))
    columns.append((_("LOO gain"), [loo_gain_text(n, run.loo.get(n)) for n in run.studies]))
    return replace(TextTable.of_columns(_("Alternatives"), columns), note=loo_note(run.loo))


def _table_lines(made: TextTable, is_approximate: bool = False) -> Lines:
    if made.title:
        yield line(labelled(made.title, is_approximate), "bold")
    yield table(made.headings, made.rows, made.text_columns)
    if made.note:
        yield line(made.note, "dim", 2)


def _listing_lines(
    listing: Listing, file: str, is_verbose: bool, is_approximate: bool = False
) -> Lines:
    count = len(listing.order)
    count = count if is_verbose and count <= FEW_ROWS else min(count, MOST_ENTRIES)
    if listing.title:
        yield line(labelled(listing.title, is_approximate), "bold")
    yield FittedTable(listing.head(count))
    if extent := listing.extent(count):
        yield line(sentences(extent, _("{file} has all.", file=file)), "dim", 2)
    if listing.note:
        yield line(listing.note, "dim", 2)
