"""What each part of a question stands for: its sort, its bounds, its tail, and whose it is.

This is read from the expression and the model, never from draws. It decides an estimate's
statistic, whether a question is about rows at all, and how its answer is worded.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from bayesspec.language.functions import is_selection
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String, TrueValue
from bayesspec.language.operators import COMPARISONS, OPERATORS
from bayesspec.language.parse import parse
from bayesspec.model.likelihood.links import IDENTITY, Link
from bayesspec.model.model import Model
from bayesspec.questions.tails import Tail
from bayesspec.spec.schema import QuestionSpec

type Sort = Literal[
    "value",  # on the outcome's scale
    "total",  # a sum of values
    "difference",
    "distance",  # a difference that has no sign, such as an sd
    "loss",  # a distance from the best
    "ratio",
    "change",  # a ratio less 1
    "reduction",  # 1 less a ratio
    "log ratio",  # a difference on the scale of a logit or log link
    "link",  # a level on that scale
    "share",
    "difference of shares",
    "rank",
    "column",  # in a data column's own units
    "duration",  # a stretch of that column
    "number",
]
type Bounds = tuple[float, float]

ANY, POSITIVE, UNIT = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)
NO_EFFECT = {"difference": 0, "change": 0, "reduction": 0, "ratio": 1, "log ratio": 0}
NO_EFFECT |= {"difference of shares": 0}
# Each gives one of its argument's values, or a value between them.
_SUMMARIES = {"max", "min", "mean", "median", "rolling", "lag", "first", "last", "I"}
_ROUNDINGS = {"round", "floor", "ceil", "abs", "sum", "sd"}  # No longer-tailed than the argument.
_BOUNDED = {"count", "streak", "any", "all", "mod", "year", "month", "weekday", "likelihood_at"}
_CONDITIONS = {*COMPARISONS, "and", "or", "not", "in"}


@dataclass(frozen=True)
class Quantity:
    sort: Sort = "number"
    bounds: Bounds = ANY
    tail: Tail = Tail.OPEN
    column: str = ""  # for the sorts `column` and `duration`
    is_of_rows: bool = False  # whether it depends on which rows are considered

    @property
    def neutral(self) -> float | None:
        """The value that means no effect."""
        return NO_EFFECT.get(self.sort)


@dataclass(frozen=True)
class Quantities:
    link: Link = IDENTITY
    groupings: frozenset[str] = frozenset()  # the columns of every group term, case folded
    questions: Mapping[str, QuestionSpec] = field(default_factory=dict)  # those that have names
    of_true: Tail = Tail.OPEN
    of_curve: Tail = Tail.OPEN
    has_zeros: bool = False  # and no column or question of that name, so it is the parameter
    is_count: bool = False
    _known: dict[Node, Quantity] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of_model(
        cls, model: Model, questions: Mapping[str, QuestionSpec], has_data: bool = False
    ) -> "Quantities":
        """A row that `has_data` has a light-tailed true value, as its likelihood has."""
        groupings = frozenset(name.casefold() for term in model.curve.latents for name in term.by)
        own = {name: each for name, each in questions.items() if name not in model.rows.table}
        outcome, rows = model.outcome, model.rows
        is_light = outcome.is_count or (outcome.link.has_units and rows.y_high is None)
        of_true = Tail.LIGHT if has_data and is_light else Tail.OPEN
        of_curve = Tail.OPEN if model.family.scales else of_true
        has_zeros = model.has_zeros and "zeros" not in rows.table
        has_zeros &= "zeros" not in own or own["zeros"].ask.strip() == "zeros"
        link = replace(outcome.link, support=outcome.support)
        return cls(link, groupings, own, of_true, of_curve, has_zeros, outcome.is_count)

    def of(self, node: Node) -> Quantity:
        if node not in self._known:
            self._known[node] = Quantity()  # A question that names itself is refused elsewhere.
            found = self._read(node)
            is_bounded = math.isfinite(found.bounds[1] - found.bounds[0])
            tail = min(found.tail, Tail.LIGHT) if is_bounded else found.tail
            self._known[node] = replace(found, tail=tail)
        return self._known[node]

    def _read(self, node: Node) -> Quantity:
        match node:
            case Number(number):
                return Quantity(bounds=(number, number), tail=Tail.NONE)
            case String():
                return Quantity(tail=Tail.NONE)
            case TrueValue(keywords):
                return self._value(Tail.OPEN if keywords else self.of_true)
            case Name(name, quoted):
                return (not quoted and self._word(name)) or self._name(name)
            case Operation("select", (subject, String() | Name())) if not self.of(
                subject
            ).is_of_rows:
                return self.of(subject)  # one category's parameter
            case Call() if found := self._of_the_model(node):
                return found
        parts = [self.of(child) for child in node.children]
        is_of_rows = not parts or any(part.is_of_rows for part in parts)
        found = self._function(node, parts) if isinstance(node, Call) else _operation(node, parts)
        if parts and max(part.tail for part in parts) == Tail.NONE:
            found = replace(found, tail=Tail.NONE)
        return replace(found, is_of_rows=is_of_rows)

    def _value(self, tail: Tail, is_of_rows: bool = True) -> Quantity:
        return Quantity("value", self.link.support, tail, is_of_rows=is_of_rows)

    def _sd(self, is_of_outcome: bool = True) -> Quantity:
        return Quantity("distance" if is_of_outcome and self.link.has_units else "number", POSITIVE)

    def _word(self, name: str) -> Quantity | None:
        return {
            "curve": self._value(self.of_curve),
            "observed": self._value(Tail.NONE),
            "shrinkage": Quantity("share", UNIT, is_of_rows=True),
            "intercept": Quantity("value" if self.link.has_units else "link"),
            # Under usual priors, the precision's mean is infinite.
            "precision": Quantity(bounds=POSITIVE, tail=Tail.HEAVY),
            "spread": self._sd(),
            "noise": self._sd(),
            "nu": Quantity(bounds=POSITIVE),
            "zeros": Quantity("share", UNIT) if self.has_zeros else None,
        }.get(name)

    def _name(self, name: str) -> Quantity:
        if name not in self.questions:
            return Quantity("column", ANY, Tail.NONE, name, is_of_rows=True)
        named = self.questions[name]
        is_ahead = named.rows != "fitted" and self.of_true != Tail.OPEN
        among = replace(self, of_true=Tail.OPEN, of_curve=Tail.OPEN) if is_ahead else self
        return replace(among.of(parse(named.ask)), is_of_rows=True)

    def _of_the_model(self, call: Call) -> Quantity | None:
        match call.function, call.arguments:
            case "curve", _:
                own = (key == "without" or self.of(x).is_of_rows for key, x in call.keywords)
                return self._value(Tail.OPEN, any(own))
            case "average", _:
                return self._value(Tail.OPEN)
            case "future", _:
                return self._value(self.of_true)
            case "future_count", _:
                tail = Tail.LIGHT if self.link.support == UNIT else self.of_true
                return Quantity(bounds=POSITIVE, tail=tail, is_of_rows=True)
            case "peak" | "trough", (column, *_):
                return replace(self.of(column), tail=Tail.LIGHT)
            case "reliable_at", _:
                return Quantity(bounds=POSITIVE, tail=Tail.HEAVY)
            case "coef", _:
                return Quantity("difference" if self.link.has_units else "log ratio")
            case "scatter" | "gap" | "cut" | "zeros", _:
                return Quantity()
            case "share", _:
                return Quantity("share", UNIT, is_of_rows=True)
            case "quantile", _:
                return (
                    Quantity(bounds=POSITIVE, is_of_rows=True)
                    if self.is_count
                    else self._value(Tail.OPEN)
                )
            case "cor", _:
                return Quantity(bounds=(-1, 1))
            case "half_life", (Call(_, (Name(time) | Operation("|", (Name(time), _)), *_)),):
                return Quantity("duration", POSITIVE, column=time)
            case "sd", (Name(group),) if group.casefold() in self.groupings:
                return self._sd()
            case ("half_life", _) | ("sd", (_, _, *_) | (Operation(":" | "/", (Name(), Name())),)):
                return self._sd(is_of_outcome=False)
            case "sd", (Call("smooth" | "season" | "walk" | "drift" | "versus" | "factor"),):
                return self._sd(is_of_outcome=False)
        return None

    def _function(self, call: Call, parts: list[Quantity]) -> Quantity:
        function, inner = call.function, next(iter(parts), Quantity(tail=Tail.LIGHT))
        tail = max((part.tail for part in parts[: len(call.arguments)]), default=Tail.LIGHT)
        match function, inner.sort:
            case "max" | "min", _ if len(call.arguments) > 1:
                pick = max if function == "max" else min
                low, high = (pick(ends) for ends in zip(*(p.bounds for p in parts), strict=True))
                is_loss = inner.sort == "difference" and low == 0
                sort: Sort = "loss" if is_loss else inner.sort
                return replace(inner, sort=sort, bounds=(low, high), tail=min(tail, Tail.OPEN))
            case _ if function in _SUMMARIES:
                return replace(inner, tail=max(tail, Tail.LIGHT))
            case "rank", _:
                return Quantity("rank", tail=Tail.LIGHT)
            case "P", _:
                return Quantity(bounds=UNIT)
            case _ if function in _BOUNDED:
                return Quantity(tail=Tail.LIGHT)
            case "logit" | "log", "value" if function == self.link.name:
                return Quantity("link")
            case "exp", "log ratio":
                return Quantity("ratio", POSITIVE)
            case "logistic" | "exp", _:
                bounds = UNIT if function == "logistic" else POSITIVE
                return Quantity("value" if inner.sort == "link" else "number", bounds)
            case ("abs", "difference") | ("sd", "value"):
                return Quantity("distance", POSITIVE, tail)
            case "sum", "value":
                return Quantity("total", tail=tail)
            case "sqrt", _:
                low, high = (math.sqrt(max(end, 0)) for end in inner.bounds)
                return Quantity(bounds=(low, high), tail=min(tail, Tail.OPEN))
            case "if", _:
                return Quantity(tail=min(max(tail, Tail.LIGHT), Tail.OPEN))
        return Quantity(tail=tail if function in _ROUNDINGS else Tail.OPEN)


def is_condition(node: Node) -> bool:
    return isinstance(node, Operation) and node.operator in _CONDITIONS


def falls_short(node: Node) -> Call | None:
    """The extreme in `max(x) - x` or `x - min(x)`, where the other `x` may select a row."""

    def whole(part: Node) -> Node:
        return part.children[0] if is_selection(part) else part

    match node:
        case Operation("-", (Call("max", (x,), ()) as best, other)) if whole(other) == x:
            return best
        case Operation("-", (other, Call("min", (x,), ()) as best)) if whole(other) == x:
            return best
    return None


def _operation(node: Node, parts: list[Quantity]) -> Quantity:
    assert isinstance(node, Operation)
    operator, first, last = node.operator, parts[0], parts[-1]
    if operator in ("select", "given"):
        return replace(first, tail=max(first.tail, min(last.tail, Tail.LIGHT)))
    if is_condition(node):
        return Quantity(bounds=UNIT)
    if operator == "negate":
        return Quantity(bounds=(-first.bounds[1], -first.bounds[0]), tail=first.tail)
    if operator not in OPERATORS:
        return Quantity()
    tail = max(first.tail, last.tail)
    is_gentle_power = last.tail == Tail.NONE and 1 <= last.bounds[0] <= last.bounds[1] <= 2
    if (operator == "/" and last.tail != Tail.NONE) or (operator == "^" and not is_gentle_power):
        is_dominated = operator == "/" and first.tail == Tail.HEAVY and last.tail != Tail.HEAVY
        tail = Tail.HEAVY if is_dominated else Tail.OPEN
    sort = _sort_of_arithmetic(node, first.sort, last.sort)
    return Quantity(sort, _bounds(operator, first.bounds, last.bounds), tail, first.column)


def _sort_of_arithmetic(node: Operation, first: Sort, second: Sort) -> Sort:
    left, right = node.operands
    match first, node.operator, second:
        case "value", "-", "value" if falls_short(node):
            return "loss"
        case "share", "-", "share":
            return "difference of shares"
        case _, "-", "share" if left == Number(1):
            return "share"
        case ("value", "-", "value") | ("difference", "-" | "+", "difference"):
            return "difference"
        case "value", "+" | "-", "difference":
            return "value"
        case ("value", "/", "value") | ("total", "/", "total") | ("share", "/", "share"):
            return "ratio"
        case "difference", "/", "value":
            return "change"
        case "ratio", "-", _ if right == Number(1):
            return "change"
        case _, "-", "ratio" if left == Number(1):
            return "reduction"
        case ("log ratio", "-" | "+", "log ratio") | ("link", "-", "link"):
            return "log ratio"
        case ("log ratio", "*", _) | (_, "*", "log ratio") if Number in (type(left), type(right)):
            return "log ratio"
        case "column", "+" | "-", _ if isinstance(right, Number):
            return "column"
    return "number"


def _bounds(operator: str, left: Bounds, right: Bounds) -> Bounds:
    """Interval arithmetic (Moore 1966): each operator's extremes lie at its operands' ends."""
    if (operator == "/" and right[0] <= 0 <= right[1]) or (operator == "^" and left[0] < 0):
        return ANY
    ends = [float(OPERATORS[operator](x, y)) for x in left for y in right]
    return ANY if any(map(math.isnan, ends)) else (min(ends), max(ends))
