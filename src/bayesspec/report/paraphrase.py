"""What a question's expression means: in plain words, and as thresholds on true values."""

from collections.abc import Iterable

from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String, TrueValue
from bayesspec.language.parse import parse
from bayesspec.questions.answer import Answer

COMPARISONS = {
    ">=": "is at least",
    ">": "is above",
    "<=": "is at most",
    "<": "is below",
    "==": "is",
    "!=": "is not",
}
PHRASES = {
    "max": "the highest {bare}",
    "min": "the lowest {bare}",
    "mean": "the mean {bare}",
    "peak": "the {text} at which the curve is highest",
    "trough": "the {text} at which the curve is lowest",
    "coef": "the coefficient of {text}",
    "likelihood_at": "the probability of this outcome if the true value were {text}",
}
NAMES = {
    "intercept": "the intercept",
    "precision": "the precision",
    "spread": "the spread of true values",
    "observed": "the observed value",
}


class NoPlainWords(Exception):
    """The expression is clearer as it is written."""


def paraphrase(ask: str) -> str | None:
    """The event of a probability as a clause, or a quantity as a noun phrase."""
    try:
        match parse(ask):
            case Call("P", (event,)):
                return _clause(event)
            case quantity:
                return _noun(quantity)
    except NoPlainWords:
        return None


def thresholds(answers: Iterable[Answer]) -> list[float]:
    """The numbers that questions compare true values with, in the order asked."""
    found = [
        number.value
        for answer in answers
        for node in parse(answer.question.ask).walk()
        if isinstance(node, Operation) and node.operator in COMPARISONS
        for subject, number in (node.operands, node.operands[::-1])
        if isinstance(number, Number) and _is_true_value(subject)
    ]
    return list(dict.fromkeys(found))


def _is_true_value(node: Node) -> bool:
    match node:
        case Call("max" | "min" | "mean", (inner,)) | Operation("select", (inner, _)):
            return _is_true_value(inner)
    return isinstance(node, TrueValue)


def _clause(node: Node) -> str:
    match node:
        case Operation("==", (Call("rank", (TrueValue() as subject,)), Number(1))):
            return f"{_noun(subject)} is the highest of all"
        case Operation(operator, (left, right)) if operator in COMPARISONS:
            return f"{_noun(left)} {COMPARISONS[operator]} {_noun(right)}"
    raise NoPlainWords


def _noun(node: Node) -> str:
    match node:
        case Number():
            return node.text
        case TrueValue():
            return f"the {node.text}"
        case Name(name, False) if name in NAMES:
            return NAMES[name]
        case Call("coef", (Name(column), Number() | String() as level), ()):
            name = level.value if isinstance(level, String) else level.text
            return f"the effect of {column} {name} against the first {column}"
        case Call("count", (condition,), ()):
            return f"the number of rows in which {_clause(condition)}"
        case Call(function, (TrueValue() | Name() | Number() as argument,), ()) if (
            function in PHRASES
        ):
            is_summary = "{bare}" in PHRASES[function]
            bare = _noun(argument).removeprefix("the ") if is_summary else ""
            return PHRASES[function].format(bare=bare, text=argument.text)
        case Operation("select", (subject, Operation("==", (Name(column), String(value))))):
            return f"{_noun(subject)} for {column} {value}"
        case Operation("select", (subject, Operation("==", (Name(column), Number() as value)))):
            return f"{_noun(subject)} for {column} {value.text}"
    raise NoPlainWords
