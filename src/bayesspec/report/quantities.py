"""What sort of quantity a question asks for, which decides how its answer is written."""

from dataclasses import dataclass, replace
from typing import Literal

from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String, TrueValue
from bayesspec.language.parse import parse
from bayesspec.report.formats import PERCENT, PLAIN, Format
from bayesspec.report.vocabulary import Vocabulary

type Sort = Literal[
    "value",  # on the outcome's scale
    "total",  # a sum of values
    "difference",
    "loss",  # a distance from the best
    "ratio",
    "change",  # a ratio less 1
    "log ratio",  # a difference on the scale of a logit or log link
    "link",  # a level on that scale
    "rank",
    "column",  # in a data column's own units
    "number",
]

VALUE_WORDS = {"curve", "observed", "average", "future"}
KEEP_THEIR_SORT = {"max", "min", "mean", "median", "rolling", "lag"}
TAKE_A_COLUMN = {"peak", "trough", "first", "last"}
UNITS_OF_TIME = {"year", "season", "month", "week", "day", "hour"}
RATIO_NAMES = {"logit": "odds ratio", "log": "rate ratio"}


@dataclass(frozen=True)
class Quantity:
    sort: Sort
    format: Format = PLAIN

    @property
    def neutral(self) -> float | None:
        """The value, as shown, that means no effect."""
        return {"difference": 0, "change": 0, "ratio": 1, "log ratio": 1}.get(self.sort)


NUMBER, DAYS = Quantity("number"), Format(suffix=" days")


def quantity_of(node: Node, words: Vocabulary) -> Quantity:
    match node:
        case TrueValue():
            return Quantity("value", words.format)
        case Name(name, False) | Call(name) if name in VALUE_WORDS or name.startswith("true "):
            return Quantity("value", words.format)
        case Name("intercept", False):
            return Quantity("value", words.format) if words.link == "identity" else Quantity("link")
        case Call("sd", (Name(name), *slopes)) if slopes or name.casefold() not in words.groupings:
            return NUMBER
        case Name("spread" | "noise", False) | Call("sd", (Name(),)) if words.link == "identity":
            return Quantity("number", replace(words.format.of_difference, is_signed=False))
        case Name("shrinkage", False):
            return Quantity("number", PERCENT)
        case Call("half_life", (Call(_, (Name(time) | Operation("|", (Name(time), _)), *_)),)):
            return Quantity("number", DAYS) if words.format_of(time).is_date else NUMBER
        case Name(name):
            return _of_name(name, words)
        case Call(function, (argument, *_)):
            return _of_call(function, argument, words)
        case Operation("select", (subject, _)):
            return quantity_of(subject, words)
        case Operation(operator, (left, right)):
            return _of_arithmetic(operator, left, right, words)
    return NUMBER


def _of_name(name: str, words: Vocabulary) -> Quantity:
    if name in words.questions:
        earlier = {key: ask for key, ask in words.questions.items() if key != name}
        return quantity_of(parse(words.questions[name]), replace(words, questions=earlier))
    return Quantity("column", words.format_of(name))


def _of_call(function: str, argument: Node, words: Vocabulary) -> Quantity:
    inner = quantity_of(argument, words)
    if function in KEEP_THEIR_SORT | TAKE_A_COLUMN:
        return inner
    match function, inner.sort:
        case "coef", _ if words.link == "identity":
            return Quantity("difference", words.format.of_difference)
        case ("coef", _):
            return Quantity("log ratio")
        case ("logit" | "log", "value") if function == words.link:
            return Quantity("link")
        case "exp", "log ratio":
            return Quantity("ratio")
        case "logistic" | "exp", "link":
            return Quantity("value", words.format)
        case ("abs", "difference") | ("sd", "value"):
            return Quantity("number", replace(words.format.of_difference, is_signed=False))
        case "sum", "value":
            return Quantity("total")
        case "rank", _:
            return Quantity("rank")
    return NUMBER


def _of_arithmetic(operator: str, left: Node, right: Node, words: Vocabulary) -> Quantity:
    first, second = quantity_of(left, words), quantity_of(right, words)
    match first.sort, operator, second.sort:
        case "value", "-", "value" if _is_loss(left, right):
            return Quantity("loss", replace(words.format.of_difference, is_signed=False))
        case ("value", "-", "value") | ("difference", "-" | "+", "difference"):
            return Quantity("difference", words.format.of_difference)
        case "value", "+" | "-", "difference":
            return first
        case ("value", "/", "value") | ("total", "/", "total"):
            return Quantity("ratio")
        case "difference", "/", "value":
            return Quantity("change", replace(PERCENT, is_signed=True))
        case "ratio", "-", _ if right == Number(1):
            return Quantity("change", replace(PERCENT, is_signed=True))
        case _, "-", "ratio" if left == Number(1):
            return Quantity("change", PERCENT)
        case ("log ratio", "-" | "+", "log ratio") | ("link", "-", "link"):
            return Quantity("log ratio")
        case ("log ratio", "*", _) | (_, "*", "log ratio") if _has_a_number(left, right):
            return Quantity("log ratio")
        case "column", "+" | "-", _ if isinstance(right, Number):
            return first
    return NUMBER


def _has_a_number(*nodes: Node) -> bool:
    return any(isinstance(node, Number) for node in nodes)


def _is_loss(left: Node, right: Node) -> bool:
    return left == Call("max", (right,)) or right == Call("min", (left,))


def one_more(column: str, words: Vocabulary) -> str:
    if words.format_of(column).is_date:
        return "one more day"
    if column.casefold() in words.switches:
        return f"{column} against not {column}"
    return f"one more {column if column.lower() in UNITS_OF_TIME else f'unit of {column}'}"


def effect_name(node: Node, words: Vocabulary) -> str | None:
    """For a bare coefficient: "the odds ratio of site B against site A"."""
    match node:
        case Call("coef", (Name(factor), Number() | String() as level), ()):
            baseline = words.baseline_of(factor)
            against = f"{factor} {baseline}" if baseline else f"the first {factor}"
            name = level.value if isinstance(level, String) else level.text
            change = f"{factor} {name} against {against}"
        case Operation("*", (Number() as count, Call("coef", (Name(column),), ()))) | Operation(
            "*", (Call("coef", (Name(column),), ()), Number() as count)
        ) if words.link in RATIO_NAMES and not words.baseline_of(column):
            units = "days" if words.format_of(column).is_date else f"units of {column}"
            change = f"{count.text} more {units}"
        case Call("coef", (Name(column),), ()):
            change = one_more(column, words)
        case Call("coef", (term,), ()):
            change = f"one more unit of the term {term.text}"
        case _:
            return None
    measure = RATIO_NAMES.get(words.link, f"difference in {words.value or 'true value'}")
    return f"the {measure} for {change}"
