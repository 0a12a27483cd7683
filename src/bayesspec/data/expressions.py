"""Expressions on data alone: one value for each row of a table.

A blank is NaN, in conditions too, and spreads to whatever depends on it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.cells import TRUTHS
from bayesspec.data.column import Column, group_rows, numbers_column, read_column
from bayesspec.data.table import Table, quote_text
from bayesspec.errors import SpecError, suggest
from bayesspec.language.aggregates import AGGREGATES, rank
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String
from bayesspec.language.operators import FUNCTIONS, OPERATORS
from bayesspec.language.parse import parse

type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]

_QUESTION_FUNCTIONS = {"P", "curve", "future", "peak", "trough", "reliable_at", "likelihood_at"}
_ROW_WISE = {"max": np.maximum, "min": np.minimum}


def column_or_expression(text: str, table: Table) -> Node:
    """Text that is a column's name, such as `2B` or `At bats`, is that column."""
    if text in table:
        return Name(str(text), quoted=True, source=text, end=len(text))
    try:
        return parse(text)
    except SpecError:
        if all(word.isalnum() for word in text.split()) and not {"and", "or"} & {*text.split()}:
            table.resolve(text)  # Plain words were meant as a name.
        raise


def evaluate(node: Node, table: Table) -> NDArray:
    """Floats, booleans or labels, as the expression gives."""
    column = Evaluator(table).column(node)
    if column.kind == "text":
        return column.labels
    if column.kind == "number":
        return column.numbers
    refuse_undefined(node, table, column.blank)
    return column.numbers == 1


def numbers(node: Node, table: Table) -> Floats:
    if isinstance(node, Name) and node.name in table:
        return table.numbers(node.name, node.place)
    values = Evaluator(table).numbers(node)
    refuse_undefined(node, table, ~np.isfinite(values))
    return values


def condition(node: Node, table: Table) -> Mask:
    truths = Evaluator(table).truths(node)
    refuse_undefined(node, table, np.isnan(truths))
    return truths == 1


def refuse_undefined(node: Node, table: Table, undefined: Mask) -> None:
    """Raises for the rows where an expression has no value, blaming a cell if one is at fault."""
    if not undefined.any():
        return
    has_aggregate = any(is_aggregate(part) for part in node.walk())
    involved = table if has_aggregate else table.take(undefined)
    for part in node.walk():
        if isinstance(part, Name) and part.name in table:
            column = involved.column(part.name)
            unusable = column.blank | np.isinf(column.numbers)
            involved.take(unusable).numbers(part.name, part.place)
    table.refuse(
        undefined,
        lambda row: f"`{node.text}` is not a finite number",
        "look for a division by zero, or the log or root of too low a number; "
        "`data.skip` or `data.where` can leave such rows out",
        node.place,
    )


def is_aggregate(node: Node) -> bool:
    """Whether a node's value at one row depends on other rows."""
    if isinstance(node, Call):
        return node.function == "rank" or (node.function in AGGREGATES and len(node.arguments) < 2)
    return isinstance(node, Operation) and node.operator == "select"


@dataclass(frozen=True)
class Evaluator:
    table: Table
    words_are_blank: bool = False  # else text among numbers is a mistake
    blank_is_a_label: bool = False  # else a blank is neither equal nor unequal to "AL"
    aggregates_omit_blanks: bool = False
    _selections: dict[int, Mask] = field(default_factory=dict)

    def column(self, node: Node) -> Column:
        self._require_whole(node)
        return self._column(node)

    def numbers(self, node: Node) -> Floats:
        self._require_whole(node)
        return self._numbers(node)

    def truths(self, node: Node) -> Floats:
        """1 where a condition holds, 0 where it does not, and NaN where a blank leaves it open."""
        self._require_whole(node)
        return self._truths(node)

    def _column(self, node: Node) -> Column:
        match node:
            case Number(value):
                return numbers_column(np.full(len(self.table), value))
            case String(value):
                return read_column([value]).take(np.zeros(len(self.table), dtype=int))
            case Name(name, False) if name.lower() in TRUTHS and name not in self.table:
                return numbers_column(np.full(len(self.table), name.lower() == "true"))
            case Name(name):
                return self.table.column(name, node.place)
            case Operation():
                return self._operation(node)
            case Call():
                return self._call(node)
        raise _only_in_questions(node)

    def _numbers(self, node: Node, column: Column | None = None) -> Floats:
        column = column or self._column(node)
        excused = self.words_are_blank and not (column.is_ambiguous or _is_all_words(column))
        if excused or not (column.kind == "text" or column.is_ambiguous):
            return column.numbers
        if isinstance(node, Name):
            self.table.refuse_words(node.name, node.place)
        elif column.is_ambiguous or column.words.any():
            raise node.mistake(
                f"`{node.text}` is text, and a number is needed here",
                "text can be compared with `==`, `!=` and `in`; write numbers without quotes",
            )
        return column.numbers

    def _truths(self, node: Node) -> Floats:
        column = self._column(node)
        is_flag = isinstance(node, Name) and np.isin(column.numbers[~column.blank], (0, 1)).all()
        if column.kind == "truth" or is_flag:
            return column.numbers
        example = f"== {quote_text(column.labels[0])}" if column.kind == "text" else "> 0"
        raise node.mistake(
            f"`{node.text}` is not a condition",
            f"compare it with something, as in `{node.text} {example}`",
        )

    def _operation(self, node: Operation) -> Column:
        operator, operands = node.operator, node.operands
        match operator:
            case "select":
                column, chosen = self._column(operands[0]), self._selection(node)
                is_single = chosen.sum() == 1
                return column.take(np.full(len(chosen), chosen.argmax())) if is_single else column
            case "not":
                return _truth(1 - self._truths(operands[0]))
            case "and":
                return _truth(1 - _either(*(1 - self._truths(part) for part in operands)))
            case "or":
                return _truth(_either(*map(self._truths, operands)))
            case "in":
                return self._membership(*operands)
            case "<" | "<=" | ">" | ">=" | "==" | "!=":
                left, right = operands
                return _truth(self._compare(operator, left, self._column(left), right))
            case _ if operator in OPERATORS:
                return _arithmetic(OPERATORS[operator], [self._numbers(part) for part in operands])
        raise node.mistake(
            f"`{operator}` has a meaning only between the terms of a curve",
            "multiply with `*`, and join conditions with `and` or `or`",
        )

    def _membership(self, subject: Node, *choices: Node) -> Column:
        column = self._column(subject)
        tests = (self._compare("==", subject, column, choice) for choice in choices)
        return _truth(reduce(_either, tests, np.zeros(len(self.table))))

    def _compare(self, operator: str, left: Node, first: Column, right: Node) -> Floats:
        is_bare = isinstance(right, Name) and right.name not in self.table and first.kind != "truth"
        if isinstance(right, Name) and is_bare and right.name in first.labels:
            raise right.mistake(
                f"{self.table.origin} has no column `{right.name}`",
                f"put text in quotes: {quote_text(right.name)}",
            )
        second = self._column(right)
        sides = ((left, first), (right, second))
        if not _compares_labels(operator, sides):
            x, y = (self._numbers(*side) for side in sides)
            return np.where(np.isnan(x) | np.isnan(y), np.nan, OPERATORS[operator](x, y))
        holds = OPERATORS[operator](first.labels, second.labels).astype(float)
        if String("") in (left, right) or (self.blank_is_a_label and operator in ("==", "!=")):
            return holds
        return np.where(first.blank | second.blank, np.nan, holds)

    def _call(self, node: Call) -> Column:
        name, arguments = node.function, node.arguments
        if name in _ROW_WISE and len(arguments) > 1 and not node.keywords:
            return numbers_column(reduce(_ROW_WISE[name], map(self._numbers, arguments)))
        if name in AGGREGATES or name == "rank":
            return self._aggregate(node)
        if name in _QUESTION_FUNCTIONS:
            raise _only_in_questions(node)
        if name not in FUNCTIONS and name != "I":
            remedy = suggest(name, [*FUNCTIONS, *AGGREGATES, "rank"], "functions")
            raise node.mistake(f"there is no function `{name}`", remedy)
        if len(arguments) != 1 or node.keywords:
            raise node.mistake(f"`{name}` takes one value", f"write `{name}(x)`")
        if name == "I":
            return self._column(arguments[0])
        return _arithmetic(FUNCTIONS[name], [self._numbers(arguments[0])])

    def _aggregate(self, node: Call) -> Column:
        values, groups = self._aggregated_values(node), self._groups(node)
        scope = self._scope(node.arguments[0]) if node.arguments else None
        included = np.ones(len(values), dtype=bool) if scope is None else scope
        if self.aggregates_omit_blanks or self.words_are_blank:
            included = included & ~np.isnan(values)
        if node.function == "rank":
            return numbers_column(rank(np.where(included, values, np.nan), groups))
        summaries = AGGREGATES[node.function](values[included], groups[included], len(groups))
        return (_truth if node.function in ("any", "all") else numbers_column)(summaries[groups])

    def _aggregated_values(self, node: Call) -> Floats:
        name = node.function
        if name == "count" and not node.arguments:
            return np.ones(len(self.table))
        if len(node.arguments) != 1:
            raise node.mistake(f"`{name}` takes one value", _aggregate_usage(name))
        if name in ("any", "all"):
            return self._truths(node.arguments[0])
        if name != "count":
            return self._numbers(node.arguments[0])
        counted = self._column(node.arguments[0])
        return counted.numbers if counted.kind == "truth" else (~counted.blank).astype(float)

    def _groups(self, node: Call) -> NDArray[np.intp]:
        if not node.keywords:
            return np.zeros(len(self.table), dtype=np.intp)
        if [key for key, _ in node.keywords] != ["per"]:
            fact = f"the only named argument of `{node.function}` is `per`"
            raise node.mistake(fact, _aggregate_usage(node.function))
        return group_rows([self.column(node.keywords[0][1]).labels])[0]

    def _selection(self, node: Operation) -> Mask:
        if id(node) not in self._selections:
            test = node.operands[1]
            chosen = self.truths(test) == 1
            if len(chosen) and not chosen.any():
                raise test.mistake(f"no row has `{test.text}`", "check the value and its spelling")
            self._selections[id(node)] = chosen
        return self._selections[id(node)]

    def _scope(self, node: Node) -> Mask | None:
        """The rows at which a node has a value; None for a single value that suits any row."""
        everywhere = np.ones(len(self.table), dtype=bool)
        if isinstance(node, Operation) and node.operator == "select":
            return self._selection(node)
        if isinstance(node, Name):
            return everywhere
        if isinstance(node, Call) and is_aggregate(node):
            return everywhere if node.keywords or node.function == "rank" else None
        scopes = [scope for child in node.children if (scope := self._scope(child)) is not None]
        several = [scope for scope in scopes if scope.sum() != 1]
        return reduce(np.logical_and, several or scopes[:1]) if scopes else None

    def _require_whole(self, node: Node) -> None:
        if isinstance(node, Name) or (scope := self._scope(node)) is None:
            return
        if not scope.all() and scope.sum() != 1:
            raise node.mistake(
                f"`{node.text}` selects {scope.sum():,} rows, and a single value is needed",
                "narrow the selection to one row, or sum it up, as in `mean(x[condition])`",
            )


def _truth(truths: Floats) -> Column:
    return Column(truths, kind="truth")


def _either(first: Floats, second: Floats) -> Floats:
    """True if one is true, even where the other is open."""
    return np.where((first == 1) | (second == 1), 1.0, first + second)


def _arithmetic(function: Callable[..., Floats], operands: list[Floats]) -> Column:
    # Without this, a blank to the power 0 would be 1.
    blank = reduce(np.logical_or, map(np.isnan, operands))
    return numbers_column(np.where(blank, np.nan, function(*operands)))


def _is_all_words(column: Column) -> bool:
    return column.kind == "text" and bool(np.isnan(column.numbers).all())


def _compares_labels(operator: str, sides: tuple[tuple[Node, Column], ...]) -> bool:
    quoted = [isinstance(node, String) for node, _ in sides]
    columns = [column for _, column in sides]
    if operator in ("==", "!="):
        are_written = all(column.texts is not None for column in columns)
        return any(quoted) or (are_written and any(column.kind == "text" for column in columns))
    wordy = [_is_all_words(column) for column in columns]
    return any(wordy) and all(map(max, quoted, wordy))


def _aggregate_usage(name: str) -> str:
    return f"write `{name}(x)`, or `{name}(x, per=column)` for one result in each group"


def _only_in_questions(node: Node) -> SpecError:
    return node.mistake(
        f"`{node.text}` is known only after the fit, and this expression is about the data alone",
        "ask about it under `questions`, and use the data's columns here",
    )
