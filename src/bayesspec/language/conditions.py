"""Comparisons and logic. In data, a condition that a blank leaves open is NaN."""

from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.context import Context, checked, is_all_words
from bayesspec.language.nodes import Name, Node, Number, Operation, String
from bayesspec.language.operators import COMPARISONS
from bayesspec.language.quoting import quote_text
from bayesspec.language.rounding import compared
from bayesspec.language.tables import Cells
from bayesspec.language.values import Value

EQUALITIES = ("==", "!=")
_BLANK = String("")
_PLAIN = {"has_blanks": False, "is_discrete": False}


def logic(context: Context, node: Operation) -> Value:
    return _joined(context, node, node.operator, [context.truth(part) for part in node.operands])


def membership(context: Context, node: Operation) -> Value:
    subject, *choices = node.operands
    return _joined(
        context, node, "or", [_compare(context, node, "==", subject, c) for c in choices]
    )


def comparison(context: Context, node: Operation) -> Value:
    return _compare(context, node, node.operator, *node.operands)


def _joined(context: Context, node: Node, operator: str, operands: list[Value]) -> Value:
    varies = any(value.varies for value in operands)

    def join(*truths: NDArray) -> NDArray:
        if operator == "not":
            return np.logical_not(truths[0]) if varies else 1 - truths[0]
        if varies:
            return reduce(np.logical_and if operator == "and" else np.logical_or, truths)
        if operator == "and":
            return 1 - reduce(_either, (1 - truth for truth in truths))
        return reduce(_either, truths)

    return context.combine(node, join, operands, "truth", **_PLAIN)


def _either(first: NDArray, second: NDArray) -> NDArray:
    """True if one is true, even where the other is open."""
    return np.where((first == 1) | (second == 1), 1.0, first + second)


def _compare(context: Context, node: Node, operator: str, left: Node, right: Node) -> Value:
    test = COMPARISONS[operator]
    _refuse_unquoted(context, left, right)
    first, second = context.value(left), context.value(right)
    if _BLANK in (left, right) and operator in EQUALITIES:
        return _blank_test(context, node, first if right == _BLANK else second, operator == "==")
    if dated := _dated(context, node, operator, left, right):
        first, second = dated
    elif _compares_labels(context, operator, (left, first), (right, second)):
        keeps_blanks = _BLANK in (left, right) or (
            operator in EQUALITIES and context.blank_is_a_label
        )
        if operator in EQUALITIES:
            first, second = _spelled(context, left, second), _spelled(context, right, first)
        holds = _by_labels(test, context.cells(first), context.cells(second), keeps_blanks)
        return context.combine(node, lambda *_: holds, [first, second], "truth", **_PLAIN)
    else:
        first, second = context.beside(left, right), context.beside(right, left)
    first, second = context.number(left, first), context.number(right, second)

    def on_data(x: NDArray, y: NDArray) -> NDArray:
        is_open = np.isnan(x) & (not first.has_blanks) | np.isnan(y) & (not second.has_blanks)
        return np.where(is_open, np.nan, test(x, y))

    result = context.combine(node, on_data, [first, second], "truth", **_PLAIN)
    if not result.varies:
        return result
    sides = checked(left, first), checked(right, second)
    return replace(result, at=compared(test, first, second, sides))


def _spelled(context: Context, node: Node, other: Value) -> Value:
    """A node's value; a quoted name is spelled as the cells beside it spell it."""
    if not (isinstance(node, String) and other.cells and other.kind == "text") or other.is_single:
        return context.value(node)
    text = context.table.spelled(node.value, other.cells.labels, node.place)
    return context.of_cells(context.read([text]), is_single=True)


def _refuse_unquoted(context: Context, left: Node, right: Node) -> None:
    cells = context.value(left).cells
    if not (cells and isinstance(right, Name)) or right.name in context.table:
        return
    if cells.kind != "truth" and right.name in cells.labels:
        remedy = f"put text in quotes: {quote_text(right.name)}"
        raise right.mistake(f"{context.table.origin} has no column `{right.name}`", remedy)


def _blank_test(context: Context, node: Node, value: Value, wants_blank: bool) -> Value:
    def test(values: NDArray) -> NDArray:
        return (value.cells.blank if value.cells else np.isnan(values)) == wants_blank

    if value.varies and value.span and value.span.absent is not None:
        raise node.mistake(
            "rows that lack this value are left out of a question, so it is never blank",
            'test a column instead, as in `lag(year, along=year) == ""`',
        )
    return context.combine(node, test, [value], "truth", **_PLAIN)


def _dated(
    context: Context, node: Node, operator: str, left: Node, right: Node
) -> tuple[Value, Value] | None:
    """Both sides as days, if one is a date. A literal without a time stands for its whole day."""
    for subject, other in ((left, right), (right, left)):
        if isinstance(subject, String) or not (dates := context.dates_in(subject)):
            continue
        own = context.value(subject)
        if isinstance(other, String | Number):
            text = other.value if isinstance(other, String) else other.text
            is_label = isinstance(other, String) and (own.kind == "text" or dates.is_ambiguous)
            if is_label and operator in EQUALITIES and (own.cells and text in own.cells.labels):
                return None
            literal = dates.literal(text, other.place)
            if literal.kind == "text" and operator in EQUALITIES and not own.varies:
                return None
            own, theirs = context.number(subject, own), context.of_cells(literal, True)
            if literal.numbers[0] % 1 == 0 and not own.varies:
                own = context.combine(subject, np.floor, [own], "date")
        else:
            theirs = context.value(other)
        if not (theirs.kind == "date" or context.dates_in(other)):
            raise node.mistake(
                f"`{subject.text}` is a date, and `{other.text}` is not",
                f'compare it with a date in quotes, such as "2024-07-01", '
                f"or compare `year({subject.text})` with a number",
            )
        return (own, theirs) if subject is left else (theirs, own)
    return None


def _compares_labels(context: Context, operator: str, *sides: tuple[Node, Value]) -> bool:
    if any(value.varies for _, value in sides):
        return False
    quoted = [isinstance(node, String) for node, _ in sides]
    cells = [value.cells for _, value in sides]
    if operator in EQUALITIES:
        are_written = all(c is not None and c.texts is not None for c in cells)
        return any(quoted) or (are_written and any(value.kind == "text" for _, value in sides))
    wordy = [c is not None and is_all_words(c) for c in cells]
    if not (any(wordy) and all(map(max, quoted, wordy))):
        return False
    for node, _ in sides:
        if isinstance(node, Name):
            context.table.refuse_disguised(node.name, node.place, is_ordered=True)
    return True


def _by_labels(test: np.ufunc, first: Cells, second: Cells, keeps_blanks: bool) -> NDArray:
    holds = test(first.labels, second.labels).astype(float)
    return holds if keeps_blanks else np.where(first.blank | second.blank, np.nan, holds)
