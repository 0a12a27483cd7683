"""Tables that the terminal and the HTML report share."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.forecast import Scores
from bayesspec.analysis.study import RowTable, Study
from bayesspec.checks.loo import Loo
from bayesspec.model.model import Model
from bayesspec.questions.answer import Answer
from bayesspec.report import wording
from bayesspec.report.blocks import Table
from bayesspec.report.describe import prior_lines
from bayesspec.report.numerals import number

MOST_ROWS, MOST_ENTRIES = 30, 12
MAIN_MODEL, NO_ANSWER = "this model", "–"
PREDICTORS = {"model": MAIN_MODEL, "raw": "each row's own past", "pooled": "all rows pooled"}
LOO_MEANING = "LOO gain: how much better it predicts a row that is left out, in log points."


def entry_table(answer: Answer, entries: NDArray, interval: float) -> Table:
    """An answer for each of some rows or groups."""
    columns = [
        (" ".join(answer.id_columns), wording.entry_names(answer, entries)),
        (answer.kind, [wording.headline(answer, i) for i in entries]),
    ]
    if not wording.is_constant(answer):
        if answer.kind == "estimate":
            ranges = [wording.interval_text(answer, i) for i in entries]
            columns.append((range_heading(interval), ranges))
        if not all(wording.is_exact(answer, i) for i in entries):
            columns.append(("Monte Carlo error", [wording.error_text(answer, i) for i in entries]))
        if answer.sensitivity:
            others = [wording.prior_range_text(answer, i) or "" for i in entries]
            columns.append(("under other priors", others))
    note = _part_of(len(entries), len(answer.ids), "answers.json")
    if (tied := wording.count_tied(answer)) > len(entries):
        note = f"{len(entries):,} of the {tied:,} that tie for the highest; answers.json has all."
    return replace(
        Table.of_columns("", columns),
        note=note,
        bars=answer.columns["value"][entries].tolist() if answer.kind == "probability" else (),
    )


def range_heading(interval: float) -> str:
    return f"{wording.share_text(interval)} range"


def estimate_table(study: Study, rows: RowTable, most: int = MOST_ENTRIES) -> Table:
    wanted = {
        "observed": ("observed",),
        "curve": ("curve",),
        "estimate": ("estimate",),
        range_heading(study.spec.inference.interval): ("lower", "upper"),
    }
    if study.fits[0].model.is_fixed:
        wanted = {"prior mean" if k == "curve" else k: keys for k, keys in wanted.items()}
    return _row_table("Estimates", rows, wanted, most, "estimates.csv")


def forecast_table(study: Study, rows: RowTable, most: int = MOST_ENTRIES) -> Table:
    heading = range_heading(study.spec.inference.interval)
    wanted = {
        "true value": ("estimate",),
        heading: ("lower", "upper"),
        f"outcome's {heading}": ("observed_lower", "observed_upper"),
        "outcome": ("observed",),
    }
    return _row_table("Forecasts", rows, wanted, most, "forecasts.csv")


def _row_table(
    title: str, rows: RowTable, wanted: Mapping[str, tuple[str, ...]], most: int, file: str
) -> Table:
    numbers, count = rows.numbers, len(rows.labels)
    ranked = np.argsort(-numbers["estimate"], kind="stable")
    picks = np.arange(count) if count <= max(most, MOST_ROWS) else ranked[:most]
    doubt = float(np.median(numbers["sd"][picks]))
    is_outside = numbers.get("extrapolated", np.zeros(count, bool))
    names = [rows.caption(i) + " (extrapolated)" * bool(is_outside[i]) for i in picks]
    columns = [
        (heading, [" to ".join(number(numbers[key][i], doubt) for key in keys) for i in picks])
        for heading, keys in wanted.items()
        if np.isfinite(numbers[keys[0]][picks]).any()
    ]
    table = Table.of_columns(title, [(" ".join(rows.names), names), *columns])
    return replace(table, note=_part_of(len(picks), count, file))


def _part_of(shown: int, count: int, file: str) -> str:
    return f"The highest {shown:,} of {count:,}; {file} has all." if shown < count else ""


def score_table(scores: Scores, interval: float) -> Table:
    rows = [
        [
            PREDICTORS[name],
            number(score["squared_error"]),
            number(score["log_score"]),
            f"{score['coverage']:.0%}",
        ]
        for name, score in scores.items()
    ]
    note = (
        "A lower squared error and a higher log score are better. Coverage is the share of "
        f"outcomes inside their range, and should be near {wording.share_text(interval)}."
    )
    headings = ["forecast by", "squared error", "log score", "coverage"]
    return Table("How good were the forecasts?", headings, rows, note)


def model_name(name: str | None, study: Study) -> str:
    untrusted = " (untrusted)" * (study.status == "failed")
    return wording.labelled(name or MAIN_MODEL, study.is_approximate) + untrusted


def cell(text_of: Callable[[Answer], str], answer: Answer | None) -> str:
    """An alternative may be unable to answer a question: a straight line has no peak."""
    return text_of(answer) if answer else NO_ANSWER


def loo_gain_text(name: str | None, loo: Loo | None) -> str:
    if name is None:
        return ""
    return f"{loo.difference:+,.1f} ± {loo.difference_se:,.1f}" if loo else "not comparable"


def prior_table(model: Model) -> Table:
    rows = [
        [each.parameter, each.prior + " (default)" * each.is_default, each.implies]
        for each in prior_lines(model)
    ]
    headings = ["parameter", "prior", "implies, with 90% probability"]
    return Table("Priors", headings, rows, text_columns=3)
