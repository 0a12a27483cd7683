"""Results as text for a terminal. Users' words pass through `printable`, and are never markup."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bayesspec.analysis.study import Study
from bayesspec.checks.findings import Finding
from bayesspec.errors import printable
from bayesspec.questions.answer import Answer
from bayesspec.report import blocks, tables, wording
from bayesspec.report.describe import law_text
from bayesspec.report.tables import MOST_ENTRIES, MOST_ROWS

if TYPE_CHECKING:
    from bayesspec.result import Result

type Lines = Iterator[RenderableType]

LEVEL_STYLES = {"note": "cyan", "caution": "yellow", "failed": "bold red"}


def line(words: str, style: str = "", indent: int = 0) -> RenderableType:
    return Padding(Text(printable(words), style), (0, 0, 0, indent), expand=False)


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> RenderableType:
    made = Table(box=None, header_style="dim", pad_edge=False)
    for position, heading in enumerate(headings):
        justify: JustifyMethod = "left" if position < text_columns else "right"
        made.add_column(Text(printable(heading)), justify=justify, overflow="fold")
    for row in rows:
        made.add_row(*(Text(printable(cell)) for cell in row))
    return Padding(made, (0, 0, 0, 2), expand=False)


def show(lines: Iterable[RenderableType], console: Console | None = None) -> None:
    console = console or Console(highlight=False, emoji=False)
    with console.capture() as captured:
        for renderable in lines:
            console.print(renderable)
    text = "".join(f"{each.rstrip()}\n" for each in captured.get().splitlines())
    console.file.write(text)
    console.file.flush()


def result_text(result: "Result") -> str:
    file = io.StringIO()
    show(result_lines(result), Console(file=file, width=100, force_jupyter=False))
    return file.getvalue()


def result_lines(result: "Result") -> Lines:
    study = result.study
    yield line(result.title, "bold")
    general = [finding for finding in result.findings if finding.answer is None]
    if result.status == "failed":
        yield ""
        yield line(wording.UNTRUSTED, "bold red")
    if general:
        yield ""
        yield from finding_lines(general, indent=0)
    for name, answer in study.answers.items():
        yield ""
        yield from answer_lines(answer, study.spec.inference.interval, study.is_approximate)
        yield from finding_lines(finding for finding in study.findings if finding.answer == name)
    for section in (_alternative_lines(result), _forecast_lines(study), _estimate_lines(study)):
        if lines := list(section):
            yield from ("", *lines)
    yield ""
    yield line(wording.method_text(study), "dim")


def finding_lines(findings: Iterable[Finding], indent: int = 2) -> Lines:
    for finding in findings:
        words = f"{finding.level}: {finding.message} {finding.help}"
        yield line(words, LEVEL_STYLES[finding.level], indent)


def answer_lines(answer: Answer, interval: float, is_approximate: bool) -> Lines:
    yield line(wording.labelled(wording.wording_of(answer), is_approximate), "bold")
    if not answer.is_single:
        if answer.question.fdr:
            yield line(wording.passing_text(answer), "bold green", 2)
        most = MOST_ENTRIES if len(answer.ids) > MOST_ROWS else MOST_ROWS
        entries = wording.leading_entries(answer, most)
        yield from _table_lines(tables.entry_table(answer, entries, interval))
        return
    yield line(wording.sentence(answer, interval), "bold green", 2)
    if doubts := wording.doubts_of(answer):
        yield line(" ".join(f"{name}: {text}." for name, text in doubts.items()), indent=2)
    if found := wording.contributions_of(answer):
        yield line(wording.contributors_text(found), indent=2)
        if found.split:
            yield line(wording.split_text(found), indent=2)


def _table_lines(made: blocks.Table, is_approximate: bool = False) -> Lines:
    if made.title:
        yield line(wording.labelled(made.title, is_approximate), "bold")
    yield table(made.headings, made.rows, made.text_columns)
    if made.note:
        yield line(made.note, "dim", 2)


def _alternative_lines(result: "Result") -> Lines:
    if not result.alternatives:
        return
    singles = [name for name, answer in result.answers.items() if answer.is_single]
    rows = [
        [
            tables.model_name(name, study),
            *(tables.cell(wording.headline, study.answers.get(question)) for question in singles),
            tables.loo_gain_text(name, result.loo.get(name)),
        ]
        for name, study in result.studies.items()
    ]
    headings = ["", *singles, "LOO gain"]
    yield from _table_lines(blocks.Table("Alternatives", headings, rows, tables.LOO_MEANING))


def _forecast_lines(study: Study) -> Lines:
    if study.forecasts:
        yield from _table_lines(tables.forecast_table(study, study.forecasts), study.is_approximate)
    if study.scores:
        scores = tables.score_table(study.scores, study.spec.inference.interval)
        yield from ("", *_table_lines(scores, study.is_approximate))


def _estimate_lines(study: Study) -> Lines:
    if study.estimates is None:
        return
    yield from _table_lines(tables.estimate_table(study, study.estimates), study.is_approximate)
    fit = study.fits[0]
    if fit.simulation.is_exact and len(study.estimates.labels) == 1:
        law = law_text(fit.model, *(part[0] for part in fit.simulation.law(np.arange(1))))
        yield line(f"The posterior is {law}.", indent=2)
