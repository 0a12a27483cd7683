"""Sentences that the terminal and the HTML report share."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.study import RowTable, Study
from bayesspec.checks.cautions import range_under_priors
from bayesspec.data.cleaning import Step
from bayesspec.data.reading.files import Source
from bayesspec.engines.capabilities import ENGINES
from bayesspec.errors import listed
from bayesspec.questions.answer import Answer, Contributions
from bayesspec.report.numerals import FINEST_SHARE, counted, number, one_digit, percent
from bayesspec.report.paraphrase import paraphrase

ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16"}
UNTRUSTED = "This fit cannot be trusted. Do not quote the numbers below."
MOST_CONTRIBUTORS = 4


def wording_of(answer: Answer) -> str:
    return str(answer.question.text or expression_of(answer))


def expression_of(answer: Answer) -> str:
    limits = _limits(answer)
    return answer.question.ask + (f" ({'; '.join(limits)})" if limits else "")


def _limits(answer: Answer) -> list[str]:
    question = answer.question
    stated = {"where": question.where, "per": ", ".join(question.per)}
    limits = [f"{key} {value}" for key, value in stated.items() if value]
    return limits + ["forecast rows"] * (question.rows == "forecast")


def labelled(title: str, is_approximate: bool) -> str:
    return title + " (approximate)" * is_approximate


def share_text(share: float) -> str:
    return f"{share * 100:g}%"


def is_exact(answer: Answer, entry: int = 0) -> bool:
    """Closed forms have no error; a sampled 0 or 1 has none either, but is only a bound."""
    value, mcse = answer.columns["value"][entry], answer.columns["mcse"][entry]
    return bool(mcse == 0 and (answer.kind == "estimate" or 0 < value < 1))


def is_constant(answer: Answer) -> bool:
    """Whether it follows from the data alone, as a likelihood does."""
    columns = answer.columns
    return (
        answer.kind == "estimate"
        and not columns["mcse"].any()
        and np.array_equal(columns["lower"], columns["upper"])
        and all(detail.draws is None for detail in answer.details)
    )


def shown(answer: Answer, value: float, entry: int = 0) -> str:
    """One of the entry's values, to as many digits as mean something."""
    if np.isnan(value):
        return "not assessed"
    if answer.kind == "probability":
        return percent(value)
    width = answer.columns["upper"][entry] - answer.columns["lower"][entry]
    if width == 0 and float(value).is_integer() and abs(value) < 1e15:
        return f"{value:,.0f}"
    return number(value, answer.doubts[entry])


def headline(answer: Answer, entry: int = 0) -> str:
    return shown(answer, answer.columns["value"][entry], entry)


def interval_text(answer: Answer, entry: int = 0) -> str:
    ends = [float(answer.columns[end][entry]) for end in ("lower", "upper")]
    is_count = all(end.is_integer() and abs(end) < 1e15 for end in ends)
    return " to ".join(f"{end:,.0f}" if is_count else shown(answer, end, entry) for end in ends)


def sentence(answer: Answer, interval: float) -> str:
    """A single answer, in plain words."""
    subject, value = paraphrase(answer.question.ask), headline(answer)
    if answer.kind == "probability":
        return f"The probability is {value}{f' that {subject}' if subject else ''}."
    opening = subject[0].upper() + subject[1:] if subject else None
    if is_constant(answer):
        return f"{opening or 'The value'} is {value}."
    estimate = f"{opening} is about {value}" if opening else f"The best estimate is {value}"
    median = " (the median)" * (answer.statistic == "median")
    chance = f"{share_text(interval)} probability"
    return f"{estimate}{median}; with {chance} it is in the range {interval_text(answer)}."


def summary_of_entries(answer: Answer) -> str:
    """An answer for each row or group, in plain words."""
    best, subject = int(answer.columns["value"].argmax()), paraphrase(answer.question.ask)
    if answer.kind == "probability":
        subject = f"the probability that {subject}" if subject else "the probability"
    opening = f"Among {counted(len(answer.ids), _entry_noun(answer))}, {subject or 'the estimate'}"
    tied, value = count_tied(answer), headline(answer, best)
    if tied == len(answer.ids) > 1:
        return f"{opening} is {value} for every one."
    leader = f"{tied:,} of them" if tied > 1 else entry_names(answer, np.array([best]))[0]
    return f"{opening} is greatest for {leader}: {value}."


def count_tied(answer: Answer) -> int:
    """The entries that share the top. Draws cannot order probabilities that are next to 0 or 1."""
    values = answer.columns["value"]
    if answer.kind == "probability":
        values = values.clip(FINEST_SHARE, 1 - FINEST_SHARE)
    return int(np.sum(values == values.max()))


def error_text(answer: Answer, entry: int = 0) -> str:
    mcse = answer.columns["mcse"][entry]
    if is_exact(answer, entry):
        return "none"
    if answer.kind == "estimate":
        return f"±{one_digit(mcse)}"
    size = one_digit(100 * mcse)
    return f"±{size} {'point' if size == '1' else 'points'}" if mcse else "under 0.1 points"


def prior_range_text(answer: Answer, entry: int = 0) -> str | None:
    """The answer's range over the priors tried, its own included; None if no prior bears on it."""
    if not answer.sensitivity or is_constant(answer):
        return None
    missing = sum(bool(np.isnan(values[entry])) for values in answer.sensitivity.values())
    if missing == len(answer.sensitivity):
        return "not assessed"
    low, high = (shown(answer, ends[entry], entry) for ends in range_under_priors(answer))
    text = low if low == high else f"{low} to {high}"
    return f"{text} ({missing} not assessed)" if missing else text


def doubts_of(answer: Answer) -> dict[str, str]:
    """How far a single answer could move for reasons other than the data."""
    if is_constant(answer):
        return {}
    doubts = {
        "Monte Carlo error": error_text(answer),
        "Under other priors": prior_range_text(answer),
    }
    return {name: text for name, text in doubts.items() if text}


def contributions_of(answer: Answer) -> Contributions | None:
    """Those of a single answer, unless there is nothing to share out."""
    found = answer.details[0].contributions if answer.is_single and answer.details else None
    return found if found and len(found.values) > 1 and found.values.any() else None


def contributors_text(found: Contributions) -> str:
    leaders = np.argsort(-found.values, kind="stable")[:MOST_CONTRIBUTORS]
    leaders = leaders[found.values[leaders] > 0]
    names = row_names(found.id_columns, found.ids[leaders], found.labels[leaders])
    shares = ", ".join(
        f"{name} ({percent(value)})"
        for name, value in zip(names, found.values[leaders], strict=True)
    )
    if found.values[leaders].sum() > found.values.sum() / 2:
        return f"Most of it comes from {shares}."
    return f"It is spread over many rows; the largest shares are {shares}."


def split_text(found: Contributions) -> str:
    parts = sorted(found.split.items(), key=lambda part: -part[1])
    return f"By part: {listed(f'{name} {percent(value)}' for name, value in parts)}."


def row_names(id_columns: tuple[str, ...], ids: NDArray, labels: NDArray) -> list[str]:
    table = RowTable(dict(zip(id_columns, ids.T, strict=True)), labels, {})
    return [
        str(label if label.endswith(f" {ids[row, -1]}") else table.caption(row))
        for row, label in enumerate(labels)
    ]


def entry_names(answer: Answer, entries: NDArray) -> list[str]:
    if answer.over == "rows":
        return row_names(answer.id_columns, answer.ids[entries], answer.labels[entries])
    return [str(label) for label in answer.labels[entries]]


def leading_entries(answer: Answer, most: int) -> NDArray:
    """All entries in their own order if they fit, else the highest."""
    if len(answer.ids) <= most:
        return np.arange(len(answer.ids))
    return np.argsort(-answer.columns["value"], kind="stable")[:most]


def _entry_noun(answer: Answer) -> str:
    return "row" if answer.over == "rows" else "group"


def passing_text(answer: Answer) -> str:
    count, rate = len(answer.passing), share_text(answer.question.fdr or 0)
    fact = (
        f"{count:,} of {counted(len(answer.ids), _entry_noun(answer))} "
        f"{'passes' if count == 1 else 'pass'} at a {rate} false-discovery rate"
    )
    return fact + (f": at most {rate} of that list is expected to be wrong." if count else ".")


def source_text(source: Source) -> str:
    encoding = ENCODING_NAMES.get(source.encoding or "", source.encoding)
    return source.name + (f" ({encoding})" if encoding else "")


def step_rows_text(step: Step) -> str:
    if step.rows_before == step.rows_after:
        return f"{step.changed:,} of {counted(step.rows_before, 'row')} changed"
    return f"{step.rows_before:,} → {counted(step.rows_after, 'row')}"


def separately_text(groups: int, column: str) -> str:
    return (
        f"It is fitted to each of the {groups:,} values of {column} alone. "
        "Defaults follow each group's data; these are the first one's."
    )


def method_text(study: Study) -> str:
    fits, draws = study.fits, min(fit.posterior.draws for fit in study.fits)
    rows = sum(len(fit.model.rows) for fit in fits)
    groups = f" in {counted(len(fits), 'separate fit')}" if fits[0].group else ""
    how = "closed form" if fits[0].simulation.is_exact else ENGINES[study.engine].method
    others = [fit.posterior.engine for fit in fits if fit.posterior.engine != study.engine]
    return (
        f"{counted(rows, 'row')}{groups}; engine {study.engine} ({how})"
        + (f", NUTS for {len(others):,} of them" if others else "")
        + f"; {draws:,} draws; seed {study.spec.inference.seed}"
    )
