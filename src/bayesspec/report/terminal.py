"""Results as text for a terminal. Users' words pass through `printable`, and are never markup."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bayesspec.analysis.run import Run
from bayesspec.analysis.study import Study
from bayesspec.errors import printable
from bayesspec.questions.answer import Answer
from bayesspec.report import backtest, listings, tables, wording
from bayesspec.report.describe import law_text
from bayesspec.report.entries import answer_listing
from bayesspec.report.findings import Notice, notices
from bayesspec.report.inputs import input_lines
from bayesspec.report.listings import Listing
from bayesspec.report.stated import Stated
from bayesspec.report.vocabulary import Vocabulary

type Lines = Iterator[RenderableType]

LEVEL_STYLES = {"note": "cyan", "caution": "yellow", "failed": "bold red"}
NAME_WIDTH, SHORT_HEADING, GAP, FEWEST_COLUMNS = 44, 18, 2, 3


def line(words: str, style: str = "", indent: int = 0) -> RenderableType:
    return Padding(Text(printable(words), style), (0, 0, 0, indent), expand=False)


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1
) -> RenderableType:
    """Names and headings wrap where the terminal is narrow, and numbers do not."""
    made = Table(box=None, header_style="dim", pad_edge=False)
    for position, heading in enumerate(headings):
        justify: JustifyMethod = "left" if position < text_columns else "right"
        widest = max(map(cell_len, [*heading.split(), *(row[position] for row in rows), ""]))
        least = widest if position >= text_columns else None
        made.add_column(Text(printable(heading)), justify=justify, overflow="fold", min_width=least)
    for row in rows:
        made.add_row(*(Text(printable(cell)) for cell in row))
    return Padding(made, (0, 0, 0, 2), expand=False)


def show(lines: Iterable[RenderableType], console: Console | None = None) -> None:
    console = console or Console(highlight=False, emoji=False)
    if console.legacy_windows:  # It takes no escape codes, so rich must draw each line itself.
        for renderable in lines:
            console.print(renderable)
        return
    with console.capture() as captured:
        for renderable in lines:
            console.print(renderable)
    text = "".join(f"{each.rstrip()}\n" for each in captured.get().splitlines())
    console.file.write(text)
    console.file.flush()


def result_text(run: Run) -> str:
    file = io.StringIO()
    show(result_lines(run), Console(file=file, width=100, force_jupyter=False))
    return file.getvalue()


def result_lines(run: Run) -> Lines:
    study = run.study
    words = tables.words_of(study)
    findings = notices(run.findings, words)
    yield line(run.title, "bold")
    yield from (line(text, "dim") for text in input_lines(run.data))
    if run.status == "failed":
        yield from ("", line(wording.UNTRUSTED, "bold red"))
    if general := [finding for finding in findings if finding.answer is None]:
        yield from ("", *finding_lines(general, indent=0))
    for name in study.answers:
        yield from ("", *_stated_lines(tables.state(study, name, words), study.is_approximate))
        yield from finding_lines(finding for finding in findings if finding.answer == name)
    for section in (
        _backtest_lines(run, words),
        _alternative_lines(run),
        *_listing_sections(run, words),
    ):
        if lines := list(section):
            yield from ("", *lines)
    yield from ("", line(wording.method_text(study, words), "dim"))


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
    yield line(wording.labelled(text or stated.code, is_approximate), "bold")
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
        yield line(wording.labelled(made.title, is_approximate), "bold")
    yield table(made.headings, made.rows, made.text_columns)
    if made.note:
        yield line(made.note, "dim", 2)


@dataclass(frozen=True)
class _Fitted:
    """A table with as many of its first columns as fit, since a terminal would break numbers."""

    made: listings.TextTable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Lines:
        headings, rows = self.made.headings, self.made.rows
        columns = zip(headings, *rows, strict=True)
        name, *widths = (
            max(map(cell_len, [head[:SHORT_HEADING], *cells])) for head, *cells in columns
        )
        ends = accumulate((width + GAP for width in widths), initial=GAP + min(name, NAME_WIDTH))
        count = max(sum(end <= options.max_width for end in ends), FEWEST_COLUMNS)
        yield table(headings[:count], [row[:count] for row in rows])


def _listing_lines(listing: Listing, file: str, is_approximate: bool = False) -> Lines:
    count = len(listing.order) if len(listing.order) <= tables.FEW_ROWS else listing.first
    if listing.title:
        yield line(wording.labelled(listing.title, is_approximate), "bold")
    yield _Fitted(listing.head(count))
    if extent := listing.extent(count):
        yield line(f"{extent} {file} has all.", "dim", 2)
    if listing.note:
        yield line(listing.note, "dim", 2)


def _backtest_lines(run: Run, words: Vocabulary) -> Lines:
    if run.backtest:
        yield line(backtest.TITLE, "bold")
        yield line(backtest.extent_text(run.backtest, words), "dim", 2)
        yield line(backtest.verdict_text(run, run.backtest, words), "bold green", 2)
        yield from _table_lines(backtest.score_table(run, run.backtest, words))


def _alternative_lines(run: Run) -> Lines:
    if not run.alternatives:
        return
    studies = list(run.studies.values())
    columns = [("", [tables.model_name(*pair) for pair in run.studies.items()])]
    for name in (name for name, answer in run.answers.items() if answer.is_single):
        columns.append((name, tables.in_each(studies, name, Stated.headline)))
    columns.append(("LOO gain", [tables.loo_gain_text(n, run.loo.get(n)) for n in run.studies]))
    made = listings.TextTable.of_columns("Alternatives", columns)
    yield from _table_lines(replace(made, note=tables.loo_note(run.loo)))


def _listing_sections(run: Run, words: Vocabulary) -> Iterator[Lines]:
    study, is_approximate = run.study, run.study.is_approximate
    if study.forecasts:
        yield _listing_lines(tables.forecast_listing(study, words), "forecasts.csv", is_approximate)
    if study.scores:
        yield _table_lines(tables.score_table(run, words), is_approximate)
    for groups in sorted(study.groups.values(), key=lambda table: -len(table.labels))[:1]:
        listing = tables.group_listing(groups, study, words)
        yield _listing_lines(listing, "groups.csv", is_approximate)
    model, levels = study.model, tables.level_lines(study)
    # With one factor and no scatter, every row of a level has the same estimate.
    if len(levels) == len(study.curves) == 1 and not (model.family.scales or model.curve.latents):
        yield _listing_lines(
            tables.level_listing(levels[0], study, words), "curve.csv", is_approximate
        )
    # Single trials in groups say nothing that their groups do not.
    elif study.estimates and not (study.groups and np.all(study.estimates.data.get("trials") == 1)):
        yield _estimate_lines(study, words)


def _estimate_lines(study: Study, words: Vocabulary) -> Lines:
    listing, fit = tables.estimate_listing(study, words), study.fits[0]
    yield from _listing_lines(listing, "estimates.csv", study.is_approximate)
    if fit.simulation.is_exact and len(listing.order) == 1:
        law = law_text(
            fit.model, *(part[0] for part in fit.simulation.conjugate_arguments(np.arange(1)))
        )
        yield line(f"The posterior is {law}.", indent=2)
