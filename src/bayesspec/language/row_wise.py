"""Arithmetic, and the functions that work row by row."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.arguments import bind
from bayesspec.language.context import Context
from bayesspec.language.nodes import Call, Node, Operation, String
from bayesspec.language.operators import DATE_FUNCTIONS, FUNCTIONS, OPERATORS, remainder
from bayesspec.language.rounding import refined, residual_of
from bayesspec.language.values import Kind, Span, Value, common_span


def arithmetic(context: Context, node: Operation) -> Value:
    operands = _numbers(context, node.operands)
    dated = [value.kind == "date" for value in operands]
    is_date = (node.operator, dated) in (
        ("+", [True, False]),
        ("+", [False, True]),
        ("-", [True, False]),
    )
    kind: Kind = "date" if is_date else "number"
    return _applied(context, node, node.operator, OPERATORS[node.operator], operands, kind)


def function(context: Context, call: Call) -> Value:
    name = call.function
    if name == "round":
        given = bind(call, ["x", "digits"], optional=1)
        nodes = [given[key] for key in ("x", "digits") if key in given]
    elif name == "mod":
        given = bind(call, ["x", "divisor"])
        nodes = [given["x"], given["divisor"]]
    else:
        nodes = [only_argument(call)]
    operands = [context.number(node) for node in nodes]
    if name in DATE_FUNCTIONS and operands[0].kind != "date":
        raise nodes[0].mistake(
            f"`{name}` takes a date, and `{nodes[0].text}` is a number",
            "use a column of dates; if its cells are digits such as 20240701, "
            'give their form under `data.dates`, as in `day: "%Y%m%d"`',
        )
    is_date = operands[0].kind == "date" and name in ("round", "floor", "ceil")
    apply = (FUNCTIONS | DATE_FUNCTIONS | {"mod": remainder})[name]
    result = _applied(context, call, name, apply, operands, "date" if is_date else "number")
    if name == "thirds" and not result.varies:
        innings = context.spread_out(operands[0])
        context.table.refuse(
            np.isnan(context.spread_out(result)) & np.isfinite(innings),
            lambda row: f"`{nodes[0].text}` is {innings[row]:g}, but innings end in .0, .1 or .2",
            "correct the cell. Innings that were added up as tenths cannot be converted: "
            "add up outs instead",
            call.place,
        )
    return result


def only_argument(call: Call) -> Node:
    if len(call.arguments) != 1 or call.keywords:
        raise call.mistake(f"`{call.function}` takes one value", f"write `{call.function}(x)`")
    return call.arguments[0]


def pairwise_extreme(context: Context, call: Call) -> Value:
    """`max(a, b)` and `min(a, b)`."""
    name = call.function
    if call.keywords:
        raise call.mistake(
            f"`{name}` of several values works row by row, so it takes no named argument",
            f"write `{name}({name}(a, b), per=column)`",
        )
    operands, pick = _numbers(context, call.arguments), np.maximum if name == "max" else np.minimum
    kind: Kind = "number" if (shared := _shared_kind(operands)) == "truth" else shared
    return _applied(context, call, name, lambda *values: reduce(pick, values), operands, kind)


def choice(context: Context, call: Call) -> Value:
    """`if(condition, a, b)`. A blank in the branch that is not taken does no harm."""
    given = bind(call, ["condition", "a", "b"])
    test, nodes = context.truth(given["condition"]), (given["a"], given["b"])
    branches = [
        context.beside(node, other) if context.dates_in(other) else context.value(node)
        for node, other in (nodes, nodes[::-1])
    ]
    if any(value.kind == "text" for value in branches):
        if not any(value.varies for value in (test, *branches)):
            return _choice_of_text(context, call, test, branches)
        branches = [context.number(node) for node in nodes]
    branches = [
        replace(value, has_blanks=True) if node == String("") else value
        for node, value in zip(nodes, branches, strict=True)
    ]
    kind = _shared_kind([v for n, v in zip(nodes, branches, strict=True) if n != String("")])
    span = _span_of_choice(call, test, branches)
    if test.varies:
        result = context.combine(call, np.where, [test, *branches], kind)
    elif any(value.varies for value in branches):
        a, b = (value.at for value in branches)
        has_blanks = any(value.has_blanks for value in branches)
        is_single = all(value.is_single for value in (test, *branches))
        context.require_defined(call, test, span)
        result = Value(lambda rows: np.where(test.at(rows), a(rows), b(rows)), span, kind)
        result = replace(result, is_single=is_single, has_blanks=has_blanks)
    else:
        return context.combine(call, _choose, [test, *branches], kind)
    if any(value.residual for value in branches):
        da, db = map(residual_of, branches)
        result = replace(result, residual=lambda rows: np.where(test.at(rows), da(rows), db(rows)))
    return replace(result, is_discrete=any(value.is_discrete for value in branches))


def _choose(test: NDArray, a: NDArray, b: NDArray) -> NDArray:
    return np.where(np.isnan(test), np.nan, np.where(test == 1, a, b))


def _span_of_choice(call: Call, test: Value, branches: Sequence[Value]) -> Span | None:
    """A row is absent only if the branch that it takes is."""
    span = common_span(call, [test, *branches])
    if span is None or span.absent is None or test.data is None:
        return span
    own, a, b = (
        False if v.is_single or v.span is None or v.span.absent is None else v.span.absent
        for v in (test, *branches)
    )
    return replace(span, absent=span.absent & (own | np.where(test.data == 1, a, b)))


def _choice_of_text(context: Context, call: Call, test: Value, branches: list[Value]) -> Value:
    truths = context.spread_out(test)
    labels = np.where(truths == 1, *(context.cells(value).labels for value in branches))
    cells = context.read(np.where(np.isnan(truths), "", labels).tolist())
    span = _span_of_choice(call, test, branches) or context.everywhere
    return replace(context.of_cells(cells), span=span)


def _numbers(context: Context, nodes: Sequence[Node]) -> list[Value]:
    other = next((node for node in nodes if not isinstance(node, String)), nodes[0])
    return [context.number(node, context.beside(node, other)) for node in nodes]


def _shared_kind(values: Sequence[Value]) -> Kind:
    kinds = {value.kind for value in values}
    if "outcome" in kinds and kinds <= {"outcome", "number"}:
        return "outcome" if all(v.kind == "outcome" or not v.varies for v in values) else "number"
    return kinds.pop() if len(kinds) == 1 else "number"


def _applied(
    context: Context,
    node: Node,
    name: str,
    apply: Callable[..., NDArray],
    operands: Sequence[Value],
    kind: Kind,
) -> Value:
    def keeping_blanks(*values: NDArray) -> NDArray:
        # Without this, a blank to the power 0 would be 1.
        return np.where(np.isnan(values[0]) | np.isnan(values[1]), np.nan, apply(*values))

    result = context.combine(node, keeping_blanks if name == "^" else apply, operands, kind)
    return refined(name, result, operands)
