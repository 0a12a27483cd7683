"""The words for every kind of finding: what was found, and what to do about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.work import LeftOut
from bayesspec.checks.findings import Finding, Level, Some
from bayesspec.data.record import Loss
from bayesspec.engines.capabilities import ENGINES
from bayesspec.errors import Problem, listed
from bayesspec.questions.answer import Answer
from bayesspec.questions.reading import with_named
from bayesspec.report.inputs import loss_text
from bayesspec.report.numerals import counted, percent
from bayesspec.report.stated import Stated
from bayesspec.report.vocabulary import Vocabulary, capitalised
from bayesspec.spec.schema import QuestionSpec

type Said = tuple[str, str]  # a message and its help
type Wording = Callable[..., Said]

# Each kind's public topic, and the function that words it from the finding's values.
WORDINGS: dict[str, tuple[str, Wording]] = {}
MOST_NAMED = 5
OF_FORECASTS = ("extrapolated", "shared id")  # the topics that concern forecast rows alone
PLAIN = Vocabulary()


@dataclass(frozen=True)
class Notice:
    """A finding in words, as the terminal, the report, `answers.json` and Python all show it."""

    level: Level
    topic: str
    message: str
    help: str
    answer: str | None = None  # the question that it concerns; None for all of them

    def to_json(self) -> dict[str, str]:
        return {key: str(value) for key, value in vars(self).items() if value is not None}


def notices(findings: Iterable[Finding], words: Vocabulary = PLAIN) -> tuple[Notice, ...]:
    return tuple(notice(finding, words) for finding in findings)


def notice(finding: Finding, words: Vocabulary = PLAIN) -> Notice:
    topic, wording = WORDINGS[finding.kind]
    message, advice = wording(words, **finding.values)
    if groups := finding.groups:
        message = f"In {_some(groups, 'groups')}. For {groups.labels[0]}: {message}"
    return Notice(finding.level, topic, message, advice, finding.answer)


def with_findings(
    answer: Answer,
    named: Mapping[str, QuestionSpec],
    of_run: Iterable[Notice],
    own: Iterable[Notice],
) -> Answer:
    """A new answer with the run's findings that concern it too, and then its own."""
    is_ahead = any(each.rows == "forecast" for each in with_named(answer.question, named))
    general = (f for f in of_run if f.answer is None and (is_ahead or f.topic not in OF_FORECASTS))
    return replace(answer, findings=(*general, *own))


def reason(left_out: LeftOut) -> str:
    """Why a group under `separately` has no results."""
    cause = left_out.cause
    return cause.fact if isinstance(cause, Problem) else notice(cause).message


def _words_for(kind: str, topic: str | None = None) -> Callable[[Wording], Wording]:
    def register(wording: Wording) -> Wording:
        WORDINGS[kind] = topic or kind, wording
        return wording

    return register


def _some(some: Some, noun: str) -> str:
    return f"{len(some):,} of {some.total:,} {noun} ({listed(some.labels, MOST_NAMED)})"


def _about(words: Vocabulary, about: Answer, entries: NDArray, rest: str) -> str:
    """A sentence about a whole answer, or about some of its rows or groups."""
    if about.is_single:
        return capitalised(rest)
    some = Some.of(about.labels[entries], len(about.labels))
    return f"For {_some(some, _stated(words, about).nouns[1])}, {rest}"


def _stated(words: Vocabulary, about: Answer) -> Stated:
    return Stated(about, words, interval=np.nan)


def _it(about: Answer, entries: NDArray) -> str:
    return f"for {about.labels[entries[0]]} it" if len(entries) > 1 else "it"


def _texts(words: Vocabulary, about: Answer, entry: int, *values: float) -> list[str]:
    """Values as that entry of the answer is shown, such as a date for a day."""
    stated = _stated(words, about)
    return [stated.text(value, entry) for value in values]


# The computation

LONGER = "Raise `inference.draws` and `inference.tune`, or simplify the model."
OTHER_ENGINE = "Use the engine `auto` or `pymc`."


@_words_for("mode")
def _mode(words: Vocabulary, **_: object) -> Said:
    return (
        "The posterior has no clear peak, or runs beyond the numbers that can be computed.",
        "State firmer `model.hyperpriors`, and use the engine `auto`.",
    )


@_words_for("effective draws")
def _effective(
    words: Vocabulary, found: float, limit: float, draws: int, chains: int, slowest: str | None
) -> Said:
    which = f" for {slowest}" if slowest else ""
    return (
        f"The {draws:,} draws are worth only {found:,.0f} independent ones{which}; "
        f"at least {limit:,.0f} are needed.",
        LONGER if chains > 1 else OTHER_ENGINE,
    )


@_words_for("short run", "effective draws")
def _short_run(words: Vocabulary, effective: float, enough: int) -> Said:
    return (
        f"The draws are worth only {effective:,.0f} independent ones, so the ends of intervals "
        f"are rough; {enough} are usual.",
        "Raise `inference.draws`, or remove it.",
    )


@_words_for("Pareto k")
def _pareto_k(words: Vocabulary, found: float, limit: float, chains: int, **_: object) -> Said:
    message = f"A few draws carry most of the weight: Pareto k is {found:.2f}, above {limit:.2g}."
    return message, LONGER if chains > 1 else OTHER_ENGINE


@_words_for("R-hat")
def _r_hat(words: Vocabulary, found: float, limit: float, **_: object) -> Said:
    return f"The chains disagree: R-hat is {found:.3f}, above {limit}.", LONGER


@_words_for("divergences")
def _divergences(words: Vocabulary, found: float, draws: int, **_: object) -> Said:
    return (
        f"{found:,.0f} of {draws:,} draws diverged, so part of the posterior may have been missed.",
        "Raise `inference.target_accept` toward 1, or state firmer `model.hyperpriors`.",
    )


@_words_for("approximate")
def _approximate(words: Vocabulary, engine: str) -> Said:
    return (
        f"These numbers are approximate: {ENGINES[engine].approximation}.",
        "The engine `auto` gives the exact answer.",
    )


# The data and the model


@_words_for("rare events")
def _rare_events(
    words: Vocabulary, counted_as: str, expected: float | None, fewest: int, remedy: str | None
) -> Said:
    fact = (
        f"all rows together have fewer than {fewest}"
        if expected is None
        else f"a typical row is expected to have only {expected:.2g}"
    )
    advice = "state a prior that you can defend"
    if expected:  # Where all rows together have too few, adding them up changes nothing.
        advice = f"add up rows that are alike, with `data.id` and `data.sum`, or {advice}"
    return (
        f"{counted_as.capitalize()} are very rare: {fact}. The prior, more than the data, "
        "decides the estimates.",
        f"{capitalised(remedy or advice)}.",
    )


@_words_for("unconnected")
def _unconnected(words: Vocabulary, sets: Sequence[Sequence[str]]) -> Said:
    named = listed((f"({listed(sides, MOST_NAMED)})" for sides in sets), MOST_NAMED)
    return (
        f"The sides fall into {len(sets):,} unconnected sets, which never meet: {named}. "
        "Answers and ranks across sets assume that the sets are equally strong.",
        "Compare sides within one set only, or add games between the sets.",
    )


@_words_for("stopped", "fit")
def _stopped(words: Vocabulary, column: str, size: str) -> Said:
    return (
        f"The counts suggest that each {words.row} was followed until its outcome. If so, its "
        f"{size} and `{column}` are results of that outcome, and a curve in them distorts every "
        "other effect.",
        f"Remove the terms in `{column}` from `model.curve`.",
    )


@_words_for("outside", "fit")
def _outside(words: Vocabulary, rows: int, is_above: bool, term: str | None) -> Said:
    return (
        f"Taken together, the {words.counted(rows)} outside `model.learn_from` "
        f"{'lies' if rows == 1 else 'lie'} {'above' if is_above else 'below'} the curve, so "
        "estimates there are pulled toward a level that is not theirs.",
        f"Add `{term}` to `model.curve`, and remove `model.learn_from`."
        if term
        else "To estimate them, remove `model.learn_from`.",
    )


@_words_for("loss", "left out")
def _loss(words: Vocabulary, loss: Loss) -> Said:
    message, advice = loss_text(loss)
    return f"{capitalised(message)}.", f"{capitalised(advice)}."


@_words_for("most left out", "left out")
def _most_left_out(words: Vocabulary, step: str, rows: int, of: int) -> Said:
    return (
        f"`data.{step}` leaves out {rows:,} of {words.counted(of)} ({rows / of:.0%}), "
        "so the answers are about the others alone.",
        "If that is meant, say so where you quote them. To fit them all and ask about some, "
        "move the condition to the question's `where`.",
    )


@_words_for("no outcome", "left out")
def _no_outcome(words: Vocabulary, rows: Some, key: str) -> Said:
    return (
        f"{_some(rows, words.rows)} {'has' if len(rows) == 1 else 'have'} no {key}.",
        "Their estimates come from the curve alone. Questions leave them out, unless a stated "
        "weight, as in `mean(true value, weight=N)`, counts them.",
    )


@_words_for("learn from", "left out")
def _learn_from(words: Vocabulary, rows: int, of: int) -> Said:
    return (
        f"The prior and the curve are learned from the {rows:,} of {words.counted(of)} "
        "that meet `model.learn_from`.",
        "The others are updated by their own outcomes, as if they were like those.",
    )


@_words_for("groups left out", "left out")
def _groups_left_out(words: Vocabulary, groups: Some, first: LeftOut) -> Said:
    what = "could not be fitted" if first.has_failed else "skipped as too small"
    return (
        f"{counted(len(groups), 'group')} {what}: {listed(groups.labels, 8)}. "
        f"For {groups.labels[0]}: {reason(first).rstrip('.')}.",
        "`left_out` in answers.json lists them all, each with its reason.",
    )


@_words_for("alternative")
def _alternative(words: Vocabulary, name: str, finding: Finding) -> Said:
    inner = notice(finding, words)
    return f"In the alternative {name}: {inner.message}", inner.help


@_words_for("unanswered")
def _unanswered(words: Vocabulary, name: str, problem: Problem) -> Said:
    message = f"This model cannot answer `{name}`: {problem.fact}."
    return message, "The main model's answer stands alone."


# How well the model fits


def _wider(family: str | None, is_outside: bool = False) -> str:
    if is_outside:
        return (
            "They lie outside `model.learn_from`. To estimate them, remove `model.learn_from`, "
            "and put what sets them apart in `model.curve` or `model.scatter`."
        )
    if family is None:
        return "Look for a mistake in the data, or for something that `model.curve` leaves out."
    return (
        f"Write `prior: {family}` to let them differ more, "
        "or add what makes them differ to `model.curve`."
    )


@_words_for("misfits", "fit")
def _misfits(
    words: Vocabulary, rows: Some, family: str | None, is_fixed: bool, is_outside: bool
) -> Said:
    return (
        f"The model fits {_some(rows, words.rows)} badly, beyond what chance explains.",
        f"Write `prior: {family}` to learn the prior from the data."
        if is_fixed and family
        else "Check the data, or state a wider prior."
        if is_fixed
        else _wider(family, is_outside),
    )


@_words_for("scattered", "fit")
def _scattered(
    words: Vocabulary, unusual: int, rows: int, family: str | None, is_outside: bool
) -> Said:
    return (
        f"The {words.rows} scatter more widely than the model expects: {unusual:,} of {rows:,} "
        "lie outside its middle 90%, so intervals are too narrow.",
        _wider(family, is_outside),
    )


@_words_for("overdispersed", "fit")
def _overdispersed(words: Vocabulary, ratio: float, family: str | None) -> Said:
    return (
        f"The {words.rows} vary {ratio:,.1f} times as much as `prior: none` allows "
        "(overdispersion), so intervals are too narrow.",
        _wider(family),
    )


@_words_for("outlier", "fit")
def _outlier(words: Vocabulary, label: str, share: float) -> Said:
    return (
        f"One {words.row} ({label}) lies far from the curve: it makes {percent(share)} of the "
        "noise, and pulls the curve toward itself.",
        "Check it. If it is a mistake, correct it or leave it out with `data.where`.",
    )


@_words_for("lever", "fit")
def _lever(words: Vocabulary, label: str, column: str, is_positive: bool) -> Said:
    other = f"write `log({column})` in its place" if is_positive else "transform that predictor"
    return (
        f"One {words.row} ({label}) lies so far out in `{column}` that it alone sets that slope.",
        f"Check it, and {other} in `model.curve`, or leave it out with `data.where`.",
    )


@_words_for("levels", "fit")
def _levels(words: Vocabulary, column: str, levels: int, term: str) -> Said:
    return (
        f"Each of the {levels:,} levels of `{column}` is estimated alone from little data, so the "
        "highest and the lowest are mostly luck.",
        f"Write `{term}` in its place in `model.curve`, which pools them.",
    )


@_words_for("shape", "fit")
def _shape(words: Vocabulary, distance: float) -> Said:
    return (
        "Outcomes do not have the shape that the model gives them, so the probability of a "
        f"future one can be off by {100 * distance:.0f} points.",
        "Add what makes them differ to `model.curve`, or transform a skewed `data.value`.",
    )


@_words_for("bend", "fit")
def _bend(words: Vocabulary, column: str, term: str, replaced: Sequence[str]) -> Said:
    instead = f", in place of `{'` and `'.join(replaced)}`" if replaced else ""
    return (
        f"The curve misses a bend along `{column}`: {words.rows} lie above it in some stretches, "
        "and below it in others.",
        f"Add `{term}` to `model.curve`{instead}.",
    )


@_words_for("units", "fit")
def _units(words: Vocabulary, column: str, term: str) -> Said:
    return (
        f"{capitalised(words.rows)} with the same `{column}` are alike, but the model takes them "
        "to be unrelated.",
        f"Add `{term}` to `model.curve`.",
    )


@_words_for("cells", "fit")
def _cells(words: Vocabulary, outer: str, inner: str, may_nest: bool) -> Said:
    advice = f"add `(1 | {outer}:{inner})` to `model.curve`."
    if may_nest:
        advice = (
            f"if each {outer} has its own {inner} under a reused label, write "
            f"`(1 | {outer}/{inner})` in place of their two terms. If they are crossed, {advice}"
        )
    return (
        f"{capitalised(words.rows)} with the same {outer} and {inner} are alike, beyond what "
        "each of the two explains.",
        capitalised(advice),
    )


@_words_for("slopes", "fit")
def _slopes(words: Vocabulary, column: str, group: str, term: str) -> Said:
    return (
        f"The effect of `{column}` differs from one `{group}` to another, but the model gives "
        "all the same.",
        f"Add `{term}` to `model.curve`.",
    )


@_words_for("runs", "fit")
def _runs(
    words: Vocabulary, column: str | None, by: Sequence[str], correlation: float, term: str | None
) -> Said:
    where = f"along `{column}`" if column else "in the data"
    where += f" within each `{':'.join(by)}`" if by else ""
    return (
        f"Neighbouring {words.rows} {where} miss the curve on the same side "
        f"(correlation {correlation:.2f}), so intervals are too narrow.",
        f"Add `{term}` to `model.curve`."
        if term
        else "If they share a subject, a site or a time, add a term for that column to "
        "`model.curve`, such as `(1 | subject)` or `drift(day)`.",
    )


@_words_for("size", "fit")
def _size(words: Vocabulary, size: str, rises: bool, term: str) -> Said:
    size = size if "`" in size else f"`{size}`"
    return (
        f"{capitalised(words.rows)} with larger {size} have {'higher' if rises else 'lower'} "
        "values, so the least precise are pulled toward a level that is not theirs.",
        f"Add `{term}` to `model.curve`.",
    )


@_words_for("unequal", "fit")
def _unequal(words: Vocabulary, column: str, term: str) -> Said:
    return (
        f"How far {words.rows} scatter depends on `{column}`, but the model has one scatter for "
        "all, so some intervals are too narrow and others too wide.",
        f"Write `scatter: {term}` under `model`.",
    )


# Forecasts


@_words_for("no mean")
def _no_mean(words: Vocabulary, rows: Some) -> Said:
    return (
        f"For {_some(rows, f'forecast {words.rows}')}, the tail is so long that the mean "
        "does not settle.",
        "Their `estimate` is the median, and they have no `sd`.",
    )


@_words_for("no forecast")
def _no_forecast(words: Vocabulary, groups: Some) -> Said:
    return (
        f"Groups with no fitted rows get no forecast: {listed(groups.labels, 8)}.",
        "To forecast new groups, use a group term in place of `separately`.",
    )


@_words_for("forecast extrapolated", "extrapolated")
def _forecast_extrapolated(words: Vocabulary, rows: Some) -> Said:
    return (
        f"{len(rows):,} of {rows.total:,} forecast rows lie beyond the fitted range, "
        f"where the curve is a guess: {listed(map(words.row_name, rows.labels), MOST_NAMED)}.",
        "forecasts.csv marks them as `extrapolated`.",
    )


@_words_for("shared id")
def _shared_id(words: Vocabulary, rows: Some) -> Said:
    return (
        "Forecast rows have other predictors than the fitted rows with the same id, but keep "
        f"those rows' true values: {listed(rows.labels, MOST_NAMED)}.",
        "To let the curve move them, add a column that changes, such as a year, to `data.id`.",
    )


# One answer


@_words_for("prior")
def _prior(
    words: Vocabulary,
    about: Answer,
    entries: NDArray,
    ends: tuple[float, float],
    subject: str,
    parameter: str | None,
) -> Said:
    value, low, high = _texts(
        words, about, entries[0], about.shown.columns["value"][entries[0]], *ends
    )
    rest = (
        f"this answer depends on the prior: {_it(about, entries)} is {value} here, and ranges "
        f"from {low} to {high} under the other priors tried."
    )
    unsettled = {
        "rows": f"how much {words.rows} differ",
        "fixed": "it without the prior's help",
        "sd": f"`{parameter}`",
        "coefficients": "the curve",
    }[subject]
    advice = f"The data do not settle {unsettled}. Quote the range, or defend the prior."
    return _about(words, about, entries, rest), advice


def _there(words: Vocabulary, about: Answer, entries: NDArray, there: tuple) -> str:
    value, *ends = _texts(words, about, entries[0], *there)
    return f"{_it(about, entries)} is {value}{f' ({ends[0]} to {ends[1]})' if ends else ''}"


@_words_for("ignored")
def _ignored(
    words: Vocabulary, column: str, remedy: str, about: Answer, entries: NDArray, there: tuple
) -> Said:
    rest = (
        f"this answer takes {words.rows} to be alike whatever their `{column}`. Allowing them to "
        f"differ, {_there(words, about, entries, there)}."
    )
    return _about(words, about, entries, rest), f"{capitalised(remedy)}."


@_words_for("unchecked", "ignored")
def _unchecked(words: Vocabulary, column: str, remedy: str) -> Said:
    fact = (
        f"This answer takes {words.rows} to be alike whatever their `{column}`, which may hide the "
        "very difference that it asks about. A model that lets them differ could not be fitted "
        "quickly to check that."
    )
    return fact, f"{capitalised(remedy)}."


@_words_for("these rows", "population")
def _these_rows(
    words: Vocabulary, about: Answer, entries: NDArray, asks: Sequence[str], there: tuple
) -> Said:
    (value,) = _texts(words, about, entries[0], about.columns["value"][entries[0]])
    rest = (
        f"this answer, {value}, is about these particular {words.rows}. For the population that "
        f"they come from, {_there(words, about, entries, there)}."
    )
    advice = f"For an effect that would hold in new {words.rows}, ask `{'` and `'.join(asks)}`."
    return _about(words, about, entries, rest), advice


@_words_for("earlier meaning")
def _earlier_meaning(words: Vocabulary) -> Said:
    return (
        "These results are from a release in which `average` kept every group's own effects and "
        "left out the rows' scatter, so it can be too sure or too low.",
        "Run their spec.yaml again for the population's average.",
    )


OMISSIONS = {
    "no value": "what is asked has no value there",
    "no rows": "a selection finds no row",
    "where": "no row passes `where`",
    "no window": "there is no earlier row, or no full window",
}


@_words_for("omitted", "left out")
def _omitted(
    words: Vocabulary, reason: str, count: int, labels: Sequence[str], are_groups: bool
) -> Said:
    more = f" and {count - len(labels[:12]):,} more" if count > len(labels[:12]) else ""
    some = counted(count, "group") if are_groups else words.counted(count)
    return (
        f"{some} {'is' if count == 1 else 'are'} left out of this answer, because "
        f"{OMISSIONS[reason]}: {listed(labels[:12])}{more}.",
        "The answer is about the others.",
    )


@_words_for("few draws")
def _few_draws(words: Vocabulary, about: Answer, entries: NDArray, draws: int) -> Said:
    rest = (
        "the condition is so unlikely that the answer rests on "
        f"{'as few as' if len(entries) > 1 else 'only'} {counted(draws, 'draw')}."
    )
    return _about(words, about, entries, rest), "Raise `inference.draws`, or loosen the condition."


@_words_for("carried")
def _carried(
    words: Vocabulary, about: Answer, entries: NDArray, label: str, share: float, reason: str
) -> Said:
    rest = (
        f"this answer leans on a row that {reason}: {label} is the extreme "
        f"in {percent(share)} of draws."
    )
    advice = "Give the question a `where` that leaves such rows out, such as a minimum size."
    return _about(words, about, entries, rest), advice


@_words_for("edge")
def _edge(words: Vocabulary, about: Answer, entries: NDArray, chance: float) -> Said:
    up_to = "up to " if len(entries) > 1 else ""
    rest = (
        "the curve may not turn within the observed range: the chance that this point is only "
        f"an end of the range is {up_to}{percent(chance)}."
    )
    advice = "Read it as a bound. A straight line never turns; `x + x^2` and `smooth(x)` can."
    return _about(words, about, entries, rest), advice


@_words_for("extrapolated")
def _extrapolated(words: Vocabulary, point: str) -> Said:
    message = f"`{point}` lies beyond the fitted range, where the curve is a guess."
    return message, "Ask within the range of the data."


@_words_for("intercept")
def _intercept(words: Vocabulary) -> Said:
    return (
        "`intercept` is the curve's mean over the fitted rows, not its value at zero.",
        "Measure each term from its mean, as in `coef(x) * (30 - mean(x))`, or use `curve`.",
    )
