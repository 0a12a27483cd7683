"""Results as text for a terminal. Users' words pass through `printable`, and are never markup."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bayesspec.analysis.study import RowTable, Study
from bayesspec.checks.findings import Finding
from bayesspec.errors import listed
from bayesspec.model.describe import law_text
from bayesspec.numerals import number, percent
from bayesspec.questions.answer import Answer
from bayesspec.report import wording
from bayesspec.report.problems import printable

if TYPE_CHECKING:
    from bayesspec.result import Result

type Lines = Iterator[RenderableType]

MOST_ROWS, MOST_ENTRIES, MOST_CONTRIBUTORS = 30, 12, 4
LEVEL_STYLES = {"note": "cyan", "caution": "yellow", "failed": "bold red"}


def line(words: str, style: str = "", indent: int = 0) -> RenderableType:
    return Padding(Text(printable(words), style), (0, 0, 0, indent), expand=False)


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> RenderableType:
    made = Table(box=None, header_style="dim", pad_edge=False)
    for position, heading in enumerate(headings):
        justify = "left" if position < text_columns else "right"
        made.add_column(Text(printable(heading)), justify=justify, overflow="fold")  # type: ignore[arg-type]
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
        yield line("This fit cannot be trusted. Do not quote the numbers below.", "bold red")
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
    yield line(wording.wording_of(answer) + " (approximate)" * is_approximate, "bold")
    if not answer.is_single:
        yield from _entry_lines(answer, interval)
        return
    yield line(wording.sentence(answer, interval), "bold green", 2)
    notes = [f"Monte Carlo error: {wording.error_text(answer)}."]
    if under_priors := wording.prior_range_text(answer):
        notes.append(f"Under other priors: {under_priors}.")
    yield line(" ".join(notes), indent=2)
    for found in (d.contributions for d in answer.details if d.contributions and answer.value > 0):
        leaders = [i for i in np.argsort(-found.values)[:MOST_CONTRIBUTORS] if found.values[i] > 0]
        shares = ", ".join(f"{found.labels[i]} ({percent(found.values[i])})" for i in leaders)
        yield line(f"Most of it comes from {shares}.", indent=2)
        if found.split:
            parts = sorted(found.split.items(), key=lambda part: -part[1])
            yield line(f"By part: {listed(f'{k} {percent(v)}' for k, v in parts)}.", indent=2)


def _entry_lines(answer: Answer, interval: float) -> Lines:
    entries = wording.leading_entries(
        answer, MOST_ENTRIES if len(answer.ids) > MOST_ROWS else MOST_ROWS
    )
    columns = {" ".join(answer.id_columns): [str(label) for label in answer.labels[entries]]}
    columns[answer.kind] = [wording.headline(answer, i) for i in entries]
    if answer.kind == "estimate":
        columns[f"{interval * 100:g}% range"] = [wording.interval_text(answer, i) for i in entries]
    columns["Monte Carlo error"] = [wording.error_text(answer, i) for i in entries]
    if answer.sensitivity:
        columns["under other priors"] = [wording.prior_range_text(answer, i) or "" for i in entries]
    if answer.question.fdr:
        yield line(wording.passing_text(answer), "bold green", 2)
    yield table(list(columns), zip(*columns.values(), strict=True))
    if len(entries) < len(answer.ids):
        yield line(
            f"The highest {len(entries)} of {len(answer.ids):,}; answers.json has all.", "dim", 2
        )


def _alternative_lines(result: "Result") -> Lines:
    if not result.alternatives:
        return
    studies: Mapping[str | None, Study] = {None: result.study, **result.alternatives}
    singles = [name for name, answer in result.answers.items() if answer.is_single]

    def cells(name: str | None, study: Study) -> list[str]:
        loo = result.loo.get(name)
        difference = f"{loo.difference:+.1f} ± {loo.difference_se:.1f}" if loo else "not comparable"
        doubt = " (approximate)" * study.is_approximate + " (untrusted)" * (
            study.status == "failed"
        )
        answers = (wording.headline(study.answers[question]) for question in singles)
        return [(name or "this model") + doubt, *answers, difference if name else ""]

    yield line("Alternatives", "bold")
    yield table(["", *singles, "LOO gain"], (cells(*pair) for pair in studies.items()))
    yield line(
        "LOO gain: how much better it predicts a row that is left out, in log points.", "dim", 2
    )


def _forecast_lines(study: Study) -> Lines:
    if study.forecasts is None:
        return
    columns = {"estimate": "true value", "range": "", "observed": "outcome"}
    yield from _row_lines("Forecasts", study, study.forecasts, columns, "forecasts.csv")
    if study.scores:
        headings = ["forecast by", "squared error", "log score", "coverage"]
        rows = [
            [name, number(s["squared_error"]), number(s["log_score"]), f"{s['coverage']:.0%}"]
            for name, s in study.scores.items()
        ]
        yield from ("", table(headings, rows))


def _estimate_lines(study: Study) -> Lines:
    if study.estimates is None:
        return
    columns = {"observed": "observed", "curve": "curve", "estimate": "estimate", "range": ""}
    yield from _row_lines("Estimates", study, study.estimates, columns, "estimates.csv")
    fit = study.fits[0]
    if fit.simulation.is_exact and len(study.estimates.labels) == 1:
        law = law_text(fit.model, *(part[0] for part in fit.simulation.law(np.arange(1))))
        yield line(f"The posterior is {law}.", indent=2)


def _row_lines(
    title: str, study: Study, rows: RowTable, wanted: Mapping[str, str], file: str
) -> Lines:
    numbers, count = rows.numbers, len(rows.labels)
    picks = (
        np.arange(count) if count <= MOST_ROWS else np.argsort(-numbers["estimate"])[:MOST_ENTRIES]
    )
    doubt = float(np.median(numbers["sd"][picks]))
    columns = {" ".join(rows.names): [rows.caption(i) for i in picks]}
    for key, heading in wanted.items():
        if key == "range":
            ends = zip(numbers["lower"][picks], numbers["upper"][picks], strict=True)
            heading = f"{study.spec.inference.interval * 100:g}% range"
            columns[heading] = [
                f"{number(low, doubt)} to {number(high, doubt)}" for low, high in ends
            ]
        elif np.isfinite(numbers[key][picks]).any():
            columns[heading] = [number(value, doubt) for value in numbers[key][picks]]
    yield line(title + " (approximate)" * study.is_approximate, "bold")
    yield table(list(columns), zip(*columns.values(), strict=True))
    if len(picks) < count:
        yield line(f"The highest {len(picks)} of {count:,}; {file} has all.", "dim", 2)
