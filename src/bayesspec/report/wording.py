"""Sentences that the terminal and the HTML report share."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.study import Study
from bayesspec.checks.cautions import range_under_priors
from bayesspec.numerals import number, percent
from bayesspec.questions.answer import Answer

ENGINE_WORDS = {
    "direct": "importance sampling, exact",
    "bambi": "NUTS on a Bambi model",
    "pymc": "NUTS on a PyMC model",
    "laplace": "approximate",
    "empirical-bayes": "approximate",
}


def wording_of(answer: Answer) -> str:
    question = answer.question
    limits = [f"{key} {value}" for key in ("where", "per") if (value := getattr(question, key))]
    limits += ["forecast rows"] * (question.rows == "forecast")
    return str(question.text or question.ask + (f" ({'; '.join(limits)})" if limits else ""))


def is_exact(answer: Answer, entry: int = 0) -> bool:
    """Closed forms have no error; a sampled 0 or 1 has none either, but is only a bound."""
    value, mcse = answer.columns["value"][entry], answer.columns["mcse"][entry]
    return bool(mcse == 0 and (answer.kind == "estimate" or 0 < value < 1))


def shown(answer: Answer, value: float, entry: int = 0) -> str:
    """One of the entry's values, to as many digits as mean something."""
    if answer.kind == "probability":
        return "not assessed" if np.isnan(value) else percent(value)
    width = answer.columns["upper"][entry] - answer.columns["lower"][entry]
    return "not assessed" if np.isnan(value) else number(value, width / 4)


def headline(answer: Answer, entry: int = 0) -> str:
    return shown(answer, answer.columns["value"][entry], entry)


def interval_text(answer: Answer, entry: int = 0) -> str:
    ends = (shown(answer, answer.columns[end][entry], entry) for end in ("lower", "upper"))
    return " to ".join(ends)


def sentence(answer: Answer, interval: float) -> str:
    """A single answer, in plain words."""
    if answer.kind == "probability":
        return f"The probability is {headline(answer)}."
    if answer.lower == answer.upper and answer.mcse == 0:
        return f"The value is {number(answer.value, abs(answer.value) / 1e4)}."
    centre = "best estimate" if answer.statistic == "mean" else "median estimate"
    return (
        f"The {centre} is {headline(answer)}, with a {interval * 100:g}% chance "
        f"that it lies in the range {interval_text(answer)}."
    )


def error_text(answer: Answer, entry: int = 0) -> str:
    mcse = answer.columns["mcse"][entry]
    if is_exact(answer, entry):
        return "none"
    if answer.kind == "estimate":
        return f"±{float(f'{mcse:.1g}'):g}"
    return f"±{float(f'{100 * mcse:.1g}'):g} points" if mcse else "under 0.1 points"


def prior_range_text(answer: Answer, entry: int = 0) -> str | None:
    """The answer's range over the priors tried, its own included; None if no prior can be varied."""
    if not answer.sensitivity:
        return None
    missing = sum(bool(np.isnan(values[entry])) for values in answer.sensitivity.values())
    if missing == len(answer.sensitivity):
        return "not assessed"
    low, high = (shown(answer, ends[entry], entry) for ends in range_under_priors(answer))
    text = low if low == high else f"{low} to {high}"
    return f"{text} ({missing} not assessed)" if missing else text


def leading_entries(answer: Answer, most: int) -> NDArray:
    """All entries in their own order if they fit, else the highest."""
    if len(answer.ids) <= most:
        return np.arange(len(answer.ids))
    return np.argsort(-answer.columns["value"], kind="stable")[:most]


def passing_text(answer: Answer) -> str:
    noun = "rows" if answer.over == "rows" else "groups"
    rate = f"{(answer.question.fdr or 0) * 100:g}%"
    return f"{len(answer.passing):,} of {len(answer.ids):,} {noun} pass at a {rate} false-discovery rate."


def method_text(study: Study) -> str:
    fits, draws = study.fits, min(fit.posterior.draws for fit in study.fits)
    rows = sum(len(fit.model.rows) for fit in fits)
    groups = f" in {len(fits):,} separate fits" if fits[0].group else ""
    how = "closed form" if fits[0].simulation.is_exact else ENGINE_WORDS[study.engine]
    others = [fit.posterior.engine for fit in fits if fit.posterior.engine != study.engine]
    return (
        f"{rows:,} {'row' if rows == 1 else 'rows'}{groups}; engine {study.engine} ({how})"
        + (f", NUTS for {len(others):,} of them" if others else "")
        + f"; {draws:,} draws; seed {study.spec.inference.seed}"
    )
