"""Give each piece of a question its meaning. The data's evaluator takes those about data alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import expressions as on_data
from bayesspec.errors import Problem, suggest
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import QUESTION_WORDS, Call, Name, Node, Operation, TrueValue
from bayesspec.language.operators import COMPARISONS, FUNCTIONS
from bayesspec.language.operators import OPERATORS as ARITHMETIC
from bayesspec.questions.pieces import CALLS, word
from bayesspec.questions.ranks import rank
from bayesspec.questions.scope import Scope
from bayesspec.questions.values import Comparison, Extreme, NoRows, Value, fixed_number

OPERATORS = {
    **ARITHMETIC,
    **COMPARISONS,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "in": lambda x, *c: reduce(np.logical_or, (x == y for y in c)),
}
ORDERINGS = {"<": False, "<=": False, ">": True, ">=": True}
LOGIC = ("and", "or", "not")
REDUCERS: dict[str, np.ufunc] = {
    "max": np.maximum,
    "min": np.minimum,
    "mean": np.add,
    "sum": np.add,
    "count": np.add,
    "any": np.logical_or,
    "all": np.logical_and,
}


def evaluate(node: Node, scope: Scope) -> Value:
    if _is_plain_data(node):
        return _data(node, scope)
    match node:
        case TrueValue() | Name():
            return word(node, scope)
        case Operation("select", (subject, test)):
            return _select(evaluate(subject, scope), test, node, scope)
        case Operation(operator, operands) if operator in OPERATORS:
            return _operate(node, [evaluate(operand, scope) for operand in operands], scope)
        case Call(function) if function in CALLS:
            return CALLS[function](node, scope)
        case Call():
            return _call(node, scope)
    raise node.mistake(
        f"`{node.text}` has a meaning only in a curve", "join conditions with `and` or `or`"
    )


def mentions_model(node: Node) -> bool:
    return any(
        isinstance(part, TrueValue)
        or (
            isinstance(part, Name)
            and not part.quoted
            and part.name in QUESTION_WORDS - {"observed"}
        )
        or (isinstance(part, Call) and part.function in (*CALLS, "P"))
        for part in node.walk()
    )


def require_truth(value: Value, node: Node) -> Value:
    if value.kind != "truth":
        raise node.mistake(
            f"`{node.text}` is a number, and a condition is needed here",
            f"compare it with something, as in `{node.text} > 0.3`",
        )
    return value


def _is_plain_data(node: Node) -> bool:
    """Whether a node is one number or one for each row, from columns alone."""
    return not mentions_model(node) and not any(
        part == Name("observed")
        or (is_aggregate(part) and not getattr(part, "keywords", ()))
        or (isinstance(part, Call) and part.function not in (*FUNCTIONS, *REDUCERS, "rank", "I"))
        for part in node.walk()
    )


def _data(node: Node, scope: Scope) -> Value:
    values = on_data.evaluate(node, scope.table)
    if values.dtype != bool:
        values = on_data.numbers(node, scope.table)
    if any(isinstance(part, Name) for part in node.walk()):
        return scope.of_data(values)
    return replace(fixed_number(values[0]), kind="truth" if values.dtype == bool else "number")


def _select(subject: Value, test: Node, node: Node, scope: Scope) -> Value:
    subject = subject.selection or subject
    if subject.rows is None:
        raise node.mistake(
            f"`{node.children[0].text}` is one value, so no rows can be selected from it",
            "put the selection inside, as in `max(true value[year > 1910])`",
        )
    if mentions_model(test):
        raise test.mistake(
            "a selection can use only the data's columns",
            "ask about true values with `count(...)`, `any(...)` or `all(...)`",
        )
    rows = subject.rows[on_data.condition(test, scope.table)[scope.positions(subject.rows)]]
    if not rows.size:
        remedy = "check the value and its spelling; rows without trials or exposure do not count"
        raise NoRows(Problem(f"no row has `{test.text}`", remedy, test.place))
    true_of = None if subject.true_of is None else rows
    selection = Value(subject.at, rows, subject.kind, subject.varies, true_of)
    if rows.size > 1:
        return selection
    only = scope.once(lambda: subject.at(rows))
    return replace(selection, at=lambda _: only(), rows=None, selection=selection)


def _combine(node: Node, function: Callable[..., NDArray], operands: list[Value]) -> Value:
    def at(rows: NDArray) -> NDArray:
        values = function(*(operand.at(rows) for operand in operands))
        if values.dtype != bool and np.isnan(values).any():
            raise node.mistake(
                f"`{node.text}` has no value in some posterior draws",
                "look for 0 / 0, or the log or root of something that can be negative",
            )
        return values

    per_row = sorted((v.rows for v in operands if v.rows is not None), key=len)
    if not all(np.isin(per_row[0], rows).all() for rows in per_row[1:]):
        raise node.mistake(
            f"the parts of `{node.text}` are about different rows",
            "select one row on each side, or sum each side up with `mean`, `max` or `min`",
        )
    value = Value(at, per_row[0] if per_row else None, varies=any(v.varies for v in operands))
    if not per_row and (edges := [v.at_edge for v in operands if v.at_edge]):
        return replace(value, at_edge=lambda: reduce(np.logical_or, (edge() for edge in edges)))
    return value


def _operate(node: Operation, operands: list[Value], scope: Scope) -> Value:
    operator = node.operator
    if operator in LOGIC:
        operands = [require_truth(*pair) for pair in zip(operands, node.operands, strict=True)]
    value = _combine(node, OPERATORS[operator], operands)
    if operator not in ORDERINGS:
        return replace(value, kind="truth") if operator in (*LOGIC, "==", "!=", "in") else value
    sides = list(zip(operands, node.operands, strict=True))
    for (subject, _), (threshold, written) in (sides, sides[::-1]):
        if subject.kind == "outcome" and _is_literal(written):
            _require_possible(float(threshold.single()[0]), written, scope)
    (left, right), is_above = operands, ORDERINGS[operator]
    is_flipped = not left.extreme and (right.extreme or not left.varies)
    sense = (
        Comparison(right, left, not is_above) if is_flipped else Comparison(left, right, is_above)
    )
    return replace(value, kind="truth", comparison=sense)


def _is_literal(node: Node) -> bool:
    return _is_plain_data(node) and not any(isinstance(part, Name) for part in node.walk())


def _require_possible(threshold: float, node: Node, scope: Scope) -> None:
    low, high = scope.simulation.model.outcome.link.support
    if low <= threshold <= high:
        return
    scaled = threshold / (100 if threshold <= 100 else 1000)
    raise node.mistake(
        f"{threshold:g} is outside the range of a rate, {low:g} to {high:g}",
        f"write it as a share, such as {scaled:g}"
        if 0 < scaled <= 1
        else "use a value in that range",
    )


def _call(node: Call, scope: Scope) -> Value:
    name = node.function
    if name == "P":
        raise node.mistake(
            "`P(...)` must be the whole question",
            "put everything inside it, as in `P(not a)` or `P(a and b)`, or ask two questions",
        )
    if name not in (*FUNCTIONS, *REDUCERS, "rank"):
        known = ["P", *REDUCERS, "rank", *CALLS, *FUNCTIONS]
        raise node.mistake(f"there is no function `{name}`", suggest(name, known, "functions"))
    if node.keywords:
        raise node.mistake(
            f"`{name}` takes no named argument in a question",
            "compare with `==`; for one answer in each group, give the question a `per` key",
        )
    arguments = [evaluate(argument, scope) for argument in node.arguments]
    if name in ("max", "min") and len(arguments) > 1:
        value = _combine(node, lambda *values: reduce(REDUCERS[name], values), arguments)
        return replace(value, kind="outcome") if arguments[0].kind == "outcome" else value
    if len(arguments) != 1:
        raise node.mistake(f"`{name}` takes one value", f"write `{name}(x)`")
    if name in FUNCTIONS:
        return _combine(node, FUNCTIONS[name], arguments)
    if name in ("count", "any", "all"):
        require_truth(arguments[0], node.arguments[0])
    if name == "rank":
        return rank(node, arguments[0], scope)
    return _reduce(name, arguments[0].selection or arguments[0], scope)


def _reduce(name: str, over: Value, scope: Scope) -> Value:
    reducer, is_logical = REDUCERS[name], name in ("any", "all")

    def compute() -> NDArray:
        parts = over.in_blocks(
            scope.simulation.draws,
            lambda values: reducer.reduce(values, 0, bool if is_logical else float, keepdims=True),
        )
        total = reduce(reducer, parts)
        return total / len(over.rows) if name == "mean" and over.rows is not None else total

    result = scope.once(compute)
    value = Value(lambda _: result(), kind="truth" if is_logical else "number", varies=over.varies)
    if name in ("max", "min", "mean") and over.kind == "outcome":
        value = replace(value, kind="outcome")
    if name in ("max", "min") and over.rows is not None:
        value = replace(value, extreme=Extreme(name == "max", over))
    return value
