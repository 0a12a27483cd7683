"""Findings about one answer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Some
from bayesspec.errors import Problem, listed
from bayesspec.questions.answer import Answer
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.findings.table import Said, Wordings, some_of
from bayesspec.report.words.numerals import counted, percent
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

WORDINGS = Wordings()


def _about(words: Vocabulary, about: Answer, entries: NDArray, rest: str) -> str:
    """A sentence about a whole answer, or about some of its rows or groups."""
    if about.is_single:
        return capitalised(rest)
    some = Some.of(about.labels[entries], len(about.labels))
    return f"For {some_of(some, _stated(words, about).nouns[1])}, {rest}"


def _stated(words: Vocabulary, about: Answer) -> Stated:
    return Stated(about, words, interval=np.nan)


def _it(about: Answer, entries: NDArray) -> str:
    return f"for {about.labels[entries[0]]} it" if len(entries) > 1 else "it"


def _texts(words: Vocabulary, about: Answer, entry: int, *values: float) -> list[str]:
    """Values as that entry of the answer is shown, such as a date for a day."""
    stated = _stated(words, about)
    return [stated.text(value, entry) for value in values]


@WORDINGS.of("unanswered")
def _unanswered(words: Vocabulary, name: str, problem: Problem) -> Said:
    message = f"This model cannot answer `{name}`: {problem.fact}."
    return message, "The main model's answer stands alone."


@WORDINGS.of("prior")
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


@WORDINGS.of("ignored")
def _ignored(
    words: Vocabulary, column: str, remedy: str, about: Answer, entries: NDArray, there: tuple
) -> Said:
    rest = (
        f"this answer takes {words.rows} to be alike whatever their `{column}`. Allowing them to "
        f"differ, {_there(words, about, entries, there)}."
    )
    return _about(words, about, entries, rest), f"{capitalised(remedy)}."


@WORDINGS.of("unchecked", "ignored")
def _unchecked(words: Vocabulary, column: str, remedy: str) -> Said:
    fact = (
        f"This answer takes {words.rows} to be alike whatever their `{column}`, which may hide the "
        "very difference that it asks about. A model that lets them differ could not be fitted "
        "quickly to check that."
    )
    return fact, f"{capitalised(remedy)}."


@WORDINGS.of("these rows", "population")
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


@WORDINGS.of("earlier meaning")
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


@WORDINGS.of("omitted", "left out")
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


@WORDINGS.of("few draws")
def _few_draws(words: Vocabulary, about: Answer, entries: NDArray, draws: int) -> Said:
    rest = (
        "the condition is so unlikely that the answer rests on "
        f"{'as few as' if len(entries) > 1 else 'only'} {counted(draws, 'draw')}."
    )
    return _about(words, about, entries, rest), "Raise `inference.draws`, or loosen the condition."


@WORDINGS.of("carried")
def _carried(
    words: Vocabulary, about: Answer, entries: NDArray, label: str, share: float, reason: str
) -> Said:
    rest = (
        f"this answer leans on a row that {reason}: {label} is the extreme "
        f"in {percent(share)} of draws."
    )
    advice = "Give the question a `where` that leaves such rows out, such as a minimum size."
    return _about(words, about, entries, rest), advice


@WORDINGS.of("edge")
def _edge(words: Vocabulary, about: Answer, entries: NDArray, chance: float) -> Said:
    up_to = "up to " if len(entries) > 1 else ""
    rest = (
        "the curve may not turn within the observed range: the chance that this point is only "
        f"an end of the range is {up_to}{percent(chance)}."
    )
    advice = "Read it as a bound. A straight line never turns; `x + x^2` and `smooth(x)` can."
    return _about(words, about, entries, rest), advice


@WORDINGS.of("extrapolated")
def _extrapolated(words: Vocabulary, point: str) -> Said:
    message = f"`{point}` lies beyond the fitted range, where the curve is a guess."
    return message, "Ask within the range of the data."


@WORDINGS.of("intercept")
def _intercept(words: Vocabulary) -> Said:
    return (
        "`intercept` is the curve's mean over the fitted rows, not its value at zero.",
        "Measure each term from its mean, as in `coef(x) * (30 - mean(x))`, or use `curve`.",
    )
