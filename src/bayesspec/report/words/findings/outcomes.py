"""Findings that the outcome is of another kind than the spec says."""

import math
from collections.abc import Mapping, Sequence

from bayesspec.data.table import yaml_value
from bayesspec.errors import listed
from bayesspec.language.quoting import quote_text
from bayesspec.messages import Message
from bayesspec.report.words.findings.table import Said, Wordings, column_text, rows_out_of
from bayesspec.report.words.language import _, sentences
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

WORDINGS = Wordings()

RATIOS = Message("Coefficients are then logarithms of ratios.")


def survival_keys(keys: Mapping[str, str]) -> dict[str, str]:
    """What to write for `value` and `censored`."""
    return dict(zip(("value", "censored"), map(yaml_value, keys.values()), strict=True))


def _write_likelihood(law: str) -> str:
    return _("Write `likelihood: {law}` under `model`.", law=law)


@WORDINGS.of("likelihood", "fit")
def _likelihood(
    words: Vocabulary, own: str, law: str, bounds: tuple[float, float] | None, has_tails: bool
) -> Said:
    if bounds and math.isfinite(bounds[1]):
        fact = _("Values keep between 0 and 1.")
    elif bounds:
        fact = _("Values are positive and skewed.")
    else:
        fact = _("Values have outliers.") if has_tails else _("Values have another shape.")
    better = _(
        "The `{law}` distribution fits them clearly better than the `{own}`. That matters most for "
        "forecasts, shares and quantiles, and for a mean of few values or near a bound.",
        law=law,
        own=own,
    )
    return sentences(fact, better), sentences(_write_likelihood(law), RATIOS if bounds else "")


@WORDINGS.of("few levels", "fit")
def _few_levels(words: Vocabulary, levels: Sequence[float]) -> Said:
    message = _(
        "Values take only {count} whole levels, from {low:g} to {high:g}, but the model lets "
        "outcomes and their means lie anywhere.",
        count=len(levels),
        low=levels[0],
        high=levels[-1],
    )
    advice = _(
        "Write `{key}` in place of `value` under `data`, with no `likelihood` or `scatter`.",
        key="successes" if [*levels] == [0, 1] else "rating",
    )
    return message, advice


@WORDINGS.of("exact zeros", "fit")
def _exact_zeros(words: Vocabulary, zeros: int, rows: int, law: str) -> Said:
    message = _(
        "{count:,} of {total:,} values are exactly zero and the rest are above it, which the "
        "model cannot give.",
        count=zeros,
        total=rows,
    )
    advice = _(
        "Write `likelihood: {law}` and `zeros: 1` under `model`; for a share of zeros that may "
        "differ, put the curve's predictors in place of the 1.",
        law=law,
    )
    return message, sentences(advice, RATIOS)


@WORDINGS.of("zeros", "fit")
def _zeros(words: Vocabulary, zeros: int, rows: int, expected: float) -> Said:
    message = _(
        "{some} have a count of zero, where the model expects {expected:,.0f}. The other counts "
        "do not explain so many.",
        some=rows_out_of(words, zeros, rows),
        expected=expected,
    )
    advice = _(
        "Write `zeros: 1` under `model`, which lets some share of them be zero whatever the curve."
    )
    return message, advice


@WORDINGS.of("zeros differ", "fit")
def _zeros_differ(words: Vocabulary, columns: Sequence[str], formula: str) -> Said:
    message = _(
        "The share of zeros depends on {columns}, but the model leaves that out, and so misses "
        "part of the effect on the mean.",
        columns=listed(column_text(words, name) for name in columns),
    )
    advice = _(
        "Write `zeros: {formula}` under `model`. `average` has the whole effect, and `coef` only "
        "that on the other {rows}.",
        formula=formula,
        rows=words.rows,
    )
    return message, advice


@WORDINGS.of("zeros alike", "fit")
def _zeros_alike(words: Vocabulary, columns: Sequence[str], formula: str) -> Said:
    message = _(
        "The share of zeros is taken not to depend on {columns}, so effects come only from the "
        "{rows} above zero.",
        columns=listed(column_text(words, name) for name in columns),
        rows=words.rows,
    )
    advice = _(
        "If it might, write `zeros: {formula}` under `model`, which widens their intervals.",
        formula=formula,
    )
    return message, advice


@WORDINGS.of("prior shape", "fit")
def _prior_shape(words: Vocabulary, family: str, nulls: float | None) -> Said:
    if nulls is None:
        fact = _("True values have heavier tails than the model allows.")
        advice = _("Write `prior: student-t` under `model`.")
    else:
        fact = _(
            "True values look null in {share} of {rows}, which the model does not allow.",
            share=percent(nulls),
            rows=words.rows,
        )
        advice = (
            _("Write `zeros: 1` under `model`.")
            if family == "normal"
            else _("Write `zeros: 1` and `prior: normal` under `model`.")
        )
    harm = _(
        "Lists and counts of the {rows} that pass a threshold are then wrong, and so is a false "
        "discovery rate.",
        rows=words.rows,
    )
    return sentences(fact, harm), advice


@WORDINGS.of("survival", "fit")
def _survival(words: Vocabulary, gap: float, own: str, law: str | None, is_survival: bool) -> Said:
    message = _(
        "The model's `{own}` distribution misses {reference} by up to {points:.0f} points, so "
        "shares, quantiles and means are off.",
        own=own,
        reference=_("the Kaplan-Meier curve") if is_survival else _("the values' own distribution"),
        points=100 * gap,
    )
    if law:
        return message, _write_likelihood(law)
    advice = _("Add what makes {rows} differ to `model.curve` or `model.scatter`.", rows=words.rows)
    piecewise = _(
        "Or assume no law: give each {row} a line for each period that it reached, "
        "with `events`, its time there as `exposure`, and `factor(period)` in the curve.",
        row=words.row,
    )
    return message, sentences(advice, piecewise if is_survival else "")


@WORDINGS.of("steady risk", "fit")
def _steady_risk(words: Vocabulary, gap: float, keys: Mapping[str, str]) -> Said:
    message = _(
        "The counts suggest that each {row} was followed until its event. The model takes the "
        "risk to be steady, and misses the Kaplan-Meier curve by {points:.0f} points.",
        row=words.row,
        points=100 * gap,
    )
    advice = _(
        "Write `value: {value}` and `censored: {censored}` in place of `events` and `exposure`, "
        "and `likelihood: weibull` under `model`. Coefficients are then log ratios of times.",
        **survival_keys(keys),
    )
    return message, advice


@WORDINGS.of("frequencies", "fit")
def _frequencies(words: Vocabulary, weight: str, total: int, rows: int) -> Said:
    message = _(
        "{column} seems to count how often each value occurred. The model takes it only for how "
        "reliable each is, so intervals rest on {count:,} values and not on {total:,}.",
        column=column_text(words, weight),
        count=rows,
        total=total,
    )
    advice = _(
        "Write `count: {column}` in place of `weight` under `data`.", column=yaml_value(weight)
    )
    return capitalised(message), advice


@WORDINGS.of("weights", "fit")
def _weights(
    words: Vocabulary, weight: str, terms: str, is_whole: bool, family: str | None
) -> Said:
    message = _(
        "{rows} with a larger {column} are not as much more precise as their weight says, so "
        "intervals are too narrow.",
        rows=words.rows,
        column=column_text(words, weight),
    )
    if_survey = _(
        "If it is a survey's weight, remove `data.weight`, add `{terms}` to `model.curve`, and "
        "weight every mean in the questions, as in `mean(true value, weight={column})`.",
        terms=terms,
        column=weight,
    )
    if_count = _(
        "If it counts equal {rows}, write `count: {column}` instead.",
        rows=words.rows,
        column=yaml_value(weight),
    )
    if_mean = _(
        "If each value is a mean of that many, keep it and write `prior: {family}`.", family=family
    )
    advice = sentences(if_survey, if_count if is_whole else "", if_mean if family else "")
    return capitalised(message), advice


@WORDINGS.of("survey", "fit")
def _survey(words: Vocabulary, weight: str, terms: str) -> Said:
    message = _(
        "A question weights {rows} by {column}, which the curve takes to be unrelated to the "
        "outcome. A survey's estimate would be less sure, and may differ.",
        rows=words.rows,
        column=column_text(words, weight),
    )
    advice = _(
        "For that estimate, add `{terms}` to `model.curve`, and weight every mean in the "
        "questions, as in `mean(true value, weight={column})`.",
        terms=terms,
        column=weight,
    )
    return message, advice


@WORDINGS.of("odds", "fit")
def _odds(words: Vocabulary, term: str, rating: str, levels: Mapping[str, float]) -> Said:
    subject = rating if rating.isidentifier() or rating.startswith("`") else f"({rating})"
    tests = [
        f"{subject} == {name if name == f'{score:g}' else quote_text(name)}"
        for name, score in levels.items()
    ]
    columns = ", ".join(f"is_{n}: {yaml_value(test)}" for n, test in enumerate(tests, 1))
    scores = ", ".join(f"is_{n}: {score:g}" for n, score in enumerate(levels.values(), 1))
    message = _(
        "{column} does not shift the odds of passing every level alike, as the model assumes, so "
        "the levels' shares are off, and their mean may be.",
        column=column_text(words, term),
    )
    advice = _(
        "Give each level its own curve: write `define: {columns}` and `categories: {scores}` in "
        "place of `rating` and `levels`.",
        columns=f"{{{columns}}}",
        scores=f"{{{scores}}}",
    )
    return capitalised(message), advice
