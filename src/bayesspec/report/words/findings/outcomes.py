"""Findings that the outcome is of another kind than the spec says."""

import math
from collections.abc import Mapping, Sequence

from bayesspec.data.table import yaml_value
from bayesspec.errors import listed
from bayesspec.language.quoting import quote_text
from bayesspec.report.words.findings.table import Said, Wordings
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

WORDINGS = Wordings()

RATIOS = "Coefficients are then logarithms of ratios."


def _code(text: str) -> str:
    return text if "`" in text else f"`{text}`"


def as_survival(keys: Mapping[str, str]) -> str:
    value, censored = map(yaml_value, keys.values())
    return (
        f"write `value: {value}` and `censored: {censored}` in place of `events` and `exposure`, "
        "and `likelihood: weibull` under `model`. Coefficients are then log ratios of times."
    )


@WORDINGS.of("likelihood", "fit")
def _likelihood(
    words: Vocabulary, own: str, law: str, bounds: tuple[float, float] | None, has_tails: bool
) -> Said:
    fact = "Values have outliers" if has_tails else "Values have another shape"
    if bounds:
        is_share = math.isfinite(bounds[1])
        fact = "Values keep between 0 and 1" if is_share else "Values are positive and skewed"
    return (
        f"{fact}, and `{law}` fits them clearly better than `{own}`. That matters most for "
        "forecasts, shares and quantiles, and for a mean of few values or near a bound.",
        f"Write `likelihood: {law}` under `model`." + f" {RATIOS}" * bool(bounds),
    )


@WORDINGS.of("few levels", "fit")
def _few_levels(words: Vocabulary, levels: Sequence[float]) -> Said:
    key = "successes" if [*levels] == [0, 1] else "rating"
    return (
        f"Values take only {len(levels)} whole levels, from {levels[0]:g} to {levels[-1]:g}, but "
        "the model lets outcomes and their means lie anywhere.",
        f"Write `{key}` in place of `value` under `data`, with no `likelihood` or `scatter`.",
    )


@WORDINGS.of("exact zeros", "fit")
def _exact_zeros(words: Vocabulary, zeros: int, rows: int, law: str) -> Said:
    return (
        f"{zeros:,} of {rows:,} values are exactly zero and the rest are above it, which the "
        "model cannot give.",
        f"Write `likelihood: {law}` and `zeros: 1` under `model`; for a share of zeros that may "
        f"differ, put the curve's predictors in place of the 1. {RATIOS}",
    )


@WORDINGS.of("zeros", "fit")
def _zeros(words: Vocabulary, zeros: int, rows: int, expected: float) -> Said:
    return (
        f"{zeros:,} of {words.counted(rows)} have a count of zero, where the model expects "
        f"{expected:,.0f}. The other counts do not explain so many.",
        "Write `zeros: 1` under `model`, which lets some share of them be zero whatever the curve.",
    )


@WORDINGS.of("zeros differ", "fit")
def _zeros_differ(words: Vocabulary, columns: Sequence[str], formula: str) -> Said:
    return (
        f"The share of zeros depends on {listed(map(_code, columns))}, but the model leaves that "
        "out, and so misses part of the effect on the mean.",
        f"Write `zeros: {formula}` under `model`. `average` has the whole effect, and `coef` only "
        f"that on the other {words.rows}.",
    )


@WORDINGS.of("zeros alike", "fit")
def _zeros_alike(words: Vocabulary, columns: Sequence[str], formula: str) -> Said:
    return (
        f"The share of zeros is taken not to depend on {listed(map(_code, columns))}, so effects "
        f"come only from the {words.rows} above zero.",
        f"If it might, write `zeros: {formula}` under `model`, which widens their intervals.",
    )


@WORDINGS.of("prior shape", "fit")
def _prior_shape(words: Vocabulary, family: str, nulls: float | None) -> Said:
    fact = (
        "have heavier tails" if nulls is None else f"look null in {percent(nulls)} of {words.rows}"
    )
    keys = "`zeros: 1`" + " and `prior: normal`" * (family != "normal")
    keys = "`prior: student-t`" if nulls is None else keys
    return (
        f"True values {fact}, which `prior: {family}` does not allow. Lists and counts of the "
        f"{words.rows} that pass a threshold are then wrong, and so is a false discovery rate.",
        f"Write {keys} under `model`.",
    )


@WORDINGS.of("survival", "fit")
def _survival(words: Vocabulary, gap: float, own: str, law: str | None, is_survival: bool) -> Said:
    curve = "the Kaplan-Meier curve" if is_survival else "the values' own distribution"
    other = f"Add what makes {words.rows} differ to `model.curve` or `model.scatter`."
    if is_survival:
        other += (
            f" Or assume no law: give each {words.row} a line for each period that it reached, "
            "with `events`, its time there as `exposure`, and `factor(period)` in the curve."
        )
    return (
        f"`likelihood: {own}` misses {curve} by up to {100 * gap:.0f} points, so shares, "
        "quantiles and means are off.",
        f"Write `likelihood: {law}` under `model`." if law else other,
    )


@WORDINGS.of("steady risk", "fit")
def _steady_risk(words: Vocabulary, gap: float, keys: Mapping[str, str]) -> Said:
    return (
        f"The counts suggest that each {words.row} was followed until its event. The model takes "
        f"the risk to be steady, and misses the Kaplan-Meier curve by {100 * gap:.0f} points.",
        capitalised(as_survival(keys)),
    )


@WORDINGS.of("frequencies", "fit")
def _frequencies(words: Vocabulary, weight: str, total: int, rows: int) -> Said:
    return (
        f"{_code(weight)} seems to count how often each value occurred. As a `weight` it is a "
        f"precision, so intervals rest on {rows:,} values and not on {total:,}.",
        f"Write `count: {yaml_value(weight)}` in place of `weight` under `data`.",
    )


def _for_survey(weight: str, terms: str) -> str:
    return (
        f"add `{terms}` to `model.curve`, and weight every mean in the questions, as in "
        f"`mean(true value, weight={weight})`"
    )


@WORDINGS.of("weights", "fit")
def _weights(
    words: Vocabulary, weight: str, terms: str, is_whole: bool, family: str | None
) -> Said:
    advice = f"If it is a survey's weight, remove `data.weight`, {_for_survey(weight, terms)}."
    if is_whole:
        advice += f" If it counts equal {words.rows}, write `count: {yaml_value(weight)}` instead."
    if family:
        advice += f" If each value is a mean of that many, keep it and write `prior: {family}`."
    return (
        f"{capitalised(words.rows)} with a larger {_code(weight)} are not as much more precise as "
        "a `weight` says, so intervals are too narrow.",
        advice,
    )


@WORDINGS.of("survey", "fit")
def _survey(words: Vocabulary, weight: str, terms: str) -> Said:
    return (
        f"A question weights {words.rows} by {_code(weight)}, which the curve takes to be "
        "unrelated to the outcome. A survey's estimate would be less sure, and may differ.",
        f"For that estimate, {_for_survey(weight, terms)}.",
    )


@WORDINGS.of("odds", "fit")
def _odds(words: Vocabulary, term: str, rating: str, levels: Mapping[str, float]) -> Said:
    subject = rating if rating.isidentifier() or rating.startswith("`") else f"({rating})"
    tests = [
        f"{subject} == {name if name == f'{score:g}' else quote_text(name)}"
        for name, score in levels.items()
    ]
    columns = ", ".join(f"is_{n}: {yaml_value(test)}" for n, test in enumerate(tests, 1))
    scores = ", ".join(f"is_{n}: {score:g}" for n, score in enumerate(levels.values(), 1))
    return (
        f"`{term}` does not shift the odds of passing every level alike, as the model assumes, so "
        "the levels' shares are off, and their mean may be.",
        f"Give each level its own curve: write `define: {{{columns}}}` and "
        f"`categories: {{{scores}}}` in place of `rating` and `levels`.",
    )
