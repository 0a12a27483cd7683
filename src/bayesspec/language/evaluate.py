"""The one evaluator of expressions, for data steps, curves and questions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import Problem, SpecError, suggest
from bayesspec.language import aggregates, conditions, order, row_wise, sequences
from bayesspec.language.context import Context, lazily
from bayesspec.language.functions import OVER_ROWS, QUESTION_FUNCTIONS, ROW_WISE, is_aggregate
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String
from bayesspec.language.operators import COMPARISONS, OPERATORS
from bayesspec.language.quoting import TRUTHS
from bayesspec.language.rounding import through
from bayesspec.language.values import At, NoRows, Span, Value, of_data, of_number

CALLS: Mapping[str, Callable[[Context, Call], Value]] = {
    **dict.fromkeys(ROW_WISE, row_wise.function),
    "if": row_wise.choice,
    "I": lambda context, call: context.value(row_wise.only_argument(call)),
    "max": aggregates.extreme,
    "min": aggregates.extreme,
    "mean": aggregates.mean,
    "sum": aggregates.total,
    "count": aggregates.count,
    "any": aggregates.any_or_all,
    "all": aggregates.any_or_all,
    "sd": aggregates.standard_deviation,
    "first": aggregates.first_or_last,
    "last": aggregates.first_or_last,
    "median": order.median,
    "rank": order.rank,
    "lag": sequences.lag,
    "rolling": sequences.rolling,
    "streak": sequences.streak,
}
OPERATIONS: Mapping[str, Callable[[Context, Operation], Value]] = {
    **dict.fromkeys(OPERATORS, row_wise.arithmetic),
    **dict.fromkeys(COMPARISONS, conditions.comparison),
    **dict.fromkeys(("and", "or", "not"), conditions.logic),
    "in": conditions.membership,
}
_MISPLACED = {
    "given": ("`given` must join the two halves of a whole question", "write `P(a given b)`"),
    "list": ("a list has no place here", "write one value, or lists as in `per=[year, league]`"),
}


@dataclass(eq=False)
class BaseEvaluator(Context):
    """It knows the data's words. A subclass adds the model's, through `meaning`."""

    _values: dict[int, tuple[Node, Value]] = field(default_factory=dict, init=False)

    def value(self, node: Node) -> Value:
        if id(node) not in self._values:
            self._values[id(node)] = node, self.meaning(node)
        return self._values[id(node)][1]

    def functions(self) -> Iterable[str]:
        return *ROW_WISE, *OVER_ROWS

    def meaning(self, node: Node) -> Value:
        match node:
            case Number(number):
                return of_number(number)
            case String(text):
                return self.of_cells(self.read([text]), is_single=True)
            case Name(name, False) if name.lower() in TRUTHS and name not in self.table:
                return of_number(TRUTHS[name.lower()], "truth")
            case Name(name):
                return self.of_cells(self.table.column(name, node.place))
            case Operation("select", (subject, test)):
                return self._selection(subject, test)
            case Operation(operator) if operator in OPERATIONS:
                return OPERATIONS[operator](self, node)
            case Operation(operator) if operator in _MISPLACED:
                raise node.mistake(*_MISPLACED[operator])
            case Operation(operator):
                raise node.mistake(
                    f"`{operator}` has a meaning only between the terms of a curve",
                    "multiply with `*`, and join conditions with `and` or `or`; "
                    "for a probability of a given b, write `P(a given b)`",
                )
            case Call("max" | "min") if not is_aggregate(node):
                return row_wise.pairwise_extreme(self, node)
            case Call(function) if function in CALLS:
                return CALLS[function](self, node)
            case Call(function) if function not in QUESTION_FUNCTIONS:
                remedy = suggest(function, self.functions(), "functions")
                raise node.mistake(f"there is no function `{function}`", remedy)
        raise _only_in_questions(node)

    def _selection(self, subject: Node, test: Node) -> Value:
        """`x[condition]`. One selected row acts as a single value."""
        value, chosen = self.value(subject), self.truth(test)
        if value.span is None and value.varies:
            raise subject.mistake(
                f"`{subject.text}` is one value, so no rows can be selected from it",
                "put the selection inside, as in `max(true value[year > 1910])`",
            )
        if chosen.varies:
            raise test.mistake(
                "a selection can use only the data's columns",
                "ask about true values with `count(...)`, `any(...)`, `all(...)` "
                "or `mean(x, weight=condition)`",
            )
        whole = value.span or self.everywhere
        if value.span is None and value.data is not None:  # Every row has a constant.
            each = np.zeros(len(self.table), int)
            cells = value.cells and value.cells.take(each)
            data, blanks = value.data[each], value.has_blanks
            value = of_data(data, whole, value.kind, cells=cells, has_blanks=blanks)
        span = Span(whole.selected & (self.spread_out(chosen) == 1), whole.absent, whole.groups)
        if len(self.table) and not span.rows.size:
            raise self.no_rows(subject, test, span)
        if value.is_single or span.rows.size != 1 or (span.selected != span.mask).any():
            return replace(value, span=span)
        if value.data is not None:
            cells = value.cells and value.cells.take(span.rows)
            data = value.data[span.rows]
            return of_data(data, span, value.kind, True, cells=cells, has_blanks=value.has_blanks)

        def at_that_row(at: At) -> At:
            found: Callable[[], NDArray] = lazily(lambda: at(span.rows))
            return lambda _: found()

        return replace(through(value, at_that_row), span=span, is_single=True)

    def no_rows(self, subject: Node, test: Node, span: Span) -> NoRows:
        if np.any(span.selected):
            fact = f"`{subject.text}` has no value where `{test.text}`"
            return NoRows(Problem(fact, "select a row that has one", test.place))
        remedy = "check the value and its spelling"
        return NoRows(Problem(f"no row has `{test.text}`", remedy, test.place))


def _only_in_questions(node: Node) -> SpecError:
    return node.mistake(
        f"`{node.text}` is known only after the fit, and this expression is about the data alone",
        "ask about it under `questions`, and use the data's columns here",
    )
