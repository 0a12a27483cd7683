"""What a question asks, in plain words."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from bayesspec.errors import SpecError
from bayesspec.language.nodes import Call, Node, Number, Operation, TrueValue
from bayesspec.language.parse import parse
from bayesspec.questions.answer import Answer
from bayesspec.report.words.expressions import COMPARISONS, MOST_PARTS, Phrases
from bayesspec.report.words.functions import NoPlainWords
from bayesspec.report.words.language import _
from bayesspec.report.words.vocabulary import Vocabulary
from bayesspec.spec.schema import QuestionSpec

LONGEST_PHRASE = 300


def subject_of(node: Node, words: Vocabulary, is_strict: bool = False) -> str | None:
    """The event of a probability as a clause, or a quantity as a noun phrase."""
    phrases = Phrases(words, is_strict)
    if sum(1 for _part in node.walk()) > MOST_PARTS:
        return None
    try:
        match node:
            case Call("P", (event,)):
                phrase = phrases.clause(event).rstrip(",")
            case _:
                phrase = phrases.noun(node)
    except NoPlainWords:
        return None
    return phrase.replace(",,", ",") if len(phrase) <= LONGEST_PHRASE else None


def event_of_one_row(node: Node, words: Vocabulary) -> str | None:
    """For `P(max x >= t)`, the clause for `x >= t`."""

    def of_row(part: Node) -> Node:
        match part:
            case Call("max" | "min", (inner,), ()):
                return inner
        return part

    match node:
        case Call("P", (Operation(operator, sides) as test,)) if operator in COMPARISONS:
            own = replace(test, operands=tuple(map(of_row, sides)))
            return subject_of(replace(node, arguments=(own,)), words) if own != test else None
    return None


def limits_of(question: QuestionSpec, words: Vocabulary) -> str:
    """Which rows it is about, unless it is about all the fitted ones."""
    rows = {
        "fitted": words.rows,
        "forecast": _("forecast {rows}", rows=words.rows),
        "all": _("fitted and forecast {rows}", rows=words.rows),
    }[question.rows]
    if question.where:
        test = condition_text(question.where, words)
        return _("counting only {rows} where {test}", rows=rows, test=test)
    return "" if question.rows == "fitted" else _("among the {rows}", rows=rows)


def condition_text(test: str, words: Vocabulary) -> str:
    """In words if it can be, and else as it is written."""
    with suppress(NoPlainWords, SpecError):
        if len(test) <= LONGEST_PHRASE:
            return Phrases(words).clause(parse(test))
    return str(test)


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
