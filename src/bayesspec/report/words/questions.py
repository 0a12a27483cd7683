"""What a question means in plain words, and what a reader must know to quote its answer."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from bayesspec.errors import SpecError, listed
from bayesspec.language.nodes import Call, Number, Operation, TrueValue
from bayesspec.language.parse import parse
from bayesspec.questions.answer import Answer
from bayesspec.questions.reading import wording_of
from bayesspec.questions.scope import Unstated
from bayesspec.report.words.expressions import COMPARISONS, NoPlainWords, Phrases
from bayesspec.report.words.numerals import number, percent
from bayesspec.report.words.vocabulary import Vocabulary
from bayesspec.spec.schema import QuestionSpec

LONGEST_PHRASE, MOST_PARTS = 300, 40
_PASS_OVER_BLANKS = {"mean()", "median()", "sd()", "rank()"}


def paraphrase(question: QuestionSpec, words: Vocabulary) -> str | None:
    """The event of a probability as a clause, or a quantity as a noun phrase, with its limits."""
    phrases = Phrases(words)
    if sum(1 for _ in parse(question.ask).walk()) > MOST_PARTS:
        return None
    try:
        match parse(question.ask):
            case Call("P", (event,)):
                phrase = phrases.clause(event).rstrip(",")
            case quantity:
                phrase = phrases.noun(quantity)
    except NoPlainWords:
        return None
    return (
        phrase.replace(",,", ",") + _limits(question, phrases)
        if len(phrase) <= LONGEST_PHRASE
        else None
    )


def _limits(question: QuestionSpec, phrases: Phrases) -> str:
    which = {"fitted": "", "forecast": "forecast ", "all": "fitted and forecast "}[question.rows]
    rows = which + phrases.words.rows
    if not question.where:
        return f" (among the {rows})" * bool(which)
    where = str(question.where)
    with suppress(NoPlainWords, SpecError):
        where = phrases.clause(parse(question.where)) if len(where) <= LONGEST_PHRASE else where
    return f" (counting only {rows} where {where})"


def remarks(answer: Answer, words: Vocabulary) -> list[str]:
    """Whole sentences to print under an answer."""
    return [
        *_on_draws_left_out(answer, words),
        *_on_the_mean(answer),
        *_on_the_curve(answer, words),
    ]


def _on_draws_left_out(answer: Answer, words: Vocabulary) -> Iterator[str]:
    def chance(name: str) -> str:
        low, high = (percent(end(answer.columns[name])) for end in (np.nanmin, np.nanmax))
        return low if low == high else f"from {low} to {high}"

    if "given" in answer.columns:
        yield f"The probability of the condition itself is {chance('given')}."
    asked = wording_of(answer.question).words
    is_sought = asked & {"first()", "last()", *words.quantities.questions}
    if "never" in answer.columns and is_sought and asked & _PASS_OVER_BLANKS:
        yield "In each draw, it passes over those for which `first` or `last` finds no row."
    if np.any(answer.columns.get("never", 0) > 0):
        lack = f"no {words.row} passes" if asked & {"first()", "last()"} else "there is none"
        rest = "; the estimate and its range are for the other cases" * bool(
            answer.columns["draws"].any()
        )
        yield f"The probability that {lack} is {chance('never')}{rest}."


def _on_the_mean(answer: Answer) -> Iterator[str]:
    if answer.kind == "estimate" and answer.statistic == "median":
        yield (
            "The median is given because this quantity has so long a tail that its mean does not "
            "exist, or would change from run to run."
        )
    if (outside := answer.mean_is_outside).any():
        whose = (
            "The estimate" if answer.is_single else f"For {listed(answer.labels[outside], 3)}, it"
        )
        yield (
            f"{whose} is a mean that lies outside its range, because rare extreme outcomes weigh "
            "on it, as on an expected loss; the range shows what is usual."
        )


def _on_the_curve(answer: Answer, words: Vocabulary) -> Iterator[str]:
    conditions = answer.conditions
    if held := dict.fromkeys(conditions.held):
        yield f"Held fixed: {'; '.join(_held(each, words) for each in held)}."
    if conditions.typical:
        names = " and ".join(dict.fromkeys(conditions.typical))
        yield (
            f"Group terms are at zero, so this is for the typical {names}, which need not be "
            "the average over them; `average(...)` gives that."
        )
    if conditions.averaged:
        names = " and ".join(dict.fromkeys(conditions.averaged))
        yield f"This averages over every {names} that there could be, not only those in the data."


def _held(held: Unstated, words: Vocabulary) -> str:
    if held.value is None:
        return f"{held.column} at its overall mix, weighted by the amount of data"
    if math.isnan(held.value):
        return f"{held.column} at each group's own mean"
    form = words.format_of(held.column)
    shown = form.text(held.value) if held.column.casefold() in words.formats else number(held.value)
    return f"{held.column} at its mean, {shown}"


def thresholds(answers: Iterable[Answer], words: Vocabulary) -> list[float]:
    """The numbers that questions compare true values with, in the order asked."""
    found = [
        threshold.value
        for answer in answers
        for node in parse(answer.question.ask).walk()
        if isinstance(node, Operation) and node.operator in COMPARISONS
        for subject, threshold in (node.operands, node.operands[::-1])
        if isinstance(threshold, Number) and words.quantities.of(subject).sort == "value"
        if TrueValue() in subject.walk()
    ]
    return list(dict.fromkeys(found))
