"""Findings about one answer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Some
from bayesspec.errors import Problem, listed
from bayesspec.messages import Message
from bayesspec.questions.answer import Answer
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.findings.table import (
    Said,
    Wordings,
    as_sentence,
    column_text,
    size_noun,
    some_of,
)
from bayesspec.report.words.language import _, all_of, from_to, ngettext, sentences, with_aside
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.priors import varying
from bayesspec.report.words.vocabulary import Vocabulary, capitalised, how_many

WORDINGS = Wordings()

MOST_OMITTED = 12
OMISSIONS = {
    "no value": Message("what is asked has no value there"),
    "no rows": Message("a selection finds no row"),
    "where": Message("no row passes `where`"),
    "no window": Message("there is no earlier row, or no full window"),
}


def _about(words: Vocabulary, about: Answer, entries: NDArray, sentence: str) -> str:
    """A sentence, which has no capital yet, about a whole answer or some of its rows or groups."""
    if about.is_single:
        return capitalised(sentence)
    stated = _stated(words, about)
    which = some_of(Some.of(stated.names[entries], len(about.labels)), stated.nouns)
    return _("For {some}, {sentence}", some=which, sentence=sentence)


def _stated(words: Vocabulary, about: Answer) -> Stated:
    return Stated(about, words, interval=np.nan)


def _example(words: Vocabulary, about: Answer, entries: NDArray) -> str:
    """The name of the entry whose numbers are given, where there are several."""
    return _stated(words, about).name_of(entries[0]) if len(entries) > 1 else ""


def _texts(words: Vocabulary, about: Answer, entry: int, *values: float) -> list[str]:
    """Values as that entry of the answer is shown, such as a date for a day."""
    stated = _stated(words, about)
    return [stated.text(value, entry) for value in values]


def _with_range(words: Vocabulary, about: Answer, entries: NDArray, there: tuple) -> str:
    value, *ends = _texts(words, about, entries[0], *there)
    return with_aside(value, from_to(*ends) if ends else "")


@WORDINGS.of("unanswered")
def _unanswered(words: Vocabulary, name: str, problem: Problem) -> Said:
    message = _("This model cannot answer `{name}`: {error}.", name=name, error=problem.fact)
    return message, _("The main model's answer stands alone.")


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
    slots = {"value": value, "low": low, "high": high}
    if name := _example(words, about, entries):
        sentence = _(
            "this answer depends on the prior: for {name} it is {value} here, and ranges from "
            "{low} to {high} under the other priors tried.",
            name=name,
            **slots,
        )
    else:
        sentence = _(
            "this answer depends on the prior: it is {value} here, and ranges from {low} to "
            "{high} under the other priors tried.",
            **slots,
        )
    things = varying(parameter or "", words) if subject == "sd" else words.rows
    variation = _("The data do not settle how much {things} differ.", things=things)
    unsettled = {
        "rows": variation,
        "sd": variation,
        "fixed": _("The data do not settle it without the prior's help."),
        "coefficients": _("The data do not settle the curve."),
    }[subject]
    advice = sentences(unsettled, _("Quote the range, or defend the prior."))
    return _about(words, about, entries, sentence), advice


@WORDINGS.of("ignored")
def _ignored(
    words: Vocabulary,
    columns: Sequence[str],
    remedy: str,
    about: Answer,
    entries: NDArray,
    there: tuple,
) -> Said:
    fact = _(
        "this answer takes {rows} to be alike whatever their {columns}.",
        rows=words.rows,
        columns=listed(column_text(words, name) for name in columns),
    )
    value = _with_range(words, about, entries, there)
    if name := _example(words, about, entries):
        other = _("Allowing them to differ, for {name} it is {value}.", name=name, value=value)
    else:
        other = _("Allowing them to differ, it is {value}.", value=value)
    return sentences(_about(words, about, entries, fact), other), as_sentence(remedy)


@WORDINGS.of("unchecked", "ignored")
def _unchecked(words: Vocabulary, columns: Sequence[str], remedy: str) -> Said:
    message = _(
        "This answer takes {rows} to be alike whatever their {columns}, which may hide the very "
        "difference that it asks about. A model that lets them differ could not be fitted quickly "
        "to check that.",
        rows=words.rows,
        columns=listed(column_text(words, name) for name in columns),
    )
    return message, as_sentence(remedy)


@WORDINGS.of("these rows", "population")
def _these_rows(
    words: Vocabulary, about: Answer, entries: NDArray, asks: Sequence[str], there: tuple
) -> Said:
    (own,) = _texts(words, about, entries[0], about.columns["value"][entries[0]])
    fact = _("this answer, {value}, is about these particular {rows}.", value=own, rows=words.rows)
    value = _with_range(words, about, entries, there)
    if name := _example(words, about, entries):
        other = _(
            "For the population that they come from, for {name} it is {value}.",
            name=name,
            value=value,
        )
    else:
        other = _("For the population that they come from, it is {value}.", value=value)
    advice = _(
        "For an effect that would hold in new {rows}, ask {questions}.",
        rows=words.rows,
        questions=all_of(f"`{ask}`" for ask in asks),
    )
    return sentences(_about(words, about, entries, fact), other), advice


@WORDINGS.of("earlier meaning")
def _earlier_meaning(words: Vocabulary) -> Said:
    message = _(
        "These results are from a release in which `average` kept every group's own effects and "
        "left out the rows' scatter, so it can be too sure or too low."
    )
    return message, _("Run their `spec.yaml` again for the population's average.")


@WORDINGS.of("omitted", "left out")
def _omitted(
    words: Vocabulary, reason: str, count: int, labels: Sequence[str], are_groups: bool
) -> Said:
    named = [label if are_groups else words.row_name(label) for label in labels[:MOST_OMITTED]]
    names = listed(named)
    if count > len(named):
        names = _("{names} and {count:,} more", names=named, count=count - len(named))
    message = ngettext(
        "{some} is left out of this answer, because {reason}: {names}.",
        "{some} are left out of this answer, because {reason}: {names}.",
        count,
        some=how_many(count, (_("group"), _("groups"))) if are_groups else words.counted(count),
        reason=OMISSIONS[reason],
        names=names,
    )
    return message, _("The answer is about the others.")


@WORDINGS.of("few draws")
def _few_draws(words: Vocabulary, about: Answer, entries: NDArray, draws: int) -> Said:
    if len(entries) > 1:
        sentence = ngettext(
            "the condition is so unlikely that the answer rests on as few as {count:,} draw.",
            "the condition is so unlikely that the answer rests on as few as {count:,} draws.",
            draws,
        )
    else:
        sentence = ngettext(
            "the condition is so unlikely that the answer rests on only {count:,} draw.",
            "the condition is so unlikely that the answer rests on only {count:,} draws.",
            draws,
        )
    advice = _("Raise `inference.draws`, or loosen the condition.")
    return _about(words, about, entries, sentence), advice


@WORDINGS.of("carried")
def _carried(
    words: Vocabulary, about: Answer, entries: NDArray, label: str, share: float, size: float | None
) -> Said:
    slots = {"row": words.row, "name": words.row_name(label), "share": percent(share)}
    if size is None:
        sentence = _(
            "this answer leans on one {row} that lies beyond the fitted range: {name} is the "
            "extreme in {share} of draws.",
            **slots,
        )
    else:
        sentence = _(
            "this answer leans on one {row} that has very little data ({measure}: {size:g}): "
            "{name} is the extreme in {share} of draws.",
            measure=size_noun(words.outcome.keys[1]),
            size=size,
            **slots,
        )
    advice = _("Give the question a `where` that leaves such rows out, such as a minimum size.")
    return _about(words, about, entries, sentence), advice


@WORDINGS.of("edge")
def _edge(words: Vocabulary, about: Answer, entries: NDArray, chance: float) -> Said:
    if len(entries) > 1:
        sentence = _(
            "the curve may not turn within the observed range: the chance that this point is only "
            "an end of the range is up to {chance}.",
            chance=percent(chance),
        )
    else:
        sentence = _(
            "the curve may not turn within the observed range: the chance that this point is only "
            "an end of the range is {chance}.",
            chance=percent(chance),
        )
    advice = _("Read it as a bound. A straight line never turns; `x + x^2` and `smooth(x)` can.")
    return _about(words, about, entries, sentence), advice


@WORDINGS.of("extrapolated")
def _extrapolated(words: Vocabulary, point: str) -> Said:
    message = _("`{point}` lies beyond the fitted range, where the curve is a guess.", point=point)
    return message, _("Ask within the range of the data.")


@WORDINGS.of("intercept")
def _intercept(words: Vocabulary) -> Said:
    message = _(
        "This answer starts from the curve's mean over the fitted {rows}, not from its value at "
        "zero.",
        rows=words.rows,
    )
    advice = _(
        "`intercept` is that mean. Measure each term from its mean, as in "
        "`coef(x) * (30 - mean(x))`, or use `curve`."
    )
    return message, advice
