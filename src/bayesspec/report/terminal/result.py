"""What `run` and `ask` print."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from rich.console import Console

from bayesspec.analysis.run import Run
from bayesspec.analysis.study import Study
from bayesspec.questions.answer import Answer
from bayesspec.report.tables import listings
from bayesspec.report.tables.answers import answer_listing
from bayesspec.report.tables.estimates import (
    FEW_ROWS,
    estimate_listing,
    forecast_listing,
    group_listing,
    level_lines,
    level_listing,
)
from bayesspec.report.tables.listings import Listing
from bayesspec.report.tables.scores import in_each, loo_gain_text, loo_note, model_name, score_table
from bayesspec.report.terminal.lines import FittedTable, Lines, line, show, table
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.backtest import TITLE, backtest_table, extent_text, verdict_text
from bayesspec.report.words.findings.notices import Notice, notices
from bayesspec.report.words.inputs import input_lines
from bayesspec.report.words.model import law_text
from bayesspec.report.words.run import UNTRUSTED, labelled, method_text, words_of
from bayesspec.report.words.vocabulary import Vocabulary

LEVEL_STYLES = {"note": "cyan", "caution": "yellow", "failed": "bold red"}


def result_text(run: Run) -> str:
    file = io.StringIO()
    show(result_lines(run), Console(file=file, width=100, force_jupyter=False))
    return file.getvalue()


def result_lines(run: Run) -> Lines:
    study = run.study
    words = words_of(study)
    findings = notices(run.findings, words)
    yield line(run.title, "bold")
    yield from (line(text, "dim") for text in input_lines(run.data))
    if run.status == "failed":
        yield from ("", line(UNTRUSTED, "bold red"))
    if general := [finding for finding in findings if finding.answer is None]:
        yield from ("", *finding_lines(general, indent=0))
    for name in study.answers:
        yield from ("", *_stated_lines(state(study, name, words), study.is_approximate))
        yield from finding_lines(finding for finding in findings if finding.answer == name)
    for section in (
        _backtest_lines(run, words),
        _alternative_lines(run),
        *_listing_sections(run, words),
    ):
        if lines := list(section):
            yield from ("", *lines)
    yield from ("", line(method_text(study, words), "dim"))


def finding_lines(findings: Iterable[Notice], indent: int = 2) -> Lines:
    for finding in findings:
        words = f"{finding.level}: {finding.message} {finding.help}"
        yield line(words, LEVEL_STYLES[finding.level], indent)


def answer_lines(
    answer: Answer, interval: float, is_approximate: bool, words: Vocabulary | None = None
) -> Lines:
    return _stated_lines(Stated(answer, words or Vocabulary(), interval), is_approximate)


def _stated_lines(stated: Stated, is_approximate: bool) -> Lines:
    """A question with no text is headed by its code, since the sentence gives it in words."""
    text = stated.answer.question.text
    yield line(labelled(text or stated.code, is_approximate), "bold")
    if text:
        yield line(stated.code, "dim", 2)
    yield line(stated.sentence, "bold green", 2)
    if stated.answer.is_single:
        for facts in filter(None, (stated.doubts, stated.sources)):
            yield line(" ".join(f"{name}: {text}." for name, text in facts.items()), indent=2)
    else:
        yield from _listing_lines(answer_listing(stated), "answers.json")
    if remarks := stated.remarks:
        yield line(" ".join(remarks), indent=2)


def _table_lines(made: listings.TextTable, is_approximate: bool = False) -> Lines:
    if made.title:
        yield line(labelled(made.title, is_approximate), "bold")
    yield table(made.headings, made.rows, made.text_columns)
    if made.note:
        yield line(made.note, "dim", 2)


def _listing_lines(listing: Listing, file: str, is_approximate: bool = False) -> Lines:
    count = len(listing.order) if len(listing.order) <= FEW_ROWS else listing.first
    if listing.title:
        yield line(labelled(listing.title, is_approximate), "bold")
    yield FittedTable(listing.head(count))
    if extent := listing.extent(count):
        yield line(f"{extent} {file} has all.", "dim", 2)
    if listing.note:
        yield line(listing.note, "dim", 2)


def _backtest_lines(run: Run, words: Vocabulary) -> Lines:
    if run.backtest:
        yield line(TITLE, "bold")
        yield line(extent_text(run.backtest, words), "dim", 2)
        yield line(verdict_text(run, run.backtest, words), "bold green", 2)
        yield from _table_lines(backtest_table(run, run.backtest, words))


def _alternative_lines(run: Run) -> Lines:
    if not run.alternatives:
        return
    studies = list(run.studies.values())
    columns = [("", [model_name(*pair) for pair in run.studies.items()])]
    for name in (name for name, answer in run.answers.items() if answer.is_single):
        columns.append((name, in_each(studies, name, Stated.headline)))
    columns.append(("LOO gain", [loo_gain_text(n, run.loo.get(n)) for n in run.studies]))
    made = listings.TextTable.of_columns("Alternatives", columns)
    yield from _table_lines(replace(made, note=loo_note(run.loo)))


def _listing_sections(run: Run, words: Vocabulary) -> Iterator[Lines]:
    study, is_approximate = run.study, run.study.is_approximate
    if study.forecasts:
        yield _listing_lines(forecast_listing(study, words), "forecasts.csv", is_approximate)
    if study.scores:
        yield _table_lines(score_table(run, words), is_approximate)
    for groups in sorted(study.groups.values(), key=lambda table: -len(table.labels))[:1]:
        listing = group_listing(groups, study, words)
        yield _listing_lines(listing, "groups.csv", is_approximate)
    model, levels = study.model, level_lines(study)
    # With one factor and no scatter, every row of a level has the same estimate.
    if len(levels) == len(study.curves) == 1 and not (model.family.scales or model.curve.latents):
        yield _listing_lines(level_listing(levels[0], study, words), "curve.csv", is_approximate)
    # Single trials in groups say nothing that their groups do not.
    elif study.estimates and not (study.groups and np.all(study.estimates.data.get("trials") == 1)):
        yield _estimate_lines(study, words)


def _estimate_lines(study: Study, words: Vocabulary) -> Lines:
    listing, fit = estimate_listing(study, words), study.fits[0]
    yield from _listing_lines(listing, "estimates.csv", study.is_approximate)
    if fit.simulation.is_exact and len(listing.order) == 1:
        law = law_text(
            fit.model, *(part[0] for part in fit.simulation.conjugate_arguments(np.arange(1)))
        )
        yield line(f"The posterior is {law}.", indent=2)
